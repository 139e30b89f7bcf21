"""Every rule against a plain loop, with contexts, resets, misses and changing offers."""

import numpy as np
import pytest

import cogfit
from cogfit._engine.dispatch import likelihood_of
from tests.plugins.choice_rules import plain_loops as plain

BIAS = np.array([0.3, -0.8, 0.1])
BIASES = {f"bias[{option}]": bias for option, bias in enumerate(BIAS)}

# name, number of options, parameters, and probabilities from (m, v, trace, t, offer)
CASES = [
    ("unit_softmax", 3, {}, lambda m, *_: plain.softmax(m)),
    (
        "ucb_softmax",
        3,
        {"inverse_temperature": 0.7, "exploration_bonus": -0.6},
        lambda m, v, *_: plain.softmax(0.7 * (m - 0.6 * v**0.5)),
    ),
    (
        "dynamic_softmax",
        3,
        {"inverse_temperature": 0.7, "consistency": 0.8},
        lambda m, v, trace, t, _: plain.softmax(0.7 * (t / 10) ** 0.8 * m),
    ),
    (
        "lapse(sticky(softmax))",
        3,
        {"epsilon": 0.1, "stickiness": 1.2, "inverse_temperature": 0.7},
        lambda m, v, trace, *_: plain.lapse(plain.softmax(0.7 * m + 1.2 * trace), 0.1),
    ),
    (
        "biased(sticky(trembling_hand(softmax), trace=True))",
        3,
        BIASES | {"stickiness": -0.5, "retention": 0.6, "epsilon": 0.9, "inverse_temperature": 0.7},
        lambda m, v, trace, t, offer: plain.trembling_hand(
            plain.softmax(0.7 * m - 0.5 * trace + BIAS[offer]), 0.9
        ),
    ),
    ("lapse(greedy)", 3, {"epsilon": 0.2}, lambda m, *_: plain.lapse(plain.greedy(m), 0.2)),
    (
        "trembling_hand(ucb)",
        3,
        {"epsilon": 0.2, "exploration_bonus": 1.5},
        lambda m, v, *_: plain.trembling_hand(plain.greedy(m + 1.5 * v**0.5), 0.2),
    ),
    (
        "lapse(sticky(thompson))",
        3,
        {"epsilon": 0.05, "stickiness": 1.2},
        lambda m, v, trace, *_: plain.lapse(plain.thompson(m + 1.2 * trace, v), 0.05),
    ),
    (
        "sticky(thompson)",
        2,
        {"stickiness": 1.2},
        lambda m, v, trace, *_: plain.thompson(m + 1.2 * trace, v),
    ),
    (
        "sticky(probit)",
        2,
        {"stickiness": 0.4, "scaled_value_weight": 0.8, "uncertainty_weight": 0.3},
        lambda m, v, trace, *_: plain.probit(0.8 * m / sum(v) ** 0.5 + 0.3 * v**0.5 + 0.4 * trace),
    ),
]


@pytest.mark.parametrize(("rule", "n_options", "params", "loop"), CASES, ids=[c[0] for c in CASES])
def test_probabilities_match_a_plain_loop(rule, n_options, params, loop):
    rows, data = plain.experiment(n_options)
    expected = plain.probabilities(loop, rows, n_options, params.get("retention", 0.0))
    assert set((expected > 0).sum(axis=1)) == set(range(1, n_options + 1))
    model, params = cogfit.Model(f"kalman+{rule}"), plain.KALMAN | params
    likelihood = likelihood_of(model, data)
    found = np.exp(likelihood.trials(likelihood.layout.theta(params, data.subjects))["log_p"])
    tolerance = 1e-7 if "thompson" in rule else 1e-11
    np.testing.assert_allclose(found, expected, rtol=tolerance)
    np.testing.assert_allclose(found.sum(axis=1), 1, rtol=tolerance)
    chosen = expected[rows.index, rows["choice"]][rows["choice"] >= 0]
    loglik = cogfit.loglik(model, data, params).item()
    assert loglik == pytest.approx(np.log(chosen).sum(), rel=tolerance)
