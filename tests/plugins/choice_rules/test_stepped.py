"""The default optimizer on likelihoods that move in steps."""

import pandas as pd
import pytest

import cogfit
from tests.plugins.choice_rules.brute_force import delta_greedy, kalman_ucb, least_nll


@pytest.mark.parametrize(
    ("model", "scores"), [("delta+lapse(greedy)", delta_greedy), ("kalman+lapse(ucb)", kalman_ucb)]
)
def test_default_fits_keep_up_with_a_brute_force_search(shared, speekenbrink, model, scores):
    people = list(range(1, 21))
    rows = pd.read_csv(shared / "data" / "speekenbrink2015.csv").set_index("id2")
    searched = [
        least_nll(scores, rows.loc[i, "deck"] - 1, rows.loc[i, "payoff"], 10_000) for i in people
    ]
    excess = cogfit.fit(model, speekenbrink.select(people)).table["nll"] - searched
    assert (excess <= 0.05).all(), excess
