"""A model: its equations, and what the user says of its parameters."""

import copy
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import attrs
import pandas as pd

from cogfit._interfaces.choice_rule import ChoiceRule
from cogfit._interfaces.display import Summarised, Summary
from cogfit._interfaces.errors import ModelError, PluginError, suggest
from cogfit._interfaces.learner import Learner
from cogfit._interfaces.parameter import Parameter
from cogfit._interfaces.plugin import ModelPart
from cogfit._interfaces.transform import Transform
from cogfit._model.distribution import Distribution, as_distribution
from cogfit._model.prior import prior_of, split_key
from cogfit._registry.names import resolve, resolve_pair

#: Columns of result tables. A parameter with one of these names is qualified.
RESERVED = frozenset(
    {"subject", "nll", "k", "n", "aic", "bic", "status", "starts", "hits"}
    | {"log_posterior", "log_evidence"}
)


@attrs.frozen
class Agent:
    """Equations given as a learner and a choice rule."""

    learner: Learner
    choice_rule: ChoiceRule

    def __attrs_post_init__(self) -> None:
        for rule in self.choice_rule.chain():
            if rule.needs_variances and not self.learner.has_variances:
                raise ModelError(
                    f"{rule.name} needs variances, but {self.learner} has no variances: it keeps "
                    "only a mean for each option. Use a learner that tracks its uncertainty "
                    "(has_variances = True), such as kalman, or a rule such as softmax."
                )

    def __str__(self) -> str:
        return f"{self.learner}+{self.choice_rule}"

    @property
    def parts(self) -> tuple[ModelPart, ...]:
        return (*self.learner.chain(), *self.choice_rule.chain())


@attrs.frozen
class LikelihoodFunction(ModelPart):
    """Equations given as a plain function of (parameters, one participant's rows)."""

    function: Callable[[dict[str, Any], pd.DataFrame], Any]
    declared: tuple[Parameter, ...]
    label: str

    compiled = False

    @property
    def parameters(self) -> Sequence[Parameter]:
        return self.declared

    @property
    def parts(self) -> tuple[ModelPart, ...]:
        return (self,)

    def __str__(self) -> str:
        return self.label


@attrs.frozen(init=False, repr=False, unsafe_hash=False)
class Model(Summarised):
    """A learner and a choice rule, with any parameters fixed, bounded or transformed.

    Args:
        model: A name such as "kalman+softmax", or a learner when `choice_rule` is given.
        choice_rule: A choice rule or its name.
        fixed: Values of parameters that are not estimated.
        bounds: (lower, upper) for parameters, within their domains. None leaves an end open.
        transforms: The scale to search a parameter on, in place of the one it declares.
        priors: Distributions, as SciPy objects or as text such as "beta(1.1, 1.1)". A key such
            as "log(inverse_temperature)" puts one on that scale. The density is that of the
            quantity named, with no Jacobian, and a fit finds the posterior mode on that scale.

    All values are on the natural scale. `"bias[left]"` names one option's value of a parameter
    that has one for each, and `"bias"` names them all.
    """

    equations: Agent | LikelihoodFunction
    fixed: Mapping[str, float]
    bounds: Mapping[str, tuple[float, float]]
    transforms: Mapping[str, Transform]
    priors: Mapping[str, Distribution]
    #: The declarations in order, by name. A name that would clash is written `plugin.name`.
    parameters: Mapping[str, Parameter] = attrs.field(eq=False)

    def __init__(
        self,
        model: Any,
        choice_rule: ChoiceRule | type[ChoiceRule] | str | None = None,
        *,
        fixed: Mapping[str, float] | None = None,
        bounds: Mapping[str, Sequence[float | None]] | None = None,
        transforms: Mapping[str, Transform | str] | None = None,
        priors: Mapping[str, Any] | None = None,
    ) -> None:
        equations = _equations(model, choice_rule)
        parameters = _named_parameters(equations.parts)

        def checked(given: Mapping[str, Any] | None, check: Callable[..., Any]) -> dict[str, Any]:
            return {
                name: check(name, declaration(parameters, name), value)
                for name, value in dict({} if given is None else given).items()
            }

        self.__attrs_init__(  # type: ignore[attr-defined]
            equations,
            checked(fixed, _fixed_value),
            checked(bounds, _bounds),
            checked(transforms, lambda name, parameter, value: resolve(value, Transform)),
            {key: as_distribution(key, value) for key, value in dict(priors or {}).items()},
            parameters,
        )
        self._check_priors()
        for name in self.fixed.keys() & self.bounds.keys():
            if not self.bounds[name][0] <= self.fixed[name] <= self.bounds[name][1]:
                raise ModelError(
                    f"{name} is fixed at {self.fixed[name]:g}, outside its bounds "
                    f"{self.bounds[name]}."
                )

    def _check_priors(self) -> None:
        names = [split_key(key)[1] for key in self.priors]
        for name, (key, distribution) in zip(names, self.priors.items(), strict=True):
            parameter, group = declaration(self.parameters, name), name.partition("[")[0]
            if name in self.fixed or group in self.fixed:
                raise ModelError(f"{name} is fixed, so it can have no prior. Leave out either.")
            if names.count(name) > 1:
                raise ModelError(f"{name} has priors on two scales. Keep one.")
            bounds = self.bounds.get(name, self.bounds.get(group, parameter.domain))
            prior_of(key, distribution, parameter, bounds)

    @classmethod
    def from_function(
        cls,
        function: Callable[[dict[str, Any], pd.DataFrame], Any],
        parameters: Sequence[Parameter],
        *,
        name: str | None = None,
        **settings: Any,
    ) -> Self:
        """A model from `function(params, rows)`, which gives one participant's log-likelihood."""
        label = name or getattr(function, "__name__", "function")
        return cls(LikelihoodFunction(function, tuple(parameters), str(label)), **settings)

    def fix(self, values: Mapping[str, float]) -> Self:
        """This model with further parameters fixed, which lose any priors."""
        fixed = {n: _fixed_value(n, declaration(self.parameters, n), v) for n, v in values.items()}
        model = copy.copy(self)
        object.__setattr__(model, "fixed", {**self.fixed, **fixed})
        priors = {
            key: prior
            for key, prior in self.priors.items()
            if not {(name := split_key(key)[1]), name.partition("[")[0]} & fixed.keys()
        }
        object.__setattr__(model, "priors", priors)
        return model

    @property
    def name(self) -> str:
        return str(self.equations)

    @property
    def parts(self) -> tuple[ModelPart, ...]:
        """Every plugin in the model: the learner's chain, then the choice rule's."""
        return self.equations.parts

    @property
    def agent(self) -> Agent:
        """The learner and the choice rule, for work that goes trial by trial."""
        if not isinstance(self.equations, Agent):
            raise ModelError(
                f"{self.name} gives only a participant's total log-likelihood. For trial-wise "
                "results and simulation, write it as a Learner and a ChoiceRule."
            )
        return self.equations

    @property
    def columns(self) -> tuple[str, ...]:
        """The extra columns of the data that the model reads."""
        return tuple(dict.fromkeys(name for part in self.parts for name in part.columns))

    @property
    def differentiable(self) -> bool:
        return all(part.differentiable for part in self.parts)

    @property
    def compiled(self) -> bool:
        return all(part.compiled for part in self.parts)

    def summary(self) -> Summary:
        rows = {
            name: {
                "lower": self.bounds.get(name, parameter.domain)[0],
                "upper": self.bounds.get(name, parameter.domain)[1],
                "fixed": self.fixed.get(name, math.nan),
                "meaning": parameter.doc,
            }
            for name, parameter in self.parameters.items()
        }
        return Summary(
            f"Model {self.name}", (), {"Parameters": pd.DataFrame.from_dict(rows, "index")}
        )


