import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.properties.generated import experiments, loglik, magnitudes, parameters

VARIANCES = ("prior_var", "innovation_var", "noise_var")
either_rule = pytest.mark.parametrize("model", ["kalman+softmax", "kalman+ucb_softmax"])


def scaled(params, factor, variances):
    moved = params | {name: params[name] * factor for name in variances}
    if "exploration_bonus" in params:
        moved["exploration_bonus"] /= np.sqrt(factor)
    return moved


@either_rule
@given(frame=experiments(), factor=magnitudes(1e-6, 1e6), draw=st.data())
def test_scaling_all_variances_changes_nothing(model, frame, factor, draw):
    params = draw.draw(parameters(model))
    moved = scaled(params, factor, VARIANCES)
    np.testing.assert_allclose(
        loglik(model, frame, moved), loglik(model, frame, params), 1e-9, 1e-9
    )


@either_rule
@given(surprise=st.floats(0.5, 3), factor=magnitudes(2, 1e3), draw=st.data())
def test_with_noise_var_held_it_does(model, surprise, factor, draw):
    # A larger gain makes more of one good reward, and so makes leaving that option less likely.
    params = draw.draw(parameters(model))
    if "exploration_bonus" in params:
        params["exploration_bonus"] = 0.0
    frame = pd.DataFrame(
        {"subject": 1, "choice": [0, 1], "reward": params["prior_mean"] + surprise}
    )
    moved = scaled(params, factor, VARIANCES[:2])
    assert loglik(model, frame, moved).item() < loglik(model, frame, params).item() - 1e-6


@given(experiments(), parameters("kalman+softmax"))
def test_ucb_without_a_bonus_is_softmax(frame, params):
    found = loglik("kalman+ucb_softmax", frame, params | {"exploration_bonus": 0})
    np.testing.assert_allclose(found, loglik("kalman+softmax", frame, params), 1e-12, 1e-12)


@given(experiments(choices=(1,)), parameters("delta+softmax"), magnitudes(1e-3, 1e3))
def test_a_steady_kalman_filter_is_the_delta_rule_while_one_option_is_chosen(frame, params, noise):
    gain = params["learning_rate"]
    steady = {name: params[name] for name in ("prior_mean", "inverse_temperature")} | {
        "prior_var": gain * noise,
        "innovation_var": gain**2 * noise / (1 - gain),
        "noise_var": noise,
    }
    found, expected = (
        loglik("kalman+softmax", frame, steady),
        loglik("delta+softmax", frame, params),
    )
    np.testing.assert_allclose(found, expected, 1e-9, 1e-9)
