"""The shape of the likelihood: along a curve, over a surface, and in profile."""

import numbers
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm
from scipy.special import chdtri

from cogfit._interfaces.arrays import Floats
from cogfit._report.plots import canvas
from cogfit._report.plots.canvas import INK, RED, PlotError
from cogfit._report.plots.curves import draw_curves, of_subjects, whose
from cogfit._report.plots.window import Window

SIZE, ABOVE = (5.6, 3.8), "nll above the lowest"
STEPS = np.outer(10.0 ** np.arange(-3, 9), [1, 3]).ravel()


def surface(table: pd.DataFrame, subjects: Any = None, *, ax: Axes | None = None) -> Axes:
    """The result of `cogfit.surface`, as nll above its lowest point on the grid.

    One parameter gives a curve for each participant. Two give a map, of the sum over
    participants if there are several.
    """
    canvas.expect_table(table, ["subject", "nll"], "the table from cogfit.surface")
    names = list(table.columns.drop(["subject", "nll"]))
    if len(names) not in (1, 2) or "delta_nll" in names:
        raise PlotError("This plot takes the table from cogfit.surface, with no further columns.")
    table = of_subjects(table, subjects)
    table = table.assign(nll=table["nll"].where(np.isfinite(table["nll"])))
    table = table[table.groupby("subject")["nll"].transform("count") > 0]
    if table.empty:
        raise PlotError("The likelihood is undefined everywhere on this grid. Try other values.")
    if len(names) == 2:
        return _map(table, names, ax)
    (ax,) = canvas.panels(ax, 1, SIZE)
    x = table[names[0]].to_numpy()
    rise = table["nll"] - table.groupby("subject")["nll"].transform("min")
    canvas.legend(ax, draw_curves(ax, table["subject"], x, rise), title="participant")
    Window.of_grid(x).apply(ax, "x")
    # A few curves climb to millions, and would flatten the others.
    _rise_axis(ax, min(rise.max(), 30 * rise.groupby(table["subject"]).max().median() + 10))
    canvas.caption(ax, whose(table["subject"]), canvas.short(names[0]), ABOVE)
    return ax


def _rise_axis(ax: Axes, highest: float) -> None:
    """Linear where intervals end, and logarithmic over the long climb beyond."""
    if highest > 20:
        ax.set_yscale("asinh", linear_width=2)
        ax.minorticks_off()
        ticks = [0, *STEPS[STEPS >= 1][:: 1 + (highest > 1e4)]]
        ax.set_yticks(ticks, [f"{tick:,.0f}" for tick in ticks])
    top = 1.1 * highest or 1
    ax.set_ylim(-0.03 * min(top, 5), top)


def _map(table: pd.DataFrame, names: list[str], ax: Axes | None) -> Axes:
    table = table.drop_duplicates(["subject", *names])
    people = table["subject"].nunique()
    grid = table.groupby(names[::-1])["nll"].sum(min_count=people).unstack()
    x, y, rise = grid.columns.to_numpy(), grid.index.to_numpy(), grid.to_numpy()
    if min(rise.shape) < 2 or np.isnan(rise).all():
        raise PlotError("A map needs the nll at two or more values of each parameter.")
    rise = rise - np.nanmin(rise)
    (ax,) = canvas.panels(ax, 1, SIZE)
    levels = _levels(rise)
    colours: dict[str, Any] = {"cmap": "viridis_r", "norm": BoundaryNorm(levels, 256, extend="max")}
    filled = ax.contourf(x, y, np.ma.masked_invalid(rise), levels, extend="max", **colours)
    ax.figure.colorbar(filled, ax=ax, ticks=levels, format="{x:,g}", label=ABOVE)
    row, column = np.unravel_index(np.nanargmin(rise), rise.shape)
    ax.plot(x[column], y[row], "P", color=RED, markeredgecolor="white", ms=9, clip_on=False)
    Window.of_grid(x).apply(ax, "x")
    Window.of_grid(y).apply(ax, "y")
    ax.set(xlim=(x[0], x[-1]), ylim=(y[0], y[-1]))
    title = "Sum over " * (people > 1) + whose(table["subject"])
    canvas.caption(ax, title, *map(canvas.short, names))
    return ax


def _levels(rise: Floats) -> Floats:
    last = np.clip(np.searchsorted(STEPS, np.nanquantile(rise, 0.9)), 3, len(STEPS) - 1)
    first = min(np.searchsorted(STEPS, 1), last - 3)
    return np.append(0, STEPS[max(first, last - 8) : last + 1])


def profile(
    table: pd.DataFrame, subjects: Any = None, *, level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """The result of `fit.profile`. An interval ends where a curve crosses the dashed line."""
    canvas.expect_table(table, ["subject", "nll", "delta_nll"], "the table from fit.profile")
    if not (isinstance(level, numbers.Real) and 0 < level < 1):
        raise PlotError(f"level must lie between 0 and 1, as 0.95 does, not {level!r}.")
    table, margin = of_subjects(table, subjects), chdtri(1, 1 - level) / 2
    x, rise = table.iloc[:, 1].to_numpy(), table["delta_nll"].to_numpy()
    centres = table.iloc[:, 1].groupby(table["subject"]).median()
    typical = x[table["subject"].isin(centres.index[Window.around(centres).side(centres) == 0])]
    window = Window.of_grid(typical)
    if len(centres) > 1:
        window = Window.around(typical, x, log=window.log)
    (ax,) = canvas.panels(ax, 1, SIZE)
    entries = draw_curves(ax, table["subject"], window.place(x), rise)
    canvas.legend(ax, entries, title="participant")
    ax.axhline(margin, color=INK, linestyle="--", linewidth=1)
    canvas.beside(ax, margin, f"{100 * level:g}%")
    window.apply(ax, "x")
    # A curve that never comes down to the line must still be seen.
    top = max(3 * margin, 1.5 * table.groupby("subject")["delta_nll"].min().max())
    ax.set_ylim(min(np.nanmin(rise), 0) - 0.03 * top, top)
    name = canvas.short(table.columns[1])
    canvas.caption(ax, whose(table["subject"]), name, "best nll, above the fit's")
    return ax
