"""Reading CSV, TSV and other delimited text."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from cogfit._data.layout import HEAD_ROWS, Format, Sheet, find_header, name_columns
from cogfit._data.numbers import EMPTY, NumberStyle, parse_numbers
from cogfit._data.table import fold
from cogfit._interfaces.errors import DataError

_SEPARATORS = ",;\t| "  # a space stands for any run of spaces and tabs
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_HEAD_CHARACTERS = 1_000_000
_PROBE_ROWS = 4_000
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
# A few letters cannot tell similar code pages apart, so only the usual ones compete.
_ENCODINGS = (
    *("ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *("cp1252", "cp1251", "cp932", "gb18030", "cp949"),
)


@attrs.frozen
class _Layout:
    separator: str
    header: list[str]
    body: list[list[str]]  # the first rows under the header that are not blank
    header_row: int
    header_lines: int  # lines up to the end of the header
    merit: tuple[float, ...]


def read_delimited(path: Path, form: Format, alone: bool) -> Sheet:
    """The cells as text, but for the measurements of a long file that is read `alone`."""
    text = _decode(path, form.encoding)
    lines = [m[0] for m in itertools.islice(_LINE.finditer(text, 0, _HEAD_CHARACTERS), HEAD_ROWS)]
    if not any(line.strip() for line in lines):
        raise DataError(f"{path.name} is empty. Export it again, or leave it out.")
    layout = _find_layout(lines, form)
    body = text[sum(map(len, lines[: layout.header_lines])) :].rstrip("\r\n ").encode()
    del text
    header, marks = layout.header, frozenset("." if layout.separator == "," else "")
    # R writes row names without a heading; others end each row with a separator.
    overhang = [row[-1].strip() for row in layout.body if len(row) == len(header) + 1]
    row_names = len(overhang) == len(layout.body) and any(overhang)
    header = ["", *header] if row_names else header
    width = max(map(len, [header, *layout.body]))
    settings: dict[str, Any] = {
        "sep": r"\s+" if layout.separator == " " else layout.separator,
        "header": None,
        "names": range(width),
        "dtype": object,
        "skipinitialspace": True,
        "skip_blank_lines": False,
        "keep_default_na": False,
        "na_values": [""],
    }
    try:
        if alone and body.count(b"\n", 0, 10**7) > 5 * _PROBE_ROWS:
            probe = pd.read_csv(io.BytesIO(body), nrows=_PROBE_ROWS, **settings)
            fast, proved = _fast_settings(probe, header, form)
            settings, marks = settings | fast, marks | proved
        frame = pd.read_csv(io.BytesIO(body), **settings)
    except pd.errors.ParserError as error:
        _row_lengths(body, layout, path, width)
        raise DataError(f"{path.name} cannot be read: {error}. Check its quotes.") from error
    frame.index = pd.RangeIndex(len(frame)) + layout.header_row + 2
    if frame.iloc[:, len(header) :].notna().any(axis=None) or (
        row_names and not frame[0].dropna().is_unique
    ):
        _row_lengths(body, layout, path, len(layout.header))
    # pandas pads short rows, which would hide a blank line, or a cell lost between spaces.
    unfinished = frame[frame[len(header) - 1].isna()]
    if len(unfinished) and (
        layout.separator == " " or unfinished.iloc[:, 1:].isna().all(axis=1).any()
    ):
        least = len(header) if layout.separator == " " else 0
        frame = frame[_row_lengths(body, layout, path, width, least)[: len(frame)] > 0]
    return Sheet(name_columns(frame, header), marks)


def _decode(path: Path, encoding: str | None) -> str:
    import charset_normalizer

    data = path.read_bytes()
    if encoding is None:
        match = charset_normalizer.from_bytes(data, cp_isolation=list(_ENCODINGS)).best()
        if match is None:
            raise DataError(
                f"{path.name} is not text in a usual encoding. Give encoding=, or load the file "
                "yourself and pass a DataFrame."
            )
        return str(match)
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise DataError(
            f"{path.name} cannot be read with encoding={encoding!r}: {error}"
        ) from error


def _records(lines: Any, separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _find_layout(lines: list[str], form: Format) -> _Layout:
    """The separator under which the first lines best make a header and rows as wide as it."""
    if form.separator is None:
        candidates = [s for s in _SEPARATORS if any(s in line for line in lines)] or [","]
    else:
        candidates = [_SEPARATOR_NAMES.get(form.separator, form.separator)]
        if len(candidates[0]) != 1 or candidates[0] in '"\r\n' or not candidates[0].isascii():
            raise DataError(f'separator= is one character or "tab", not {form.separator!r}.')
    return max((_layout(lines, s, form) for s in candidates), key=lambda layout: layout.merit)


def _layout(lines: list[str], separator: str, form: Format) -> _Layout:
    reader = _records(lines, separator)
    rows, ends = [], []
    for row in _until_error(reader):
        rows.append(row)
        ends.append(reader.line_num)
    if not rows:
        return _Layout(separator, [""], [], 0, 1, (-1,))
    at, names = find_header(rows, form.expected)
    header = rows[at]
    body = [row for row in rows[at + 1 :] if any(cell.strip() for cell in row)]
    even = sum(abs(len(row) - len(header)) <= 1 < len(row) for row in body) / max(len(body), 1)
    merit = (len(header) > 1, names, round(even, 1), -at, separator != " ", len(header))
    return _Layout(separator, header, body, at, ends[at], merit)


def _until_error(reader: Iterator[list[str]]) -> Iterator[list[str]]:
    try:
        yield from reader
    except csv.Error:  # a cell longer than the csv module takes; pandas has no such limit
        return


def _row_lengths(body: bytes, layout: _Layout, path: Path, most: int, least: int = 0) -> np.ndarray:
    """Count each row's cells (0 for a blank line), and refuse rows with too many or too few."""
    lengths = []
    records = _records(io.StringIO(body.decode(), newline=""), layout.separator)
    for number, row in enumerate(records, layout.header_row + 2):
        length = len(row) if len(row) > 1 or "".join(row).strip() else 0
        if length > most or 0 < length < least:
            raise DataError(
                f"Row {number} of {path.name} has {length} cells under {len(layout.header)} "
                f"column names, with {layout.separator!r} as the separator. Mend the row (a cell "
                "that holds the separator needs quotes), or give separator=."
            )
        lengths.append(length)
    return np.array(lengths)


def _fast_settings(
    probe: pd.DataFrame, header: list[str], form: Format
) -> tuple[dict[str, Any], frozenset[str]]:
    """Have pandas parse the columns that plainly hold measurements, and intern all the others.

    Over half of the probed values must differ: more than there are whole numbers too small to
    show a thousands separator.
    """
    measured = {}
    for i, name in enumerate(header):
        cells = probe[i].dropna().unique().tolist()
        if 2 * len(cells) > _PROBE_ROWS and fold(name) not in form.identifiers:
            parsed = parse_numbers(cells, NumberStyle(form.decimal))
            whole = all(re.fullmatch(r"-?(0|[1-9]\d{0,14})", c) for c in cells if c not in EMPTY)
            if parsed.complete and (whole or len(parsed.marks) == 1):
                measured[i] = parsed.marks
    marks = frozenset().union(*measured.values())
    decimal = form.decimal or max(marks, default=".")
    native = [i for i, proved in measured.items() if proved <= {decimal}]
    return {
        "dtype": {i: "category" for i in probe.columns if i not in native},
        "na_values": {i: list(EMPTY) if i in native else [""] for i in probe.columns},
        "decimal": decimal,
        "float_precision": "round_trip",
        "low_memory": False,
    }, marks
