"""How often the default optimizer finds the best optimum, on data that it was not tuned on.

Run as `python -m tests.benchmarks.optima`. The yardstick is the best of the default under five
seeds and of a search from 1,024 starts.
"""

import numpy as np
import pandas as pd

import cogfit
from tests.benchmarks.timing import print_table, timed
from tests.conftest import SHARED

PEOPLE, SEEDS = 40, range(5)


def cases():
    folder = SHARED / "data"
    bahrami = cogfit.read(folder / "bahrami2020.csv", subject="id")
    gershman = cogfit.read(folder / "gershman2018_exp2.csv", reset="block")
    turi = cogfit.read(
        folder / "turi2017.csv",
        subject="Participant",
        choice="ACC",
        missing=[-1],
        context="pair",
        reset="condition",
    )
    yield "bahrami2020", bahrami, "kalman+softmax"
    yield "bahrami2020", bahrami, "kalman+ucb_softmax"
    yield "bahrami2020", bahrami, "dual_delta+lapse(sticky(softmax))"
    yield "gershman2018_exp2", gershman, "kalman+ucb_softmax"
    yield "turi2017", turi, "dual_delta+softmax"


def main():
    rows = []
    for source, data, model in cases():
        data = data.select(data.subjects[:PEOPLE])
        runs = [timed(lambda s=seed, d=data, m=model: cogfit.fit(m, d, seed=s)) for seed in SEEDS]
        found = pd.concat([fit.table["nll"] for _, fit in runs], axis=1).to_numpy()
        thorough, eight = (
            cogfit.fit(model, data, starts=n, seed=9).table["nll"] for n in (1024, 8)
        )
        best = np.minimum(found.min(axis=1), thorough)
        gaps = found - best.to_numpy()[:, None]
        shares = (f"{np.mean(gap <= 0.01):.1%}" for gap in (gaps, eight - best, thorough - best))
        time = min(seconds for seconds, _ in runs)
        rows.append((source, f"`{model}`", len(best), *shares, f"{gaps.max():.2f}", f"{time:.2f}"))
    header = ("Data", "Model", "People", "Default", "8 starts", "1,024 starts")
    print_table((*header, "Default's worst gap", "Default, s"), rows)


if __name__ == "__main__":
    main()
