"""Searches for which variables depend on which. Each starts from none and adds greedily."""

import graphlib
import itertools
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from cogfit_builtin.optimizers.idea.density import Variables
from cogfit_builtin.optimizers.idea.metrics import Dependency, Metric

#: Each variable's parents. Variables are drawn in this order, so parents come first.
Structure = dict[int, Variables]
ROUNDING = 1e-9  # a smaller gain is none


def univariate(count: int, metric: Metric, kappa: int) -> Structure:
    return dict.fromkeys(range(count), ())


def full(count: int, metric: Metric, kappa: int) -> Structure:
    return _joint(tuple(range(count)))


def chain(count: int, metric: Metric, kappa: int) -> Structure:
    """Each variable has at most one parent and one child."""
    return _forest(count, metric, most_neighbours=2)


def tree(count: int, metric: Metric, kappa: int) -> Structure:
    """Each variable has at most one parent. The greedy tree is the best (Chow & Liu, 1968)."""
    return _forest(count, metric, most_neighbours=count)


def conditional(count: int, metric: Metric, kappa: int) -> Structure:
    """Any graph without cycles in which a variable has at most `kappa` parents."""
    parents = univariate(count, metric, kappa)
    leads_to = np.eye(count, dtype=bool)
    gains = np.zeros((count, count))  # by child and new parent
    for (child, parent), gain in _pair_gains(count, metric).items():
        gains[child, parent] = gains[parent, child] = gain
    while gains.max() > 0:
        child, parent = divmod(int(gains.argmax()), count)
        given = parents[child] = (*parents[child], parent)
        leads_to |= np.outer(leads_to[:, parent], leads_to[child])
        gains[child], gains[leads_to] = 0, 0
        if len(given) < kappa:
            others = [j for j in range(count) if j not in given and not leads_to[child, j]]
            candidates = (Dependency((child,), (j,), given) for j in others)
            for dependency, gain in _helpful(metric, candidates).items():
                gains[child, dependency.b[0]] = gain
    return _parents_first(parents)


def marginal_product(count: int, metric: Metric, kappa: int) -> Structure:
    """Independent groups of at most `kappa` + 1 variables, each with its own joint density."""
    groups: list[Variables] = [(i,) for i in range(count)]
    gains = {Dependency((i,), (j,)): gain for (i, j), gain in _pair_gains(count, metric).items()}
    while gains:
        a, b, _ = max(gains, key=gains.__getitem__)
        groups = [group for group in groups if group not in (a, b)]
        gains = {pair: gain for pair, gain in gains.items() if not {a, b} & {pair.a, pair.b}}
        small_enough = [group for group in groups if len(a + b + group) <= kappa + 1]
        gains |= _helpful(metric, (Dependency(a + b, group) for group in small_enough))
        groups.append(a + b)
    return {child: parents for group in groups for child, parents in _joint(group).items()}


STRUCTURES: dict[str, Callable[[int, Metric, int], Structure]] = {
    search.__name__: search
    for search in (univariate, chain, tree, conditional, marginal_product, full)
}


def _forest(count: int, metric: Metric, most_neighbours: int) -> Structure:
    """Links have no direction until all are chosen, so that an early one cannot block a later."""
    gains, part = _pair_gains(count, metric), np.arange(count)
    neighbours: list[list[int]] = [[] for _ in range(count)]
    for i, j in sorted(gains, key=gains.__getitem__, reverse=True):
        if part[i] != part[j] and max(len(neighbours[i]), len(neighbours[j])) < most_neighbours:
            part[part == part[j]] = part[i]
            neighbours[i].append(j)
            neighbours[j].append(i)
    structure: Structure = {}
    # The last is taken first, so every part is entered at a leaf and finished before the next.
    pending: list[tuple[int, Variables]] = [(i, ()) for i in range(count) if len(neighbours[i]) < 2]
    while pending:
        variable, parents = pending.pop()
        if variable not in structure:
            structure[variable] = parents
            pending += [(child, (variable,)) for child in neighbours[variable]]
    return structure


def _helpful(metric: Metric, candidates: Iterable[Dependency]) -> dict[Dependency, float]:
    listed = list(candidates)
    gains = metric(listed) if listed else np.empty(0)
    return {each: gain for each, gain in zip(listed, gains, strict=True) if gain > ROUNDING}


def _pair_gains(count: int, metric: Metric) -> dict[tuple[int, int], float]:
    pairs = itertools.combinations(range(count), 2)
    gains: dict[Dependency, float] = {}
    while some := list(itertools.islice(pairs, 64)):  # a few at a time, to bound memory
        gains |= _helpful(metric, (Dependency((i,), (j,)) for i, j in some))
    return {(pair.a[0], pair.b[0]): gain for pair, gain in gains.items()}


def _joint(variables: Variables) -> Structure:
    return {variable: variables[:place] for place, variable in enumerate(variables)}


def _parents_first(parents: Mapping[int, Variables]) -> Structure:
    return {child: parents[child] for child in graphlib.TopologicalSorter(parents).static_order()}
