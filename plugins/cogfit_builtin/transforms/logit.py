"""The logit transform."""

import math

from cogfit import Array, Transform


class Logit(Transform):
    """The log odds of the position between two bounds.

    u = log(x - lower) - log(upper - x)
    """

    reach = 30.0

    def accepts(self, lower: float, upper: float) -> bool:
        return math.isfinite(upper - lower)

    def to_real(self, x: Array, lower: float, upper: float) -> Array:
        log = x.__array_namespace__().log
        return log(x - lower) - log(upper - x)

    def to_natural(self, u: Array, lower: float, upper: float) -> Array:
        xp = u.__array_namespace__()
        return lower + (upper - lower) / (1 + xp.exp(-xp.maximum(u, -300)))

    def log_jacobian(self, u: Array, lower: float, upper: float) -> Array:
        xp = u.__array_namespace__()
        return math.log(upper - lower) - xp.abs(u) - 2 * xp.log1p(xp.exp(-xp.abs(u)))
