"""The default optimizer finds the best known optimum of every participant."""

import attrs
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

import cogfit
from tests.plugins.optimizers.problems import KALMAN, MANY_MINIMA_BOUNDS, many_minima

BOX = {
    "inverse_temperature": (1e-4, 10),
    "prior_mean": (-200, 200),
    "prior_var": (1e-3, 1e7),
    "innovation_var": (1e-3, 1e5),
    "exploration_bonus": (1e-6, 20),
    "learning_rate": (1e-4, 0.9999),
}


@pytest.fixture(scope="module")
def optima(shared):
    return pd.read_csv(shared / "reference" / "speekenbrink2015_optima.csv", index_col="subject")


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", ["kalman+softmax", "kalman+ucb_softmax", "delta+softmax"])
def test_everyone_reaches_the_best_known_optimum_in_the_box(speekenbrink, optima, name, seed):
    known = cogfit.Model(name).parameters
    model = cogfit.Model(
        name,
        fixed={"noise_var": 16} if "noise_var" in known else {},
        bounds={parameter: ends for parameter, ends in BOX.items() if parameter in known},
    )
    table = cogfit.fit(model, speekenbrink, seed=seed).table
    assert (table["nll"] - optima[name]).max() < 0.01
    assert ((table["hits"] >= 1) & (table["hits"] <= table["starts"])).all()
    for parameter, (lower, upper) in model.bounds.items():
        assert table[parameter].between(lower, upper).all()


@pytest.fixture(scope="module")
def best_of_43(speekenbrink):
    """Participant 43's global optimum, found without cogfit.

    Given the two variances, the scores are linear in inverse_temperature and in its product with
    prior_mean, so the rest of the fit is convex and a grid over the variances is exhaustive.
    """
    person = speekenbrink.select(43)
    grid = np.exp(np.arange(-30, 22, 3.0))
    variance, drift = (axis.ravel() for axis in np.meshgrid(grid, grid))
    variance = np.tile(variance[:, None], 4)
    learned, features = np.zeros((len(drift), 4, 2)), []
    for choice, reward in zip(person.choice, person.reward, strict=True):
        features.append(learned - learned[:, [choice]])
        variance += drift[:, None]
        gain = variance[:, choice] / (variance[:, choice] + 16)
        learned[:, choice] += gain[:, None] * ([-1, reward] - learned[:, choice])
        variance[:, choice] = 16 * gain
    values = []
    for x in np.stack(features, axis=1):
        x = x / np.abs(x[:8]).max(axis=(0, 1))

        def nll(b, x=x):
            return logsumexp(x @ b, 1).sum(), (softmax(x @ b, 1)[..., None] * x).sum(axis=(0, 1))

        values.append(minimize(nll, [0, 0], jac=True, bounds=[(None, None), (0, None)]).fun)
    return min(values)


@pytest.mark.parametrize("seed", range(5))
def test_default_bounds_match_the_tutorial_procedure(speekenbrink, optima, best_of_43, seed):
    # The tutorial's value for participant 43 is below anything that the model can give.
    assert best_of_43 > optima.loc[43, "tutorial_procedure"] + 1.6
    target = optima["tutorial_procedure"].mask(optima.index == 43, best_of_43)
    nll = cogfit.fit("kalman+softmax", speekenbrink, seed=seed).table["nll"]
    assert nll.notna().all()
    assert (nll - target).max() < 0.05


@pytest.mark.parametrize("model", [KALMAN, "delta+softmax"])
def test_the_unit_of_reward_does_not_matter(speekenbrink, model):
    expected = cogfit.fit(model, speekenbrink).table["nll"]
    for factor in (0.01, 1000):
        frame = speekenbrink.frame.assign(payoff=speekenbrink.frame["payoff"] * factor)
        data = cogfit.read(frame, subject="id2", choice="deck", reward="payoff")
        np.testing.assert_allclose(cogfit.fit(model, data).table["nll"], expected, atol=1e-4)


def test_a_number_of_starts_is_kept_to(speekenbrink):
    assert (cogfit.fit(KALMAN, speekenbrink, starts=8).table["starts"] == 8).all()


def test_effort_goes_where_starts_disagree(speekenbrink):
    table = cogfit.fit(KALMAN, speekenbrink).table
    disputed = table["hits"] < table["starts"] / 2
    assert 0 < disputed.sum() < 80
    assert table["starts"][disputed].mean() > 1.5 * table["starts"][~disputed].mean()


@attrs.frozen
class Delayed(cogfit.Learner):
    """Learns nothing for the first `delay` trials."""

    parameters = (
        cogfit.Parameter("delay", (0, np.inf), (0, 4), integer=True),
        cogfit.Parameter("rate", (0, 1)),
    )

    def init(self, p, trial):
        return jnp.zeros(trial.n_options)

    def learn(self, p, state, trial, outcome):
        return state + (trial.index >= p.delay) * p.rate * outcome.chosen * (outcome.reward - state)


def test_an_integer_is_found_far_outside_its_plausible_range():
    truth = {"delay": 23, "rate": 0.6, "inverse_temperature": 0.2}
    data = cogfit.simulate(cogfit.Model(Delayed, "softmax"), "restless_bandit", truth, subjects=4)
    table = cogfit.fit(cogfit.Model(Delayed, "softmax"), data).table
    held = (cogfit.Model(Delayed, "softmax", fixed={"delay": delay}) for delay in range(18, 29))
    best = pd.concat([cogfit.fit(model, data, starts=4).table["nll"] for model in held], axis=1)
    assert (table["nll"] < best.min(axis=1) + 1e-4).all()
    assert (table["delay"] % 1 == 0).all()


def test_the_function_with_many_minima():
    found = cogfit.minimize(many_minima, MANY_MINIMA_BOUNDS)
    assert found.value == pytest.approx(-16.19015, abs=1e-5)
