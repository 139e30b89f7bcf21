"""Finding parameters that no amount of this kind of data can tell apart, and pinning them."""

import math
from collections.abc import Mapping
from typing import Literal

import attrs
import numpy as np

from cogfit._engine.likelihood import Likelihood
from cogfit._fitting.space import Space
from cogfit._interfaces.arrays import Bools, Floats
from cogfit._model.layout import Slot

POINTS = 5
# Rounding leaves eigenvalues near 1e-15 in the information's correlation form. Real parameters
# that trade off strongly stay above 1e-7 at one point or another.
FLAT = 1e-11
NO_EFFECT = 1e-17  # of the largest diagonal entry
INVOLVED = 1e-4

Kind = Literal["unused", "scale", "shift", "curved"]


@attrs.frozen
class Direction:
    """A way to change parameters that leaves every participant's likelihood as it is.

    Attributes:
        kind: "scale" multiplies each parameter by one factor to the power of its weight, and
            "shift" adds one amount times its weight. "unused" is a parameter without effect.
            On a "curved" ridge the weights are the tangent at one point.
        weights: By parameter name; 1 for `anchor`.
        anchor: The parameter whose fixing removes the direction.
        pin: A value to fix it at for no cost in likelihood, or None if no value is safe.
    """

    kind: Kind
    weights: Mapping[str, float]
    anchor: str
    pin: float | None

    def __str__(self) -> str:
        names = list(self.weights)
        if self.kind == "unused":
            return f"{self.anchor} has no effect on the likelihood"
        if self.kind == "curved":
            return f"{listed(names)} trade off along a ridge"
        alike = [name for name in names if math.isclose(self.weights[name], 1, rel_tol=1e-3)]
        others = [self._follows(name) for name in names if name not in alike]
        verb = "scaled" if self.kind == "scale" else "shifted"
        text = f"{listed(alike)} can be {verb}{' together' if len(alike) > 1 else ''}"
        return f"{text}, if {listed(others)}" if others else text

    def _follows(self, name: str) -> str:
        weight = round(self.weights[name], 3)
        if self.kind == "shift":
            return f"{name} is shifted {weight:g} times as far"
        power = {1: "", 0.5: "'s square root", 2: "'s square"}.get(abs(weight))
        power = f" to the power {abs(weight):g}" if power is None else power
        return f"{name} is {'multiplied' if weight > 0 else 'divided'} by the factor{power}"


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def flat_directions(likelihood: Likelihood, space: Space) -> tuple[Direction, ...]:
    """One direction for each rank that the free parameters lack."""
    count = len(space.names)
    if not count or not likelihood.data.scored.any():
        return ()
    u = _generic_points(space, POINTS, margin=0.1)
    theta, slopes = space.to_natural(u), space.slopes(u)
    information = likelihood.pooled_information(theta, space.free)
    information = information * slopes[:, :, None] * slopes[:, None, :]
    sizes = np.diagonal(information, axis1=1, axis2=2)
    # Whole numbers, and parameters that act in steps, have no derivative to go by.
    moves = (sizes > NO_EFFECT * sizes.max(axis=1, keepdims=True)) & ~space.integer
    smooth = moves.any(axis=0)
    slots = [axis.slot for axis in space.axes]
    directions = [
        Direction("unused", {slots[i].name: 1.0}, slots[i].name, _idle_value(space, i))
        for i in np.flatnonzero(~smooth)
        if _has_no_effect(likelihood, space, i)
    ]
    # A point where a parameter happens to be silent says nothing of what it trades off with.
    if (usable := moves[:, smooth].all(axis=1)).any() and smooth.sum() > 1:
        norms = np.sqrt(sizes[usable][:, smooth])
        correlations = (
            information[usable][:, smooth][:, :, smooth] / norms[:, None] / norms[..., None]
        )
        directions += _ridges(
            [slot for slot, kept in zip(slots, smooth, strict=True) if kept],
            correlations,
            slopes[usable][:, smooth] / norms,
            theta[usable][:, space.free][:, smooth],
        )
    return tuple(directions)


def _generic_points(space: Space, count: int, margin: float) -> Floats:
    """The same points whatever the user's seed, spread over each coordinate's starting range."""
    rng = np.random.default_rng(0)
    ranks = rng.permuted(np.tile(np.arange(count)[:, None], len(space.names)), axis=0)
    unit = margin + (1 - 2 * margin) * (ranks + rng.random(ranks.shape)) / count
    u = space.start_lower + unit * (space.start_upper - space.start_lower)
    u = np.clip(u, space.lower, space.upper)
    return np.where(space.integer, np.rint(u), u)


