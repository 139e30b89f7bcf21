"""Every registered optimizer on real fits: how often it succeeds, and what that costs.

Run as `python -m tests.benchmarks.optimizers [NAME ...]`. A fit succeeds if its nll is within 0.01
of the best known, under the bounds of the reference optima. It prints a Markdown table.
"""

import sys
import time
from unittest import mock

import attrs
import pandas as pd

import cogfit
from cogfit._registry.registry import registry
from tests.conftest import SHARED

TOLERANCE = 0.01
COMMON = {"inverse_temperature": (1e-4, 10), "prior_mean": (-200, 200)}
KALMAN = COMMON | {"prior_var": (1e-3, 1e7), "innovation_var": (1e-3, 1e5)}
MODELS = [
    ("delta+softmax", {}, COMMON | {"learning_rate": (1e-4, 0.9999)}),
    ("kalman+softmax", {"noise_var": 16}, KALMAN),
    ("kalman+ucb_softmax", {"noise_var": 16}, KALMAN | {"exploration_bonus": (1e-6, 20)}),
]


def names():
    """A wrapper appears once around each of two local optimizers."""
    for plugin in sorted((entry.plugin for entry in registry().entries), key=lambda p: p.name):
        if issubclass(plugin, cogfit.Optimizer):
            wraps = "inner" in attrs.fields_dict(plugin)
            for inner in ("(lbfgsb)", "(nelder_mead)") if wraps else ("",):
                yield plugin.name + inner


def measure(model, data, optimizer):
    """Each participant's nll, the number of points evaluated, and the CPU seconds taken."""
    counts, request = [], cogfit.Problems._request

    def counting(problems, which, x):
        counts.append(len(which))
        return request(problems, which, x)

    with mock.patch.object(cogfit.Problems, "_request", counting):
        start = time.process_time()
        nll = cogfit.fit(model, data, optimizer=optimizer, progress=False).table.nll
        return nll, sum(counts), time.process_time() - start


def main():
    path = SHARED / "data" / "speekenbrink2015.csv"
    data = cogfit.read(path, subject="id2", choice="deck", reward="payoff")
    best = pd.read_csv(SHARED / "reference" / "speekenbrink2015_optima.csv", index_col="subject")
    models = {name: cogfit.Model(name, fixed=fixed, bounds=ends) for name, fixed, ends in MODELS}
    for model in models.values():
        measure(model, data.select([4]), None)  # compiles the kernels
    header = ["Optimizer", *(f"`{name}`" for name in models), "Points a fit", "CPU seconds"]
    print("| " + " | ".join(header) + " |\n|---|" + "--:|" * (len(header) - 1))
    for optimizer in sys.argv[1:] or names():
        try:
            nll, points, seconds = zip(
                *(measure(model, data, optimizer) for model in models.values()), strict=True
            )
        except cogfit.ModelError as refusal:
            print(f"{optimizer} is left out: {refusal}", file=sys.stderr)
            continue
        cells = [
            f"`{optimizer}`",
            *(f"{(n < best[m] + TOLERANCE).mean():.0%}" for m, n in zip(models, nll, strict=True)),
            f"{sum(points) / len(models) / len(best):,.0f}",
            f"{sum(seconds):.1f}",
        ]
        print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
