"""Rewording the library's messages, which name Python arguments, for flags and for TOML."""

import ast
import re
import shlex

from cogfit._cli.settings import ARGUMENTS, CAN_BE_FALSE

_TEXT = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_VALUE = rf"{_TEXT}|\[(?:{_TEXT}|[^]'\"])*\]|True\b|False\b|\d+\b"
# Quoted text and calls such as de(seed=1) are matched only so that they are left alone.
_ARGUMENT = re.compile(
    rf"(?<!\w)(?:{_TEXT})|\w\([^()]*\)|(?<![\w./\\(-])({'|'.join(ARGUMENTS)})=(?!=)({_VALUE})?"
)
#: Python that the messages mention, and its equivalent as flags and in TOML.
_PHRASES = {
    "data.select(...)": ("--participants", "participants = [...]"),
    "cogfit.bms": ("cogfit compare", "cogfit compare"),
    ", or make it the index": ("", ""),
    " To replay a study's own trials, give cogfit.read(...) as the task and name those columns in "
    "payoffs=.": ("", ""),
    "cogfit.fit.": ("cogfit fit.", "individual fits."),
    "fit.table's": ("the estimates'", "the estimates'"),
    "see fit.intervals()": ("see cogfit fit --intervals", "see intervals under [checks]"),
}


def as_flags(message: str) -> str:
    """`reset='block'` becomes `--reset block`, and `reset=False` becomes `--no-reset`."""
    return _ARGUMENT.sub(_flag, _rephrased(message, 0))


def as_toml(message: str) -> str:
    return _ARGUMENT.sub(
        lambda found: found[0].lower() if found[2] in ("True", "False") else found[0],
        _rephrased(message, 1),
    )


def _rephrased(message: str, form: int) -> str:
    for python, forms in _PHRASES.items():
        message = message.replace(python, forms[form])
    return message


def _flag(found: re.Match[str]) -> str:
    if found[1] is None:
        return found[0]
    name, text = found[1].replace("_", "-"), found[2]
    if text is None or text == "True":
        return f"--{name}"
    if text == "False":
        return f"--no-{name}"
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError):  # a label was cut short
        return f"--{name} {text}"
    values = value if isinstance(value, list) else [value]
    words = ["..." if each is ... else shlex.quote(str(each)) for each in values]
    return f"--{name} " + (f" --{name} " if name in CAN_BE_FALSE else " ").join(words)
