"""A search for likelihoods that move in steps, where slopes say nothing."""

import numpy as np

from cogfit import Floats, Problems, Solutions

CANDIDATES = 4096
#: Every move tries this many points, shared among the searches still running.
POINTS = 256
MOVES_A_ROUND, LAST_SEARCHES = 6, 4


def halve(problems: Problems, candidates: Floats, stream: int) -> Solutions:
    """The best `candidates` (problems by points) search around themselves, in knock-out rounds.

    Keeping many apart for long finds narrow steps that a population would gather too soon for.
    Every problem sees the same random numbers, so the batch it is in does not matter.
    """
    rng, everyone = np.random.default_rng([problems.seed, stream]), np.arange(len(problems))
    rows = everyone[:, None]

    def values_of(points: Floats) -> Floats:
        which = np.repeat(everyone, points[0].size // problems.dimension)
        flat = points.reshape(-1, problems.dimension)
        return problems.value(which, flat).reshape(points.shape[:-1])

    x, values, searches = candidates, values_of(candidates), POINTS
    while searches >= LAST_SEARCHES:
        order = np.argsort(values, axis=1, kind="stable")[:, :searches]
        x, values = x[rows, order], values[rows, order]
        for _ in range(MOVES_A_ROUND):
            trials = _around(problems, x, rng)
            tried = values_of(trials)
            pick = rows, np.arange(searches), tried.argmin(axis=2)
            accepted = tried[pick] <= values
            x = np.where(accepted[..., None], trials[pick], x)
            values = np.where(accepted, tried[pick], values)
        searches //= 2
    best = values.argmin(axis=1)
    return Solutions(x[everyone, best], values[everyone, best], np.ones(len(x), dtype=bool))


def _around(problems: Problems, x: Floats, rng: np.random.Generator) -> Floats:
    """Jumps of many sizes, moves along the difference between two searches, and the bounds."""
    shape = x.shape[1], POINTS // x.shape[1]
    jump = rng.normal(size=(*shape, problems.dimension)) * 10 ** rng.uniform(
        -2.5, -0.3, (*shape, 1)
    )
    jump *= rng.random(jump.shape) < 0.7
    a, b = rng.integers(x.shape[1], size=(2, *shape))
    along = (x[:, a] - x[:, b]) * 10 ** rng.uniform(-1.5, 0, (*shape, 1))
    width = (problems.start_upper - problems.start_lower)[:, None, None]
    moved = x[:, :, None] + np.where(rng.random((*shape, 1)) < 0.3, along, jump * width)
    lower, upper = problems.lower[:, None, None], problems.upper[:, None, None]
    # The best step can be a bound itself, as when a learning rate of exactly 1 makes options tie.
    side = rng.random(jump.shape)
    moved = np.where((side < 0.03) & np.isfinite(lower), lower, moved)
    moved = np.where((side > 0.97) & np.isfinite(upper), upper, moved)
    return np.clip(moved, lower, upper)
