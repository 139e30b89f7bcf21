"""Ways to judge whether a dependency is worth adding to a structure.

A metric takes dependencies and returns what each would gain, in nats a point. One that gains
nothing, or less, is not added.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cogfit import Floats, stats
from cogfit_builtin.optimizers.idea.density import Density, Variables


class Dependency(NamedTuple):
    """Letting the variables `a` depend on `b`, when they already depend on `given`."""

    a: Variables
    b: Variables
    given: Variables = ()


Metric = Callable[[Sequence[Dependency]], Floats]


def _changes(of_marginal: Callable[[Variables], Any]) -> Metric:
    """How a log density, or its like, changes from p(a | given) to p(a | b, given)."""
    cached = functools.lru_cache(1024)(lambda variables: of_marginal(variables) if variables else 0)

    def change(a: Variables, b: Variables, given: Variables) -> Any:
        both, only_a, only_b, neither = (
            cached(tuple(sorted(variables + given))) for variables in (a + b, a, b, ())
        )
        return (both - only_b) - (only_a - neither)

    return lambda dependencies: np.array([change(*each) for each in dependencies])


def kl(density: Density) -> Metric:
    """The fall in KL divergence from the full joint: a difference of entropies."""
    return _changes(lambda variables: -density.entropy(variables))


def penalised(density: Density, penalty: float | None = None) -> Metric:
    """The rise in log-likelihood, less `penalty` for each parameter; by default, BIC's."""
    n = len(density.points)
    price = math.log(n) / 2 if penalty is None else penalty

    def score(variables: Variables) -> float:
        fit = density.log_density(density.points, variables).sum()
        return (fit - price * density.n_parameters(variables)) / n

    return _changes(score)


def held_out_test(density: Density, significance: float = 0.05) -> Metric:
    """The fall in held-out points' nll, if a one-sided paired test finds it significant."""
    differences = _changes(density.held_out)

    def gains(dependencies: Sequence[Dependency]) -> Floats:
        test = stats.paired_test(differences(dependencies), alternative="greater")
        return np.where(test.p < significance, test.mean, 0)

    return gains
