import itertools

import numpy as np
import pytest
import scipy.integrate
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from cogfit import stats
from cogfit_builtin.optimizers.idea import Idea
from cogfit_builtin.optimizers.idea.normals import Kernels, Mixture, Normal
from cogfit_builtin.optimizers.idea.table import Table

SUBSETS = st.sampled_from([(0,), (2,), (0, 2), (1, 2), (0, 1, 2)])
SEEDS = st.integers(0, 10_000)


def correlated(seed, n=40):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, 3)) @ (np.eye(3) + rng.uniform(0, 0.6, (3, 3))) + [5, -2, 0]


def table(points, smoothing=0):
    return Table(np.clip(np.rint(points), -4, 7), np.full(3, -4.0), np.full(3, 7.0), smoothing)


def two_clusters(n=300):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, 2)) + 8 * (rng.random((n, 1)) < 0.3)


@pytest.mark.parametrize("fit", [Normal, table])
@given(SEEDS, SUBSETS)
def test_the_samples_nll_is_its_size_times_the_entropy(fit, seed, variables):
    density = fit(correlated(seed))
    nll = -density.log_density(density.points, variables).sum()
    assert nll == pytest.approx(40 * density.entropy(variables), rel=1e-8)


def test_the_normal_is_scipys():
    points = correlated(0)
    theirs = scipy.stats.multivariate_normal(*scipy.stats.multivariate_normal.fit(points[:, 1:]))
    np.testing.assert_allclose(
        Normal(points).log_density(points + 1, (1, 2)), theirs.logpdf(points[:, 1:] + 1)
    )


@pytest.mark.parametrize("fit", [Normal, lambda points: table(points, smoothing=2)])
@given(SEEDS, SUBSETS)
def test_held_out_densities_equal_refitting_without_the_point(fit, seed, variables):
    points = fit(correlated(seed, 12)).points
    refitted = [
        fit(np.delete(points, i, axis=0)).log_density(points[[i]], variables)[0] for i in range(12)
    ]
    np.testing.assert_allclose(fit(points).held_out(variables), refitted, rtol=1e-6)


def test_a_smoothed_table_sums_to_one():
    cells = np.array(list(itertools.product(range(-4, 8), repeat=3)), dtype=float)
    assert np.exp(table(correlated(0), 2).log_density(cells, (0, 1, 2))).sum() == pytest.approx(1)


def test_a_table_of_more_cells_than_an_integer_can_number():
    rows = np.random.default_rng(0).integers(0, 2, (4, 100)).astype(float)
    rows[1, 1:], rows[1, 0] = rows[0, 1:], 1 - rows[0, 0]
    density = Table(rows.repeat(5, axis=0), np.zeros(100), np.ones(100))
    assert density.entropy(tuple(range(100))) == pytest.approx(np.log(4))


@pytest.mark.parametrize("fit", [Kernels, Mixture])
def test_sample_entropy_converges_to_the_integral(fit):
    points = two_clusters(40)
    x = np.linspace(-15, 25, 4001)
    log_p = fit(points).log_density(np.column_stack([x, x]), (0,))
    assert scipy.integrate.simpson(np.exp(log_p), x=x) == pytest.approx(1)
    exact = scipy.integrate.simpson(-np.exp(log_p) * log_p, x=x)
    for draws in (100, 2500, 62_500):
        assert fit(points, draws=draws).entropy((0,)) == pytest.approx(exact, abs=3 / draws**0.5)


def test_a_mixture_of_one_has_the_normals_entropy():
    points = correlated(0, 2000)
    exact = stats.normal_entropy(np.cov(points.T, bias=True))
    assert Mixture(points, 1, draws=100_000).entropy((0, 1, 2)) == pytest.approx(exact, abs=0.015)


def test_a_mixture_finds_clusters():
    log_weights, means, _ = Mixture(two_clusters(), 2).fitted
    order = np.argsort(means[:, 0])
    np.testing.assert_allclose(np.exp(log_weights[order]), [0.7, 0.3], atol=0.06)
    np.testing.assert_allclose(means[order], [[0, 0], [8, 8]], atol=0.3)


@pytest.mark.parametrize("fit", [Normal, Mixture, Kernels, table])
def test_draws_keep_the_dependencies_of_their_structure_and_no_others(fit):
    density = fit(correlated(1, 200))
    covariance = np.cov(density.points.T, bias=True)
    if fit is Kernels:
        covariance += density.fitted.covariances[0]
    covariance[1, [0, 2]] = covariance[[0, 2], 1] = 0
    structure, rng = {2: (), 1: (), 0: (2,)}, np.random.default_rng(0)
    x = Idea(stretch=1).sample(density, structure, 30_000, np.zeros(3), rng)
    np.testing.assert_allclose(x.mean(axis=0), density.points.mean(axis=0), atol=0.04)
    np.testing.assert_allclose(np.cov(x.T), covariance, atol=0.08)
