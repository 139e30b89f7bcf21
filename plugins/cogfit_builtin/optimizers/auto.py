"""The default optimizer."""

import attrs
import numpy as np

from cogfit import Floats, Ints, Optimizer, Problems, Solutions
from cogfit_builtin.optimizers import _stepped
from cogfit_builtin.optimizers.scoring import Scoring

ROUGH, EXACT = Scoring(tolerance=1e-4), Scoring()
#: Only the best search is finished. A few starts should not wait long for one straggler.
ROUGH_ITERATIONS, HASTY_ITERATIONS = 30, 20
#: Starts take turns at these multiples of the plausible range. Wide ones reach the usual optimum
#: nearly as often, and are the only ones to reach modes such as "try everything once".
SPREADS = np.array([1, 3, 5, 3, 2, 5])
#: Rounds of starts: how many for each coordinate, and for problems with at most what share of
#: their starts at the best value so far.
ROUNDS = ((5, 1.0), (8, 0.9), (20, 0.6))
#: Runs of the search for a stepped likelihood, or fewer once three agree.
STEPPED_RUNS = 4
#: How often at most the best point is left for distant ones, and how far, in starting ranges.
HOPS, HOP_LENGTH = 12, 1.2
NEAREST_OPTIMA, DISTINCT_OPTIMA = 3, 12
IMPROVEMENT = 1e-3


@attrs.frozen
class Auto(Optimizer):
    """Fisher scoring from many starts, with more effort where the starts disagree.

    The starts cover five times the plausible range. Further searches start far from the
    best point, along each coordinate and each principal axis of its curvature. Last, other
    participants' optima are tried as starts. Stepped likelihoods get a random search.
    With `starts` it runs just that many searches.
    """

    starts: int | None = attrs.field(
        default=None,
        validator=attrs.validators.optional(
            [attrs.validators.instance_of(int), attrs.validators.ge(1), attrs.validators.le(10**5)]
        ),
    )

    source = "McKay, Beckman & Conover (1979); Marquardt (1963); Fletcher & Xu (1987)"

    @property
    def shares_optima(self) -> bool:
        return self.starts is None

    def minimize(self, problems: Problems) -> Solutions:
        best = self._sample(problems) if problems.differentiable else self._without_slopes(problems)
        everyone = np.arange(len(problems))
        best = _polish(problems, best, everyone)
        if self.starts is None or problems.integer.any():
            best = _hop(problems, best, everyone)
        return best

    def revisit(self, problems: Problems, solutions: Solutions, optima: Floats) -> Solutions:
        if not len(optima):
            return solutions
        everyone = np.arange(len(problems))
        shared = np.broadcast_to(optima, (len(problems), *optima.shape))
        values = problems.value(*problems.flatten(everyone, shared)).reshape(len(problems), -1)
        nearest = optima[np.argsort(values, axis=1, kind="stable")[:, :NEAREST_OPTIMA]]
        distinct = shared[:, _farthest_apart(problems, optima)]
        best = solutions.merge(
            everyone, _search(problems, everyone, np.hstack([nearest, distinct]))
        )
        best = _polish(problems, best, np.flatnonzero(best.value < solutions.value))
        return _hop(problems, best, np.flatnonzero(best.value < solutions.value - IMPROVEMENT))

    def _sample(self, problems: Problems) -> Solutions:
        size = max(problems.dimension, 3)
        rounds = [(self.starts, 1.0)] if self.starts else [(n * size, s) for n, s in ROUNDS]
        iterations = HASTY_ITERATIONS if rounds[0][0] < 4 * size else ROUGH_ITERATIONS
        everyone, used = np.arange(len(problems)), rounds[0][0]
        best = _search(problems, everyone, _starts(problems, everyone, 0, used), iterations)
        for count, share in rounds[1:]:
            if (which := np.flatnonzero(best.hits <= share * best.starts)).size:
                starts = _starts(problems, which, used, count)
                best = best.merge(which, _search(problems, which, starts))
            used += count
        return best

    def _without_slopes(self, problems: Problems) -> Solutions:
        best, which = None, np.arange(len(problems))
        for run in range(self.starts or STEPPED_RUNS):
            some = problems.take(which)
            starts = _starts(problems, which, run * _stepped.CANDIDATES, _stepped.CANDIDATES)
            found = _stepped.halve(some, starts, run)
            problems.evaluations[which] += some.evaluations
            # Within one step the likelihood is smooth in the rest, such as a lapse rate.
            found = EXACT.descend(problems, which, found.x)
            best = found if best is None else best.merge(which, found)
            if not self.starts and not (which := np.flatnonzero(best.hits < 3)).size:
                break
        assert best is not None
        return best


