"""The step that fits all participants together."""

from typing import Any

import attrs
import pandas as pd

import cogfit
from cogfit._cli.fit_steps import check_level
from cogfit._cli.flags import EVERY
from cogfit._cli.inputs import read_table, share_out
from cogfit._cli.settings import Grouping
from cogfit._cli.study import Step, Study
from cogfit._cli.terminal import show
from cogfit._fitting.solve import whole_number
from cogfit._interfaces.display import Summary
from cogfit._interfaces.errors import ModelError


def group(study: Study) -> Step:
    wanted, data = study.analysis.group, study.data
    assert wanted is not None
    check_level(wanted.level)
    designs = _designs(wanted, study)
    tuning = _given(wanted, "draws", "iterations")
    for name, value in tuning.items():
        whole_number(name, value, 0 if name == "draws" else 1)
    covariates = next(iter(designs.values()))["covariates"]
    settings = [
        attrs.evolve(wanted, covariates=None, nuts=False, chains=None, warmup=None, samples=None),
        None if covariates is None else covariates.to_csv(),
        study.rows if wanted.predictors else None,
    ]
    shared = ["comparison.group.csv"] * (len(study.models) > 1)
    yield {
        **study.files_each(["group.csv", "group.effects.csv", "group.json"], settings),
        **study.files_for_all(shared, settings),
    }
    totals = {}
    for label, model in study.models.items():
        options = designs[label] | tuning | {"level": wanted.level, "seed": study.seed}
        fit = study.labelled(label, cogfit.fit_group(model, data, **options))
        study.write("group.csv", fit.to_csv, label)
        study.write_table("group.effects.csv", fit.effects, label)
        study.write("group.json", fit.save, label)
        show(fit.summary())
        totals[label] = {"k": fit.k, "log_likelihood": fit.log_likelihood, "ibic": fit.ibic}
        if not fit.converged:
            study.failures.append(f"The group fit of {label} did not converge.")
    if shared:
        table = pd.DataFrame.from_dict(totals, "index").rename_axis("model").sort_values("ibic")
        table["delta"] = table["ibic"] - table["ibic"].min()
        show(Summary("Group fits compared by integrated BIC", tables={"Models, best first": table}))
        study.write_table(shared[0], table)


def _designs(wanted: Grouping, study: Study) -> dict[str, dict[str, Any]]:
    """By label, the keywords that describe the group, checked against the model and the data."""
    from cogfit._inference.group.hierarchy import hierarchy_of

    formulas = dict(wanted.predictors)
    if (for_all := formulas.pop(EVERY, None)) and formulas:
        raise ModelError("Give predictors= one formula for all parameters, or one for each.")
    subject = study.data.reading.get("subject")
    covariates = None if wanted.covariates is None else read_table(wanted.covariates, subject)
    designs = {}
    for label, own in zip(study.models, share_out(formulas, study.models.values()), strict=True):
        designs[label] = {
            "predictors": for_all or own or None,
            "covariates": covariates,
            "covariance": wanted.covariance,
        }
        hierarchy_of(study.models[label], study.data, **designs[label])
    return designs


def _given(wanted: Grouping, *names: str) -> dict[str, int]:
    return {name: value for name in names if (value := getattr(wanted, name)) is not None}
