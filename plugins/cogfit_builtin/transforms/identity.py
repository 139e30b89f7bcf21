"""No transform."""

from cogfit import Array, Transform


class Identity(Transform):
    """The parameter itself. The optimizer keeps to any bounds.

    u = x
    """

    def to_real(self, x: Array, lower: float, upper: float) -> Array:
        return x

    def to_natural(self, u: Array, lower: float, upper: float) -> Array:
        return u

    def log_jacobian(self, u: Array, lower: float, upper: float) -> Array:
        return u.__array_namespace__().zeros_like(u)
