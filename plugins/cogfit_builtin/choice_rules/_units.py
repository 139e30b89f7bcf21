"""The unit of a rule's scores, which whatever a wrapper adds to them must share."""

import attrs

from cogfit import ChoiceRule, Parameter


def in_unit_of_scores(parameter: Parameter, rule: ChoiceRule) -> Parameter:
    """Scores are pure numbers, unless a rule sets `score_unit` to a power of the reward."""
    units = (part.score_unit for part in rule.chain())
    return attrs.evolve(parameter, unit=next(filter(None, units), 0))
