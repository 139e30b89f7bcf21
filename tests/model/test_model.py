import pandas as pd
import pytest

import cogfit
from cogfit import Model, ModelError, Parameter

DATA = pd.DataFrame({"subject": 1, "choice": ["a", "b", "a"], "reward": [1.0, 0.0, 2.0]})
PARAMS = {"learning_rate": 0.5, "prior_mean": 0, "inverse_temperature": 1}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fixed": {"learning_rat": 0.5}}, "Did you mean 'learning_rate'"),
        ({"fixed": {"learning_rate": 2}}, r"within \[0, 1\]"),
        ({"fixed": {"learning_rate": "fast"}}, "needs a number"),
        ({"fixed": {"prior_mean": float("nan")}}, "must be finite"),
        ({"bounds": {"learning_rate": (0.5, 0.5)}}, "use fixed="),
        ({"bounds": {"learning_rate": (-1, 1)}}, "outside its domain"),
        ({"bounds": {"learning_rate": 1}}, r"\(lower, upper\)"),
        ({"fixed": {"prior_mean": 5}, "bounds": {"prior_mean": (0, 1)}}, "outside its bounds"),
    ],
)
def test_bad_settings_name_their_cause(settings, message):
    with pytest.raises(ModelError, match=message):
        Model("delta+softmax", **settings)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"learning_rate": 0.5}, "No value is given for prior_mean"),
        ({**PARAMS, "beta": 1}, "no parameter 'beta'"),
        ({**PARAMS, "learning_rate": 1.5}, r"within \[0, 1\]"),
        (pd.DataFrame(PARAMS, index=[2]), "no row for participant 1"),
    ],
)
def test_bad_parameter_values_name_their_cause(params, message):
    with pytest.raises(ModelError, match=message):
        cogfit.loglik("delta+softmax", DATA, params)


def test_a_value_may_not_contradict_a_fixed_one():
    with pytest.raises(ModelError, match="fixes prior_mean at 3"):
        cogfit.loglik(Model("delta+softmax", fixed={"prior_mean": 3}), DATA, PARAMS)


class Clashing(cogfit.ChoiceRule):
    parameters = (Parameter("learning_rate"), Parameter("k"), Parameter("lean", per_option=True))

    def scores(self, p, state, belief, trial):
        return p.learning_rate * belief.means + p.k * p.lean


def test_names_that_would_clash_are_qualified():
    names = ["delta.learning_rate", "prior_mean", "clashing.learning_rate", "clashing.k", "lean"]
    assert list(Model("delta", Clashing).parameters) == names
    with pytest.raises(ModelError, match=r"delta\.learning_rate or clashing\.learning_rate"):
        Model("delta", Clashing, fixed={"learning_rate": 0.5})


def test_a_parameter_may_have_one_value_an_option():
    fixed = {
        "delta.learning_rate": 0,
        "prior_mean": 0,
        "clashing.learning_rate": 0,
        "clashing.k": 1,
    }
    model = Model("delta", Clashing, fixed={**fixed, "lean[b]": 0})
    table = cogfit.fit(model, DATA).table
    assert table.loc[1, "lean[a]"] == pytest.approx(0.693147, abs=1e-4)  # odds of 2 to 1
    assert table.loc[1, "k"] == 1
    with pytest.raises(ModelError, match="names no option"):
        cogfit.fit(Model("delta", Clashing, fixed={"lean[c]": 0}), DATA)


def test_misplaced_arguments_get_a_short_remedy():
    fit = cogfit.fit("delta+softmax", DATA)
    with pytest.raises(ModelError, match=r"not a Fit\. Use its \.model\.$"):
        cogfit.loglik(fit, DATA, PARAMS)
    with pytest.raises(ModelError, match="The model comes first"):
        cogfit.loglik(DATA, "delta+softmax", PARAMS)
    with pytest.raises(cogfit.DataError, match=r"choice=.*cogfit\.read\(data"):
        cogfit.loglik(fit.model, DATA.rename(columns={"choice": "key"}), PARAMS)
    with pytest.raises(cogfit.PluginError, match="Did you mean 'lbfgsb'"):
        cogfit.fit(fit.model, DATA, optimizer="L-BFGS-B")


def test_a_row_of_the_table_and_a_condition_on_it_can_be_passed_back():
    fit = cogfit.fit("delta+softmax", pd.concat([DATA, DATA.assign(subject=2)[:2]]))
    row = fit.table.loc[1]
    assert -cogfit.loglik(fit.model, DATA, row)[1] == pytest.approx(row["nll"])
    assert fit.data.select(fit.table["n"] == 2).subjects.tolist() == [2]
