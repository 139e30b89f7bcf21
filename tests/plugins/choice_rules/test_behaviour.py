import math

import numpy as np
import pandas as pd
import pytest

import cogfit


def choices(choice, reward):
    rows = pd.DataFrame({"subject": 1, "choice": choice, "reward": reward})
    return cogfit.read(rows, options=["a", "b", "c"])


def test_greedy_shares_ties_even_where_rounding_splits_them():
    data = choices(["a", "b", "a"], [0.3, 0.1 + 0.2, 0.0])
    params = {"learning_rate": 1.0, "prior_mean": 0.0, "epsilon": 0.3}
    loglik = cogfit.loglik("delta+lapse(greedy)", data, params).item()
    assert loglik == pytest.approx(math.log(1 / 3 * 0.1 * (0.7 / 2 + 0.1)))


def test_greedy_alone_rules_out_any_other_choice():
    params = {"learning_rate": 0.5, "prior_mean": 0.0}
    obedient, wayward = (choices(["a", second], [1.0, 1.0]) for second in "ab")
    assert cogfit.loglik("delta+greedy", obedient, params).item() == pytest.approx(-math.log(3))
    assert cogfit.loglik("delta+greedy", wayward, params).item() == -math.inf


@pytest.mark.parametrize("wrapper", ["lapse", "trembling_hand"])
def test_no_lapses_leave_even_a_vanishing_probability_as_it_is(wrapper):
    params = {"learning_rate": 1.0, "prior_mean": 0.0, "epsilon": 0.0}
    data = choices(["a", "b"], [5000.0, 0.0])
    loglik = cogfit.loglik(f"delta+{wrapper}(unit_softmax)", data, params).item()
    assert loglik == pytest.approx(-5000 - math.log(3), rel=1e-14)


@pytest.mark.parametrize(
    ("rule", "unit"), [("softmax", 0), ("probit", 0), ("thompson", 1), ("lapse(ucb)", 1)]
)
def test_what_is_added_to_scores_has_their_unit(rule, unit):
    parameters = cogfit.Model(f"kalman+biased(sticky({rule}))").parameters
    assert parameters["bias"].unit == parameters["stickiness"].unit == unit


def test_one_bias_is_pinned_and_the_others_are_log_odds_of_the_choices():
    data = choices(list("aabbbbbbcc" * 3 + "c"), np.arange(31.0))
    model = cogfit.Model(
        "delta+biased(unit_softmax)", fixed={"learning_rate": 0.0, "prior_mean": 0.0}
    )
    fit = cogfit.fit(model, data)
    assert fit.pinned == {"bias[a]": 0.0}
    row = fit.table.iloc[0]
    assert row["k"] == 2
    assert [row["bias[b]"], row["bias[c]"]] == pytest.approx(np.log([18 / 6, 7 / 6]), abs=1e-5)


def test_probit_refuses_more_than_two_options():
    with pytest.raises(cogfit.ModelError, match="options"):
        cogfit.fit("kalman+probit", choices(["a", "b"], [1.0, 0.0]))


def test_only_the_value_probit_works_without_variances():
    assert "value_weight" in cogfit.Model("delta+probit(strategy='value')").parameters
    with pytest.raises(cogfit.ModelError, match="needs variances"):
        cogfit.Model("delta+probit")
