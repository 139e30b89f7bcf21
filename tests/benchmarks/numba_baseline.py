"""kalman+softmax as an expert would hand-write it: a Numba likelihood under SciPy's L-BFGS-B.

As a script: `python numba_baseline.py DATA.csv PROCESSES`. It does not import cogfit.
"""

import multiprocessing
import sys

import numba
import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.stats import qmc

NOISE_VAR = 16.0
# log inverse_temperature, prior_mean / 50, log prior_var, log innovation_var
BOUNDS = np.array([np.log([1e-4, 10]), [-4, 4], np.log([1e-3, 1e7]), np.log([1e-3, 1e5])])
STARTS = np.array([np.log([0.01, 0.3]), [-2, 2], np.log([1, 1e4]), np.log([0.1, 1e3])])


@numba.njit(fastmath=True)
def nll(x, choice, reward):
    beta, drift = np.exp(x[0]), np.exp(x[3])
    mean, var, total = np.full(4, 50 * x[1]), np.full(4, np.exp(x[2])), 0.0
    for t in range(len(choice)):
        c, top, norm = choice[t], mean.max(), 0.0
        for j in range(4):
            norm += np.exp(beta * (mean[j] - top))
            var[j] += drift
        total += np.log(norm) - beta * (mean[c] - top)
        gain = var[c] / (var[c] + NOISE_VAR)
        mean[c] += gain * (reward[t] - mean[c])
        var[c] = gain * NOISE_VAR
    return total


@numba.njit(fastmath=True)
def nll_and_gradient(x, choice, reward):
    """The same, with derivatives worked out by hand and carried forward."""
    beta, drift = np.exp(x[0]), np.exp(x[3])
    mean, var, weight = np.full(4, 50 * x[1]), np.full(4, np.exp(x[2])), np.empty(4)
    d_mean, d_var, gradient, total = np.zeros((4, 4)), np.zeros((4, 4)), np.zeros(4), 0.0
    d_mean[:, 1], d_var[:, 2] = 50.0, var[0]
    for t in range(len(choice)):
        c, top, norm = choice[t], mean.max(), 0.0
        for j in range(4):
            weight[j] = np.exp(beta * (mean[j] - top))
            norm += weight[j]
            var[j] += drift
            d_var[j, 3] += drift
        total += np.log(norm) - beta * (mean[c] - top)
        for j in range(4):
            excess = beta * (weight[j] / norm - (j == c))
            gradient[0] += excess * mean[j]
            for i in range(1, 4):
                gradient[i] += excess * d_mean[j, i]
        gain, error = var[c] / (var[c] + NOISE_VAR), reward[t] - mean[c]
        for i in range(1, 4):
            d_gain = (1 - gain) ** 2 / NOISE_VAR * d_var[c, i]
            d_mean[c, i] = (1 - gain) * d_mean[c, i] + d_gain * error
            d_var[c, i] = d_gain * NOISE_VAR
        mean[c] += gain * error
        var[c] = gain * NOISE_VAR
    return total, gradient


def fit_one(person, by_hand=False):
    starts = qmc.scale(qmc.Sobol(4, rng=0).random(8), *STARTS.T)
    function = nll_and_gradient if by_hand else nll
    return min(
        minimize(function, x, person, "L-BFGS-B", jac=by_hand or None, bounds=BOUNDS).fun
        for x in starts
    )


def read_people(path):
    table = pd.read_csv(path)
    return [
        (rows["deck"].to_numpy() - 1, rows["payoff"].to_numpy(dtype=float, copy=True))
        for _, rows in table.groupby("id2")
    ]


def fit_all(people, processes, by_hand=False):
    jobs = [(person, by_hand) for person in people]
    if processes == 1:
        return np.array([fit_one(*job) for job in jobs])
    # Compiled before forking, so that the workers need not.
    (nll_and_gradient if by_hand else nll)(STARTS[:, 0].copy(), *people[0])
    with multiprocessing.get_context("fork").Pool(processes) as pool:
        return np.array(pool.starmap(fit_one, jobs, chunksize=4))


if __name__ == "__main__":
    print(fit_all(read_people(sys.argv[1]), int(sys.argv[2])).sum())
