"""Test functions with known minima."""

import math

import numpy as np

import cogfit

MANY_MINIMA_BOUNDS = [(-300, 300)] * 2
KALMAN = cogfit.Model("kalman+softmax", fixed={"noise_var": 16})
PARTICIPANT_4_NLL = 41.5789


def many_minima(point):
    """Lowest, at -16.19015, at (95.053, 37.492)."""
    value = 1e5
    for x, sd in zip(point, (100, 50), strict=True):
        density = math.exp(-(((x - 10) / sd) ** 2) / 2) / (sd * math.sqrt(2 * math.pi))
        value *= x / 20 * math.sin(x / 20) * density
    return value


class Bowls:
    """Function `i` is the squared distance from `centres[i]`. It keeps a record of its calls."""

    def __init__(self, centres):
        self.centres, self.calls = np.array(centres, dtype=float), []

    def value(self, which, x):
        self.calls.append(x.copy())
        return ((x - self.centres[which]) ** 2).sum(axis=1)

    def derivatives(self, which, x):
        return cogfit.Derivatives(self.value(which, x), 2 * (x - self.centres[which]), None)


def bowls(centres, lower=-5.0, upper=5.0, integer=False):
    shape = np.shape(centres)
    lower, upper = np.full(shape, lower, dtype=float), np.full(shape, upper, dtype=float)
    return cogfit.Problems(
        functions=Bowls(centres),
        ids=np.arange(shape[0]),
        lower=lower,
        upper=upper,
        start_lower=np.clip(-5, lower, upper),
        start_upper=np.clip(5, lower, upper),
        integer=np.full(shape[1], integer),
        differentiable=True,
        seed=0,
    )


def traps(bits, size=5):
    """Minus the sum of deceptive traps: all ones is best, but every other slope leads to zeros.

    The bits of a trap are interleaved with the others', so that their order gives nothing away.
    """
    ones = bits.reshape(size, -1).sum(axis=0).tolist()
    return -sum(size if count == size else size - 1 - count for count in ones)
