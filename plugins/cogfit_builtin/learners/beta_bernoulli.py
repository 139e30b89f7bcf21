"""Bayesian learning of fixed reward probabilities."""

from collections.abc import Mapping

import jax.numpy as jnp

from cogfit import Array, Belief, Learner, Outcome, Parameter, Params, State, Trial
from cogfit_builtin._parameters import POSITIVE
from cogfit_builtin.learners._shared import TINY


class BetaBernoulli(Learner):
    """Counts each option's successes and failures, for rewards of 0 and 1.

    a starts at prior_successes and b at prior_failures
    a_c += r and b_c += 1 - r, for each option c whose outcome r is shown
    m = a / (a + b)
    v = m (1 - m) / (a + b + 1)

    m and v are the mean and variance of the Beta(a, b) posterior. The ideal observer with a flat
    prior is `beta_bernoulli+softmax` with both parameters fixed at 1. For probabilities that
    change, use `forgetting(beta_bernoulli, chosen=True)`.
    """

    source = "Steyvers, Lee & Wagenmakers (2009)"
    parameters = (
        Parameter("prior_successes", POSITIVE, (0.2, 5), doc="successes imagined before the start"),
        Parameter("prior_failures", POSITIVE, (0.2, 5), doc="failures imagined before the start"),
    )
    symmetries = ("relabel",)
    reward_range = (0, 1)
    has_variances = True
    full_feedback = True

    def init(self, p: Params, trial: Trial) -> State:
        ones = jnp.ones(trial.n_options)
        return (p.prior_successes + TINY) * ones, (p.prior_failures + TINY) * ones

    def belief(self, p: Params, state: State, trial: Trial) -> Belief:
        successes, failures = state
        count = successes + failures
        means = successes / count
        return Belief(means, means * (failures / count) / (count + 1))

    def learn(self, p: Params, state: State, trial: Trial, outcome: Outcome) -> State:
        successes, failures = state
        return successes + outcome.rewards, failures + (outcome.seen - outcome.rewards)

    def regressors(
        self, p: Params, state: State, trial: Trial, outcome: Outcome
    ) -> Mapping[str, Array]:
        successes, failures = (counts[outcome.choice] for counts in state)
        count = successes + failures
        return {"gain": 1 / (count + 1), "error": outcome.reward - successes / count}
