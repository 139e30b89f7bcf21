"""Ordinary arithmetic, written so that XLA compiles it well inside the loop over trials."""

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
