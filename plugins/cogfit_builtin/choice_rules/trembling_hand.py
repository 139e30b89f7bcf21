"""Slips of the hand."""

import jax.numpy as jnp

from cogfit import Array, Parameter, Params
from cogfit_builtin.choice_rules._mixture import _Mixture, log_mixture


class TremblingHand(_Mixture):
    """Follows another rule, but sometimes picks one of the other options by mistake.

    P(j) = (1 - epsilon) Q(j) + epsilon (1 - Q(j)) / (n - 1)

    Q is the inner rule's probability and n the number of options on offer. A single option on
    offer is always chosen.
    """

    source = "Selten (1975); Harless & Camerer (1994)"
    parameters = (
        Parameter("epsilon", (0, 1), (0.01, 0.5), doc="how often the intended option is missed"),
    )

    def mix(self, p: Params, logs: Array, n_offered: Array) -> Array:
        epsilon = jnp.where(n_offered > 1, p.epsilon, 0)
        slip = epsilon / jnp.maximum(n_offered - 1, 1)
        return log_mixture(1 - epsilon - slip, logs, slip)