def _starts(problems: Problems, which: Ints, first: int, count: int) -> Floats:
    """Points `first` onward of the seed's sequence, as an array of problems by starts."""
    spread = SPREADS[np.arange(first, first + count) % len(SPREADS), None]
    low, high = problems.start_lower[which, None], problems.start_upper[which, None]
    margin = (spread - 1) / 2 * (high - low) + 0.499 * problems.integer
    low = np.maximum(low - margin, problems.lower[which, None] - 0.499 * problems.integer)
    high = np.minimum(high + margin, problems.upper[which, None] + 0.499 * problems.integer)
    # A Latin hypercube does as well here as Sobol points, without SciPy's half-second import.
    rng, shape = np.random.default_rng([problems.seed, first]), (count, problems.dimension)
    unit = (rng.random(shape).argsort(axis=0) + rng.random(shape)) / count
    return low + unit * (high - low)


def _search(
    problems: Problems, which: Ints, starts: Floats, iterations: int = ROUGH_ITERATIONS
) -> Solutions:
    return ROUGH.best_from(problems, which, starts, iterations)


def _hop(problems: Problems, best: Solutions, which: Ints) -> Solutions:
    """Search again from points far from the best one, for as long as that helps."""
    for _ in range(HOPS):
        if not which.size:
            break
        x = best.x[which]
        starts = np.hstack([_along_axes(problems, which, x), _along_ridges(problems, which, x)])
        before, best = best.value, best.merge(which, _search(problems, which, starts))
        best = _polish(problems, best, np.flatnonzero(best.value < before))
        which = np.flatnonzero(best.value < before - IMPROVEMENT)
    return best


def _along_axes(problems: Problems, which: Ints, x: Floats) -> Floats:
    """Each coordinate in turn in the middle of its range, and far to either side."""
    own_axis = np.eye(problems.dimension, dtype=bool)
    low, high = problems.start_lower[which, None], problems.start_upper[which, None]
    targets = low + np.array([[-0.5], [0.5], [1.5]]) * (high - low)
    thrown = np.where(own_axis, targets[:, :, None], x[:, None, None])
    # Scoring cannot move an integer, so each is also stepped by 1, 4, 16 and 64.
    strides = np.outer([-1, 1], 4 ** np.arange(4)).reshape(-1, 1, 1) * own_axis[problems.integer]
    stepped = x[:, None] + strides.reshape(-1, problems.dimension)
    return np.hstack([thrown.reshape(len(x), -1, problems.dimension), stepped])


def _along_ridges(problems: Problems, which: Ints, x: Floats) -> Floats:
    """Far along each principal axis of the curvature, where parameters move together."""
    curvature = problems.derivatives(which, x).curvature
    if curvature is None:
        return np.empty((len(x), 0, problems.dimension))
    width = (problems.start_upper - problems.start_lower)[which, None]
    scaled = np.nan_to_num(curvature * width * width.transpose(0, 2, 1), posinf=0, neginf=0)
    hops = HOP_LENGTH * np.linalg.eigh(scaled)[1].transpose(0, 2, 1) * width
    return x[:, None] + np.hstack([hops, -hops])


def _polish(problems: Problems, best: Solutions, which: Ints) -> Solutions:
    best = best.take(np.arange(len(problems)))
    if which.size:
        exact = EXACT.descend(problems, which, best.x[which])
        best.x[which], best.value[which], best.converged[which] = (
            exact.x,
            exact.value,
            exact.converged,
        )
    return best


def _farthest_apart(problems: Problems, optima: Floats) -> list[int]:
    """A few optima that stand for the different kinds of solution among all of them."""
    low, high = problems.start_lower[0], problems.start_upper[0]
    points = np.clip((optima - low) / np.where(high > low, high - low, 1), -1, 2)
    distance, chosen = np.linalg.norm(points - np.median(points, axis=0), axis=1), []
    for _ in range(min(DISTINCT_OPTIMA, len(optima))):
        chosen.append(int(distance.argmax()))
        distance = np.minimum(distance, np.linalg.norm(points - points[chosen[-1]], axis=1))
    return chosen
