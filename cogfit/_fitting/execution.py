"""Running a stage of a fit over all participants, in groups."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from cogfit._engine.threads import core_count, finish_on_threads
from cogfit._fitting.job import Columns, Job
from cogfit._interfaces.arrays import Ints

#: A group holds at most this many participants and about this many trials, to bound memory.
GROUP_SUBJECTS, GROUP_TRIALS = 256, 60_000
#: With fewer trials than this in all, a second thread costs more than it saves.
TRIALS_FOR_THREADS = 2_000


@attrs.frozen
class Execution:
    """Where and how a fit runs. Nothing here changes its result."""

    executor: Any = None
    checkpoint: Any = None
    progress: bool | None = None

    def run(
        self,
        job: Job,
        stage: Callable[..., Columns],
        subjects: Ints,
        each: Columns | None = None,
        *common: Any,
    ) -> Columns:
        """`stage(job, group, [the group's rows of each], *common)`, joined in order of `subjects`."""

        def work(rows: Ints) -> Columns:
            own = [] if each is None else [{name: values[rows] for name, values in each.items()}]
            return stage(job, subjects[rows], *own, *common)

        groups, parts = zip(
            *finish_on_threads(work, _groups(job.data.lengths[subjects])), strict=True
        )
        order = np.argsort(np.concatenate(groups))
        return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}


def _groups(lengths: Ints) -> list[Ints]:
    """Rows in groups of like length and equal work, longest first, a whole number to a core."""
    order, total = np.argsort(-lengths, kind="stable"), lengths.sum()
    count = max(-(-len(lengths) // GROUP_SUBJECTS), -(-total // GROUP_TRIALS))
    if total >= TRIALS_FOR_THREADS:
        count += -count % core_count()
    share = (np.cumsum(lengths[order]) - lengths[order]) * count // total
    return np.split(order, np.flatnonzero(np.diff(share)) + 1)
