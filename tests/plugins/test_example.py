"""The example package, found by name as any third party's would be."""

import importlib.util
import inspect
import math
import os

import pytest

import cogfit


@pytest.fixture(autouse=True)
def installed():
    if importlib.util.find_spec("cogfit_example") is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("the example plugin is not installed: run `pip install -e plugins/example`")


def plain_nll(rows, phi, rho, inverse_temperature):
    """The equations of den Ouden et al. (2013)."""
    value, experience, nll = dict.fromkeys(range(1, 5), 0.0), dict.fromkeys(range(1, 5), 0.0), 0.0
    for c, reward in zip(rows.deck, rows.payoff, strict=True):
        nll += math.log(sum(math.exp(inverse_temperature * (v - value[c])) for v in value.values()))
        before, experience[c] = experience[c], rho * experience[c] + 1
        value[c] = (value[c] * phi * before + reward) / experience[c]
    return nll


def test_fits_by_name(speekenbrink):
    data = speekenbrink.select([3, 4, 5])
    fit = cogfit.fit("ewa+softmax", data)
    assert not fit.directions
    assert (fit.table.nll < 0.75 * data.chance_nll).all()
    for subject, rows in data.frame.groupby("id2"):
        best = fit.table.loc[subject]
        expected = plain_nll(rows, best.phi, best.rho, best.inverse_temperature)
        assert best.nll == pytest.approx(expected, rel=1e-10)


def test_matches_the_published_equations_away_from_the_optimum(speekenbrink):
    data, params = speekenbrink.select(4), {"phi": 0.6, "rho": 0.8, "inverse_temperature": 0.1}
    found = cogfit.loglik("ewa+softmax", data, params)[4]
    assert -found == pytest.approx(plain_nll(data.frame, **params), rel=1e-10)


def test_the_learner_takes_at_most_15_lines():
    lines, _ = inspect.getsourcelines(type(cogfit.Model("ewa+softmax").agent.learner))
    assert len(lines) <= 15
