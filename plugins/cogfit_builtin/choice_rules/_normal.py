"""The normal distribution function Phi, accurate in both tails and quick in a compiled loop."""

import math

import jax
import jax.numpy as jnp
from jax import lax

from cogfit import Array

DENSITY_AT_0 = 1 / math.sqrt(2 * math.pi)
#: Added to variances, so that one of exactly 0 has finite first and second derivatives.
LEAST_VARIANCE = 1e-60

# (x + 5) Phi(-x) exp(x^2 / 2) as a polynomial in (x - 5) / (x + 5), highest power first. It is
# the Chebyshev interpolant of degree 16, with a relative error below 1e-12 for all x >= 0.
_SCALED_TAIL = (
    2.2931909793214155e-07,
    -2.2178632721339896e-07,
    -2.454260546733966e-06,
    3.808400908904073e-06,
    1.6406638514169653e-05,
    -4.961338833214426e-05,
    -5.923567921959723e-05,
    0.0005448229284267748,
    -0.0007979105223540719,
    -0.0029933544202943607,
    0.02079507326591653,
    -0.0691186422163126,
    0.16502036571002915,
    -0.3135331564223807,
    0.495305615979678,
    -0.6653825028952288,
    0.7691930497500612,
)


def deviations(variances: Array) -> Array:
    return jnp.sqrt(variances + LEAST_VARIANCE)


@jax.jit
def scaled_cdf(u: Array) -> tuple[Array, Array]:
    """Phi(u) exp(min(u, 0)^2 / 2), which cannot underflow, and the slope of log Phi(u)."""
    below = u < 0
    shifted = 5 + jnp.where(below, -u, u)
    ratio = 1 - 10 / shifted
    tail: Array = _SCALED_TAIL[0]
    for coefficient in _SCALED_TAIL[1:]:
        tail = tail * ratio + coefficient
    bell = jnp.exp(jnp.where(below, 0, -(u * u) / 2))
    # XLA stores a quotient, but would repeat the polynomial in each use of a product. The `abs`
    # keeps it from merging the two divisions.
    scaled = jnp.where(below, tail, shifted - bell * tail) / shifted
    return scaled, DENSITY_AT_0 * bell / lax.abs(scaled)


@jax.custom_jvp
def log_cdf(u: Array) -> Array:
    """log Phi(u)."""
    return jnp.log(scaled_cdf(u)[0]) - jnp.minimum(u, 0) ** 2 / 2


@log_cdf.defjvp
def _log_cdf_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    return log_cdf(*primals), scaled_cdf(*primals)[1] * tangents[0]


def log_probit(lead: Array, offered: Array) -> Array:
    """The log probabilities of two options, when the first is chosen with Phi(lead)."""
    logs = log_cdf(jnp.stack([lead, -lead]))
    return jnp.where(offered, jnp.where(offered[0] & offered[1], logs, 0), -jnp.inf)
