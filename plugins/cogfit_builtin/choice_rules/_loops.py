"""Ordinary arithmetic, written so that XLA compiles it well inside the loop over trials."""

import functools
import operator
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import lax

from cogfit import Array


def once(x: Array) -> Array:
    """A finite `x`, as a quotient. XLA stores those, and repeats other arithmetic in each use."""
    return x / lax.stop_gradient(1 + 0 * x)


def rough_log(x: Array) -> Array:
    """In single precision, where XLA has vector instructions for it."""
    return jnp.log(x.astype(np.float32)).astype(x.dtype)


def fold(combine: Callable[[Array, Array], Array], values: Array, axis: int = 0) -> Array:
    """Combine along an axis by halves, which XLA vectorises over lanes, unlike a reduction."""
    cut = functools.partial(lax.slice_in_dim, axis=axis)
    odd = []
    while (size := values.shape[axis]) > 1:
        half = size // 2
        odd += [cut(values, size - 1, size)] * (size % 2)
        values = combine(cut(values, 0, half), cut(values, half, 2 * half))
    return functools.reduce(combine, odd, values).squeeze(axis)


total = functools.partial(fold, operator.add)
largest = functools.partial(fold, jnp.maximum)
product = functools.partial(fold, operator.mul)
