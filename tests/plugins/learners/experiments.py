"""Small made-up experiments with misses, resets, contexts and changing offers."""

import numpy as np
import pandas as pd

import cogfit

BINARY = (0.0, 1.0)
SIGNED = (-1.0, 0.0, 1.0)
POINTS = (-2.5, -0.7, 0.0, 0.4, 1.0, 3.0)
DOLLARS = (-1150.0, -200.0, 0.0, 50.0, 100.0)


def made_up(rewards, n_options=3, seed=0):
    """Two people, in two blocks of 40 trials. Some trials show outcomes that were passed over."""
    rng, rows = np.random.default_rng(seed), []
    for subject, block, trial in np.ndindex(2, 2, 40):
        offered = rng.permutation(n_options)[: rng.integers(2, n_options + 1)]
        missed = trial == 0 == block or rng.random() < 0.12
        shown = {j: rng.choice(rewards) for j in offered[: 0 if missed else rng.integers(1, 4)]}
        rows.append(
            {"subject": subject, "block": block, "trial": trial, "cue": rng.integers(2 + block)}
            | {"set_size": 2 + block, "choice": np.nan if missed else offered[0]}
            | {"reward": shown.get(offered[0], np.nan)}
            | {f"offer{i}": offered[i] if i < len(offered) else np.nan for i in range(n_options)}
            | {f"outcome{j}": shown.get(j, np.nan) for j in range(n_options)}
        )
    return pd.DataFrame(rows)


def read(frame, full_feedback=False):
    offers = list(frame.filter(like="offer"))
    outcomes = {j: f"outcome{j}" for j in range(len(offers))} if full_feedback else None
    return cogfit.read(frame, reset="block", context="cue", offered=offers, outcomes=outcomes)


def on_offer(row):
    return [int(j) for name, j in row._asdict().items() if "offer" in name and not np.isnan(j)]


def trials(model, data, params):
    """The trial-by-trial table at given parameters."""
    return cogfit.fit(cogfit.Model(model, fixed=params), data).trials()
