"""The default optimizer."""

import attrs
import numpy as np

from cogfit import Optimizer, Problems, Solutions
from cogfit_builtin.optimizers.scoring import Scoring


@attrs.frozen
class Auto(Optimizer):
    """Fisher scoring from many Sobol starts."""

    starts: int | None = None

    def minimize(self, problems: Problems) -> Solutions:
        count, everyone = self.starts or 32, np.arange(len(problems))
        which = np.repeat(everyone, count)
        starts = problems.place(which, np.tile(problems.sobol(count), (len(problems), 1)))
        best = Scoring(1e-4).descend(problems, which, starts).best(which)
        polished = Scoring().descend(problems, everyone, best.x)
        return attrs.evolve(polished, starts=best.starts, hits=best.hits)
