"""Draw docs/images/overview.png, from simulated data."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import cogfit
from cogfit import plot

PATH = Path(__file__).resolve().parents[2] / "docs" / "images" / "overview.png"
TASK, PEOPLE = "restless_bandit(trials=150)", 60


def draw():
    rng = np.random.default_rng(0)
    fixed = {"prior_mean": 0, "prior_var": 1000, "noise_var": 16, "innovation_var": 16}
    model = cogfit.Model("kalman+ucb_softmax", fixed=fixed)
    truth = pd.DataFrame(
        {
            "inverse_temperature": rng.lognormal(np.log(0.12), 0.4, PEOPLE),
            "exploration_bonus": rng.normal(1.2, 0.4, PEOPLE),
        },
        index=range(1, PEOPLE + 1),
    )
    data = cogfit.simulate(model, TASK, truth, seed=1)
    fit = cogfit.fit(model, data)
    rivals = [cogfit.fit(name, data) for name in ("delta+softmax", "decay+softmax")]
    shown = fit.table["nll"].sort_values().index[PEOPLE * 3 // 4]  # someone who often switches
    over = {
        "exploration_bonus": np.linspace(0, 2.5, 60),
        "inverse_temperature": np.geomspace(0.03, 0.5, 60),
    }

    figure = Figure(figsize=(12, 6.6), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=[1.15, 1])
    above, below = top.subplots(1, 2, width_ratios=[2.3, 1]), bottom.subplots(1, 3)
    plot.beliefs(fit, shown, ax=above[0])
    plot.surface(cogfit.surface(model, data.select(shown), over), ax=above[1])
    plot.selection(cogfit.bms([fit, *rivals]), ax=below[0])
    plot.recovery(cogfit.recover(model, TASK, params=truth), "exploration_bonus", ax=below[1])
    plot.predictive(cogfit.predictive_check(fit, TASK), "switch", ax=below[2])
    titles = [
        "Beliefs and choices, trial by trial",
        "One person's likelihood",
        "Which model wins",
        "Recovery of exploration_bonus",
        "Does the model behave as people do?",
    ]
    for ax, title in zip([*above, *below], titles, strict=True):
        ax.set_title(title, loc="left", size="medium", weight="bold")
        ax.spines[["top", "right"]].set_visible(False)
        ax.tick_params(labelsize="small")
    return figure


if __name__ == "__main__":
    draw().savefig(PATH, dpi=110, pil_kwargs={"optimize": True})
