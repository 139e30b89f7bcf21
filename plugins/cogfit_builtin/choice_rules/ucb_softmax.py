"""The softmax rule with a bonus for uncertainty."""

from cogfit import Array, Belief, ChoiceRule, Params, State, Trial
from cogfit_builtin._parameters import ALL_SYMMETRIES, EXPLORATION_BONUS, INVERSE_TEMPERATURE
from cogfit_builtin.choice_rules._normal import deviations


class UcbSoftmax(ChoiceRule):
    """A softmax over upper confidence bounds.

    P(j) is proportional to exp(inverse_temperature (m_j + exploration_bonus sqrt(v_j)))
    """

    source = "Daw, O'Doherty, Dayan, Seymour & Dolan (2006)"
    parameters = (INVERSE_TEMPERATURE, EXPLORATION_BONUS)
    symmetries = ALL_SYMMETRIES
    needs_variances = True

    def scores(self, p: Params, state: State, belief: Belief, trial: Trial) -> Array:
        bonus = p.exploration_bonus * deviations(belief.variances)
        return p.inverse_temperature * (belief.means + bonus)
