"""Stand-ins for participants' likelihoods, which can be integrated over any nearby group."""

import math
from typing import Protocol, Self

import attrs
import numpy as np

from cogfit._fitting.objective import Objective
from cogfit._inference.group.population import Moments, Normals
from cogfit._interfaces.arrays import Floats

#: Draws spread a little wider than the posterior, since light tails make importance weights wild.
INFLATION = 1.15


class Approximation(Protocol):
    def under(self, group: Normals) -> Moments: ...

    def sample(self, group: Normals) -> tuple[Floats, Floats]:
        """Points (participants, parameters, draws) of the posteriors, and their weights."""


@attrs.frozen(eq=False)
class Laplace:
    """Each negative log-likelihood as a quadratic about the participant's mode."""

    modes: Floats
    value: Floats
    gradient: Floats
    curvature: Floats

    @classmethod
    def at(cls, objective: Objective, modes: Floats) -> Self:
        everyone = np.arange(len(modes))
        value, gradient, curvature = objective.derivatives(everyone, modes)
        if curvature is None:
            curvature = objective.hessian(everyone, modes).curvature
            assert curvature is not None
        sizes, axes = np.linalg.eigh(np.nan_to_num(curvature, posinf=0, neginf=0))
        curvature = (axes * np.maximum(sizes, 0)[:, None]) @ axes.transpose(0, 2, 1)
        return cls(modes, value, np.nan_to_num(gradient, posinf=0, neginf=0), curvature)

    def under(self, group: Normals) -> Moments:
        precision, deviations = group.precision, self.modes - group.means
        pulls = deviations @ precision
        slopes, covariances = self.gradient + pulls, np.linalg.inv(self.curvature + precision)
        steps = -(covariances @ slopes[:, :, None])[:, :, 0]
        lowest = self.value + (pulls * deviations + slopes * steps).sum(axis=1) / 2
        volume = np.linalg.slogdet(covariances)[1] / 2 - np.log(np.diag(group.factor)).sum()
        return Moments(volume - lowest, self.modes + steps, covariances)

    def sample(self, group: Normals) -> tuple[Floats, Floats]:
        _, means, covariances = self.under(group)
        noise = normal_points(1, means.shape[1], 256, 0)
        points = means[:, :, None] + np.linalg.cholesky(covariances) @ noise
        return points, np.full(points[:, 0].shape, 1 / points.shape[2])


@attrs.frozen(eq=False)
class Draws:
    """Each likelihood at a cloud of points: importance sampling, free of Laplace's bias."""

    points: Floats  # participants by parameters by draws
    logs: Floats  # the likelihood over the density that the point was drawn from

    @classmethod
    def around(
        cls, objective: Objective, noise: Floats, group: Normals, laplace: Moments, last: Moments
    ) -> Self:
        """Draw from a mixture of the `last` posterior, Laplace's and the group itself.

        The first follows skew, the second holds the peak, and the third bounds the weights and
        reaches other modes.
        """
        people, size, count = noise.shape
        # A posterior that rests on a few points would have a singular covariance.
        spread = 0.95 * last.covariances + 0.05 * laplace.covariances
        parts = [
            (last.means, INFLATION * np.linalg.cholesky(spread), slice(count // 2)),
            (
                laplace.means,
                np.linalg.cholesky(laplace.covariances),
                slice(count // 2, -count // 4),
            ),
            (group.means, group.factor[None], slice(-count // 4, None)),
        ]
        points = np.concatenate([m[:, :, None] + f @ noise[:, :, s] for m, f, s in parts], axis=2)
        each = np.array([_log_density(points, means, factor) for means, factor, _ in parts])
        top = each.max(axis=0)
        density = top + np.log(np.tensordot([0.5, 0.25, 0.25], np.exp(each - top), 1))
        space = objective.space
        u = np.clip(points.transpose(0, 2, 1).reshape(-1, size), space.lower, space.upper)
        with np.errstate(all="ignore"):
            nll = objective.value(np.repeat(np.arange(people), count), u).reshape(people, count)
        return cls(points, np.where(np.isnan(nll), -np.inf, -nll) - density - math.log(count))

    def under(self, group: Normals) -> Moments:
        evidence, weights = self._weigh(group)
        means = self.points @ weights[:, :, None]
        deviations = self.points - means
        covariances = (deviations * weights[:, None]) @ deviations.transpose(0, 2, 1)
        return Moments(evidence, means[:, :, 0], covariances)

    def sample(self, group: Normals) -> tuple[Floats, Floats]:
        return self.points, self._weigh(group)[1]

    def _weigh(self, group: Normals) -> tuple[Floats, Floats]:
        logs = self.logs + _log_density(self.points, group.means, group.factor[None])
        top = logs.max(axis=1)
        weights = np.exp(logs - top[:, None])
        total = weights.sum(axis=1)
        return top + np.log(total), weights / total[:, None]


def normal_points(people: int, size: int, count: int, seed: int) -> Floats:
    """Evenly spread normal points. Everyone has their own, so that their errors cancel."""
    from scipy.special import ndtri
    from scipy.stats import qmc

    unit = qmc.Sobol(size, rng=seed).random_base2((people * count - 1).bit_length())
    inside = unit[: people * count] + 2.0**-31
    return np.ascontiguousarray(ndtri(inside).reshape(people, count, size).transpose(0, 2, 1))


def _log_density(points: Floats, means: Floats, factors: Floats) -> Floats:
    """But for the power of 2 pi, which cancels."""
    standard = np.linalg.inv(factors) @ (points - means[:, :, None])
    volumes = np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1, keepdims=True)
    return np.einsum("ijk,ijk->ik", standard, standard) / -2 - volumes
