"""Plugins and functions as research code is written, and small experiments to run them on."""

import math

import numpy as np
import pandas as pd

import cogfit
from cogfit import Belief, Parameter

POSITIVE = (0, math.inf)
RATE = Parameter("learning_rate", (0, 1))
MEAN = Parameter("prior_mean", plausible=(-3, 3), unit=1, shifts=True)
BETA = Parameter("inverse_temperature", POSITIVE, (0.3, 10), unit=-1)
VARIANCES = (
    Parameter("prior_var", POSITIVE, (0.01, 10), unit=2, variance_unit=1),
    Parameter("innovation_var", POSITIVE, (0.001, 1), unit=2, variance_unit=1),
    Parameter("noise_var", POSITIVE, (0.01, 1), unit=2, variance_unit=1, pin=1.0),
)


class PlainDelta(cogfit.Learner):
    compiled = False
    full_feedback = True
    parameters = (RATE, MEAN)
    symmetries = ("relabel", "shift", "rescale")

    def init(self, p, trial):
        return np.full(trial.n_options, p.prior_mean)

    def learn(self, p, state, trial, outcome):
        errors = outcome.rewards
        errors -= state
        for option in range(trial.n_options):
            if outcome.seen[option]:
                state[option] += p.learning_rate * errors[option]
        return state

    def regressors(self, p, state, trial, outcome):
        return {"gain": p.learning_rate, "error": outcome.reward - state[outcome.choice]}


class PlainKalman(cogfit.Learner):
    compiled = False
    has_variances = full_feedback = True
    parameters = (MEAN, *VARIANCES)

    def init(self, p, trial):
        return {"m": [p.prior_mean] * trial.n_options, "v": np.full(trial.n_options, p.prior_var)}

    def belief(self, p, state, trial):
        return Belief(state["m"], state["v"] + p.innovation_var)

    def elapse(self, p, state, trial):
        state["v"] += p.innovation_var
        return state

    def learn(self, p, state, trial, outcome):
        for option in np.flatnonzero(outcome.seen):
            gain = state["v"][option] / (state["v"][option] + p.noise_var)
            state["m"][option] += gain * (outcome.rewards[option] - state["m"][option])
            state["v"][option] = gain * p.noise_var
        return state


class PlainSoftmax(cogfit.ChoiceRule):
    compiled = False
    parameters = (BETA,)

    def scores(self, p, state, belief, trial):
        scores = belief.means
        scores *= p.inverse_temperature
        return scores


class PlainLapse(cogfit.ChoiceRuleWrapper):
    compiled = False
    parameters = (Parameter("epsilon", (0, 1)),)

    def log_probabilities(self, p, scores, belief, trial):
        chances = self.inner.log_probabilities(p.inner, scores, belief, trial)
        np.exp(chances, out=chances)
        return np.log((1 - p.epsilon) * chances + p.epsilon / trial.offered.sum())


def kalman_by_trial(params, rows):
    means, variances, logs = [params["prior_mean"]] * 4, [params["prior_var"]] * 4, []
    for deck, payoff in zip(rows["deck"].tolist(), rows["payoff"].tolist(), strict=True):
        c, variances = deck - 1, [v + params["innovation_var"] for v in variances]
        scores = [params["inverse_temperature"] * (m - max(means)) for m in means]
        logs.append(scores[c] - math.log(sum(map(math.exp, scores))))
        gain = variances[c] / (variances[c] + params["noise_var"])
        means[c] += gain * (payoff - means[c])
        variances[c] = gain * params["noise_var"]
    return logs


def kalman_total(params, rows):
    return sum(kalman_by_trial(params, rows))


def messy_data(trials=24, subjects=2):
    """With every feature of `read`: resets, contexts, offers, misses, forced trials, feedback."""
    rng, count = np.random.default_rng(1), trials * subjects
    offers = rng.permuted(np.tile(["a", "b", "c"], (count, 1)), axis=1)
    paid = pd.DataFrame(rng.normal(1, 2, (count, 3)), columns=list("abc"))
    frame = paid.mask(rng.random((count, 3)) < 0.5).assign(
        subject=np.repeat(range(subjects), trials),
        block=np.tile(np.arange(trials) * 2 // trials, subjects),
        cue=rng.choice(["x", "y"], count),
        left=offers[:, 0],
        right=offers[:, 1],
        choice=np.where(np.arange(count) % 7 == 0, None, offers[:, 0]),
        forced=np.arange(count) % 11 == 3,
    )
    frame["reward"] = [paid.at[i, option] for i, option in enumerate(offers[:, 0])]
    return cogfit.read(
        frame,
        reset="block",
        context="cue",
        offered=["left", "right"],
        forced="forced",
        outcomes={option: option for option in "abc"},
    )


def simple_data(trials=30, subjects=1, scale=1.0):
    """Two options, of which the better is chosen more often."""
    rng, count = np.random.default_rng(2), trials * subjects
    choice = (rng.random(count) < 0.75).astype(int)
    reward = scale * rng.normal(choice, 1)
    subject = np.repeat(range(subjects), trials)
    return cogfit.read(pd.DataFrame({"subject": subject, "choice": choice, "reward": reward}))
