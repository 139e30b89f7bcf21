"""What intervals cost beside their fit, whether they are too narrow, and how often they cover.

python -m tests.benchmarks.intervals [cost] [search] [coverage] [bootstrap] [short] [task]
"""

import sys
import time

import numpy as np
import pandas as pd
from scipy.stats import chi2

import cogfit
from tests.conftest import SHARED

MARGIN = chi2.ppf(0.95, 1) / 2
TASK = "gaussian_bandit(means=(0, 0, 0), trials=20, blocks=20, prior_var=1)"
RANGES = {"learning_rate": (0.2, 0.6), "prior_mean": (-0.5, 0.5), "inverse_temperature": (1, 3)}
TRACE = {"stickiness": (0.3, 0.8), "retention": (0.3, 0.7)}


def real_data():
    path = SHARED / "data" / "speekenbrink2015.csv"
    return cogfit.read(path, subject="id2", choice="deck", reward="payoff")


def timed(call, repeats=3):
    """The least wall and CPU time, after a first call that compiles."""
    result, times = call(), []
    for _ in range(repeats):
        before = time.perf_counter(), time.process_time()
        call()
        times.append(np.subtract((time.perf_counter(), time.process_time()), before))
    return result, np.min(times, axis=0)


def cost():
    data = real_data()
    fit, fitting = timed(lambda: cogfit.fit("kalman+softmax", data))
    _, profiling = timed(fit.intervals)
    for clock, a, b in zip(("wall", "CPU"), fitting, profiling, strict=True):
        print(
            f"{clock}: fit {a:.2f} s, intervals {b:.2f} s, ratio {b / a:.1f} (target: 10 at most)"
        )


def search():
    """A whole new fit at each finite limit should be worse than the best by just the margin."""
    data = real_data()
    fit = cogfit.fit("kalman+softmax", data)
    model, errors = fit.model.fix(fit.pinned), []
    for (subject, name), row in fit.intervals().iterrows():
        for limit in {row.lower, row.upper} - {0, np.inf, -np.inf}:
            held = cogfit.fit(model.fix({name: limit}), data.select([subject]), starts=128, seed=1)
            errors.append(held.table["nll"].iloc[0] - fit.table.loc[subject, "nll"] - MARGIN)
    narrow = (np.array(errors) < -0.01).sum()
    print(f"{len(errors)} finite limits: a refit shows {narrow} to be too narrow by over 0.01 nll")


def fitted(model, count, ranges=RANGES, task=TASK):
    rng = np.random.default_rng(0)
    truth = pd.DataFrame({name: rng.uniform(*ends, count) for name, ends in ranges.items()})
    return truth, cogfit.fit(model, cogfit.simulate(model, task, truth, seed=0))


def covered(truth, fit, method, **options):
    table = fit.intervals(method, **options)
    inside = truth.stack().reindex(table.index).between(table["lower"], table["upper"])
    each = ", ".join(f"{n} {s:.1%}" for n, s in inside.groupby("parameter").mean().items())
    print(f"{fit.name}, {len(truth)} agents, {method} {options}: {inside.mean():.1%} ({each})")


def coverage():
    agents = fitted("delta+softmax", 2000)
    covered(*agents, "profile")
    covered(*agents, "wald")


def bootstrap():
    """With 39 replicates the limits are the extremes, which is noisy but exactly at 95%."""
    sticky = "delta+sticky(softmax, trace=True)"
    for agents in fitted("delta+softmax", 800), fitted(sticky, 300, RANGES | TRACE):
        covered(*agents, "profile")
        covered(*agents, "bootstrap", replicates=39)


def short():
    """The default replicates, on data short enough for the estimates to be biased."""
    model = cogfit.Model("delta+softmax", fixed={"prior_mean": 0})
    ranges = {name: ends for name, ends in RANGES.items() if name not in model.fixed}
    agents = fitted(model, 500, ranges, TASK.replace("blocks=20", "blocks=5"))
    covered(*agents, "profile")
    covered(*agents, "bootstrap")


def task():
    covered(*fitted("delta+softmax", 400), "bootstrap", task=TASK)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cost, search, coverage, bootstrap, short, task)}
    for name in sys.argv[1:] or parts:
        parts[name]()
