"""The choice rules over a Kalman filter, in plain Python, and a small experiment to run them on."""

import math

import numpy as np
import pandas as pd
from scipy.special import ndtr

import cogfit
from tests.plugins.choice_rules.largest_draw import by_quadrature

KALMAN = {"prior_mean": 1.0, "prior_var": 9.0, "innovation_var": 0.5, "noise_var": 2.0}


def experiment(n_options):
    """Two blocks with two contexts, misses, and from one option to all of them on offer."""
    rng, rows = np.random.default_rng(n_options), []
    for t in range(48):
        offer = rng.permutation(n_options)[: n_options - t % 3 * (t % 2) * (n_options - 1) // 2]
        row = {"subject": 1, "block": t // 24, "context": rng.integers(2)}
        row |= {"choice": -1 if t % 11 == 5 else rng.choice(offer), "reward": rng.normal(1, 3)}
        rows.append(row | {f"offer{i}": option for i, option in enumerate(offer)})
    rows = pd.DataFrame(rows)
    data = cogfit.read(
        rows,
        reset="block",
        context="context",
        missing=[-1],
        options=list(range(n_options)),
        offered=[f"offer{i}" for i in range(n_options)],
    )
    return rows, data


def probabilities(rule, rows, n_options, retention=0.0):
    """`rule(m, v, trace, t, offer)` gets arrays cut down to the options on offer."""
    table = np.zeros((len(rows), n_options))
    for _, block in rows.groupby("block"):
        m = np.full((2, n_options), KALMAN["prior_mean"])
        v = np.full((2, n_options), KALMAN["prior_var"])
        trace = np.zeros((2, n_options))
        for t, (i, row) in enumerate(block.iterrows(), 1):
            s, c = int(row["context"]), int(row["choice"])
            offer = np.sort(row.filter(like="offer").dropna().to_numpy(int))
            v[s] += KALMAN["innovation_var"]
            table[i, offer] = rule(m[s, offer], v[s, offer], trace[s, offer], t, offer)
            if c >= 0:
                gain = v[s, c] / (v[s, c] + KALMAN["noise_var"])
                m[s, c] += gain * (row["reward"] - m[s, c])
                v[s, c] *= 1 - gain
                trace[s] *= retention
                trace[s, c] += 1
    return table


def softmax(scores):
    weights = np.array([math.exp(score) for score in scores])
    return weights / weights.sum()


def greedy(scores):
    best = scores == max(scores)
    return best / best.sum()


def thompson(m, v):
    if len(m) == 1:
        return np.ones(1)
    return np.exp([by_quadrature(np.roll(m, -j), np.roll(v, -j))[0] for j in range(len(m))])


def probit(scores):
    return [1.0] if len(scores) == 1 else ndtr(scores - scores[::-1])


def lapse(q, epsilon):
    return (1 - epsilon) * q + epsilon / len(q)


def trembling_hand(q, epsilon):
    if len(q) == 1:
        return q
    others = [sum(q[i] for i in range(len(q)) if i != j) for j in range(len(q))]
    return (1 - epsilon) * q + epsilon * np.array(others) / (len(q) - 1)
