"""The hybrid of the delta rule and Pearce and Hall's associability."""

from collections.abc import Mapping

import jax.numpy as jnp

from cogfit import Array, Belief, Learner, Outcome, Parameter, Params, State, Trial
from cogfit_builtin._parameters import ALL_SYMMETRIES, POSITIVE, PRIOR_MEAN
from cogfit_builtin.learners._shared import rate, towards


class PearceHall(Learner):
    """Learns faster about an option whose outcomes have lately been surprising.

    m starts at prior_mean and the associability a at prior_associability
    e = r - m_c, for each option c whose outcome r is shown
    m_c += min(salience a_c, 1) e
    a_c += associability_rate (|e| - a_c)

    The published model is `pearce_hall+softmax` on rewards of 0 and 1, with salience and
    prior_associability at most 1. The gain then never reaches its cap, which keeps larger rewards
    from making the means diverge.
    """

    source = "Pearce & Hall (1980); Li et al. (2011)"
    parameters = (
        Parameter("salience", POSITIVE, (0.05, 1), unit=-1, doc="the gain per unit of surprise"),
        rate("associability_rate", "how fast associability follows the size of errors"),
        Parameter(
            "prior_associability", POSITIVE, (0.1, 2), unit=1, doc="the surprise expected at first"
        ),
        PRIOR_MEAN,
    )
    symmetries = ALL_SYMMETRIES
    full_feedback = True

    def init(self, p: Params, trial: Trial) -> State:
        ones = jnp.ones(trial.n_options)
        return p.prior_mean * ones, p.prior_associability * ones

    def belief(self, p: Params, state: State, trial: Trial) -> Belief:
        return Belief(state[0])

    def learn(self, p: Params, state: State, trial: Trial, outcome: Outcome) -> State:
        means, associability = state
        surprise = jnp.abs(outcome.rewards - means)
        return (
            towards(means, outcome.rewards, outcome.seen * _gain(p, associability)),
            towards(associability, surprise, outcome.seen * p.associability_rate),
        )

    def regressors(
        self, p: Params, state: State, trial: Trial, outcome: Outcome
    ) -> Mapping[str, Array]:
        mean, associability = (values[outcome.choice] for values in state)
        return {
            "gain": _gain(p, associability),
            "error": outcome.reward - mean,
            "associability": associability,
        }


def _gain(p: Params, associability: Array) -> Array:
    return jnp.minimum(p.salience * associability, 1)
