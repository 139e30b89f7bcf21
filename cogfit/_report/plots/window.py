"""An axis that shows the bulk of some values, and keeps the others in sight in its margins."""

from collections.abc import Iterable
from typing import Any, Literal, Self

import attrs
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from cogfit._interfaces.arrays import Floats, Ints
from cogfit._report.plots.canvas import LITERAL, PALE

#: A value this many times the spread of the middle 80% beyond it is off the scale.
REACH = 1.5
#: Positive values get a log scale if their upper decile is this many times the lower.
DECADES = 30
#: The gap on either side of the scale, and the width of a margin, as shares of the scale.
GAP, MARGIN = 0.05, 0.1


@attrs.frozen
class Window:
    """A scale from `low` to `high`, with a margin on each side that has values beyond it."""

    low: float
    high: float
    log: bool
    below: bool = False
    above: bool = False

    @classmethod
    def around(cls, bulk: Any, everything: Any = None, keep: Iterable[float] = ()) -> Self:
        """A scale for `bulk` that takes in `keep` where it can, with margins for `everything`."""
        everything = np.ravel(bulk if everything is None else everything).astype(float)
        bulk = np.ravel(bulk).astype(float)
        if not np.isfinite(bulk).any():
            bulk = everything
        bulk = bulk[np.isfinite(bulk)] if np.isfinite(bulk).any() else np.zeros(1)
        log = _wants_log(bulk)
        values = np.log10(bulk[bulk > 0]) if log else bulk
        lower, upper = np.quantile(values, [0.1, 0.9], method="nearest")
        if len(values) <= 10:  # too few for deciles to leave out anyone
            lower, upper = np.median(values) + np.array([-3, 3]) * _deviation(values)
        reach = REACH * (upper - lower) if upper > lower else np.inf
        kept = np.array([x for x in keep if np.isfinite(x) and (x > 0 or not log)])
        others = everything[np.isfinite(everything) & ((everything > 0) | (not log))]
        if np.isfinite(reach):
            values = np.concatenate([values, np.log10(others) if log else others])
        values = values[(values >= lower - reach) & (values <= upper + reach)]
        values = np.concatenate([values, np.log10(kept) if log else kept])
        low, high = values.min(), values.max()
        if high - low <= 1e-9 * abs(high):
            low, high = low - (half := 0.5 if log else abs(low) / 10 or 0.5), high + half
        window = cls(*(10 ** np.array([low, high]) if log else (low, high)), log)  # type: ignore[call-arg]
        sides = window.side(everything)
        return attrs.evolve(window, below=bool((sides < 0).any()), above=bool((sides > 0).any()))

    def at(self, share: Any) -> Any:
        """The value that lies this share of the way along the scale."""
        if self.log:
            return self.low * (self.high / self.low) ** np.asarray(share)
        return self.low + (self.high - self.low) * np.asarray(share)

    def side(self, values: Any) -> Ints:
        """-1 below the scale, 1 above it, and otherwise 0."""
        values = np.asarray(values, dtype=float)
        return (values > self.at(1 + 1e-9)).astype(int) - (values < self.at(-1e-9))

    def place(self, values: Any) -> Floats:
        """The values, with those off the scale moved to the middle of their margin."""
        sides, middle = self.side(values), GAP + MARGIN / 2
        return np.select([sides < 0, sides > 0], self.at([-middle, 1 + middle]), values)

    def apply(self, ax: Axes, which: Literal["x", "y"], whole: bool = False) -> None:
        """Set one axis to this scale, and shade its margins. `whole` keeps ticks to integers."""
        axis, shade = (ax.xaxis, ax.axvspan) if which == "x" else (ax.yaxis, ax.axhspan)
        if self.log:
            getattr(ax, f"set_{which}scale")("log")
            axis.set_minor_locator(ticker.NullLocator())
        # A tick that would touch a margin's label is left out.
        first, last = self.at([0.02 if self.below else -GAP, 0.98 if self.above else 1 + GAP])
        ticks = {x: f"{x + 0:.6g}" for x in self._ticks(whole) if first <= x <= last}
        for used, begin, sign in ((self.below, -GAP - MARGIN, "<"), (self.above, 1 + GAP, ">")):
            if used:
                shade(*self.at([begin, begin + MARGIN]), color=PALE, linewidth=0, zorder=0)
                ticks[self.at(begin + MARGIN / 2)] = sign
        axis.set_ticks(list(ticks), list(ticks.values()), **LITERAL)
        ends = self.at([-GAP - MARGIN * self.below, 1 + GAP + MARGIN * self.above])
        getattr(ax, f"set_{which}lim")(*ends)

    def _ticks(self, whole: bool) -> Any:
        if not self.log:
            locator = ticker.MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole)
            return locator.tick_values(self.low, self.high)
        powers = np.arange(np.floor(np.log10(self.low)), np.log10(self.high) + 1)
        if len(powers) <= 3:
            return np.outer(10**powers, [1, 3]).ravel()
        return 10 ** powers[powers % np.ceil(len(powers) / 6) == 0]


def _deviation(values: Floats) -> float:
    return float(np.median(np.abs(values - np.median(values))))


def _wants_log(values: Floats) -> bool:
    """Whether most of the values would be squeezed against zero on a linear scale."""
    if (values < 0).any() or (values > 0).sum() < 3:
        return False
    lower, middle, upper = np.quantile(values[values > 0], [0.1, 0.5, 0.9], method="nearest")
    return bool(upper > DECADES * lower and upper > 5 * middle)
