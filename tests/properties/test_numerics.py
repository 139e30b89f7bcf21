import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cogfit
from cogfit._engine.dispatch import likelihood_of
from cogfit._registry.registry import registry
from tests.properties.generated import SUBJECTS, dataset, experiments, magnitudes, parameters

MODELS = ("delta+softmax", "kalman+ucb_softmax")
TRANSFORMS = [e.plugin for e in registry().entries if issubclass(e.plugin, cogfit.Transform)]


@pytest.mark.parametrize("model", [*MODELS, "kalman+thompson"])
@settings(max_examples=15)
@given(frame=experiments(), factor=magnitudes(1e-6, 1e6), draw=st.data())
def test_probabilities_sum_to_one_at_extreme_values(model, frame, factor, draw):
    extreme = {
        (0, 1): st.floats(0, 1),
        (0, math.inf): magnitudes(1e-12, 1e12),
        (-math.inf, math.inf): st.floats(-1e9, 1e9),
    }
    model = cogfit.Model(model)
    theta = [draw.draw(extreme[parameter.domain]) for parameter in model.parameters.values()]
    data = dataset(frame.assign(reward=frame["reward"] * factor))
    logs = likelihood_of(model, data).trials(np.tile(theta, (SUBJECTS, 1)))["log_p"]
    np.testing.assert_allclose(np.exp(logs).sum(axis=1), 1, atol=1e-6)


@pytest.mark.parametrize("model", MODELS)
@given(frame=experiments(), draw=st.data())
def test_gradients_match_finite_differences(model, frame, draw):
    likelihood, params = (
        likelihood_of(cogfit.Model(model), dataset(frame)),
        draw.draw(parameters(model)),
    )
    theta = np.array([params[name] for name in likelihood.layout.names])
    count, sizes = len(theta), np.where(theta > 1e-3, theta, 1)
    first, steps = np.zeros(count, dtype=int), np.diag(1e-6 * sizes)
    value, gradient, _ = likelihood.information(first[:1], theta[None], tuple(range(count)))
    differences = (
        likelihood.nll(first, theta + steps) - likelihood.nll(first, theta - steps)
    ) / 2e-6
    np.testing.assert_allclose(gradient[0] * sizes, differences, 1e-5, 1e-7 * (1 + value.item()))


@pytest.mark.parametrize("transform", TRANSFORMS, ids=lambda transform: transform.name)
@given(lower=st.floats(-100, 100), width=magnitudes(0.01, 1e3), share=st.floats(1e-6, 1 - 1e-6))
def test_transforms_round_trip(transform, lower, width, share):
    transform, upper, x = transform(), lower + width, np.array([lower + share * width])
    intervals = [(a, b) for a in (lower, -math.inf) for b in (upper, math.inf)]
    accepted = [ends for ends in intervals if transform.accepts(*ends)]
    assert accepted
    for ends in accepted:
        back = transform.to_natural(transform.to_real(x, *ends), *ends)
        np.testing.assert_allclose(back, x, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize(
    "name", ["auto", "brent", "de", "grid", "lbfgsb", "multistart(scoring)", "nelder_mead", "sann"]
)
@settings(max_examples=6)
@given(
    lower=st.floats(-100, 100),
    width=magnitudes(0.01, 100),
    place=st.floats(-2, 3),
    seed=st.integers(0, 99),
)
def test_optimizers_keep_to_bounds(name, lower, width, place, seed):
    visited, upper = [], lower + width

    def bowl(x):
        visited.append(x[0])
        return ((x[0] - lower) / width - place) ** 2

    found = cogfit.minimize(bowl, [(lower, upper)], name, seed=seed)
    assert lower <= min(visited) <= found.x[0] <= max(visited) <= upper
    assert (found.x[0] - lower) / width == pytest.approx(np.clip(place, 0, 1), abs=0.02)
