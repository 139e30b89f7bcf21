"""The inverse hyperbolic sine transform."""

import math

from cogfit import Array, Transform


class Asinh(Transform):
    """Linear near 0 and logarithmic far from it, for a signed parameter of unknown size.

    u = asinh(x)
    """

    reach = 17.0

    def to_real(self, x: Array, lower: float, upper: float) -> Array:
        return x.__array_namespace__().asinh(x)

    def to_natural(self, u: Array, lower: float, upper: float) -> Array:
        return u.__array_namespace__().sinh(u)

    def log_jacobian(self, u: Array, lower: float, upper: float) -> Array:
        xp = u.__array_namespace__()
        return xp.abs(u) + xp.log1p(xp.exp(-2 * xp.abs(u))) - math.log(2)
