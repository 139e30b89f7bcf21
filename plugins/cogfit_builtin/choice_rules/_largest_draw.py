"""The probability that one normal draw is larger than all its rivals.

With the draw standardised to z, it is the integral of phi(z) times Phi(gap + slope z) for each
rival. The integrand is log-concave, and a rival much surer than the draw is a cliff in it. So we
find its peak and the two ends where it has all but vanished, and cut that range into panels at
the points where the rivals' Phi reach 1. Each panel is then only a few widths long for every
factor that still varies in it, and one Gauss-Legendre rule serves for any ratio of variances.
Beyond the last rival only phi is left, which has a closed form.
"""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from cogfit import Array
from cogfit_builtin.choice_rules._normal import DENSITY_AT_0, LEAST_VARIANCE, scaled_cdf

NODES = 24
DROP = 19.0  # how far the integrand's log has fallen at the two ends
CERTAIN = 6.0  # where Phi counts as 1
REACH = math.sqrt(2 * DROP)
#: With more rivals than this, a panel for each costs more than panels that grow by a set factor.
FEW = 8
GROWING_EDGES = np.append(0, 2.5 ** np.arange(-13.0, 1))
# Keeps gaps and slopes below 1e9, beyond which rounding would hide a cliff.
LEAST_SHARE = 1e-18


class Integrand(NamedTuple):
    """phi(centre + t) times Phi(gaps + slopes t), with rivals on the first axis."""

    centre: Array
    gaps: Array
    slopes: Array


class Panel(NamedTuple):
    """Nodes in t and their weights. The first `len(levels)` rivals vary here; the rest are 1."""

    nodes: Array
    weights: Array
    levels: Array


@jax.jit
def log_probability_largest(means: Array, variances: Array, offered: Array, own: Array) -> Array:
    """The log probability that option `own` has the largest draw among those on offer."""

    def of_rivals(values: Array) -> Array:
        return jnp.where(np.arange(len(means) - 1) < own, values[:-1], values[1:])

    leads, variance = means[own] - of_rivals(means), variances[own] + LEAST_VARIANCE
    precisions = 1 / jnp.sqrt(of_rivals(variances) + LEAST_SHARE * (variance + leads**2))
    gaps = jnp.where(of_rivals(offered), leads * precisions, 100.0)
    slopes = jnp.where(of_rivals(offered), jnp.sqrt(variance) * precisions, 1.0)
    if len(gaps) <= FEW:
        gaps, slopes = _latest_first(gaps, slopes)

    still = lax.stop_gradient((gaps, slopes))
    centre = _peak(*still)
    around = Integrand(centre, still[0] + still[1] * centre, still[1])
    left, right = _ends(around)
    centre = centre + _drift(gaps, slopes, around, left, right)
    return _log_integral(Integrand(centre, gaps + slopes * centre, slopes), around, left, right)


def _latest_first(gaps: Array, slopes: Array) -> tuple[Array, Array]:
    """The rivals in falling order of where their Phi reaches 1. XLA's sort is far slower."""
    ends, places = (CERTAIN - gaps) / slopes, np.arange(len(gaps))
    ahead = (ends[:, None] > ends) | ((ends[:, None] == ends) & (places[:, None] < places))
    moves = _total(ahead.astype(float))[:, None] == places
    return _total(jnp.where(moves, gaps[:, None], 0)), _total(jnp.where(moves, slopes[:, None], 0))


def _peak(gaps: Array, slopes: Array) -> Array:
    """A point where the integrand is within a few powers of e of its largest."""
    # Taking log Phi(u) as -min(u, 0)^2 / 2, the peak is a weighted mean of the highest cliffs.
    cliffs = -gaps / slopes
    weights = jnp.where(cliffs[:, None] >= cliffs, slopes[:, None] ** 2, 0)
    candidates = _total(weights * cliffs[:, None]) / (1 + _total(weights))
    peak = jnp.maximum(_fold(jnp.maximum, candidates), 0)
    if len(gaps) <= FEW:
        return peak

    # That is out by up to log 2 for each rival, which adds up when there are many.
    def bisect(_: int, bracket: tuple[Array, Array]) -> tuple[Array, Array]:
        low, high = bracket
        middle = jnp.sqrt(low * high)
        rising = _total(slopes * scaled_cdf(gaps + slopes * (peak + middle))[1]) > peak + middle
        return jnp.where(rising, middle, low), jnp.where(rising, high, middle)

    return peak + lax.fori_loop(0, 12, bisect, (1e-12, REACH))[0]


def _ends(f: Integrand) -> tuple[Array, Array]:
    """Where the integrand has fallen by DROP, to the left and the right of the centre."""
    levels = scaled_cdf(f.gaps)[0]

    def fall(t: Array) -> tuple[Array, Array]:
        scaled, rises = scaled_cdf(f.gaps + f.slopes * t)
        drop = _quadratic_drop(f, t) - _total(_rough_log(scaled / levels))
        return drop, f.centre + t - _total(f.slopes * rises)

    # Newton's method from outside, on scales where the fall is close to a straight line.
    starts = -(REACH + jnp.maximum(f.gaps, 0)) / f.slopes
    left, right = jnp.maximum(_fold(jnp.maximum, starts), -REACH), REACH
    for _ in range(2):
        drop, slope = fall(left)
        left -= 2 * (drop - jnp.sqrt(DROP * drop)) / slope
    for _ in range(3):
        drop, slope = fall(right)
        right *= jnp.exp(_rough_log(DROP / drop) * drop / (right * slope))
    return left, right


