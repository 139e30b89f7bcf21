"""The softmax rule with a temperature that changes over trials."""

import jax.numpy as jnp

from cogfit import Array, Belief, ChoiceRule, Parameter, Params, State, Trial
from cogfit_builtin._parameters import ALL_SYMMETRIES, INVERSE_TEMPERATURE


class DynamicSoftmax(ChoiceRule):
    """A softmax whose choices become more, or less, consistent over trials.

    P(j) is proportional to exp(inverse_temperature (t / 10)^consistency m_j)

    t counts trials from 1, missed ones too, and starts again at each reset. Fix
    inverse_temperature at 1 for the one-parameter rule that is used in the Iowa gambling task.
    """

    source = "Yechiam & Busemeyer (2005)"
    parameters = (
        INVERSE_TEMPERATURE,
        Parameter(
            "consistency",
            plausible=(-1, 1),
            doc="how fast choices settle over trials; negative if they become more random",
        ),
    )
    symmetries = ALL_SYMMETRIES

    def scores(self, p: Params, state: State, belief: Belief, trial: Trial) -> Array:
        growth = jnp.exp(p.consistency * jnp.log((trial.index + 1) / 10))
        return p.inverse_temperature * growth * belief.means
