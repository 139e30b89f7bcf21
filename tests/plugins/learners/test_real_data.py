"""Learners on the kind of data that they were published for."""

import numpy as np
import pandas as pd
from scipy import special, stats

import cogfit
from tests.plugins.learners import real_data


def test_dual_delta_reproduces_the_log_joint_of_cbm(shared):
    data = cogfit.read(shared / "data" / "cbm_example.csv", choice="action", reward="outcome")
    stored = pd.read_csv(shared / "reference" / "cbm_laplace.csv", index_col="subject")
    stored = stored[stored.model == "dualRL"]
    params = {
        "positive_learning_rate": special.expit(stored.p1),
        "negative_learning_rate": special.expit(stored.p2),
        "inverse_temperature": np.exp(stored.p3),
        "prior_mean": 0,
    }
    log_prior = stats.norm(0, 2.5).logpdf(stored[["p1", "p2", "p3"]]).sum(axis=1)
    found = cogfit.loglik("dual_delta+softmax", data, params) + log_prior
    np.testing.assert_allclose(found, stored.logjoint, rtol=0, atol=1e-6)


def test_wsls_estimates_are_the_observed_shares(speekenbrink):
    data = speekenbrink.select([3, 4, 5])
    fit = cogfit.fit("wsls+unit_softmax", data)
    for subject, rows in data.frame.groupby("id2"):
        stayed, won = np.diff(rows.deck) == 0, rows.payoff.to_numpy()[:-1] > 0
        found = fit.table.loc[subject, ["win_stay", "lose_shift"]].astype(float)
        np.testing.assert_allclose(found, [stayed[won].mean(), 1 - stayed[~won].mean()], atol=1e-4)


def test_decay_holds_its_redundant_prior_mean_at_zero(speekenbrink):
    fit = cogfit.fit("decay+softmax", speekenbrink.select([3, 4]))
    assert dict(fit.pinned) == {"prior_mean": 0}


def test_iowa_models_have_full_rank_and_orl_fits_better_as_published(shared):
    data = real_data.iowa(shared)
    data = data.select(data.subjects[::25])
    pvl, orl = (cogfit.fit(f"{name}+unit_softmax", data) for name in ("pvl_delta", "orl"))
    assert not pvl.directions
    assert not orl.directions
    assert orl.table.aic.sum() < pvl.table.aic.sum() < 2 * data.chance_nll.sum()


def test_rlwm_finds_a_small_whole_capacity_and_beats_the_delta_rule(shared):
    data = real_data.collins(shared)
    data = data.select(data.subjects[:2])
    model = cogfit.Model("rlwm(set_size='ns')+unit_softmax", bounds={"capacity": (0, 6)})
    fit, delta = cogfit.fit(model, data, starts=16), cogfit.fit("delta+softmax", data)
    assert not fit.directions
    assert fit.table.capacity.isin(range(2, 7)).all()
    assert (fit.table.aic < delta.table.aic).all()
