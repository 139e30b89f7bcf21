"""Lapses of attention."""

from cogfit import Array, Parameter, Params
from cogfit_builtin.choice_rules._mixture import _Mixture, log_mixture


class Lapse(_Mixture):
    """Follows another rule, but sometimes picks among all options on offer at random.

    P(j) = (1 - epsilon) Q(j) + epsilon / n

    Q is the inner rule's probability and n the number of options on offer. `lapse(greedy)` is
    the epsilon-greedy rule.
    """

    source = "Sutton & Barto (1998); Wichmann & Hill (2001)"
    parameters = (Parameter("epsilon", (0, 1), (0.01, 0.5), doc="how often a choice is random"),)

    def mix(self, p: Params, logs: Array, n_offered: Array) -> Array:
        return log_mixture(1 - p.epsilon, logs, p.epsilon / n_offered)
