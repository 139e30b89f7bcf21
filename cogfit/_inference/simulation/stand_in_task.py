"""Replicates that learn from their own choices, where the task is known only from the data.

Redrawing choices against the real history would be simpler. But a regressor that accumulates
choices, such as a choice trace or an uncertainty, then lacks its feedback, and a likelihood ratio
comes out far too small.
"""

import hashlib
from collections.abc import Iterator

import attrs
import numpy as np
import pandas as pd

from cogfit._data.dataset import NO_CHOICE, Dataset
from cogfit._engine.simulate import Plan, play
from cogfit._inference.simulation.replicate import BATCH_TRIALS, Replicates
from cogfit._interfaces.arrays import Floats, Ints
from cogfit._model.layout import Layout

#: An unseen payoff is drawn from this many of the option's seen ones, before and after it.
NEIGHBOURS = 3
BATCH_REPLICATES = 256


def replays(
    layout: Layout, data: Dataset, theta: Floats, count: int, seed: int
) -> Iterator[Replicates]:
    """`count` agents in each participant's place. Their draws depend on the seed and the ID."""
    size = int(np.clip(BATCH_TRIALS // data.lengths.max(), 1, BATCH_REPLICATES))
    for first in range(0, len(theta) * count, size):
        source, number = np.divmod(np.arange(first, min(first + size, len(theta) * count)), count)
        payoffs, uniform = [], []
        for position in np.unique(source):
            key = int.from_bytes(hashlib.sha256(str(data.subjects[position]).encode()).digest()[:8])
            pool, low, high = neighbours(data.take(np.array([position])))
            for each in number[source == position]:
                rng = np.random.default_rng([seed, key, each])
                payoffs.append(pool[rng.integers(low, high)])
                uniform.append(rng.random(len(low)))
        design = attrs.evolve(data.take(source), subjects=pd.RangeIndex(len(source)))
        played = _played(layout, design, theta[source], np.vstack(payoffs), np.hstack(uniform))
        yield Replicates(played, source, number)


def neighbours(own: Dataset) -> tuple[Floats, Ints, Ints]:
    """Payoffs that one participant saw, and the range of them that suits each trial and option.

    They come from the same option, context and block; failing that from any block, then from any
    option, then from any context. A payoff that was seen stands for itself, and a trial that
    showed no reward gets NaN.
    """
    shape = len(own.choice), len(own.options)
    trial, option = np.indices(shape)
    seen = np.full(shape, np.nan) if own.outcomes is None else own.outcomes
    seen = np.where(option == own.choice[:, None], own.reward[:, None], seen)
    known = ~np.isnan(seen)
    context = np.zeros(shape, dtype=np.int64) + (0 if own.context is None else own.context[:, None])
    pair = context * shape[1] + option
    pools, low = [seen.ravel()], np.arange(seen.size).reshape(shape)
    high, wanted = low + 1, ~known & ~np.isnan(own.reward)[:, None]
    for group in (pair * (shape[0] + 1) + np.cumsum(own.reset)[:, None], pair, context, 0 * pair):
        start = group * shape[0]
        order = np.argsort(keys := (start + trial)[known], kind="stable")
        first, here, last = np.searchsorted(keys[order], [start, start + trial, start + shape[0]])
        found, offset = wanted & (first < last), sum(map(len, pools))
        low[found] = offset + np.maximum(here - NEIGHBOURS, first)[found]
        high[found] = offset + np.minimum(here + NEIGHBOURS, last)[found]
        pools.append(seen[known][order])
        wanted &= ~found
    return np.concatenate(pools), low, high


def _played(
    layout: Layout, design: Dataset, theta: Floats, payoffs: Floats, uniform: Floats
) -> Dataset:
    shown = None
    if design.outcomes is not None:
        # An outcome that was shown only because it was chosen is not shown to an agent.
        shown = ~np.isnan(design.outcomes)
        shown &= shown.sum(axis=1, keepdims=True) > 1
    played = play(layout, Plan(design, payoffs, payoffs, shown), theta, uniform)
    return attrs.evolve(
        design,
        choice=played.choice,
        target=np.where(design.scored, played.choice, NO_CHOICE),
        reward=np.where(np.isnan(design.reward), np.nan, played.reward),
        outcomes=played.outcomes,
    )
