"""The work of a fit, in stages that can run on any group of participants, anywhere."""

import functools
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

import attrs
import numpy as np

from cogfit._data.dataset import Dataset
from cogfit._engine.dispatch import likelihood_of
from cogfit._engine.likelihood import Likelihood
from cogfit._fitting.diagnose import diagnose
from cogfit._fitting.objective import Objective
from cogfit._fitting.solve import solve
from cogfit._fitting.space import Space
from cogfit._interfaces.arrays import Floats, Ints
from cogfit._interfaces.errors import CogfitError
from cogfit._interfaces.optimizer import Optimizer
from cogfit._interfaces.problems import Solutions
from cogfit._model.model import Model

#: Arrays by name, with one row a participant.
Columns = dict[str, np.ndarray]
_SOLUTION = tuple(attrs.fields_dict(Solutions))


@attrs.define(eq=False, slots=False)
class Job:
    """Everything that a participant's result depends on, but for the others' optima."""

    model: Model  # with any redundant parameters pinned
    data: Dataset
    optimizer: Optimizer
    seed: int
    unidentified: tuple[str, ...]
    k: int

    @functools.cached_property
    def likelihood(self) -> Likelihood:
        return likelihood_of(self.model, self.data)

    @functools.cached_property
    def objective(self) -> Objective:
        """On the scale that the optimizer searches."""
        return self._objective(natural=self.optimizer.scale == "natural")

    def _objective(self, natural: bool) -> Objective:
        return Objective(self.likelihood, Space(self.likelihood.layout, self.data, natural))

    def __getstate__(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False)

    def search(self, subjects: Ints) -> Columns:
        """The first stage: each participant's best point, without help from the others."""

        def attempt(rows: Ints) -> Solutions:
            problems = self.objective.problems(subjects[rows], self.seed)
            return solve(self.optimizer, problems, self.objective.space.box)

        found, errors = self._isolating_failures(attempt, np.arange(len(subjects)))
        for row in np.flatnonzero(~np.isfinite(found.value)):
            errors[row] = errors[row] or self.likelihood.errors.get(int(subjects[row]), "")
        return attrs.asdict(found, recurse=False) | {"error": np.array(errors, dtype=str)}

    def conclude(self, subjects: Ints, first: Columns, optima: Floats) -> Columns:
        """The second stage: try the others' optima, then judge the result."""
        fitted = np.isfinite(first["value"])
        reasons = [error or _NOT_FINITE for error in first["error"]]
        results: Columns = {
            "theta": np.full((len(subjects), len(self.likelihood.layout.slots)), np.nan),
            "value": np.full(len(subjects), np.nan),
            "status": np.array([f"failed: {reason}" for reason in reasons], dtype=object),
            "starts": first["starts"].copy(),
            "hits": first["hits"] * fitted,
        }
        if fitted.any():
            found, objective = (
                Solutions(*(first[n] for n in _SOLUTION)).take(fitted),
                self.objective,
            )
            if self.optimizer.shares_optima and objective.space.names:
                problems = objective.problems(subjects[fitted], self.seed)
                found = self.optimizer.revisit(problems, found, optima)
            if self.optimizer.scale == "natural":
                theta, objective = objective.space.to_natural(found.x), self._objective(False)
                found = attrs.evolve(found, x=objective.space.to_search(theta))
            diagnosis = diagnose(objective, subjects[fitted], found, self.unidentified, self.k)
            for name, values in {
                **diagnosis._asdict(),
                "starts": found.starts,
                "hits": found.hits,
            }.items():
                results[name][fitted] = values
        return results | {"status": results["status"].astype(str)}

    def _isolating_failures(
        self, attempt: Callable[[Ints], Solutions], rows: Ints
    ) -> tuple[Solutions, list[str]]:
        """Halve a group that raises, until the error is down to the participants who cause it."""
        try:
            return attempt(rows), [""] * len(rows)
        except (CogfitError, CancelledError):
            raise
        except Exception as error:
            if len(rows) == 1:
                x = np.full((1, len(self.objective.space.names)), np.nan)
                failed = Solutions(x, np.array([np.inf]), np.array([False]))
                return failed, [f"{type(error).__name__}: {error}"]
        halves = [self._isolating_failures(attempt, half) for half in np.array_split(rows, 2)]
        return Solutions.join([found for found, _ in halves]), halves[0][1] + halves[1][1]


_NOT_FINITE = (
    "the likelihood was zero or undefined at every point tried "
    "(a rule that rules choices out needs lapse(...))"
)
