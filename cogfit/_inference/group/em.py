"""Empirical Bayes: alternate between the participants (E) and the group (M).

An M-step goes to the maximum of the marginal likelihood that the E-step's approximations imply,
so it stands for many steps of plain EM. Laplace's approximations come first, and then draws.
"""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from cogfit._data.labels import list_labels
from cogfit._fitting.solve import whole_number
from cogfit._inference.group.approximations import Approximation, Draws, Laplace, normal_points
from cogfit._inference.group.hierarchy import Hierarchy
from cogfit._inference.group.modes import Penalised, scoring
from cogfit._inference.group.population import Moments, Population
from cogfit._interfaces.arrays import Floats, Ints
from cogfit._interfaces.errors import ModelError
from cogfit._interfaces.problems import Derivatives, Problems, Solutions

#: Laplace's approximations give way to draws after this many steps, or one this short.
LAPLACE_STEPS, LAPLACE_STEP = 8, 1.0
BETTER_MODE = 0.05
ITERATIONS, TOLERANCE = 60, 0.1
#: The most coordinates of draws, which bounds their memory at about 5 GB.
MAX_COORDINATES = 2**27


@attrs.frozen(eq=False)
class Solution:
    vector: Floats
    approximation: Approximation
    modes: Solutions
    history: pd.DataFrame
    converged: bool
    draws: int


@attrs.frozen(eq=False)
class Marginal:
    """The penalised negative log marginal likelihood of group vectors."""

    population: Population
    approximation: Approximation

    def at(self, vector: Floats) -> Derivatives:
        population, group = self.population, self.population.normals(vector)
        moments, penalty = self.approximation.under(group), population.penalty(vector)
        return Derivatives(
            penalty.value - moments.evidence.sum(),
            penalty.gradient - population.scores(group, moments).sum(axis=0),
            penalty.curvature + population.information(group, moments),
        )

    def value(self, which: Ints, x: Floats) -> Floats:
        return self.derivatives(which, x).value

    def derivatives(self, which: Ints, x: Floats) -> Derivatives:
        return Derivatives(*map(np.array, zip(*map(self.at, x), strict=True)))

    def maximise(self, vector: Floats) -> Floats:
        """The best group within the reach of the approximations."""
        strides, first = self.population.strides(vector), np.zeros(1, dtype=np.int64)
        lower, upper = (vector - strides)[None], (vector + strides)[None]
        problem = Problems(
            functions=self,
            ids=first,
            lower=lower,
            upper=upper,
            start_lower=lower - 2 * strides,
            start_upper=upper + 2 * strides,
            integer=np.zeros(len(vector), dtype=bool),
            differentiable=True,
            seed=0,
        )
        return scoring(1e-4).descend(problem, first, vector[None], 25).x[0]


def solve(
    hierarchy: Hierarchy,
    seed: int,
    draws: int | None = None,
    iterations: int = ITERATIONS,
    tolerance: float = TOLERANCE,
) -> Solution:
    """Iterate until a step moves no combination of the estimates by `tolerance` of its se."""
    objective, population = hierarchy.objective, hierarchy.population
    vector, people = population.start, len(population.basis)
    draws = _draws(draws, people, population.size)
    modes = Penalised(objective, population.normals(vector), seed).search()
    _refuse_failures(hierarchy, modes)
    noise = normal_points(people, population.size, draws, seed) if draws else None
    history: list[dict[str, Any]] = []
    moments: Moments | None = None
    sampling = checked = converged = False
    previous, pace = np.zeros(len(vector)), 1.0
    for iteration in range(1, iterations + 1):
        group = population.normals(vector)
        modes = Penalised(objective, group, seed).follow(modes.x)
        approximation: Approximation = Laplace.at(objective, modes.x)
        if noise is not None and (sampling := sampling or iteration == iterations):
            laplace = approximation.under(group)
            approximation = Draws.around(objective, noise, group, laplace, moments or laplace)
        move = Marginal(population, approximation).maximise(vector) - vector
        best = vector + move
        group = population.normals(best)
        moments = approximation.under(group)
        information = population.information(group, moments) + population.penalty(best).curvature
        # The approximations shift with the group, which can set up a swing.
        pace = pace / 2 if move @ information @ previous < 0 else min(1.0, 1.5 * pace)
        vector, previous = vector + pace * move, move
        step, moved = float(np.sqrt(move @ information @ move)), 0
        if noise is not None and not sampling:
            sampling = step < LAPLACE_STEP or iteration == LAPLACE_STEPS
            method, previous, pace = "laplace", previous * (not sampling), 1.0 if sampling else pace
        else:
            method = "draws" if sampling else "laplace"
            if step < tolerance and not checked:
                modes, moved = _recheck(Penalised(objective, group, seed + 1), modes)
                checked = True
            converged = step < tolerance and not moved
        history.append(
            {
                "method": method,
                "log_likelihood": moments.evidence.sum(),
                "step": step,
                "new_modes": moved,
            }
        )
        if converged:
            break
    modes = Penalised(objective, group, seed).follow(modes.x)
    index = pd.RangeIndex(1, len(history) + 1, name="iteration")
    return Solution(best, approximation, modes, pd.DataFrame(history, index), converged, draws)


def _draws(given: int | None, people: int, size: int) -> int:
    """More for more parameters, and for small groups, in which errors have less room to cancel."""
    if given is None:
        return 2 ** min(6 + (size + 1) // 2 + (people < 256), 11)
    draws = whole_number("draws", given, 0, MAX_COORDINATES // (people * size))
    if draws and (draws < 32 or draws.bit_count() > 1):
        raise ModelError(f"draws must be 0, or a power of 2 from 32 up, not {draws}.")
    return draws


def _recheck(posteriors: Penalised, modes: Solutions) -> tuple[Solutions, int]:
    """Search afresh, and count those who were in the wrong mode."""
    modes = posteriors.follow(modes.x)
    best = modes.merge(np.arange(len(modes.x)), posteriors.search())
    return best, int((best.value < modes.value - BETTER_MODE).sum())


def _refuse_failures(hierarchy: Hierarchy, modes: Solutions) -> None:
    if (failed := np.flatnonzero(~np.isfinite(modes.value))).size:
        likelihood = hierarchy.objective.likelihood
        reason = likelihood.errors.get(int(failed[0]), "it was zero or undefined wherever tried")
        raise ModelError(
            f"The likelihood of {likelihood.model.name} fails for the participants "
            f"{list_labels(likelihood.data.subjects[failed].tolist())}: {reason}. Mend the "
            "model, or leave them out with data.select(...)."
        )
