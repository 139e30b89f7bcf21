"""Fitting a model to every participant of a dataset."""

import attrs
import numpy as np
import pandas as pd

from cogfit._data.dataset import Dataset
from cogfit._engine.dispatch import likelihood_of
from cogfit._fitting.execution import Execution
from cogfit._fitting.job import Columns, Job
from cogfit._fitting.redundancy import Direction, flat_directions
from cogfit._fitting.space import Space
from cogfit._interfaces.arrays import Floats, Ints
from cogfit._interfaces.optimizer import Optimizer
from cogfit._model.model import Model

#: How many participants lend their optima to the others, which keeps the time linear.
LENDERS = 96


@attrs.frozen(eq=False)
class Estimates:
    table: pd.DataFrame
    estimated: tuple[str, ...]
    directions: tuple[Direction, ...]
    pinned: dict[str, float]
    unidentified: tuple[str, ...]


def estimate(
    model: Model,
    data: Dataset,
    optimizer: Optimizer,
    seed: int,
    pin: bool = True,
    execution: Execution | None = None,
) -> Estimates:
    """Each participant's best parameters. With `pin`, redundant ones are held where that is safe."""
    execution = execution or Execution()
    likelihood = likelihood_of(model, data)
    directions = flat_directions(likelihood, Space(likelihood.layout, data))
    pinned = {d.anchor: d.pin for d in directions if pin and d.pin is not None}
    loose = {name for d in directions if d.anchor not in pinned for name in d.weights}
    names, k = likelihood.layout.names, len(likelihood.layout.free) - len(directions)
    unidentified = tuple(name for name in names if name in loose)
    job = Job(model.fix(pinned), data, optimizer, seed, unidentified, k)
    job.likelihood = likelihood.fixing(job.model)
    subjects = np.flatnonzero(data.n_scored)
    results: Columns = {}
    if subjects.size:
        first = execution.run(job, Job.search, subjects)
        results = execution.run(job, Job.conclude, subjects, first, _optima(job, subjects, first))
    table = _table(job, subjects, results)
    return Estimates(table, job.objective.space.names, directions, pinned, unidentified)


def _optima(job: Job, subjects: Ints, first: Columns) -> Floats:
    """Optima of a sample of participants that does not depend on the order they come in."""
    fitted = np.isfinite(first["value"])
    if not job.optimizer.shares_optima or fitted.sum() < 2:
        return first["x"][:0]
    optima = np.unique(first["x"][fitted], axis=0)
    return optima[np.linspace(0, len(optima) - 1, min(len(optima), LENDERS)).round().astype(int)]


def _table(job: Job, subjects: Ints, results: Columns) -> pd.DataFrame:
    data, names = job.data, job.likelihood.layout.names
    count = len(data.subjects)
    columns: Columns = {
        "theta": np.full((count, len(names)), np.nan),
        "value": np.full(count, np.nan),
        "status": np.full(count, "no scored trials", dtype=object),
        "starts": np.zeros(count, dtype=int),
        "hits": np.zeros(count, dtype=int),
    }
    for name, values in results.items():
        columns[name][subjects] = values
    nll, n = columns["value"], data.n_scored
    return pd.DataFrame(
        {
            **dict(zip(names, columns["theta"].T, strict=True)),
            "nll": nll,
            "k": job.k,
            "n": n,
            "aic": 2 * nll + 2 * job.k,
            "bic": 2 * nll + job.k * np.log(np.maximum(n, 1)),
            **{name: columns[name] for name in ("status", "starts", "hits")},
        },
        index=data.subjects,
    )
