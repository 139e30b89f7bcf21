import jax.numpy as jnp
import numpy as np
import pytest

import cogfit
from cogfit import Model
from tests.engine.broken_plugins import MISTAKES, Base, NanGradient, PythonIf
from tests.engine.plain_plugins import PlainSoftmax, messy_data, simple_data

PARAMS = {"learning_rate": 0.3, "inverse_temperature": 1.0}
USES = {
    "fit": lambda model: cogfit.fit(model, simple_data()),
    "loglik": lambda model: cogfit.loglik(model, simple_data(), PARAMS),
    "simulate": lambda model: cogfit.simulate(model, "bernoulli_bandit", PARAMS),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(("learner", "line", "remedy"), MISTAKES)
def test_the_error_shows_the_line_and_the_remedy(learner, line, remedy, use):
    with pytest.raises(cogfit.PluginError) as caught:
        USES[use](Model(learner, "softmax"))
    message = str(caught.value)
    assert "broken_plugins.py" in message
    assert line in message
    assert remedy in message


def test_it_does_so_beside_a_plain_plugin_too():
    with pytest.raises(cogfit.PluginError, match=r"(?s)if outcome.reward > 0:.*jnp.where"):
        USES["fit"](Model(PythonIf, PlainSoftmax))


@pytest.mark.parametrize("data", [simple_data, messy_data])
def test_a_nan_gradient_stops_a_fit_at_the_line_that_causes_it(data):
    with pytest.raises(cogfit.PluginError, match=r"(?s)gradient is NaN.*size = jnp.sqrt.*at 0"):
        cogfit.fit(Model(NanGradient, "softmax"), data())


def test_a_first_state_may_be_a_single_number():
    class Spreading(Base):
        def init(self, p, trial):
            return 0

        def belief(self, p, state, trial):
            return cogfit.Belief(state + jnp.zeros(trial.n_options))

    found, expected = (USES["loglik"](Model(each, "softmax")) for each in (Spreading, Base))
    np.testing.assert_allclose(found, expected, rtol=1e-13)


def test_a_plugins_own_refusal_passes_unchanged():
    class Refusing(Base):
        def init(self, p, trial):
            raise cogfit.ModelError("Three options, please.")

    with pytest.raises(cogfit.ModelError, match=r"^Three options, please\."):
        USES["loglik"](Model(Refusing, "softmax"))
