"""How long the report takes beside the fits, in a fresh process that pays for its imports."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import cogfit
from tests.benchmarks.timing import print_table, speekenbrink, timed

MODELS = ["delta+softmax", "decay+softmax", "kalman+softmax"]
CODE = "import sys, cogfit; cogfit.report([cogfit.load(p) for p in sys.argv[2:]], sys.argv[1])"


def simulated(subjects):
    rates = np.random.default_rng(0).uniform(0.1, 0.9, subjects)
    params = {"learning_rate": rates, "prior_mean": 0.5, "inverse_temperature": 5}
    return cogfit.simulate("delta+softmax", "bernoulli_bandit(trials=40)", params)


def row(data, models):
    fitting, fits = timed(lambda: [cogfit.fit(model, data) for model in models])
    with tempfile.TemporaryDirectory() as folder:
        files = [fit.save(Path(folder, f"{i}.json")) for i, fit in enumerate(fits)]
        page = Path(folder, "report.html")
        writing, _ = timed(
            lambda: subprocess.run([sys.executable, "-c", CODE, page, *files], check=True)
        )
        size = page.stat().st_size / 1e6
    return f"{len(data.subjects):,}", len(models), f"{fitting:.1f}", f"{writing:.1f}", f"{size:.1f}"


if __name__ == "__main__":
    real = speekenbrink()
    cases = [(real.select(4), MODELS[:1]), (real, MODELS), (simulated(10_000), MODELS[:2])]
    header = "Participants", "Models", "Fits (s)", "Imports, loading and report (s)", "MB"
    print_table(header, [row(*case) for case in cases])
