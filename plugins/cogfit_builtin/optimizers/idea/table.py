"""Frequency tables for discrete variables."""

import functools
import math

import attrs
import numpy as np

from cogfit import Floats, Ints, stats
from cogfit_builtin.optimizers.idea.density import Density, Variables

#: Beyond this many cells, only the occupied ones are numbered.
DENSE_CELLS = 4096


@attrs.define(eq=False, slots=False)
class Table(Density):
    """How often each combination occurs of whole numbers from `lower` to `upper`.

    `smoothing` imaginary points are spread over the cells, so that none is ever ruled out. With 0
    this is the maximum-likelihood table.
    """

    lower: Floats
    upper: Floats
    smoothing: float = 2.0

    @functools.cached_property
    def _levels(self) -> list[int]:
        return [int(count) for count in self.upper - self.lower + 1]

    @functools.cached_property
    def _codes(self) -> Ints:
        return self._encode(self.points)

    def _encode(self, points: Floats) -> Ints:
        """Levels counted from 0, one row a variable."""
        return np.ascontiguousarray((points - self.lower).T, dtype=int)

    def _size(self, variables: Variables) -> float:
        return math.prod(float(self._levels[variable]) for variable in variables)

    def _cells(self, codes: Ints, variables: Variables) -> Ints:
        """A number for each point, equal for those that agree on the variables."""
        cells, size = np.zeros(codes.shape[1], dtype=int), 1
        for variable in variables:
            cells = cells * self._levels[variable] + codes[variable]
            if (size := size * self._levels[variable]) > DENSE_CELLS:
                occupied, cells = np.unique(cells, return_inverse=True)
                size = len(occupied)
        return cells

    def _own_and_new_cells(self, points: Floats, variables: Variables) -> list[Ints]:
        cells = self._cells(np.hstack([self._codes, self._encode(points)]), variables)
        return np.split(cells, [len(self.points)])

    def _log_share(self, counts: Ints, total: int, variables: Variables) -> Floats:
        share = (counts + self.smoothing / self._size(variables)) / (total + self.smoothing)
        return np.log(share, out=np.full(share.shape, -np.inf), where=share > 0)

    def log_density(self, points: Floats, variables: Variables) -> Floats:
        own, new = self._own_and_new_cells(points, variables)
        counts = np.bincount(own, minlength=new.max() + 1)
        return self._log_share(counts, len(own), variables)[new]

    def held_out(self, variables: Variables) -> Floats:
        own = self._cells(self._codes, variables)
        return self._log_share(np.bincount(own) - 1, len(own) - 1, variables)[own]

    def draw(
        self,
        points: Floats,
        variable: int,
        parents: Variables,
        stretch: Floats,
        rng: np.random.Generator,
    ) -> Floats:
        own, new = self._own_and_new_cells(points, parents)
        shape = max(own.max(), new.max()) + 1, self._levels[variable]
        counts = np.full(shape, self.smoothing / self._size((variable, *parents)))
        np.add.at(counts, (own, self._codes[variable]), 1)
        cumulative = counts.cumsum(axis=1)[new]
        below = cumulative < rng.random((len(new), 1)) * cumulative[:, -1:]
        return self.lower[variable] + below.sum(axis=1)

    def entropy(self, variables: Variables) -> float:
        """Of the frequencies themselves, without smoothing."""
        counts = np.bincount(self._cells(self._codes, variables))
        return float(stats.entropy(np.log(counts[counts > 0] / len(self.points))))

    def n_parameters(self, variables: Variables) -> float:
        return self._size(variables) - 1