def as_model(model: Model | str) -> Model:
    return model if isinstance(model, Model) else Model(model)


def declaration(parameters: Mapping[str, Parameter], name: str) -> Parameter:
    """The declaration behind `name` or `name[option]`."""
    base, bracket, _ = str(name).partition("[")
    if base in parameters and (not bracket or parameters[base].per_option):
        return parameters[base]
    if qualified := [known for known in parameters if known.endswith(f".{base}")]:
        raise ModelError(f"In this model {base} must be written {' or '.join(qualified)}.")
    raise ModelError(f"The model has no parameter {name!r}. {suggest(name, parameters)}")


def _equations(model: Any, choice_rule: Any) -> Agent | LikelihoodFunction:
    if choice_rule is not None:
        return Agent(resolve(model, Learner), resolve(choice_rule, ChoiceRule))
    if isinstance(model, str):
        return Agent(*resolve_pair(model))
    if isinstance(model, Agent | LikelihoodFunction):
        return model
    raise ModelError(
        'Write Model("kalman+softmax"), Model(learner, choice_rule) or '
        f"Model.from_function(function, parameters), not Model({model!r})."
    )


def _named_parameters(parts: Sequence[ModelPart]) -> dict[str, Parameter]:
    for part in parts:
        declared = part.parameters
        if not isinstance(declared, Sequence) or not all(
            isinstance(p, Parameter) for p in declared
        ):
            raise PluginError(f"The parameters of {part.name} must be a tuple of cogfit.Parameter.")
        if len({parameter.name for parameter in declared}) < len(declared):
            raise PluginError(f"{part.name} declares two parameters with the same name.")
    uses = Counter(parameter.name for part in parts for parameter in part.parameters)
    named, seen = {}, Counter[str]()
    for part in parts:
        seen[part.name] += 1
        owner = part.name if seen[part.name] == 1 else f"{part.name}{seen[part.name]}"
        for parameter in part.parameters:
            clashes = uses[parameter.name] > 1 or parameter.name in RESERVED
            named[f"{owner}.{parameter.name}" if clashes else parameter.name] = parameter
    return named


def _number(name: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise ModelError(f"{name} needs a number, not {value!r}.") from None


def _fixed_value(name: str, parameter: Parameter, value: Any) -> float:
    number, (lower, upper) = _number(name, value), parameter.domain
    if not (lower <= number <= upper and math.isfinite(number)):
        raise ModelError(f"{name} must be finite and within [{lower:g}, {upper:g}], not {value}.")
    if parameter.integer and not number.is_integer():
        raise ModelError(f"{name} must be a whole number, not {value}.")
    return number


def _bounds(name: str, parameter: Parameter, ends: Any) -> tuple[float, float]:
    if not pd.api.types.is_list_like(ends) or len(ends) != 2:
        raise ModelError(f"The bounds of {name} must be (lower, upper), not {ends!r}.")
    lower, upper = (
        limit if end is None else _number(name, end)
        for end, limit in zip(ends, parameter.domain, strict=True)
    )
    if not lower < upper:
        raise ModelError(
            f"The lower bound of {name} must be below the upper, not {ends!r}. "
            "To hold it at one value, use fixed=."
        )
    if lower < parameter.domain[0] or upper > parameter.domain[1]:
        raise ModelError(f"The bounds {ends!r} of {name} go outside its domain {parameter.domain}.")
    return lower, upper
