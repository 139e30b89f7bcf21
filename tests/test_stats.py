import math

import numpy as np
import pytest
import scipy.signal
import scipy.special
import scipy.stats

import cogfit
from cogfit import stats


def test_entropy_and_divergence_agree_with_scipy():
    p, q = np.random.default_rng(0).dirichlet(np.ones(4), (2, 5))
    np.testing.assert_allclose(stats.entropy(np.log(p)), scipy.stats.entropy(p, axis=1))
    np.testing.assert_allclose(
        stats.kl_divergence(np.log(p).T, np.log(q).T, axis=0), scipy.stats.entropy(p, q, axis=1)
    )


@pytest.mark.filterwarnings("error")
def test_impossible_outcomes():
    coin, certain = [math.log(0.5), math.log(0.5), -np.inf], [0, -np.inf, -np.inf]
    assert stats.entropy([coin, certain]) == pytest.approx([math.log(2), 0])
    assert stats.kl_divergence(certain, coin) == pytest.approx(math.log(2))
    assert stats.kl_divergence(coin, certain) == np.inf
    assert stats.kl_divergence([0, -2000], [0, -np.inf]) == np.inf
    assert stats.kl_divergence(coin, coin) == 0
    assert np.isnan(stats.entropy([np.nan, np.nan]))


def test_normal_entropy():
    covariance = np.array([[2, 0.6], [0.6, 1]])
    expected = [scipy.stats.multivariate_normal(cov=k * covariance).entropy() for k in (1, 3)]
    assert stats.normal_entropy([covariance, 3 * covariance]) == pytest.approx(expected)
    assert stats.normal_entropy(4) == pytest.approx(scipy.stats.norm(scale=2).entropy())
    with pytest.raises(cogfit.ModelError, match="square"):
        stats.normal_entropy([1, 2])


def test_sample_entropy_approaches_the_exact_value():
    gamma = scipy.stats.gamma(3)
    draws = gamma.rvs(100_000, random_state=0)
    assert stats.sample_entropy(gamma.logpdf(draws)) == pytest.approx(gamma.entropy(), abs=0.01)


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_the_paired_test_is_students(alternative):
    differences = np.random.default_rng(0).normal(0.3, 1, (12, 3, 2))
    differences[:4, 1] = np.nan
    ours = stats.paired_test(differences, 0, alternative=alternative)
    theirs = scipy.stats.ttest_1samp(differences, 0, alternative=alternative, nan_policy="omit")
    np.testing.assert_allclose(ours.statistic, theirs.statistic)
    np.testing.assert_allclose(ours.p, theirs.pvalue)
    np.testing.assert_array_equal(ours.df, theirs.df)


def test_the_serial_variance_follows_its_formula_and_closes_gaps():
    x = np.random.default_rng(0).normal(size=125)
    cosines = np.cos(np.pi * np.arange(1, 11)[:, None] * (np.arange(125) + 0.5) / 125)
    se = math.sqrt(np.mean((math.sqrt(2 / 125) * cosines @ x) ** 2) / 125)
    alone = stats.paired_test(x, serial=True)
    assert (alone.se, alone.df) == pytest.approx((se, 10))
    padded = stats.paired_test([np.insert(x, [3, 50], np.nan), np.r_[x, 1, 2]], serial=True)
    assert padded.p[0] == pytest.approx(alone.p)


@pytest.mark.parametrize(
    ("n", "correlation", "most"),
    [(10, 0, 0.055), (50, 0.5, 0.07), (200, 0, 0.055), (200, 0.7, 0.08)],
)
def test_the_serial_test_keeps_near_its_size(n, correlation, most):
    noise = np.random.default_rng(0).normal(size=(20_000, n + 30))
    series = scipy.signal.lfilter([1], [1, -correlation], noise)[:, 30:]
    assert 0.045 < (stats.paired_test(series, serial=True).p < 0.05).mean() < most
    if correlation:
        assert (stats.paired_test(series).p < 0.05).mean() > 0.2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("serial", [False, True])
def test_degenerate_differences(serial):
    nan = np.nan
    test = stats.paired_test([[0, 0, 0], [2, 2, 2], [1, nan, nan], [nan] * 3], serial=serial)
    np.testing.assert_array_equal(test.p, [1, 0, nan, nan])
    np.testing.assert_array_equal(test.n, [3, 3, 1, 0])


def test_an_unknown_alternative():
    with pytest.raises(cogfit.ModelError, match="two-sided"):
        stats.paired_test([1, 2], alternative="two_sided")
