"""Percentile intervals from a parametric bootstrap."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from cogfit._engine.threads import core_count, finish_on_threads
from cogfit._fitting.diagnose import diagnose
from cogfit._fitting.solve import whole_number
from cogfit._inference.intervals.profile import profile_limits
from cogfit._inference.refit import EXACT, Optima, hops, objective_of, search
from cogfit._inference.remarks import remarks
from cogfit._inference.simulation import replicate
from cogfit._interfaces.arrays import Floats

if TYPE_CHECKING:
    from cogfit._inference.fit import Fit

REPLICATES, MAX_REPLICATES = 199, 100_000


def bootstrap_limits(
    fit: Fit,
    optima: Optima,
    level: float,
    replicates: int | None = None,
    task: Any = None,
    seed: int | None = None,
) -> tuple[Floats, np.ndarray]:
    """Lower and upper limits by participant and parameter, and what there is to say of them."""
    fewest = math.ceil(2 / (1 - level) - 1e-9) - 1  # so that each tail holds one replicate
    count = max(REPLICATES, fewest) if replicates is None else replicates
    count = whole_number(f"replicates, at level {level:g},", count, fewest, MAX_REPLICATES)
    seed = fit.seed if seed is None else whole_number("seed", seed)
    tail = int((count + 1) * (1 - level) / 2 + 1e-9)
    limits, parts = np.empty((2, *optima.u.shape)), []
    batches = replicate.replicates(
        optima.objective.space.layout.model, fit.data, fit.table, count, seed, task
    )
    for row, last, spans in _refits(fit, optima, batches):
        parts.append(spans)
        if last == count - 1:
            lowest, highest = np.sort(np.concatenate(parts, axis=1), axis=1)
            limits[:, row], parts = (lowest[tail - 1], highest[-tail]), []
    notes = np.full(optima.u.shape, "", dtype=object)
    # Replicates drawn at the end of a range pile up there, and say nothing of the way back.
    kinds, _ = remarks(fit.table["status"].iloc[optima.subjects], fit.estimated)
    if (irregular := kinds != "").any():
        from_profile, said = profile_limits(fit, optima, level)
        limits[:, irregular] = from_profile[:, irregular]
        notes[irregular] = "; limits from the profile" + said[irregular]
    return limits, notes


def _refits(
    fit: Fit, optima: Optima, batches: Iterator[replicate.Replicates]
) -> Iterator[tuple[int, int, Floats]]:
    """Each batch's row of `optima`, last replicate and estimates. Few are held at a time."""

    def work(batch: replicate.Replicates) -> tuple[int, int, Floats]:
        row = int(np.searchsorted(optima.subjects, batch.source[0]))
        return row, int(batch.number[-1]), _refit(fit, batch, optima.u[row])

    while wave := list(itertools.islice(batches, 4 * core_count())):
        done = (result for _, result in finish_on_threads(work, wave))
        yield from sorted(done, key=lambda result: result[:2])


def _refit(fit: Fit, batch: replicate.Replicates, u: Floats) -> Floats:
    """The lowest and the highest value that each replicate's estimates stand for."""
    objective = objective_of(fit, batch.data)
    space, everyone = objective.space, np.arange(len(batch.source))
    problems = objective.problems(everyone, fit.seed)
    starts = np.vstack([u, np.clip(u, space.start_lower, space.start_upper)])
    with np.errstate(all="ignore"):
        best = search(problems, np.broadcast_to(starts, (len(everyone), *starts.shape)))
        best = search(problems, np.hstack([best.x[:, None], hops(space, best.x)]))
        best = search(problems, best.x[:, None], EXACT)
    ends = np.array([axis.slot.bounds for axis in space.axes]).T[:, None]
    spans, fitted = np.repeat(ends, len(everyone), axis=1), np.isfinite(best.value)
    if fitted.any():
        k = int(fit.table["k"].iloc[batch.source[0]])
        theta, _, status = diagnose(
            objective, everyone[fitted], best.take(fitted), fit.unidentified, k
        )
        kinds, gone_to = remarks(status, space.names)
        estimates = np.where(kinds == "running off", gone_to, theta[:, space.free])
        # An estimate that could be anything, like a failed fit, counts against both limits.
        spans[:, fitted] = np.where(kinds == "not determined", ends, estimates)
    return spans
