"""Errors whose cause is the user's input. The command line prints these without a traceback."""

import difflib
from collections.abc import Iterable


class CogfitError(ValueError):
    """Input that cogfit cannot use. The message names the cause and the remedy."""


class DataError(CogfitError):
    """The data cannot be read, or could be read in more than one way."""


class ModelError(CogfitError):
    """A model, its parameters or its settings do not fit together or do not fit the data."""


class PluginError(CogfitError):
    """A plugin is unknown, cannot be loaded or breaks its interface."""


def suggest(name: object, known: Iterable[object]) -> str:
    """A sentence with the known name nearest to `name`, or else with the known names."""
    names = [str(each) for each in known]
    if nearest := difflib.get_close_matches(str(name), names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(names[:40])}{', ...' if len(names) > 40 else ''}."


def briefly(value: object) -> str:
    """A value as a message names it: itself if it is short, else its type."""
    text = repr(value)
    return text if len(text) <= 80 and "\n" not in text else f"a {type(value).__name__}"
