"""The cost of recovery for 1,000 agents, against fitting 1,000 people. The target is 1.2x.

Run as `python -m tests.benchmarks.recovery [agents]`. The people are the 80 of Speekenbrink and
Konstantinidis (2015) over and over, who have as many trials and options as the agents.
"""

import sys
import time

import pandas as pd

import cogfit
from tests.conftest import SHARED

MODEL, TASK = "kalman+softmax", "restless_bandit"


def timed(function, *arguments, **options):
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments, **options)
    return result, {"seconds": time.perf_counter() - wall, "cpu": time.process_time() - cpu}


def main(agents=1000):
    path = SHARED / "data" / "speekenbrink2015.csv"
    real = cogfit.read(path, subject="id2", choice="deck", reward="payoff")
    copies = [real.subject_frame(i % 80).assign(id2=i) for i in range(agents)]
    people = cogfit.read(
        pd.concat(copies, ignore_index=True), subject="id2", choice="deck", reward="payoff"
    )
    estimates = cogfit.fit(MODEL, real, progress=False)
    cogfit.recover(MODEL, TASK, subjects=80, progress=False)  # compiles the rest

    rows, options = {}, {"subjects": agents, "progress": False}
    _, rows["fit real people"] = timed(cogfit.fit, MODEL, people, progress=False)
    found, rows["recover, plausible ranges"] = timed(cogfit.recover, MODEL, TASK, **options)
    _, rows["fit those agents alone"] = timed(cogfit.fit, MODEL, found.fit.data, progress=False)
    _, rows["simulate them alone"] = timed(cogfit.simulate, MODEL, TASK, found.generating)
    _, rows["recover, real estimates"] = timed(cogfit.recover, estimates, TASK, **options)
    table = pd.DataFrame(rows).T
    table = table.join((table / table.loc["fit real people"]).add_suffix(" ratio"))
    print(f"{MODEL}, {agents:,} participants of 200 trials\n{table.round(2)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
