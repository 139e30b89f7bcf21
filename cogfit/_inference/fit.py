"""The result of a fit, and the function that makes one."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import pandas as pd

from cogfit._data.dataset import Dataset
from cogfit._data.read import read
from cogfit._engine.covariates import coded
from cogfit._fitting.estimate import estimate
from cogfit._fitting.execution import Execution
from cogfit._fitting.redundancy import Direction
from cogfit._fitting.solve import choose_optimizer, whole_number
from cogfit._inference.fit_summary import summarise
from cogfit._inference.storage.export import write_csv
from cogfit._inference.storage.provenance import (
    Missing,
    Provenance,
    ignores_feedback,
    present,
    provenance_of,
)
from cogfit._inference.trials import condition_table, trial_table
from cogfit._interfaces.display import Summarised, Summary
from cogfit._interfaces.errors import DataError, ModelError
from cogfit._interfaces.files import FilePath
from cogfit._interfaces.optimizer import Optimizer
from cogfit._model.model import Model, as_model


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Fit(Summarised):
    """A model's best parameters for each participant.

    Attributes:
        table: By subject: each parameter, nll, k, n, aic, bic, status, and how many of the
            `starts` searches were `hits` on the best value. With priors, also log_posterior and
            log_evidence; with formulas, their coefficients and each condition's value.
        name: The model's name.
        estimated: The parameters that were searched over.
        directions: The ways in which the parameters that the user left free are redundant.
        pinned: The values at which redundant parameters were held.
        unidentified: Redundant parameters that were left free. Their estimates are arbitrary.
    """

    table: pd.DataFrame
    name: str
    _model: Model | Missing
    _data: Dataset | Missing
    _optimizer: Optimizer | Missing
    seed: int
    estimated: tuple[str, ...]
    directions: tuple[Direction, ...]
    pinned: Mapping[str, float]
    unidentified: tuple[str, ...]
    _saved: Provenance | None = None

    @property
    def model(self) -> Model:
        """The model. A loaded fit that lacks it raises an error that says how to supply it."""
        return present(self._model)

    @property
    def data(self) -> Dataset:
        """The data. A loaded fit has them only if they were given to `load`."""
        data: Dataset = present(self._data)
        if data.subjects.equals(self.table.index):
            return data
        # Analyses pair the two by position, and users sort or drop the table's rows in place.
        if ((positions := data.subjects.get_indexer(self.table.index)) < 0).any():
            raise DataError("fit.table must keep the participants' IDs as its index. Edit a copy.")
        return data.take(positions)

    @property
    def optimizer(self) -> Optimizer:
        return present(self._optimizer)

    @property
    def has_model(self) -> bool:
        return not isinstance(self._model, Missing)

    @property
    def has_data(self) -> bool:
        return not isinstance(self._data, Missing)

    @functools.cached_property
    def provenance(self) -> Provenance:
        """Settings, versions and digests of the data, which a loaded fit always has."""
        return self._saved or provenance_of(self.model, present(self._data), self.optimizer)

    def save(self, path: FilePath, overwrite: bool = False) -> Path:
        """Write the fit, without the data, to a JSON file that `cogfit.load` reads."""
        from cogfit._inference.storage.load import save_fit

        return save_fit(self, path, overwrite)

    def to_csv(self, path: FilePath, overwrite: bool = False) -> Path:
        """Write `table`. Text that a spreadsheet would run as a formula gets an apostrophe."""
        return write_csv(self.table, path, overwrite)

    def trials(self) -> pd.DataFrame:
        """The input rows, with each trial's probabilities, beliefs and regressors beside them."""
        return trial_table(self.model, self.data, self.table)

    def conditions(self) -> pd.DataFrame:
        """By subject, parameter and condition: the value of each parameter that has a formula.

        It is on the natural scale, with covariates at 0; NaN where someone lacks the condition.
        """
        return condition_table(self.model, self.data, self.table)

    def intervals(
        self, method: str = "profile", level: float = 0.95, **options: Any
    ) -> pd.DataFrame:
        """By subject and parameter: estimate, se, lower, upper, and a note on what is missing.

        `method` is "profile" (likelihood), "wald" (from the Hessian) or "bootstrap".
        """
        from cogfit._inference.intervals.intervals import intervals

        return intervals(self, method, level, **options)

    def correlations(self) -> pd.DataFrame:
        """The correlation of each pair of a participant's estimates, from the exact Hessian."""
        from cogfit._inference.intervals.wald import correlations

        return correlations(self)

    def profile(self, parameter: str, values: Any = None) -> pd.DataFrame:
        """Each participant's best `nll` with one parameter held at each of a range of values."""
        from cogfit._inference.intervals.profile import profile

        return profile(self, parameter, values)

    def summary(self) -> Summary:
        if self._saved:
            return summarise(self, self._saved.ignores_feedback)
        return summarise(self, ignores_feedback(self.model, self.data))


def as_fit(given: Any) -> Fit:
    if not isinstance(given, Fit):
        raise ModelError(
            f"Give results of cogfit.fit or cogfit.load, not a {type(given).__name__}."
        )
    return given


def require_maximum_likelihood(
    fit: Fit, analysis: str, instead: str = "compare log evidence with cogfit.compare"
) -> None:
    if "log_posterior" in fit.table:
        raise ModelError(
            f"{analysis} needs maximum-likelihood fits, but {fit.name} was fitted with priors. "
            f"Fit it without them, or {instead}."
        )


def fit(
    model: Model | str,
    data: Any,
    *,
    optimizer: Optimizer | str | None = None,
    starts: int | None = None,
    seed: int = 0,
    pin: bool = True,
    executor: Any = None,
    checkpoint: FilePath | None = None,
    progress: bool | None = None,
) -> Fit:
    """Find each participant's maximum-likelihood parameters; with priors, the posterior mode.

    Args:
        model: A `Model` or a name such as "kalman+softmax".
        data: A `Dataset`, or anything that `read` takes without further arguments.
        optimizer: An optimizer or its name. The default adapts its effort to each participant.
        starts: A fixed number of starting points.
        seed: With the model and the data, it determines the result.
        pin: Whether to hold redundant parameters at one value where that costs no likelihood.
        executor: A Dask client or scheduler address. By default, this machine's cores.
        checkpoint: A folder for finished participants, from which a killed run resumes.
        progress: Whether to show a progress bar. By default, in a terminal or a notebook.
    """
    model, dataset = as_model(model), read(data)
    model = coded(model, dataset)
    chosen, seed = choose_optimizer(optimizer, starts), whole_number("seed", seed)
    found = estimate(model, dataset, chosen, seed, pin, Execution(executor, checkpoint, progress))
    return Fit(
        name=model.name,
        model=model,
        data=dataset,
        optimizer=chosen,
        seed=seed,
        **attrs.asdict(found, recurse=False),
    )
