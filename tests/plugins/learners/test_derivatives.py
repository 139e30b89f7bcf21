"""Values, gradients and Hessians stay finite at the edges of each learner's domain."""

import itertools

import numpy as np
import pytest

import cogfit
from cogfit._engine.dispatch import likelihood_of
from tests.plugins.learners.experiments import BINARY, DOLLARS, POINTS, made_up, read

# The learners with a power, a root, a log or a ratio. The others are polynomials, piece by piece.
REWARDS = {
    "prospect(delta)": POINTS,
    "pvl_delta": DOLLARS,
    "beta_bernoulli": BINARY,
    "wsls": BINARY,
    "volatile_kalman": POINTS,
    "volatile_kalman(binary=True)": BINARY,
    "rlwm": BINARY,
}


@pytest.mark.parametrize("learner", REWARDS)
def test_finite_at_every_corner(learner):
    model = cogfit.Model(f"{learner}+unit_softmax")
    declared = list(model.parameters.values())
    values = [[*np.clip(p.domain, -1e3, 1e3), p.plausible[1]] for p in declared]
    theta = np.array(list(itertools.product(*values)))
    free = tuple(i for i, p in enumerate(declared) if not p.integer)
    likelihood = likelihood_of(model, read(made_up(REWARDS[learner])))
    for part in likelihood.hessian(np.zeros(len(theta), dtype=int), theta, free):
        finite = np.isfinite(part).reshape(len(theta), -1).all(axis=1)
        assert finite.all(), theta[~finite]
