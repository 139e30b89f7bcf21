"""Derivatives of functions that cannot be traced."""

from collections.abc import Callable

import numpy as np

from cogfit._interfaces.arrays import Floats, Ints

STEP = 6e-6  # the cube root of the machine's precision balances rounding against truncation


def gradient_by_differences(
    function: Callable[[Ints, Floats], Floats], which: Ints, x: Floats, lower: Floats, upper: Floats
) -> tuple[Floats, Floats]:
    """Values and central differences of a batched function, never stepping outside the bounds."""
    count, dimension = x.shape
    step = STEP * np.maximum(np.abs(x), np.minimum(upper - lower, 1) / 100)
    ends = np.stack([np.maximum(x - step, lower), np.minimum(x + step, upper)])
    probes = np.where(np.eye(dimension, dtype=bool), ends[:, :, None], x[:, None])
    values = function(np.tile(np.repeat(which, dimension), 2), probes.reshape(-1, dimension))
    below, above = values.reshape(2, count, dimension)
    with np.errstate(invalid="ignore"):
        gradient = np.where(ends[1] > ends[0], (above - below) / (ends[1] - ends[0]), 0)
    return function(which, x), gradient
