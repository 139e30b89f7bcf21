"""Each participant's estimate with its confidence interval."""

from typing import Any

import numpy as np
import pandas as pd

from cogfit._report.plots import canvas
from cogfit._report.plots.canvas import BLUE, INK, ORANGE, Panels
from cogfit._report.plots.window import Window

MAX_NAMED = 20


def intervals(table: pd.DataFrame, names: Any = None, *, ax: Panels = None) -> Panels:
    """The result of `fit.intervals`, with participants in the order of their estimates.

    Args:
        names: One parameter, for one Axes, or a list. By default all in the table.
    """
    what = "the table from fit.intervals"
    canvas.expect_table(table, ["estimate", "lower", "upper"], what)
    table = table.reset_index().dropna(subset="estimate")
    canvas.expect_table(table, ["subject", "parameter"], what)
    wanted = canvas.chosen(names, table["parameter"].unique(), "parameter")
    axes = canvas.panels(ax, len(wanted), (3.3, min(1.5 + 0.16 * table["subject"].nunique(), 4.5)))
    for each, name in zip(axes, wanted, strict=True):
        rows = table[table["parameter"] == name].sort_values("estimate", kind="stable")
        values = rows[["lower", "estimate", "upper"]].to_numpy(dtype=float).T
        closed, y = np.isfinite(values).all(axis=0), np.arange(len(rows))
        window = Window.around(values[:, closed], values)
        lower, estimate, upper = window.place(values)
        width = np.clip(120 / len(rows), 0.25, 2)
        entries: canvas.Entries = []
        each.hlines(y[closed], lower[closed], upper[closed], color=canvas.SKY, linewidth=width)
        if (endless := np.isinf(values).any(axis=0)).any():
            lines = each.hlines(y[endless], lower[endless], upper[endless], ORANGE, linewidth=width)
            lines.set_linewidth(max(width, 0.5))
            entries.append((lines, f"{endless.sum():,} without a limit"))
        size, absent = np.clip(600 / len(rows), 1, 25), np.isnan(values).any(axis=0)
        each.scatter(estimate[~absent], y[~absent], size, BLUE, linewidths=0, zorder=3)
        if absent.any():
            marks = each.scatter(estimate[absent], y[absent], max(size, 8), INK, marker="x", lw=0.7)
            entries.append((marks, f"{absent.sum():,} without an interval"))
        window.apply(each, "x")
        if len(rows) <= MAX_NAMED:
            canvas.name_ticks(each.yaxis, rows["subject"], 16)
        else:
            each.set_yticks([])
        each.set_ylim(-0.5 - 0.01 * len(rows), 1.01 * len(rows) - 0.5)
        up = "participant" if len(rows) <= MAX_NAMED else f"{len(rows):,} participants, in order"
        canvas.caption(each, "", canvas.short(name), up)
        canvas.legend(each, entries, below=True)
    return canvas.handed_back(axes, canvas.is_one(names))
