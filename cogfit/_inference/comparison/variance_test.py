"""Vuong's (1989) test of whether two fitted models predict differently at all.

If they do not, the per-trial differences come from estimation error alone, and their sum of
squares is a weighted sum of chi-squares. The weights follow from the scores and the Hessians.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.special import chdtrc

from cogfit._inference.fit import Fit
from cogfit._inference.refit import optima_of
from cogfit._inference.remarks import remarks
from cogfit._interfaces.arrays import Floats
from cogfit.stats import paired_test

#: In starting ranges: the step of the differences, and the least curvature that holds an estimate.
STEP, FLAT = 1e-5, 1e-2


class Sensitivity(NamedTuple):
    """How one participant's scored trials respond to the estimates of one model."""

    scores: Floats  # trials by directions in which the Hessian is the identity
    loose: int  # directions without a slope or a curvature to go by


def sensitivities(fit: Fit) -> dict[int, Sensitivity]:
    """By the position of each participant who has estimates."""
    objective, subjects, _, u, _ = optima_of(fit)
    space, data, k = objective.space, fit.data, int(fit.table["k"].iloc[0])
    width, trials = space.start_upper - space.start_lower, np.flatnonzero(data.scored)
    everyone = np.tile(space.start_lower, (len(data.subjects), 1))
    everyone[subjects] = u

    def loglik(shift: Floats) -> Floats:
        log_p = objective.likelihood.trials(space.to_natural(everyone + shift))["log_p"]
        return log_p[trials, data.target[trials]]

    scores, hessians = np.zeros((len(trials), len(width))), np.zeros((len(u), 0, 0))
    with np.errstate(all="ignore"):
        for j in np.flatnonzero(~space.integer):
            shift = STEP * width * (np.arange(len(width)) == j)
            scores[:, j] = (loglik(shift) - loglik(-shift)) / (2 * STEP)
        if space.names:
            hessians = objective.hessian(subjects, u).curvature * np.outer(width, width)
    by_subject = np.split(scores, np.cumsum(data.n_scored)[:-1])
    kinds, _ = remarks(fit.table["status"].iloc[subjects], space.names)
    found = {}
    for subject, hessian, kind in zip(subjects.tolist(), hessians, kinds, strict=True):
        own = by_subject[subject]
        free = np.isfinite(own).all(axis=0) & (kind != "at a bound") & ~space.integer
        free &= np.isfinite(hessian[:, free]).all(axis=1)
        values, vectors = np.linalg.eigh(hessian[np.ix_(free, free)])
        held = values > FLAT
        whitened = own[:, free] @ (vectors[:, held] / np.sqrt(values[held]))
        found[subject] = Sensitivity(whitened, max(k - int(held.sum()), 0))
    return found


def cumulants(a: Sensitivity, b: Sensitivity, serial: bool) -> Floats:
    """Sums of the weights, their squares and their cubes. They add up over participants."""
    scores = np.hstack([a.scores, -b.scores])
    spread = scores.T @ scores
    # The estimates' errors have the covariance of the summed scores, which dependence changes.
    signs = block_diag(np.eye(a.scores.shape[1]), -np.eye(b.scores.shape[1]))
    errors = [spread, *([_long_run(scores)] if serial and scores.size > len(spread) else [])]
    weights = [np.linalg.eigvals(spread @ signs @ each @ signs).real for each in errors]
    # A loose direction counts as a parameter does in a correct model.
    largest = np.append(max(weights, key=np.sum), np.ones(a.loose + b.loose))
    return (np.maximum(largest, 0) ** np.arange(1, 4)[:, None]).sum(axis=1)


def variance_p(squares: float, sums: Floats) -> float:
    """The tail of the shifted, scaled chi-square with the same three cumulants (Pearson, 1959)."""
    if sums[2] < 1e-30:  # nothing was estimated, so any difference is real
        return float(squares < 1e-12)
    degrees = sums[1] ** 3 / sums[2] ** 2
    return float(chdtrc(degrees, max(degrees + (squares - sums[0]) * sums[1] / sums[2], 0)))


def _long_run(scores: Floats) -> Floats:
    """The covariance of the column sums, from the variances of their sums and differences."""
    columns = scores.T
    plus, minus = (
        (len(scores) * paired_test(columns[:, None] + sign * columns, serial=True).se) ** 2
        for sign in (1, -1)
    )
    return (plus - minus) / 4
