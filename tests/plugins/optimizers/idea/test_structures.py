import collections
import itertools

import numpy as np
import pytest

from cogfit_builtin.optimizers.idea import Idea, metrics
from cogfit_builtin.optimizers.idea.normals import Kernels, Mixture, Normal
from cogfit_builtin.optimizers.idea.table import Table


def links(structure):
    placed = set()
    for child, parents in structure.items():
        assert placed >= set(parents), "parents come first"
        placed.add(child)
    assert placed == set(range(len(structure)))
    return {tuple(sorted((child, p))) for child, parents in structure.items() for p in parents}


def planted(arcs, count=6, n=400, seed=0):
    x = np.random.default_rng(seed).normal(size=(n, count))
    for parent, child in arcs:
        x[:, child] = 0.8 * x[:, parent] + 0.6 * x[:, child]
    return x


def bits(points):
    count = points.shape[1]
    return Table((points > 0).astype(float), np.zeros(count), np.ones(count))


PATH = [(3, 0), (0, 5), (5, 1), (1, 4), (4, 2)]
STAR = [(2, 0), (2, 1), (2, 3), (3, 4), (3, 5)]


@pytest.mark.parametrize("fit", [Normal, Kernels, Mixture, bits])
@pytest.mark.parametrize("metric", ["test", "penalised", "kl"])
@pytest.mark.parametrize(("structure", "arcs"), [("chain", PATH), ("tree", STAR)])
def test_recovers_a_planted_chain_or_tree(structure, arcs, metric, fit):
    found = Idea(structure, metric=metric).find_structure(fit(planted(arcs)))
    assert links(found) == {tuple(sorted(arc)) for arc in arcs}
    assert max(map(len, found.values())) == 1


def test_a_chain_does_not_branch():
    found = Idea("chain").find_structure(Normal(planted(STAR)))
    assert max(collections.Counter(itertools.chain(*found.values())).values()) == 1


@pytest.mark.parametrize("metric", ["test", "penalised"])
def test_recovers_two_parents_and_leaves_the_rest_alone(metric):
    x = planted([(4, 5)], n=1000)
    x[:, 0] += x[:, 1] - x[:, 2]
    found = links(Idea(metric=metric).find_structure(Normal(x)))
    # Two causes of one effect may be linked, depending on the directions that were chosen.
    assert found - {(1, 2)} == {(0, 1), (0, 2), (4, 5)}


@pytest.mark.parametrize("fit", [Normal, bits])
def test_recovers_planted_groups(fit):
    found = Idea("marginal_product").find_structure(fit(planted([(0, 3), (3, 5), (1, 4)])))
    assert links(found) == {(0, 3), (0, 5), (3, 5), (1, 4)}


@pytest.mark.parametrize("structure", ["conditional", "marginal_product"])
def test_divergence_alone_stops_only_at_kappa(structure):
    density = Normal(planted([]))
    limited = Idea(structure, metric="kl", kappa=2).find_structure(density)
    assert max(map(len, limited.values())) == 2 and links(limited)
    assert len(links(Idea(structure, metric="kl").find_structure(density))) == 15


def test_univariate_and_full():
    density = Normal(planted(PATH))
    assert not links(Idea("univariate").find_structure(density))
    assert len(links(Idea("full").find_structure(density))) == 15


def test_the_fall_in_divergence_is_the_mutual_information():
    x = planted([(0, 1), (1, 2), (0, 2)], count=3)
    precision = np.linalg.inv(np.cov(x.T))
    squared = np.corrcoef(x.T)[0, 1] ** 2, precision[0, 1] ** 2 / precision[0, 0] / precision[1, 1]
    gains = metrics.kl(Normal(x))([metrics.Dependency((0,), (1,), given) for given in [(), (2,)]])
    np.testing.assert_allclose(gains, -np.log1p(-np.array(squared)) / 2)


@pytest.mark.parametrize("fit", [Normal, Kernels, Mixture, bits])
@pytest.mark.parametrize("metric", ["test", "penalised"])
def test_adds_few_among_independent_variables(metric, fit):
    samples = [planted([], count=8, n=100, seed=seed) for seed in range(10)]
    added = sum(len(links(Idea(metric=metric).find_structure(fit(x)))) for x in samples)
    assert added <= 0.05 * 28 * len(samples)
