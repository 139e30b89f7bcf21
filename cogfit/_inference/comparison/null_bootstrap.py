"""The likelihood-ratio statistic's distribution under the null, by simulation."""

import itertools
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
import pandas as pd

from cogfit._engine.threads import core_count, finish_on_threads
from cogfit._inference.comparison.nested import Best, Nested
from cogfit._inference.fit import Fit
from cogfit._inference.replicate import Replicates, replicates
from cogfit._interfaces.arrays import Floats, Ints

#: Everyone gets this many replicates. More follow until `ENOUGH` have reached the real statistic.
FIRST, ENOUGH = 99, 10
#: Statistics this close are equal but for the search.
TIE = 1e-3
GROUP_DRAWS = 9_999


@attrs.frozen(eq=False)
class NullBootstrap:
    """Replicates from each participant's fitted null, which is their row of `theta`."""

    full: Fit
    null: Fit
    theta: Floats
    seed: int
    task: Any

    def draw(
        self, subjects: Ints, count: int, stage: int = 0, floor: Floats | None = None
    ) -> Floats:
        """Statistics, as participants by replicates. Below `floor` they need not be exact."""
        drawn = np.empty((len(subjects), count))
        batches = self._batches(subjects, count, stage)

        def statistics(batch: Replicates) -> Floats:
            source = batch.source[0]
            return self._refit(batch, subjects[source], -1 if floor is None else floor[source])

        while wave := list(itertools.islice(batches, 4 * core_count())):
            for batch, values in finish_on_threads(statistics, wave):
                drawn[batch.source, batch.number] = values
        return drawn

    def p_values(
        self, subjects: Ints, observed: Floats, first: Floats, most: int
    ) -> tuple[Floats, Ints]:
        """Besag & Clifford's (1991) sequential p values, and the replicates behind each."""
        done = first.shape[1]
        reached, used = _reaches(first, observed).sum(axis=1), np.full(len(subjects), done)
        p = (reached + 1) / (done + 1)
        # A full search adds less to a statistic than all of it, and that is seldom this much.
        floor = observed - 2 * first.max(axis=1)
        while done < most and (going := np.flatnonzero(reached < ENOUGH)).size:
            count = min(2 * done, most - done)
            drawn = self.draw(subjects[going], count, done, floor[going])
            tally = reached[going, None] + _reaches(drawn, observed[going]).cumsum(axis=1)
            reached[going] = tally[:, -1]
            stopped = tally[:, -1] >= ENOUGH
            used[going] = done + np.where(stopped, (tally >= ENOUGH).argmax(axis=1) + 1, count)
            done += count
            p[going] = np.where(stopped, ENOUGH / used[going], (reached[going] + 1) / (done + 1))
        return p, used

    def _batches(self, subjects: Ints, count: int, stage: int) -> Iterator[Replicates]:
        data = self.full.data.take(subjects)
        names = self.null.table.columns[: self.theta.shape[1]]
        params = pd.DataFrame(self.theta[subjects], data.subjects, names)
        seed = int(np.random.SeedSequence([self.seed, stage]).generate_state(1)[0])
        return replicates(self.null.model, data, params, count, seed, self.task)

    def _refit(self, batch: Replicates, subject: int, floor: float) -> Floats:
        nested, rows = Nested(self.full, self.null, batch.data), np.arange(len(batch.source))
        with np.errstate(all="ignore"):
            quick = nested.descend(rows, np.tile(self.theta[subject], (len(rows), 1)))
            statistic = quick.statistic
            if (rows := np.flatnonzero(~(statistic < floor))).size:
                quick = Best(quick.full.take(rows), quick.null.take(rows))
                statistic[rows] = nested.improve(rows, quick).statistic
        return np.where(np.isnan(statistic), np.inf, statistic)  # a failure counts for the null


def group_p(observed: Floats, drawn: list[Floats], seed: int) -> float:
    """How often a sum of one statistic a participant reaches the real sum.

    Under the null the real statistic is like the replicates, so it joins them in the draw. That
    makes this a permutation test, which holds its level however few the replicates are.
    """
    rng, totals = np.random.default_rng(seed), np.zeros(GROUP_DRAWS)
    for i in np.argsort(observed, kind="stable"):  # whatever the order of the participants
        totals += rng.choice(np.append(drawn[i], observed[i]), GROUP_DRAWS)
    return float(((totals >= observed.sum() - TIE).sum() + 1) / (GROUP_DRAWS + 1))


def _reaches(drawn: Floats, observed: Floats) -> np.ndarray:
    return drawn >= observed[:, None] - TIE
