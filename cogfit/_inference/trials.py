"""A model's trial-by-trial quantities, beside the rows that they belong to."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cogfit._data.dataset import Dataset
from cogfit._engine.dispatch import likelihood_of
from cogfit._interfaces.arrays import Floats
from cogfit._model.model import Model


def trial_arrays(
    model: Model, data: Dataset, params: Mapping[str, Any] | pd.DataFrame
) -> dict[str, Floats]:
    """In trial order: `loglik` (NaN unless scored), `log_p` by option, beliefs and regressors."""
    likelihood = likelihood_of(model, data)
    theta = likelihood.layout.theta(params, data.subjects)
    unfitted = np.repeat(np.isnan(theta).any(axis=1), data.lengths)
    arrays = {name: values.astype(float) for name, values in likelihood.trials(theta).items()}
    for values in arrays.values():
        values[unfitted] = np.nan
    of_target = arrays["log_p"][np.arange(len(data.target)), data.target]
    return {"loglik": np.where(data.scored, of_target, np.nan), **arrays}


def trial_table(
    model: Model, data: Dataset, params: Mapping[str, Any] | pd.DataFrame
) -> pd.DataFrame:
    arrays = trial_arrays(model, data, params)
    loglik, log_p = arrays.pop("loglik"), arrays.pop("log_p")
    first = {"loglik": loglik, "p_choice": np.exp(loglik), "p": np.exp(log_p)}
    ordered = [*first.items(), *sorted(arrays.items(), key=lambda item: -item[1].ndim)]
    input_order, columns = np.argsort(data.row), {}
    for name, values in ordered:
        flat = values.reshape(len(values), -1)[input_order]
        by_option = values.shape[1:] == (len(data.options),)
        suffixes = [f"[{label}]" for label in (data.options if by_option else range(flat.shape[1]))]
        for suffix, column in zip(suffixes if values.ndim > 1 else [""], flat.T, strict=True):
            label = name + suffix
            while label in data.frame.columns or label in columns:
                label = f"model.{label}"
            columns[label] = column
    rows = data.frame.iloc[data.row[input_order]]
    return pd.concat([rows, pd.DataFrame(columns, index=rows.index)], axis=1)
