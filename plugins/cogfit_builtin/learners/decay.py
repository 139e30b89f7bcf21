"""The decay rule."""

import attrs
import jax.numpy as jnp

from cogfit import Array, Learner, Outcome, Params, Trial
from cogfit_builtin._parameters import PRIOR_MEAN, RETENTION


class Decay(Learner):
    """Adds up each option's rewards, with older ones counting for less.

    m starts at prior_mean
    m *= retention, for every option on every trial
    m_c += r, for each option c whose outcome r is shown

    The published model is `decay+softmax` with prior_mean fixed at 0. All options decay alike,
    so prior_mean cancels in a rule that only compares them, and a fit then holds it at 0.
    """

    source = "Erev & Roth (1998); Ahn et al. (2008)"
    parameters = (RETENTION, attrs.evolve(PRIOR_MEAN, shifts=False, pin=0.0))
    symmetries = ("relabel", "rescale")
    full_feedback = True

    def init(self, p: Params, trial: Trial) -> Array:
        return jnp.full(trial.n_options, p.prior_mean)

    def elapse(self, p: Params, state: Array, trial: Trial) -> Array:
        return p.retention * state

    def learn(self, p: Params, state: Array, trial: Trial, outcome: Outcome) -> Array:
        return state + outcome.rewards
