"""Data and options that a learner would get wrong are refused."""

import numpy as np
import pytest

import cogfit
from tests.plugins.learners.experiments import BINARY, DOLLARS, POINTS, SIGNED, made_up, read


def loglik(learner, data):
    model = cogfit.Model(f"{learner}+unit_softmax")
    return cogfit.loglik(model, data, dict.fromkeys(model.parameters, 1.0))


def labelled(go, nogo):
    frame = made_up(SIGNED, n_options=2)
    frame["choice"] = frame.choice.map({1: go, 0: nogo})
    return cogfit.read(frame, reset="block", context="cue")


@pytest.mark.parametrize(
    "learner",
    [
        "beta_bernoulli",
        "prospect(beta_bernoulli)",
        "forgetting(beta_bernoulli)",
        "volatile_kalman(binary=True)",
        "rlwm",
    ],
)
def test_learners_of_probabilities_refuse_a_reward_of_84(learner):
    with pytest.raises(cogfit.ModelError, match=r"from 0 to 1.* 84"):
        loglik(learner, read(made_up((0.0, 1.0, 84.0))))


@pytest.mark.parametrize(
    ("learner", "go", "nogo"),
    [
        ("go_nogo", "Go", "No-go"),
        ("go_nogo", True, False),
        ("go_nogo(go='press')", "press", "hold"),
        ("go_nogo(go='press')", "press", "wait"),
        ("go_nogo(go=1)", 1, 2),
        ("go_nogo(go=1)", 1, -1),
    ],
)
def test_go_follows_its_label_wherever_that_sorts(learner, go, nogo):
    expected = loglik("go_nogo(go=1)", labelled(1, 0))
    np.testing.assert_allclose(loglik(learner, labelled(go, nogo)), expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("learner", "go", "nogo"),
    [("go_nogo", 1, 2), ("go_nogo", "press", "hold"), ("go_nogo(go='push')", "go", "nogo")],
)
def test_go_is_never_guessed(learner, go, nogo):
    with pytest.raises(cogfit.ModelError, match=rf"go_nogo\(go={go!r}\)"):
        loglik(learner, labelled(go, nogo))


def test_orl_does_not_divide_amounts_twice():
    whole, divided = (read(made_up(np.divide(DOLLARS, by), n_options=4)) for by in (1, 100))
    np.testing.assert_allclose(loglik("orl(payscale=1)", divided), loglik("orl", whole))
    with pytest.raises(cogfit.ModelError, match="payscale=1"):
        loglik("orl", divided)


def test_rlwm_needs_its_stimuli():
    with pytest.raises(cogfit.ModelError, match="context="):
        loglik("rlwm", cogfit.read(made_up(BINARY), reset="block"))


@pytest.mark.parametrize("inner", ["wsls", "rlwm"])
def test_forgetting_refuses_what_it_cannot_fade(inner):
    with pytest.raises(cogfit.ModelError, match="cannot wrap"):
        loglik(f"forgetting({inner})", read(made_up(BINARY)))


@pytest.mark.parametrize(
    "learner", ["wsls(threshold='last')", "orl(payscale=0)", "two_step(transition=70)"]
)
def test_senseless_options_are_refused(learner):
    with pytest.raises(cogfit.PluginError, match="Cannot build"):
        loglik(learner, read(made_up(POINTS)))
