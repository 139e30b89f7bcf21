"""An experiment as validated arrays, one entry a trial."""

import functools
import hashlib
from collections.abc import Hashable, Iterable
from typing import Any, Self

import attrs
import numpy as np
import pandas as pd

from cogfit._interfaces.arrays import Bools, Floats, Ints
from cogfit._interfaces.errors import DataError, suggest

NO_CHOICE = -1
_PER_TRIAL = ("row", "choice", "target", "reward", "reset", "context", "offered", "outcomes")
_DTYPES = {
    "offsets": np.int64,
    "row": np.int64,
    "choice": np.int32,
    "target": np.int32,
    "reward": np.float64,
    "reset": np.bool_,
    "context": np.int32,
    "offered": np.bool_,
    "outcomes": np.float64,
}


@attrs.frozen(eq=False, kw_only=True, slots=False)
class Dataset:
    """Participants' trials, as `cogfit.read` understood them.

    The arrays hold each participant's trials together and in order: participant `i` has
    entries `offsets[i]:offsets[i + 1]`.
    """

    frame: pd.DataFrame  # the input rows that were kept, in input order, with derived columns
    subjects: pd.Index
    options: tuple[Hashable, ...]
    contexts: tuple[Hashable, ...] = ()
    offsets: Ints
    row: Ints  # the trial's position in `frame`
    choice: Ints  # position in `options`; NO_CHOICE on a missed trial
    target: Ints  # the option whose probability is scored; NO_CHOICE on a missed or forced trial
    reward: Floats  # NaN where none was shown
    reset: Bools  # learning starts afresh here; true on each participant's first trial
    context: Ints | None = None  # position in `contexts`
    offered: Bools | None = None  # trials by options
    outcomes: Floats | None = None  # trials by options; NaN where not shown
    # Starting points follow these, so they are computed once and kept through `select`.
    reward_centre: float
    reward_scale: float
    reading: dict[str, Any] = attrs.field(factory=dict)  # how it was read, as plain JSON values

    def __attrs_post_init__(self) -> None:
        for name, dtype in _DTYPES.items():
            if (values := getattr(self, name)) is not None:
                frozen = np.ascontiguousarray(values, dtype=dtype).view()
                frozen.flags.writeable = False
                object.__setattr__(self, name, frozen)

    @property
    def lengths(self) -> Ints:
        """Each participant's number of trials."""
        return np.diff(self.offsets)

    @property
    def scored(self) -> Bools:
        """Which trials count in the likelihood."""
        return self.target != NO_CHOICE

    def sum_by_subject(self, values: np.ndarray) -> np.ndarray:
        """Add up one value a trial within each participant."""
        return np.add.reduceat(values, self.offsets[:-1])

    @property
    def n_scored(self) -> Ints:
        return self.sum_by_subject(self.scored.astype(np.int64))

    @property
    def chance_nll(self) -> Floats:
        """Each participant's negative log-likelihood under uniform choice."""
        n_offered = len(self.options) if self.offered is None else self.offered.sum(axis=1)
        return self.sum_by_subject(self.scored * np.log(np.maximum(n_offered, 1)))

    def column(self, name: str) -> Floats:
        """A numeric column of the input, in trial order."""
        return self.frame[name].to_numpy(dtype=float)[self.row]

    def select(self, subjects: Hashable | Iterable[Hashable]) -> Self:
        """Some of the participants, with the full set of options and the same reward scale."""
        labels = list(subjects) if pd.api.types.is_list_like(subjects) else [subjects]
        positions = self.subjects.get_indexer(labels)
        if (positions < 0).any():
            unknown = labels[int(np.argmin(positions))]
            raise DataError(
                f"There is no participant {unknown!r}. {suggest(unknown, self.subjects)}"
            )
        return self.take(positions)

    def take(self, positions: Ints) -> Self:
        """Participants by position."""
        lengths = self.lengths[positions]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        trials = np.arange(offsets[-1]) + np.repeat(self.offsets[positions] - offsets[:-1], lengths)
        arrays = {
            name: values[trials]
            for name in _PER_TRIAL
            if (values := getattr(self, name)) is not None
        }
        kept, arrays["row"] = np.unique(arrays["row"], return_inverse=True)
        return attrs.evolve(
            self,
            frame=self.frame.iloc[kept],
            subjects=self.subjects[positions],
            offsets=offsets,
            **arrays,
        )

    @functools.cached_property
    def subject_fingerprints(self) -> tuple[str, ...]:
        """A digest of each participant's trials, whatever their place in the data."""
        arrays = [a for name in _PER_TRIAL[1:] if (a := getattr(self, name)) is not None]
        table = np.nan_to_num(np.column_stack(arrays).astype("<f8"), nan=np.inf) + 0.0
        return tuple(
            hashlib.sha256(part.tobytes()).hexdigest()
            for part in np.split(table, self.offsets[1:-1])
        )

    @functools.cached_property
    def fingerprint(self) -> str:
        """A digest of the labels and trials that does not depend on the order of participants."""
        people = sorted(zip(map(str, self.subjects), self.subject_fingerprints, strict=True))
        labels = [list(map(str, self.options)), list(map(str, self.contexts))]
        return hashlib.sha256(repr((labels, people)).encode()).hexdigest()
