"""Reading an experiment into a Dataset."""

from typing import Any

import numpy as np
import pandas as pd

from cogfit._data.build import build_dataset
from cogfit._data.dataset import Dataset


def read(
    source: Any,
    *,
    subject: str = "subject",
    choice: str = "choice",
    reward: str = "reward",
    reset: str | bool | None = None,
    context: str | None = None,
    options: Any = None,
) -> Dataset:
    """Read a table with one row a trial."""
    if isinstance(source, Dataset):
        return source
    frame = source.copy() if isinstance(source, pd.DataFrame) else pd.read_csv(source)
    person, subjects = pd.factorize(frame[subject])
    row = np.argsort(person, kind="stable")
    options = sorted(frame[choice].dropna().unique().tolist()) if options is None else options
    starts, shown, contexts = None, None, []
    if isinstance(reset, str):
        starts = np.diff(pd.factorize(frame[reset])[0][row], prepend=-1) != 0
    if context:
        shown, contexts = pd.factorize(frame[context].iloc[row], sort=True)
    return build_dataset(
        frame=frame,
        subjects=subjects,
        options=options,
        offsets=np.concatenate([[0], np.cumsum(np.bincount(person))]),
        row=row,
        choice=pd.Index(options).get_indexer(frame[choice])[row],
        reward=frame[reward].to_numpy(dtype=float)[row],
        reset=starts,
        contexts=contexts,
        context=shown,
    )
