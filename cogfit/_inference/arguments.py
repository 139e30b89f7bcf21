"""Checks of arguments that several analyses take."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, TypeVar

from cogfit._data.labels import as_list
from cogfit._interfaces.errors import ModelError, briefly

T = TypeVar("T")


def check_level(level: Any) -> None:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise ModelError(f"level must lie between 0 and 1, as 0.95 does, not {briefly(level)}.")


def by_label(
    models: Any, convert: Callable[[Any], T], name: Callable[[list[T]], list[str]], most: int
) -> dict[str, T]:
    """Models or fits from a dict, or from a list that `name` then labels."""
    given = list(map(convert, as_list(models.values() if isinstance(models, Mapping) else models)))
    if not 2 <= len(given) <= most:
        raise ModelError(
            f"Give a list of 2 to {most} models, or a dict of them by label, not {len(given)}."
        )
    labels = list(map(str, models)) if isinstance(models, Mapping) else name(given)
    if len(set(labels)) < len(labels):
        raise ModelError(
            "Two of the models have the same name. Label them in a dict, as in "
            "{'free': model_a, 'fixed': model_b}."
        )
    return dict(zip(labels, given, strict=True))
