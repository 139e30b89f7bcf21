"""Checked options of optimizers."""

import math
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any

from cogfit import PluginError

Validator = Callable[[Any, Any, Any], None]


def _requiring(what: str, holds: Callable[[Any], bool]) -> Validator:
    def validate(owner: Any, field: Any, value: Any) -> None:
        if not ((value is None and field.default is None) or holds(value)):
            raise PluginError(f"The option {field.name} must be {what}, not {value!r}.")

    return validate


def whole(least: int, most: int) -> Validator:
    return _requiring(
        f"a whole number from {least} to {most:,}",
        lambda value: isinstance(value, Integral) and least <= int(value) <= most,
    )


def between(low: float, high: float = math.inf) -> Validator:
    return _requiring(
        f"a number above {low:g}" + (f" and below {high:g}" if high < math.inf else ""),
        lambda value: isinstance(value, Real) and low < float(value) < high,
    )


def one_of(names: Collection[str]) -> Validator:
    return _requiring(
        f"one of {', '.join(map(repr, names))}",
        lambda value: isinstance(value, str) and value in names,
    )
