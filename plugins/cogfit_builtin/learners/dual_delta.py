"""The delta rule with one rate for good news and one for bad."""

from collections.abc import Mapping

import jax.numpy as jnp

from cogfit import Array, Learner, Outcome, Params, Trial
from cogfit_builtin._parameters import ALL_SYMMETRIES, PRIOR_MEAN
from cogfit_builtin.learners._shared import rate, towards


class DualDelta(Learner):
    """Learns at one rate from good news and at another from bad.

    m starts at prior_mean
    m_c += positive_learning_rate (r - m_c), for each option c whose outcome r >= m_c is shown
    m_c += negative_learning_rate (r - m_c), where r < m_c

    The published model is `dual_delta+softmax`, usually with prior_mean fixed.
    """

    source = "Frank et al. (2007); Niv et al. (2012); Lefebvre et al. (2017)"
    parameters = (
        rate("positive_learning_rate", "the share of a positive error that is learned"),
        rate("negative_learning_rate", "the share of a negative error that is learned"),
        PRIOR_MEAN,
    )
    symmetries = ALL_SYMMETRIES
    full_feedback = True

    def init(self, p: Params, trial: Trial) -> Array:
        return jnp.full(trial.n_options, p.prior_mean)

    def learn(self, p: Params, state: Array, trial: Trial, outcome: Outcome) -> Array:
        return towards(state, outcome.rewards, outcome.seen * _gain(p, outcome.rewards - state))

    def regressors(
        self, p: Params, state: Array, trial: Trial, outcome: Outcome
    ) -> Mapping[str, Array]:
        error = outcome.reward - state[outcome.choice]
        return {"gain": _gain(p, error), "error": error}


def _gain(p: Params, error: Array) -> Array:
    return jnp.where(error >= 0, p.positive_learning_rate, p.negative_learning_rate)
