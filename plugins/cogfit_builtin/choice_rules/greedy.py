"""Always choosing the best."""

import jax.numpy as jnp

from cogfit import Array, Belief, ChoiceRule, Params, State, Trial
from cogfit_builtin._parameters import ALL_SYMMETRIES

# Equal values that were reached by different arithmetic differ in their last digits.
_TIED = 1e-12


class Greedy(ChoiceRule):
    """Always takes the option with the highest mean.

    P(j) = 1 / k if m_j is one of k equal highest means, else 0

    One other choice makes the likelihood 0, so fit it as `lapse(greedy)` or
    `trembling_hand(greedy)`.
    """

    source = "Sutton & Barto (1998)"
    symmetries = ALL_SYMMETRIES
    differentiable = False
    score_unit = 1

    def scores(self, p: Params, state: State, belief: Belief, trial: Trial) -> Array:
        return belief.means

    def log_probabilities(self, p: Params, scores: Array, belief: Belief, trial: Trial) -> Array:
        highest = jnp.where(trial.offered, scores, -jnp.inf).max()
        best = trial.offered & (scores >= highest - _TIED * jnp.abs(highest))
        logs = jnp.where(best, -jnp.log(best.astype(float).sum()), -jnp.inf)
        return jnp.where(jnp.isfinite(highest), logs, jnp.nan)
