"""On generated data, for a few models. The conformance suite covers every plugin on one set."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cogfit
from tests.properties.generated import (
    MISSED,
    OPTIONS,
    SUBJECTS,
    experiments,
    loglik,
    magnitudes,
    parameters,
)

MODELS = ("delta+softmax", "kalman+ucb_softmax", "dual_delta+lapse(biased(softmax))")
fewer = settings(max_examples=10)


def models_with(symmetry):
    declared = [m for m in MODELS if all(symmetry in p.symmetries for p in cogfit.Model(m).parts)]
    assert len(declared) > 1
    return pytest.mark.parametrize("model", declared)


def following(model, params, change):
    declared = cogfit.Model(model).parameters
    return {name: change(declared[name.partition("[")[0]], x) for name, x in params.items()}


def assert_same(found, expected):
    pd.testing.assert_series_equal(found.loc[expected.index], expected, rtol=1e-8, atol=1e-8)


@models_with("relabel")
@fewer
@given(frame=experiments(), order=st.permutations(OPTIONS), draw=st.data())
def test_relabelling_options_changes_nothing(model, frame, order, draw):
    params = draw.draw(parameters(model))
    moved = params | {
        f"bias[{new}]": params[f"bias[{old}]"] for old, new in enumerate(order) if "bias" in model
    }
    relabelled = frame.assign(choice=np.array([*order, MISSED])[frame["choice"]])
    assert_same(loglik(model, relabelled, moved), loglik(model, frame, params))


@models_with("shift")
@fewer
@given(frame=experiments(), shift=st.integers(-1000, 1000), draw=st.data())
def test_shifting_rewards_with_prior_mean_changes_nothing(model, frame, shift, draw):
    params = draw.draw(parameters(model))
    moved = following(model, params, lambda parameter, x: x + shift * parameter.shifts)
    shifted = frame.assign(reward=frame["reward"] + shift)
    assert_same(loglik(model, shifted, moved), loglik(model, frame, params))


@models_with("rescale")
@fewer
@given(frame=experiments(), factor=magnitudes(1e-6, 1e6), draw=st.data())
def test_changing_the_unit_of_reward_changes_nothing(model, frame, factor, draw):
    params = draw.draw(parameters(model))
    moved = following(model, params, lambda parameter, x: x * factor**parameter.unit)
    rescaled = frame.assign(reward=frame["reward"] * factor)
    assert_same(loglik(model, rescaled, moved), loglik(model, frame, params))


@fewer
@given(experiments(choices=OPTIONS), st.permutations(range(SUBJECTS)))
def test_reordering_participants_changes_no_fit(frame, order):
    model = cogfit.Model("delta+softmax", fixed={"prior_mean": 0})
    data = cogfit.read(frame, options=OPTIONS)
    found, expected = (cogfit.fit(model, d, starts=4).table for d in (data.select(order), data))
    assert found.index.tolist() == list(order)
    pd.testing.assert_frame_equal(found.loc[expected.index], expected)
