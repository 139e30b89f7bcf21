"""Published optima, reached with default options through the public API."""

import math

import pytest

import cogfit
from tests.plugins.optimizers.problems import (
    KALMAN,
    MANY_MINIMA_BOUNDS,
    PARTICIPANT_4_NLL,
    many_minima,
)

ALL_BUT_TEMPERATURE = {"prior_mean": 0, "prior_var": 1000, "innovation_var": 16, "noise_var": 16}


def fit_one(model, data, subject, optimizer):
    return cogfit.fit(model, data.select([subject]), optimizer=optimizer).table.iloc[0]


@pytest.mark.parametrize(
    ("optimizer", "upper", "expected", "within"),
    [("grid(points=200)", 2, 0.3517588, 5e-8), ("brent", 4, 0.35010, 5e-6)],
)
def test_one_free_parameter(speekenbrink, optimizer, upper, expected, within):
    bounds = {"inverse_temperature": (0, upper)}
    model = cogfit.Model("kalman+softmax", fixed=ALL_BUT_TEMPERATURE, bounds=bounds)
    row = fit_one(model, speekenbrink, 4, optimizer)
    assert row.inverse_temperature == pytest.approx(expected, abs=within)
    assert row.status == "converged"


@pytest.mark.parametrize(
    ("optimizer", "within"), [("lbfgsb", 0.03), ("nelder_mead", 0.03), ("de", 0.03), ("sann", 0.1)]
)
def test_participant_4(speekenbrink, optimizer, within):
    row = fit_one(KALMAN, speekenbrink, 4, optimizer)
    assert row.nll == pytest.approx(PARTICIPANT_4_NLL, abs=within)
    assert "not converged" not in row.status


def test_the_tutorials_procedure_reaches_its_estimates(speekenbrink):
    optimizer = "multistart(nelder_mead, starts=200, screen=1, short=20, keep=5)"
    row = fit_one(KALMAN, speekenbrink, 4, optimizer)
    assert row.nll == pytest.approx(PARTICIPANT_4_NLL, abs=1e-4)
    assert row.inverse_temperature == pytest.approx(0.334, abs=5e-4)
    assert row.prior_mean == pytest.approx(-3.57, abs=0.01)
    assert row.innovation_var == pytest.approx(20.07, abs=0.02)
    assert row.starts == 200


def test_a_bonus_bounded_at_zero_ends_there(speekenbrink):
    bounds = {"exploration_bonus": (0, math.inf)}
    model = cogfit.Model("kalman+ucb_softmax", fixed={"noise_var": 16}, bounds=bounds)
    row = fit_one(model, speekenbrink, 4, "multistart(lbfgsb)")
    assert row.nll == pytest.approx(PARTICIPANT_4_NLL, abs=1e-3)
    assert row.exploration_bonus == 0


@pytest.mark.parametrize("optimizer", ["lbfgsb", "nelder_mead", "de", "sann"])
def test_someone_who_never_switched_gets_a_finite_fit(speekenbrink, optimizer):
    row = fit_one(KALMAN, speekenbrink, 1, optimizer)
    assert row.nll == pytest.approx(math.log(4), abs=1e-3)
    assert row.status != "converged"


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "optimizer",
    [
        "de",
        "de(population=60)",
        "multistart(lbfgsb)",
        "multistart(nelder_mead)",
        "multistart(nelder_mead, design='grid')",
        "multistart(nelder_mead, design='random')",
    ],
)
def test_many_minima(optimizer, seed):
    found = cogfit.minimize(many_minima, MANY_MINIMA_BOUNDS, optimizer, seed=seed)
    assert found.value == pytest.approx(-16.19015, abs=1e-5)
    assert found.x == pytest.approx([95.053, 37.492], abs=0.005)
    assert found.converged
