"""Experiments and parameters for property tests. Shapes are fixed, so nothing is compiled twice."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import cogfit

SUBJECTS, TRIALS, OPTIONS = 3, 12, (0, 1, 2)
ROWS = SUBJECTS * TRIALS
MISSED = -1


def magnitudes(low, high):
    return st.floats(np.log(low), np.log(high)).map(np.exp)


def experiments(choices=(*OPTIONS, MISSED)):
    columns = {
        "choice": arrays(int, ROWS, elements=st.sampled_from(choices), fill=st.nothing()),
        "reward": arrays(int, ROWS, elements=st.integers(-80, 80), fill=st.nothing()),
    }
    subject = np.repeat(range(SUBJECTS), TRIALS)
    return st.fixed_dictionaries(columns).map(
        lambda drawn: pd.DataFrame(
            {"subject": subject, "choice": drawn["choice"], "reward": drawn["reward"] / 16}
        )
    )


def dataset(frame):
    return cogfit.read(frame, options=OPTIONS, missing=[MISSED], reset=False)


def loglik(model, frame, params):
    return cogfit.loglik(model, dataset(frame), params)


def values_of(parameter):
    low, high = parameter.plausible
    return magnitudes(low, high) if low > 0 else st.floats(low, high, allow_subnormal=False)


def parameters(model):
    """Plausible values, by the names that results use."""
    names = {
        name: values_of(parameter)
        for group, parameter in cogfit.Model(model).parameters.items()
        for name in ([f"{group}[{o}]" for o in OPTIONS] if parameter.per_option else [group])
    }
    return st.fixed_dictionaries(names)
