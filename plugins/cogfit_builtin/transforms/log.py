"""The log transform."""

import math

from cogfit import Array, Transform


class Log(Transform):
    """The log of the distance from the lower bound, or from the upper if there is no lower.

    u = log(x - lower), or u = -log(upper - x)
    """

    reach = 30.0

    def accepts(self, lower: float, upper: float) -> bool:
        return math.isfinite(lower) or math.isfinite(upper)

    def to_real(self, x: Array, lower: float, upper: float) -> Array:
        log = x.__array_namespace__().log
        return log(x - lower) if math.isfinite(lower) else -log(upper - x)

    def to_natural(self, u: Array, lower: float, upper: float) -> Array:
        exp = u.__array_namespace__().exp
        return lower + exp(u) if math.isfinite(lower) else upper - exp(-u)

    def log_jacobian(self, u: Array, lower: float, upper: float) -> Array:
        return u if math.isfinite(lower) else -u
