import numpy as np
import pandas as pd
import pytest

import cogfit

KALMAN = {"prior_mean": 0, "prior_var": 100, "innovation_var": 0, "noise_var": 10}


@pytest.mark.parametrize("strategy", ["UCB", "Thompson", "Hybrid", "Value"])
def test_probit_fits_match_the_reference(shared, strategy):
    data = cogfit.read(shared / "data" / "gershman2018_exp2.csv", trial="trial", reset="block")
    expected = pd.read_csv(shared / "reference" / "gershman2018_exp2_fits.csv", index_col="subject")
    expected = expected[expected["model"] == strategy].dropna(axis=1)
    model = cogfit.Model(f"kalman+probit(strategy={strategy.lower()!r})", fixed=KALMAN)
    fit = cogfit.fit(model, data)
    table = fit.table.loc[expected.index]
    assert len(table) == 44 and (table["status"] == "converged").all()
    np.testing.assert_allclose(-table["nll"], expected["loglik"], rtol=0, atol=1e-6)
    np.testing.assert_allclose(table["bic"], expected["bic"], rtol=0, atol=2e-6)
    weights = expected.filter(regex=r"w\d")
    np.testing.assert_allclose(table[list(fit.estimated)], weights, rtol=1e-4, atol=1e-4)