def _drift(gaps: Array, slopes: Array, f: Integrand, left: Array, right: Array) -> Array:
    """Zero, with a derivative that moves the nodes along with the steepest cliff among them.

    A cliff that slid past the nodes would multiply the rule's error in a derivative by its slope.
    """
    weights = jnp.where(f.gaps + f.slopes * left < CERTAIN, f.slopes, 0)
    places = f.centre + jnp.clip(-f.gaps / f.slopes, left, right)
    shift = _total(weights / (1 + _total(weights**2)) * (gaps + slopes * places))
    return lax.stop_gradient(shift) - shift


def _panels(f: Integrand, left: Array, right: Array) -> tuple[list[Panel], Array, Array]:
    """The panels, the point where they stop, and whether only phi is left beyond it."""
    ends, levels = (CERTAIN - f.gaps) / f.slopes, scaled_cdf(f.gaps)[0]
    last = _fold(jnp.maximum, ends)
    stop = jnp.minimum(last, right)
    left = jnp.minimum(left, stop)
    points, weights = np.polynomial.legendre.leggauss(NODES)
    points, weights = (points + 1) / 2, weights / 2
    if len(ends) > FEW:
        widths = np.diff(GROWING_EDGES)[:, None]
        nodes = left + (stop - left) * (GROWING_EDGES[:-1, None] + widths * points).ravel()
        return (
            [Panel(nodes, (stop - left) * (widths * weights).ravel(), levels)],
            stop,
            last < right,
        )
    edges = [*jnp.clip(ends, left, stop), left]
    panels = [
        Panel(low + (high - low) * points, (high - low) * weights, levels[: i + 1])
        for i, (high, low) in enumerate(zip(edges, edges[1:], strict=False))
    ]
    return panels, stop, last < right


def _value_and_partials(
    f: Integrand, still: Integrand, left: Array, right: Array
) -> tuple[Array, Integrand]:
    """`still` equals `f` but has no derivative. Masses are relative to the centre's height."""
    panels, stop, open_ended = _panels(still, left, right)
    levels, count = panels[-1].levels, len(f.gaps)
    squares = jnp.minimum(f.gaps, 0) ** 2 / 2

    def lift(first: int) -> Array:
        """What it adds to the log height that the rivals from `first` on have reached 1."""
        return _total(squares[first:] - log_levels[first:]) if first < count else 0.0

    log_levels = jnp.log(levels)
    beyond = f.centre + stop
    scaled, hazard = scaled_cdf(-beyond)
    exponent = (f.centre**2 - jnp.maximum(beyond, 0) ** 2) / 2 + lift(0)
    mass = jnp.where(open_ended, scaled * jnp.exp(jnp.minimum(exponent, DROP)), 0)
    by_centre, by_gaps, by_slopes = -mass * hazard, 0.0, 0.0
    for t, weights, varying in panels:
        n = len(varying)
        part = Integrand(f.centre, f.gaps[:n, None], f.slopes[:n, None])
        scaled, rises = scaled_cdf(part.gaps + part.slopes * t)
        heights = jnp.exp(jnp.minimum(lift(n) - _quadratic_drop(part, t), 300))
        masses = DENSITY_AT_0 * weights * heights * _fold(operator.mul, scaled / varying[:, None])
        mass += _total(masses)
        by_centre -= _total(masses * (f.centre + t))
        by_gaps += jnp.pad(_total(masses * rises, 1), (0, count - n))
        by_slopes += jnp.pad(_total(masses * rises * t, 1), (0, count - n))
    value = jnp.minimum(jnp.log(mass) - f.centre**2 / 2 - lift(0), 0)
    return value, Integrand(by_centre / mass, by_gaps / mass, by_slopes / mass)


@jax.custom_jvp
def _log_integral(f: Integrand, still: Integrand, left: Array, right: Array) -> Array:
    return _value_and_partials(f, still, left, right)[0]


@_log_integral.defjvp
def _log_integral_jvp(primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Array, Array]:
    """The nodes are visited once, however many parameters are being fitted."""
    (value, by), change = _value_and_partials(*primals), tangents[0]
    of_rivals = _total(by.gaps * change.gaps + by.slopes * change.slopes)
    return value, by.centre * change.centre + of_rivals


def _quadratic_drop(f: Integrand, t: Array) -> Array:
    """The growth from 0 to t of (z^2 + sum of min(u, 0)^2) / 2, without cancellation."""
    change = jnp.where(f.gaps + f.slopes * t < 0, f.slopes * t, -f.gaps) + jnp.where(
        f.gaps < 0, 0, f.gaps
    )
    return t * (f.centre + t / 2) + _total(change * (jnp.where(f.gaps < 0, f.gaps, 0) + change / 2))


def _rough_log(x: Array) -> Array:
    """In single precision, where XLA has vector instructions for it."""
    return jnp.log(x.astype(np.float32)).astype(x.dtype)


def _fold(combine: Callable[[Array, Array], Array], values: Array, axis: int = 0) -> Array:
    """Combine along an axis by halves, which XLA vectorises over lanes, unlike a reduction."""
    cut = functools.partial(lax.slice_in_dim, axis=axis)
    odd = []
    while (size := values.shape[axis]) > 1:
        half = size // 2
        odd += [cut(values, size - 1, size)] * (size % 2)
        values = combine(cut(values, 0, half), cut(values, half, 2 * half))
    return functools.reduce(combine, odd, values).squeeze(axis)


_total = functools.partial(_fold, operator.add)
