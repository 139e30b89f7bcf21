"""Numbers as people and spreadsheets write them, with either decimal mark."""

import numbers
import re
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from cogfit._interfaces.arrays import Bools, Floats

# "None" is absent on purpose: it may name an option, so the user says what it means.
EMPTY = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL"})

_OTHER = {".": ",", ",": "."}
_TYPOGRAPHY = str.maketrans("\u2212\u00a0\u202f\u2009\u2019", "-   '")
_WRITTEN_WITH = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?"
    )
    for mark, other in _OTHER.items()
}
_WITHOUT_GROUPS = {mark: str.maketrans(mark, ".", f"{other} '") for mark, other in _OTHER.items()}


@attrs.frozen
class NumberStyle:
    """What is known of a table's decimal mark, which decides what 1,234 and 1.234 are."""

    decimal: str | None = None  # as the user gave it
    seen: frozenset[str] = frozenset()  # marks that the table is known to use as decimal marks


@attrs.frozen
class Parsed:
    """Cells as numbers. Empty, invalid and ambiguous cells are NaN."""

    values: Floats
    invalid: Bools
    ambiguous: Bools
    marks: frozenset[str]  # the decimal marks that some cell proves

    @property
    def complete(self) -> bool:
        return not (self.invalid.any() or self.ambiguous.any())


def looks_numeric(cell: object) -> bool:
    """Whether the cell is a number with one decimal mark or the other."""
    if isinstance(cell, str):
        text = cell.strip().translate(_TYPOGRAPHY)
        return any(pattern.fullmatch(text) for pattern in _WRITTEN_WITH.values())
    return isinstance(cell, numbers.Number | np.bool_)


def parse_numbers(cells: Sequence[Any], style: NumberStyle) -> Parsed:
    """Read cells of any type. A mark separates thousands only where that is proved or stated."""
    values = np.full(len(cells), np.nan)
    invalid, ambiguous = np.zeros((2, len(cells)), dtype=bool)
    marks: set[str] = set()
    grouping: set[str] = set()
    undecided = []
    for i, cell in enumerate(cells):
        if not isinstance(cell, str):
            if looks_numeric(cell) and not isinstance(cell, complex):
                values[i] = cell
            else:
                invalid[i] = True
            continue
        text = cell.strip() if cell.isascii() else cell.strip().translate(_TYPOGRAPHY)
        if text in EMPTY:
            continue
        present = [mark for mark in _OTHER if mark in text]
        candidates = style.decimal or (".," if present else ".")
        valid = [mark for mark in candidates if _WRITTEN_WITH[mark].fullmatch(text)]
        if not valid:
            invalid[i] = True
        elif len(valid) == 2:
            undecided.append((i, text, present[0]))
        else:
            values[i] = float(text.translate(_WITHOUT_GROUPS[valid[0]]))
            for mark in present:
                (marks if mark == valid[0] else grouping).add(mark)
    for i, text, mark in undecided:
        if mark in grouping and mark not in marks:
            values[i] = float(text.translate(_WITHOUT_GROUPS[_OTHER[mark]]))
        elif mark not in grouping and mark in marks | style.seen:
            values[i] = float(text.translate(_WITHOUT_GROUPS[mark]))
        else:
            ambiguous[i] = True
    return Parsed(values, invalid, ambiguous, frozenset(marks))
