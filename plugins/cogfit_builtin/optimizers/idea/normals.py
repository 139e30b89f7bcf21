"""Densities made of normals: one, one on each point, or a fitted mixture."""

import abc
import functools
import math
from typing import NamedTuple

import attrs
import numpy as np

from cogfit import Floats, stats
from cogfit_builtin.optimizers.idea.density import Density, Variables

EM_STEPS = 10
#: Each component of a mixture is drawn towards the overall variances as if by this many points.
PRIOR_POINTS = 0.1


class Components(NamedTuple):
    """Weighted normals. One covariance matrix may stand for all."""

    log_weights: Floats
    means: Floats
    covariances: Floats

    def log_terms(self, points: Floats, variables: Variables) -> Floats:
        """log(weight * marginal density), by component and point."""
        v = list(variables)
        root = np.linalg.cholesky(self.covariances[:, v][:, :, v])
        z = (points[:, v] - self.means[:, None, v]) @ np.linalg.inv(root).mT
        scale = np.log(math.sqrt(2 * math.pi) * root.diagonal(axis1=1, axis2=2)).sum(axis=1)
        return (self.log_weights - scale)[:, None] - np.einsum("knd,knd->kn", z, z) / 2


def _covariance(points: Floats) -> Floats:
    """By maximum likelihood, but positive definite even if the points lie on a line."""
    centred = points - (mean := points.mean(axis=0))
    covariance = centred.T @ centred / len(points)
    return covariance + np.diag(1e-11 * covariance.diagonal() + (1e-14 * mean) ** 2 + 1e-200)


def _log_sum(terms: Floats) -> Floats:
    top = terms.max(axis=0)
    return top + np.log(np.exp(terms - top).sum(axis=0))


def _normal_parameters(variables: Variables) -> float:
    return len(variables) * (len(variables) + 3) / 2


@attrs.define(eq=False, slots=False)
class _Normals(Density):
    #: How many draws estimate an entropy that has no closed form.
    draws: int = attrs.field(default=500, kw_only=True)

    @abc.abstractmethod
    def _fit(self) -> Components: ...

    @functools.cached_property
    def fitted(self) -> Components:
        return self._fit()

    def log_density(self, points: Floats, variables: Variables) -> Floats:
        return _log_sum(self.fitted.log_terms(points, variables))

    def draw(
        self,
        points: Floats,
        variable: int,
        parents: Variables,
        stretch: Floats,
        rng: np.random.Generator,
    ) -> Floats:
        _, means, covariances = self.fitted
        component = np.zeros(len(points), dtype=int)
        if len(means) > 1:
            terms = self.fitted.log_terms(points, parents)
            cumulative = np.exp(terms - terms.max(axis=0)).cumsum(axis=0)
            component = (cumulative < rng.random(len(points)) * cumulative[-1]).sum(axis=0)
        # The last row of the inverse Cholesky factor holds the regression on the parents.
        v = [*parents, variable]
        rows = np.linalg.inv(np.linalg.cholesky(covariances[:, v][:, :, v]))[:, -1]
        row, mean = rows[component % len(rows)], means[component]
        explained = ((points - mean)[:, v[:-1]] * row[:, :-1]).sum(axis=1)
        noise = stretch * rng.standard_normal(len(points))
        return mean[:, variable] + (noise - explained) / row[:, -1]

    def entropy(self, variables: Variables) -> float:
        return float(stats.sample_entropy(self.log_density(self._own_draws, variables)))

    @functools.cached_property
    def _own_draws(self) -> Floats:
        """Shared by all marginals, so that most of the error cancels between their entropies."""
        rng, (log_weights, means, covariances) = np.random.default_rng(0), self.fitted
        component = rng.choice(len(means), self.draws, p=np.exp(log_weights))
        roots = np.linalg.cholesky(covariances)[component % len(covariances)]
        noise = rng.standard_normal((self.draws, means.shape[1], 1))
        return means[component] + (roots @ noise)[..., 0]


class Normal(_Normals):
    """One normal, by maximum likelihood."""

    def _fit(self) -> Components:
        points = self.points
        return Components(np.zeros(1), points.mean(axis=0)[None], _covariance(points)[None])

    def entropy(self, variables: Variables) -> float:
        v = list(variables)
        return float(stats.normal_entropy(self.fitted.covariances[0, v][:, v]))

    def n_parameters(self, variables: Variables) -> float:
        return _normal_parameters(variables)

    def held_out(self, variables: Variables) -> Floats:
        """Leaving one point out changes the covariance by rank one, so nothing is refitted."""
        n, d = len(self.points), len(variables)
        both = np.vstack([self.fitted.means, self.points])
        [terms] = self.fitted.log_terms(both, variables)
        peak, distance = terms[0], 2 * (terms[0] - terms[1:])  # squared Mahalanobis
        remaining = np.maximum(1 - distance / (n - 1), 1e-12)
        log_volume = d * math.log(n / (n - 1)) + np.log(remaining)
        return peak - (log_volume + n / (n - 1) * distance / remaining) / 2


class Kernels(_Normals):
    """A normal kernel on each point, as wide as Scott's rule for two variables makes it."""

    def _fit(self) -> Components:
        n = len(self.points)
        variances = _covariance(self.points).diagonal() * n ** (-1 / 3)
        return Components(np.full(n, -math.log(n)), self.points, np.diag(variances)[None])

    def n_parameters(self, variables: Variables) -> float:
        """The effective number: the log-likelihood that the points owe to their own kernels."""
        terms = self.fitted.log_terms(self.points, variables)
        others = np.where(np.eye(len(terms), dtype=bool), -np.inf, terms)
        return float((_log_sum(terms) - _log_sum(others)).sum())


@attrs.define(eq=False, slots=False)
class Mixture(_Normals):
    """A few normals, fitted by expectation-maximisation from centres that lie far apart."""

    components: int = 3

    def _fit(self) -> Components:
        points, everything = self.points, tuple(range(self.points.shape[1]))
        variances = _covariance(points).diagonal()
        distances = [((points - points[0]) ** 2 / variances).sum(axis=1)]
        for _ in range(self.components - 1):
            farthest = points[np.min(distances, axis=0).argmax()]
            distances.append(((points - farthest) ** 2 / variances).sum(axis=1))
        terms = -np.array(distances)
        for _ in range(EM_STEPS):
            shares = np.exp(terms - _log_sum(terms)) + 1e-12
            sizes = shares.sum(axis=1)
            means = shares @ points / sizes[:, None]
            centred = points - means[:, None]
            scatter = (centred * shares[..., None]).mT @ centred + PRIOR_POINTS * np.diag(variances)
            covariances = scatter / (sizes + PRIOR_POINTS)[:, None, None]
            fitted = Components(np.log(sizes / sizes.sum()), means, covariances)
            terms = fitted.log_terms(points, everything)
        return fitted

    def n_parameters(self, variables: Variables) -> float:
        return self.components * _normal_parameters(variables)
