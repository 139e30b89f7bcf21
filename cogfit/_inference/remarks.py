"""What a fit's status says of each parameter, as arrays."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

KINDS = ("not identified", "not determined", "running off", "at a bound")


def remarks(statuses: Iterable[str], names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """By participant and parameter: one of `KINDS` or "", and the end it has gone to or NaN."""
    distinct, inverse = np.unique(np.array(list(statuses), dtype=str), return_inverse=True)
    kinds = np.full((len(distinct), len(names)), "", dtype=object)
    ends = np.full(kinds.shape, np.nan)
    for j, name in enumerate(names):
        pattern = re.compile(
            rf"({'|'.join(KINDS)}): (?:[^;]*, )?{re.escape(name)}(?: (?:=|to) ([^,;]+))?(?=[,;]|$)"
        )
        for i, status in enumerate(distinct):
            if match := pattern.search(status):
                kinds[i, j], ends[i, j] = match[1], float(match[2] or "nan")
    return kinds[inverse], ends[inverse]
