"""The two-step data of Nussenbaum et al. (2020), prepared as the authors did for their fits."""

import pandas as pd
from scipy import stats

import cogfit

PRACTICE = 9
PRIORS = {
    "learning_rate": stats.beta(1.1, 1.1),
    "eligibility": stats.beta(1.1, 1.1),
    "model_based_weight": stats.gamma(3),
    "model_free_weight": stats.gamma(3),
    "stage2_inverse_temperature": stats.gamma(3),
    "stickiness": stats.norm(0, 10),
}


def all_rows(shared):
    """A row for each decision, with nothing dropped."""
    path = shared / "data" / "nussenbaum2020_two_step.txt"
    return cogfit.from_two_step(path, subject="subject_id", missing=[0])


def authors_data(shared):
    """Complete trials after the ninth, led by a forced row that gives the previous choice."""
    rows = all_rows(shared)
    early = rows.task_trial <= PRACTICE
    previous = rows[early & (rows.stage == 1) & rows.choice.notna()].groupby("subject").tail(1)
    kept = rows[(~early & rows.complete) | rows.index.isin(previous.index)]
    return cogfit.read(kept, context="context", forced=f"task_trial <= {PRACTICE}")


def authors_fits(shared):
    return pd.read_csv(shared / "reference" / "nussenbaum2020_fits.csv", index_col="subject")


def log_prior(table):
    return sum(prior.logpdf(table[name]) for name, prior in PRIORS.items())
