"""What the search needs from a density."""

import abc
import functools
from typing import Self

import attrs
import numpy as np

from cogfit import Floats

Variables = tuple[int, ...]
FOLDS = 5


@attrs.define(eq=False, slots=False)
class Density(abc.ABC):
    """A joint distribution fitted to `points`, one a row.

    A structure uses only some of its marginals and conditionals, so one fit serves all the
    structures that a search considers.
    """

    points: Floats

    @abc.abstractmethod
    def log_density(self, points: Floats, variables: Variables) -> Floats:
        """The log of the marginal density of `variables` at each point."""

    @abc.abstractmethod
    def draw(
        self,
        points: Floats,
        variable: int,
        parents: Variables,
        stretch: Floats,
        rng: np.random.Generator,
    ) -> Floats:
        """One variable for each point, given its parents, with any noise times `stretch`."""

    @abc.abstractmethod
    def entropy(self, variables: Variables) -> float: ...

    @abc.abstractmethod
    def n_parameters(self, variables: Variables) -> float: ...

    def held_out(self, variables: Variables) -> Floats:
        """The log density of each fitted point, under a fit that did not see it."""
        result = np.empty(len(self.points))
        for fold, others in enumerate(self._without_folds):
            result[fold::FOLDS] = others.log_density(self.points[fold::FOLDS], variables)
        return result

    @functools.cached_property
    def _without_folds(self) -> list[Self]:
        folds = np.arange(len(self.points)) % FOLDS
        return [attrs.evolve(self, points=self.points[folds != fold]) for fold in range(FOLDS)]
