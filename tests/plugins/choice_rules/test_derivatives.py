"""First and second derivatives: right at usual values, and finite at extreme ones."""

import itertools

import numpy as np
import pytest

import cogfit
from cogfit._engine.dispatch import likelihood_of
from tests.plugins.choice_rules.plain_loops import experiment

# For each parameter a usual value, and then extreme ones.
VALUES = {
    "prior_mean": (1.0, -1e6, 1e6),
    "prior_var": (9.0, 0.0, 1e12),
    "innovation_var": (0.5, 0.0, 1e-12),
    "noise_var": (2.0, 1e-12),
    "epsilon": (0.1, 0.0, 1e-12, 0.999999),
    "stickiness": (0.7, -1e4),
    "retention": (0.5, 0.0, 1.0),
    "inverse_temperature": (0.6, 0.0, 1e6),
    "exploration_bonus": (0.5, -1e3),
    "consistency": (0.4, -30.0, 30.0),
    "scaled_value_weight": (0.8, 1e4),
    "uncertainty_weight": (0.3, -1e4),
}


@pytest.mark.parametrize(
    ("rule", "n_options", "held"),
    [
        ("lapse(sticky(ucb_softmax, trace=True))", 3, ("prior_mean", "noise_var", "stickiness")),
        ("trembling_hand(dynamic_softmax)", 3, ("prior_var", "innovation_var", "noise_var")),
        ("sticky(thompson)", 3, ("prior_mean", "noise_var")),
        ("probit", 2, ("prior_mean", "noise_var")),
    ],
)
def test_derivatives(rule, n_options, held):
    likelihood = likelihood_of(cogfit.Model(f"kalman+{rule}"), experiment(n_options)[1])
    names = likelihood.layout.names
    free = tuple(i for i, name in enumerate(names) if name not in held)

    def at(theta):
        return likelihood.hessian(np.zeros(len(theta), int), theta, free)

    theta = np.array(list(itertools.product(*(VALUES[name] for name in names))))
    found = at(theta)
    for part in (found.value, found.gradient, found.curvature):
        assert np.isfinite(part).all(), theta[~np.isfinite(part.reshape(len(theta), -1)).all(1)]

    steps = 1e-4 * np.eye(len(names))[list(free)]
    above, below = at(theta[0] + steps), at(theta[0] - steps)
    gradient, hessian = (above.value - below.value) / 2e-4, (above.gradient - below.gradient) / 2e-4
    np.testing.assert_allclose(found.gradient[0], gradient, rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(found.curvature[0], hessian, rtol=1e-5, atol=1e-6)
