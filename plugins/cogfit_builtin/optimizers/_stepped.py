"""A population search for likelihoods that move in steps, where slopes say nothing."""

import numpy as np

from cogfit import Floats, Problems, Solutions

MEMBERS, CANDIDATES, GENERATIONS = 32, 512, 60
LEADERS = 8


def evolve(problems: Problems, candidates: Floats, stream: int) -> Solutions:
    """Differential evolution of the best `candidates`, an array of problems by points.

    Every problem sees the same random numbers, so the batch it is in does not matter.
    """
    count, _, dimension = candidates.shape
    rng, everyone = np.random.default_rng([problems.seed, stream]), np.arange(count)

    def values_of(points: Floats) -> Floats:
        which = np.repeat(everyone, points.shape[1])
        return problems.value(which, points.reshape(-1, dimension)).reshape(count, -1)

    x, values = candidates, values_of(candidates)
    width = (problems.start_upper - problems.start_lower)[:, None]
    for _ in range(GENERATIONS):
        order = np.argsort(values, axis=1, kind="stable")[:, :MEMBERS]
        x, values = x[everyone[:, None], order], values[everyone[:, None], order]
        leader, (a, b) = (
            rng.integers(LEADERS, size=MEMBERS),
            rng.integers(MEMBERS, size=(2, MEMBERS)),
        )
        pull = rng.uniform(0.3, 1, (MEMBERS, 1))
        # Jumps of every size keep a population that has gathered on one step looking for the next.
        jump = rng.normal(size=x.shape[1:]) * 10 ** rng.uniform(-3, 0, (MEMBERS, 1))
        jump *= rng.random(x.shape[1:]) < 0.3
        move = pull * (x[:, leader] - x + x[:, a] - x[:, b]) + jump * width
        trial = x + move * (rng.random(x.shape[1:]) < 0.9)
        trial = np.clip(trial, problems.lower[:, None], problems.upper[:, None])
        tried = values_of(trial)
        accepted = tried <= values
        x, values = np.where(accepted[..., None], trial, x), np.where(accepted, tried, values)
    best = values.argmin(axis=1)
    return Solutions(x[everyone, best], values[everyone, best], np.ones(count, dtype=bool))
