"""Brent's method for one parameter."""

import attrs
import numpy as np

from cogfit import ModelError, Problem, SerialOptimizer

#: Distances from the start at which a bracket may end, as shares of the range.
REACHES = 2.0 ** np.arange(-10, 1)


@attrs.frozen
class Brent(SerialOptimizer):
    """Parabolic interpolation and golden sections, for one parameter on its natural scale.

    It first brackets the minimum nearest to the start, so a plateau elsewhere cannot mislead it.
    """

    source = "Brent (1973)"
    scale = "natural"
    needs_box = True

    def search(self, problem: Problem) -> bool:
        from scipy.optimize import minimize_scalar

        if len(problem.start) > 1:
            raise ModelError(
                f"brent searches one parameter, but {len(problem.start)} are free. "
                "Fix the others, or use another optimizer."
            )
        offsets = problem.width * np.concatenate([-REACHES, [0], REACHES])
        x = np.unique(np.clip(problem.start + offsets, problem.lower, problem.upper))
        values = np.pad(problem.values(x[:, None]), 1, constant_values=np.inf)
        dips = np.flatnonzero((values[1:-1] <= values[:-2]) & (values[1:-1] <= values[2:]))
        dips = dips[values[dips + 1] <= values[np.searchsorted(x, problem.start) + 1]]
        dip = dips[np.abs(x[dips] - problem.start).argmin()]
        low, high = x[max(dip - 1, 0)], x[min(dip + 1, len(x) - 1)]
        options = {"xatol": 1e-9 * (high - low), "maxiter": problem.iterations or 500}
        return minimize_scalar(problem, bounds=(low, high), options=options).success
