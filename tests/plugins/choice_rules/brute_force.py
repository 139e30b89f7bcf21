"""The best likelihood of a deterministic rule with lapses, by trying very many points in NumPy."""

import numpy as np

EPSILONS = np.linspace(0.001, 1, 1000)


def delta_greedy(choices, rewards, count):
    rate, prior = np.meshgrid(
        np.linspace(0.002, 1, int(count**0.5)), 30 * np.sinh(np.linspace(-4, 4, int(count**0.5)))
    )
    m = np.tile(prior.ravel(), (4, 1))
    for choice, reward in zip(choices, rewards, strict=True):
        yield m
        m[choice] += rate.ravel() * (reward - m[choice])


def kalman_ucb(choices, rewards, count):
    """With the noise variance at 1, which the other variances and the bonus make up for."""
    rng = np.random.default_rng(0)
    m = np.tile(30 * np.sinh(rng.uniform(-3, 3, count)), (4, 1))
    v = np.tile(10 ** rng.uniform(-2, 3, count), (4, 1))
    innovation = 10 ** rng.uniform(-3, 2, count)
    bonus = 3 * np.sinh(rng.uniform(-3, 3, count)) / np.sqrt(np.maximum(innovation, 0.1))
    for choice, reward in zip(choices, rewards, strict=True):
        v += innovation
        yield m + bonus * np.sqrt(v)
        gain = v[choice] / (v[choice] + 1)
        m[choice] += gain * (reward - m[choice])
        v[choice] = gain


def least_nll(scores_by_trial, choices, rewards, count):
    # On each trial the choice is not the best (0), or is one of 1 to 4 that tie for it.
    ties = []
    for scores, choice in zip(scores_by_trial(choices, rewards, count), choices, strict=True):
        best = scores == scores.max(axis=0)
        ties.append(best[choice] * best.sum(axis=0, dtype=np.int8))
    counts = np.unique([(np.array(ties) == k).sum(axis=0) for k in range(5)], axis=1)
    shares = np.array([0, 1, 1 / 2, 1 / 3, 1 / 4])[:, None]
    return -(counts.T @ np.log((1 - EPSILONS) * shares + EPSILONS / 4)).max()
