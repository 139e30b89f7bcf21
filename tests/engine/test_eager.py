import threading

import jax
import numpy as np
import pandas as pd
import pytest

import cogfit
from cogfit import Model
from cogfit._engine.dispatch import likelihood_of
from cogfit_builtin.learners.delta import Delta
from tests.engine.plain_plugins import messy_data, simple_data

PARAMS = {"learning_rate": 0.3, "prior_mean": 0.0, "inverse_temperature": 1.0}


def spy_on(calls):
    class Spy(Delta):
        def learn(self, p, state, trial, outcome):
            concrete = not isinstance(state, jax.core.Tracer)
            calls.append((threading.current_thread(), concrete and float(outcome.reward)))
            return state.at[outcome.choice].add(
                p.learning_rate * (outcome.reward - state[outcome.choice])
            )

    return Spy


def test_equations_see_each_trials_own_values_within_the_block_only():
    calls, data = [], simple_data(trials=5)
    model = Model(spy_on(calls), "softmax")
    with cogfit.eager():
        stepwise = cogfit.loglik(model, data, PARAMS)
    assert [reward for _, reward in calls] == data.reward.tolist()
    calls.clear()
    pd.testing.assert_series_equal(cogfit.loglik(model, data, PARAMS), stepwise, rtol=1e-13)
    assert calls
    assert not any(reward for _, reward in calls)


def test_a_fit_stays_on_the_calling_thread_and_finds_the_same_optimum():
    calls, data = [], simple_data(trials=6, subjects=3)
    model = Model(spy_on(calls), "softmax", fixed={"prior_mean": 0, "inverse_temperature": 2})
    with cogfit.eager():
        stepwise = cogfit.fit(model, data, starts=1)
    assert {thread for thread, _ in calls} == {threading.current_thread()}
    assert all(reward for _, reward in calls)
    compiled = cogfit.fit(model, data, starts=1)
    np.testing.assert_allclose(stepwise.table["nll"], compiled.table["nll"], atol=1e-7)


def test_wrappers_and_every_feature_of_the_data_give_what_they_do_compiled():
    model, data = Model("prospect(kalman)+lapse(sticky(ucb_softmax))"), messy_data(subjects=1)
    theta = np.full((1, len(model.parameters)), 0.4)
    with cogfit.eager():
        stepwise = likelihood_of(model, data).trials(theta)
    for name, values in likelihood_of(model, data).trials(theta).items():
        np.testing.assert_allclose(stepwise[name], values, rtol=1e-12, atol=1e-13)


def test_simulation_runs_step_by_step_too():
    calls, task = [], "bernoulli_bandit(trials=8, win=2, loss=1)"
    with cogfit.eager():
        data = cogfit.simulate(Model(spy_on(calls), "softmax"), task, PARAMS)
    assert [reward for _, reward in calls] == data.reward.tolist()


def test_an_error_ends_the_mode():
    with pytest.raises(ZeroDivisionError), cogfit.eager():
        _ = 1 / 0
    calls = []
    cogfit.loglik(Model(spy_on(calls), "softmax"), simple_data(trials=5), PARAMS)
    assert not any(reward for _, reward in calls)
