"""Choosing how a model is run."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cogfit._data.dataset import Dataset
from cogfit._engine.compiled import CompiledLikelihood
from cogfit._engine.likelihood import Likelihood
from cogfit._engine.record import record_trials
from cogfit._engine.rows import Design, Rows
from cogfit._engine.step import Step
from cogfit._engine.system import Advance
from cogfit._interfaces.arrays import Floats, Ints
from cogfit._model.layout import Layout
from cogfit._model.model import Model


def likelihood_of(model: Model, data: Dataset) -> Likelihood:
    return CompiledLikelihood(model, data)


def step_of(layout: Layout, design: Design) -> Step:
    """The model's trial. Code that wraps it takes array functions from `step.xp`."""
    return Step(layout, design)


def record(
    step: Step,
    advance: Advance,
    theta: Floats,
    rows: Rows,
    offsets: Ints,
    start: Callable[..., Any] | None = None,
) -> dict[str, np.ndarray]:
    """`record_trials`, compiled or not as `step` is."""
    return record_trials(step, advance, theta, rows, offsets, start)
