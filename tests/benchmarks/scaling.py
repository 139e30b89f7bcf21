"""How a default fit's time and memory grow, and what a third party's plugin costs.

Run as `python -m tests.benchmarks.scaling`.
"""

import resource

import jax.numpy as jnp
import pandas as pd

import cogfit
from tests.benchmarks.timing import print_table, speekenbrink, timed

MODEL = cogfit.Model("delta+softmax")
PARAMS = {"learning_rate": 0.5, "prior_mean": 0, "inverse_temperature": 0.1}


class TheirDelta(cogfit.Learner):
    """The built-in's equations, written with indexing."""

    parameters = tuple(MODEL.parameters[name] for name in ("learning_rate", "prior_mean"))

    def init(self, p, trial):
        return jnp.full(trial.n_options, p.prior_mean)

    def learn(self, p, state, trial, outcome):
        error = outcome.reward - state[outcome.choice]
        return state.at[outcome.choice].add(p.learning_rate * error)


def simulated(subjects, trials):
    task = f"restless_bandit(trials={trials})"
    return cogfit.simulate(MODEL, task, PARAMS, subjects=subjects, seed=1)


def seconds(data, model=MODEL, repeats=1):
    cogfit.fit(model, data, starts=1)  # compiles
    return timed(lambda: cogfit.fit(model, data), repeats)[0]


def main():
    rows = []
    for small, large in (((1_000, 200), (10_000, 200)), ((40, 1_000), (40, 10_000))):
        before, after = seconds(simulated(*small)), seconds(simulated(*large))
        job = "{:,} x {:,} trials, then {:,} x {:,}".format(*small, *large)
        rows.append((job, f"{before:.2f}", f"{after:.2f}", f"{after / before:.2f}x"))
    short, long = simulated(500, 200), simulated(1, 10_000)
    both = cogfit.read(pd.concat([short.frame, long.frame.assign(subject=0)]))
    apart, joint = seconds(short) + seconds(long), seconds(both)
    job = "500 x 200 and 1 x 10,000: apart, then together"
    rows.append((job, f"{apart:.2f}", f"{joint:.2f}", f"{joint / apart:.2f}x"))
    real = speekenbrink()
    ours, theirs = (seconds(real, m, 5) for m in (MODEL, cogfit.Model(TheirDelta, "softmax")))
    job = "Built-in delta, then a third party's"
    rows.append((job, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}x"))
    print_table(("Default fits of delta+softmax", "First, s", "Second, s", "Ratio"), rows)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")


if __name__ == "__main__":
    main()
