"""Checked options, and pieces of schedules, that several tasks share."""

import math
from typing import Any

import attrs
import numpy as np

from cogfit import Bools, PluginError

MAX_TRIALS = 1_000_000


def count(default: int, least: int = 1, most: int = MAX_TRIALS) -> Any:
    """An option that is a whole number."""

    def check(task: Any, field: Any, value: Any) -> None:
        if not (hasattr(value, "__index__") and least <= value <= most):
            raise PluginError(
                f"The {field.name} of {task.name} must be a whole number from {least} to "
                f"{most:,}, not {value!r}."
            )

    return attrs.field(default=default, validator=check)


def number(default: float, lower: float = -math.inf, upper: float = math.inf) -> Any:
    """An option that is a finite number."""

    def check(task: Any, field: Any, value: Any) -> None:
        if not _within(value, lower, upper):
            raise PluginError(
                f"The {field.name} of {task.name} must be a finite number within "
                f"[{lower:g}, {upper:g}], not {value!r}."
            )

    return attrs.field(default=default, validator=check)


def numbers(
    default: tuple[float, ...] | None,
    lower: float = -math.inf,
    upper: float = math.inf,
    lengths: tuple[int, int] = (2, 256),
) -> Any:
    """An option that is a list of finite numbers. It may be None if that is its default."""

    def check(task: Any, field: Any, values: Any) -> None:
        fits = isinstance(values, tuple) and lengths[0] <= len(values) <= lengths[1]
        if values is not default and not (fits and all(_within(v, lower, upper) for v in values)):
            raise PluginError(
                f"The {field.name} of {task.name} must be a list of "
                f"{' to '.join(map(str, dict.fromkeys(lengths)))} finite numbers within "
                f"[{lower:g}, {upper:g}], not {values!r}."
            )

    def plain(values: Any) -> Any:
        listed = values.tolist() if hasattr(values, "tolist") else values
        return tuple(listed) if isinstance(listed, list) else listed

    return attrs.field(default=default, converter=plain, validator=check)


def flag(default: bool) -> Any:
    """An option that is True or False."""

    def check(task: Any, field: Any, value: Any) -> None:
        if not isinstance(value, bool | np.bool_):
            raise PluginError(f"The {field.name} of {task.name} must be True or False.")

    return attrs.field(default=default, validator=check)


def block_starts(blocks: int, trials: int) -> Bools | None:
    """The resets of `blocks` blocks of `trials` trials."""
    if blocks * trials > MAX_TRIALS:
        raise PluginError(f"A task may have at most {MAX_TRIALS:,} trials: use fewer blocks.")
    return np.arange(blocks * trials) % trials == 0 if blocks > 1 else None


def _within(value: Any, lower: float, upper: float) -> bool:
    is_number = isinstance(value, int | float | np.integer | np.floating)
    return is_number and lower <= value <= upper and abs(value) < 1e300
