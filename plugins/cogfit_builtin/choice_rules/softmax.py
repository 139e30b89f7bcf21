"""The softmax rule."""

from cogfit import Array, Belief, ChoiceRule, Params, State, Trial
from cogfit_builtin._parameters import ALL_SYMMETRIES, INVERSE_TEMPERATURE


class Softmax(ChoiceRule):
    """Chooses better options more often.

    P(j) is proportional to exp(inverse_temperature m_j)
    """

    source = "Luce (1959)"
    parameters = (INVERSE_TEMPERATURE,)
    symmetries = ALL_SYMMETRIES

    def scores(self, p: Params, state: State, belief: Belief, trial: Trial) -> Array:
        return p.inverse_temperature * belief.means
