"""Fisher scoring in a trust region, for many searches at once."""

import attrs
import numpy as np

from cogfit import Floats, Ints, LocalOptimizer, Problems, Solutions

FIRST_RADIUS, LARGEST_RADIUS, SMALLEST_RADIUS = 0.3, 1.0, 1e-10  # in starting ranges
ITERATIONS = 300
#: A step that gains more than this is far from the optimum, where the information is the guide.
LARGE_GAIN = 0.3


@attrs.frozen
class Scoring(LocalOptimizer):
    """Damped Newton steps on the Fisher information, refined by BFGS updates near the optimum.

    Each step solves (B + |g| / radius) s = -g over the coordinates that are not pressed against
    a bound. All searches advance together and drop out as they finish. Without an information
    matrix it is a projected BFGS method.
    """

    tolerance: float = attrs.field(default=1e-9, validator=attrs.validators.gt(0))

    source = "Fletcher & Xu (1987)"

    def descend(
        self, problems: Problems, which: Ints, starts: Floats, iterations: int | None = None
    ) -> Solutions:
        with np.errstate(all="ignore"):
            return self._descend(problems, which, starts, iterations or ITERATIONS)

    def _descend(
        self, problems: Problems, which: Ints, starts: Floats, iterations: int
    ) -> Solutions:
        eye = np.eye(problems.dimension)
        width = (problems.start_upper - problems.start_lower)[which]
        width = np.where(width > 0, width, 1) * ~problems.integer
        lower, upper = problems.lower[which], problems.upper[which]
        x = np.clip(starts, lower, upper)

        def evaluate(x):
            value, gradient, curvature = problems.derivatives(which, x)
            gradient = gradient * width
            usable = np.isfinite(gradient.sum(axis=1))
            if curvature is not None:
                curvature = curvature * width[:, None] * width[:, :, None]
                usable &= np.isfinite(curvature.sum(axis=(1, 2)))
            return value, gradient, curvature, usable & np.isfinite(value)

        f, g, b, alive = evaluate(x)
        if b is None:
            b = np.tile(eye, (len(x), 1, 1)) * 1e-3
        out = Solutions(x.copy(), f.copy(), np.zeros(len(x), dtype=bool))
        lanes, radius = np.arange(len(x)), np.full(len(x), FIRST_RADIUS)
        g[~alive], b[~alive] = 0, 0
        for it in range(iterations + 1):
            moving = ~(((x <= lower) & (g >= 0)) | ((x >= upper) & (g <= 0)))
            pg = g * moving
            damping = np.sqrt((pg * pg).sum(axis=1)) / radius
            system = b * (moving[:, None] & moving[:, :, None])
            system = (
                system
                + eye
                * (damping[:, None] + 1e-12 * np.diagonal(b, axis1=1, axis2=2) + 1e-100)[:, None]
            )
            step = -np.linalg.solve(system, pg[:, :, None])[:, :, 0]
            promise = -(pg * step).sum(axis=1)
            done = (promise < self.tolerance) | (radius < SMALLEST_RADIUS)
            stop = done | ~alive | (it == iterations)
            if stop.any():
                out.x[lanes[stop]], out.value[lanes[stop]] = x[stop], f[stop]
                out.converged[lanes[stop]] = (done & alive)[stop]
                if stop.all():
                    break
                keep = np.flatnonzero(~stop)
                lanes, which, x, f, g, b, radius, step, width, lower, upper, alive = (
                    a[keep]
                    for a in (lanes, which, x, f, g, b, radius, step, width, lower, upper, alive)
                )
            trial = np.clip(x + step * width, lower, upper)
            s = np.where(width > 0, (trial - x) / width, 0)
            bs = (b * s[:, None]).sum(axis=2)
            sbs = (s * bs).sum(axis=1)
            predicted = -(g * s).sum(axis=1) - sbs / 2
            f1, g1, b1, usable = evaluate(trial)
            gain = np.where(usable, f - f1, -np.inf)
            better, length = gain > 0, np.sqrt((s * s).sum(axis=1))
            ratio = gain / np.maximum(predicted, 1e-300)
            radius = np.where(
                ratio > 0.5,
                np.minimum(radius * 3, LARGEST_RADIUS),
                np.where(
                    ratio < 0.1,
                    np.where(better, radius / 2, np.minimum(radius / 3, length * 2)),
                    radius,
                ),
            )
            y = g1 - g
            sy = (s * y).sum(axis=1)
            mix = np.where(sy < 0.2 * sbs, 0.8 * sbs / (sbs - sy), 1)[:, None]
            y = mix * y + (1 - mix) * bs
            sy = (s * y).sum(axis=1)
            updated = (
                b
                + y[:, None] * (y / sy[:, None])[:, :, None]
                - bs[:, None] * (bs / sbs[:, None])[:, :, None]
            )
            valid = (
                usable & (sy > 0) & (sbs > 0) & (gain > -LARGE_GAIN if b1 is not None else better)
            )
            b = np.where(valid[:, None, None], updated, b)
            if b1 is not None:
                b = np.where((gain > LARGE_GAIN)[:, None, None], b1, b)
            x, f, g = (
                np.where(better[:, None], trial, x),
                np.where(better, f1, f),
                np.where(better[:, None], g1, g),
            )
        return out
