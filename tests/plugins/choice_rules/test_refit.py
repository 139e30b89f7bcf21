"""The fits of eight models that were made in Speekenbrink's lab."""

import numpy as np
import pandas as pd
import pytest

import cogfit

FIXED = {"prior_mean": 0, "prior_var": 1000, "exploration_bonus": 1.96}


@pytest.fixture(scope="module")
def refits(shared, speekenbrink):
    """Each model, the data of the people it has rows for, and those rows."""
    rows = pd.read_csv(shared / "reference" / "speekenbrink2015_refit.csv", index_col="subject")
    found = []
    for name, own in rows.groupby("model"):
        parameters = cogfit.Model(name).parameters
        model = cogfit.Model(name, fixed={k: v for k, v in FIXED.items() if k in parameters})
        found.append((model, speekenbrink.select(own.index), own))
    assert len(found) == 8
    return found


def test_every_row_reproduces_at_its_parameters(refits):
    for model, data, rows in refits:
        nll = -cogfit.loglik(model, data, rows).loc[rows.index]
        np.testing.assert_allclose(nll, rows["nll"], rtol=0, atol=1e-6, err_msg=model.name)


def test_default_fits_match_or_beat_the_rows(refits):
    excess = pd.concat(
        {
            model.name: cogfit.fit(model, data).table["nll"] - rows["nll"]
            for model, data, rows in refits
        }
    )
    assert (excess <= 0.05).mean() >= 0.99, excess[~(excess <= 0.05)]
