"""Datasets that a fitted model could have produced, for parametric bootstraps."""

import hashlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd

from cogfit._data.dataset import NO_CHOICE, Dataset
from cogfit._inference.simulation.plan import as_task
from cogfit._inference.simulation.simulate import simulate
from cogfit._inference.trials import trial_arrays
from cogfit._interfaces.arrays import Floats, Ints
from cogfit._interfaces.errors import ModelError
from cogfit._model.layout import Layout
from cogfit._model.model import Model

#: A batch holds at most this many replicates of one participant and about this many trials.
BATCH_REPLICATES, BATCH_TRIALS = 256, 250_000


class Replicates(NamedTuple):
    """A batch of replicates, each one a participant of `data`."""

    data: Dataset
    source: Ints  # the position in the original data of the participant that each replicates
    number: Ints  # which of that participant's replicates it is, from 0


def replicates(
    model: Model, data: Dataset, params: pd.DataFrame, count: int, seed: int, task: Any = None
) -> Iterator[Replicates]:
    """`count` replicates of each participant who has parameters, a batch at a time.

    With a `task`, the model takes part in it afresh. Without one, nobody knows what the other
    options would have paid, so each scored choice is redrawn from the model's probabilities while
    the real history still does the teaching. A participant's replicates depend on the seed and
    on their own ID, data and parameters alone.
    """
    layout = Layout(model, data.options)
    theta = layout.theta(params, data.subjects)
    task = None if task is None else as_task(task)
    for position in np.flatnonzero(~np.isnan(theta).any(axis=1)):
        own, label = data.take(np.array([position])), str(data.subjects[position])
        values = dict(zip(layout.names, theta[position], strict=True))
        key = int.from_bytes(hashlib.sha256(label.encode()).digest()[:8])
        rng = np.random.default_rng([seed, key])
        log_p = trial_arrays(model, own, values)["log_p"] if task is None else None
        size = int(np.clip(BATCH_TRIALS // len(own.choice), 1, BATCH_REPLICATES))
        for first in range(0, count, size):
            numbers = np.arange(first, min(first + size, count))
            if log_p is None:
                drawn = _simulated(model, own, values, task, len(numbers), rng)
            else:
                drawn = _redrawn(own, log_p, len(numbers), rng)
            yield Replicates(drawn, np.full(len(numbers), position), numbers)


def _redrawn(own: Dataset, log_p: Floats, count: int, rng: np.random.Generator) -> Dataset:
    cumulative = np.cumsum(np.exp(log_p), axis=1)
    draws = rng.random((count, len(log_p))) * cumulative[:, -1]
    target = sum(draws >= edge for edge in cumulative.T[:-1])
    return attrs.evolve(
        own.take(np.zeros(count, dtype=int)),
        subjects=pd.RangeIndex(count, name="subject"),
        target=np.where(own.scored, target, NO_CHOICE).ravel(),
    )


def _simulated(
    model: Model,
    own: Dataset,
    values: dict[str, float],
    task: Any,
    count: int,
    rng: np.random.Generator,
) -> Dataset:
    drawn = simulate(model, task, values, subjects=count, seed=int(rng.integers(2**63)))
    if len(drawn.options) != len(own.options):
        raise ModelError(
            f"The task {task.name} has {len(drawn.options)} options, but the data have "
            f"{len(own.options)}. Give the task that the participants took."
        )
    if drawn.lengths.min() > 1.25 * len(own.choice) or drawn.lengths.max() < 0.8 * len(own.choice):
        raise ModelError(
            f"The task {task.name} has {drawn.lengths[0]} trials, but participant "
            f"{own.subjects.tolist()[0]!r} had {len(own.choice)}, so its replicates would be more "
            "or less certain than the data. Set the task's length, or leave out task=."
        )
    # The original's scale keeps the replicates' searches starting where the fit's did.
    return attrs.evolve(drawn, reward_centre=own.reward_centre, reward_scale=own.reward_scale)