def _has_no_effect(likelihood: Likelihood, space: Space, i: int) -> bool:
    """Checked by value, far beyond the plausible range, since the effect may lie only there."""
    u = np.vstack([_generic_points(space, 8, margin=0), _generic_points(space, 8, margin=0)])
    u[8:, i] = _generic_points(space, 8, margin=-1)[::-1, i]
    count = len(likelihood.data.subjects)
    theta = np.repeat(space.to_natural(u), count, axis=0)
    before, after = likelihood.nll(np.tile(np.arange(count), len(u)), theta).reshape(2, -1)
    both = np.isfinite(before) & np.isfinite(after)
    same_support = np.array_equal(np.isfinite(before), np.isfinite(after))
    return bool(
        both.any() and same_support and np.allclose(before[both], after[both], 1e-11, 1e-11)
    )


def _idle_value(space: Space, i: int) -> float:
    slot = space.axes[i].slot
    if slot.parameter.pin is not None and slot.bounds[0] <= slot.parameter.pin <= slot.bounds[1]:
        return slot.parameter.pin
    middle = float(space.axes[i].to_natural((space.start_lower[i] + space.start_upper[i]) / 2))
    return round(middle) if slot.parameter.integer else middle


def _ridges(slots: list[Slot], correlations: Floats, units: Floats, x: Floats) -> list[Direction]:
    """`units` turns a step in the correlation's coordinates into one of the parameters `x`."""
    eigenvalues, vectors = np.linalg.eigh(correlations)
    nullities = (eigenvalues < FLAT).sum(axis=1)
    if not (nullity := nullities.min()):
        return []
    generic = nullities == nullity
    null, units, x = vectors[generic, :, :nullity], units[generic], x[generic]
    anchors: list[int] = []
    for i in sorted(range(len(slots)), key=lambda i: _reluctance_to_pin(slots[i])):
        rows = null[:, [*anchors, i]]
        if len(anchors) < nullity and np.linalg.svd(rows, compute_uv=False).min() > INVOLVED:
            anchors.append(i)
    # In this basis each direction moves one anchor and leaves the other anchors alone.
    basis = null @ np.linalg.pinv(null[:, anchors])
    directions = []
    for column, anchor in enumerate(anchors):
        step = basis[:, :, column]
        involved = (np.abs(step) > INVOLVED * np.abs(step).max(axis=1, keepdims=True)).any(axis=0)
        directions.append(_direction(slots, anchor, involved, step * units, x))
    return directions


def _reluctance_to_pin(slot: Slot) -> tuple[bool, ...]:
    """The plugin's choice first; then a limited parameter, which the others can make up for."""
    parameter = slot.parameter
    limited = not _is_cone(parameter.domain)
    return parameter.pin is None, not limited, parameter.domain[0] != 0, parameter.unit != 0


def _direction(slots: list[Slot], anchor: int, involved: Bools, dx: Floats, x: Floats) -> Direction:
    kind: Kind = "curved"
    weights = dx / dx[:, [anchor]]
    with np.errstate(divide="ignore", invalid="ignore"):
        powers = weights * x[:, [anchor]] / x
    if len(x) > 1 and np.allclose(powers[:, involved], powers[0, involved], rtol=1e-3, atol=0):
        kind, weights = "scale", powers
    elif len(x) > 1 and np.allclose(weights[:, involved], weights[0, involved], rtol=1e-3, atol=0):
        kind = "shift"
    members = np.flatnonzero(involved)
    others = [slots[i] for i in members if i != anchor]
    named = {slots[i].name: float(f"{weights[0, i]:.5g}") for i in members}
    return Direction(kind, named, slots[anchor].name, _safe_pin(kind, slots[anchor], others))


def _safe_pin(kind: Kind, anchor: Slot, others: list[Slot]) -> float | None:
    """A value that every point can be moved to along the direction, without meeting a bound."""
    lower, upper = anchor.bounds
    if kind == "scale" and lower >= 0:
        unhindered, value = _is_cone, 1.0
    elif kind == "shift":
        unhindered, value = _is_line, 0.0
    else:
        return None
    user_limits_anchor = anchor.bounds != anchor.parameter.domain and not unhindered(anchor.bounds)
    if user_limits_anchor or not all(unhindered(slot.bounds) for slot in others):
        return None
    value = value if anchor.parameter.pin is None else anchor.parameter.pin
    return value if lower <= value <= upper else sum(anchor.parameter.plausible) / 2


def _is_cone(bounds: tuple[float, float]) -> bool:
    return all(end == 0 or math.isinf(end) for end in bounds)


def _is_line(bounds: tuple[float, float]) -> bool:
    return all(math.isinf(end) for end in bounds)
