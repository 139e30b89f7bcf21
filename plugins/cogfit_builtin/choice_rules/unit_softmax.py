"""The softmax rule without a parameter."""

from cogfit import Array, Belief, ChoiceRule, Params, State, Trial


class UnitSoftmax(ChoiceRule):
    """A softmax of the learner's values as they are.

    P(j) is proportional to exp(m_j)

    For learners that weigh their values themselves, and so give log odds.
    """

    source = "Luce (1959)"
    symmetries = ("relabel", "shift")

    def scores(self, p: Params, state: State, belief: Belief, trial: Trial) -> Array:
        return belief.means
