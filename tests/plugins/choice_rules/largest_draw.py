"""Thompson probabilities the slow way, and hard cases to ask them for."""

import numpy as np
from scipy.integrate import quad_vec
from scipy.optimize import brentq
from scipy.special import erfcx, log_ndtr


def hazard(u):
    """The slope of log Phi."""
    return np.sqrt(2 / np.pi) / erfcx(-u / np.sqrt(2))


def by_quadrature(means, variances):
    """The log probability that the first draw is the largest, and its slope by each mean."""
    sds = np.sqrt(variances[1:])
    gaps, slopes = (means[0] - means[1:]) / sds, np.sqrt(variances[0]) / sds
    highest = max(0, (-gaps / slopes).max()) + 50
    peak = brentq(lambda z: z - slopes @ hazard(gaps + slopes * z), -1, highest, xtol=1e-15)
    gaps = gaps + slopes * peak
    at_peak = log_ndtr(gaps)

    def integrand(t):
        u = gaps + slopes * t
        height = np.exp(-t * (peak + t / 2) + (log_ndtr(u) - at_peak).sum())
        return height * np.append(1, hazard(u) * slopes / (1 + slopes * hazard(gaps)))

    steps = 4.0 ** -np.arange(np.log(max(slopes.max(), 1)) / np.log(4) + 2)
    cliffs = (np.array([[-8], [0], [8]]) - gaps) / slopes
    points = np.concatenate([cliffs[:, np.argsort(-slopes)[:8]].ravel(), steps, -steps, [0]])
    sums = quad_vec(integrand, -9, 9, epsrel=1e-10, points=points[np.abs(points) < 9], limit=300)[0]
    value = np.log(sums[0] / np.sqrt(2 * np.pi)) - peak**2 / 2 + at_peak.sum()
    pulls = sums[1:] / sums[0] * (1 + slopes * hazard(gaps)) / slopes / sds
    return value, np.append(pulls.sum(), -pulls)


def hard_cases(count, n_options, seed, decades=8):
    """Means and variances, from equal ones to ratios of 10^decades and tails of 300 deviations."""
    rng = np.random.default_rng(seed)
    shape = count, n_options
    spread = decades * rng.random((count, 1)) ** 0.7
    variances = 10 ** (spread * rng.uniform(-0.5, 0.5, shape))
    variances[::2, 0] = variances[::2].max(axis=1) * 10 ** rng.uniform(0, 0.5, len(variances[::2]))
    scales = np.where(rng.random((count, 1)) < 0.5, variances, variances[:, :1]) ** 0.5
    means = scales * rng.normal(size=shape) * 10 ** rng.uniform(-1, 2, (count, 1))
    means[:, 0] = np.sqrt(variances[:, 0]) * rng.normal(size=count) * 3
    alike = (rng.random(shape) < rng.random((count, 1)) - 0.3) & (np.arange(n_options) > 0)
    return np.where(alike, means[:, [1]], means), np.where(alike, variances[:, [1]], variances)
