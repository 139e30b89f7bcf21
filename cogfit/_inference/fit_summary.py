"""What a fit says of itself when it is printed."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from cogfit._interfaces.display import Summary

if TYPE_CHECKING:
    from cogfit._inference.fit import Fit


def summarise(fit: Fit, ignores_feedback: bool) -> Summary:
    table = fit.table
    fitted = table[table["nll"].notna()]
    totals = ", ".join(f"{name} {fitted[name].sum():.2f}" for name in ("nll", "aic", "bic"))
    notes = [f"Summed over {len(fitted)} fitted: {totals}; k = {table['k'].iloc[0]} each."]
    for direction in fit.directions:
        if direction.anchor in fit.pinned:
            held = f"{direction.anchor} is pinned at {fit.pinned[direction.anchor]:g}"
            notes.append(f"{direction}, so {held}, at no cost in likelihood.")
        else:
            notes.append(f"NOT IDENTIFIED: {direction}. Fix {direction.anchor} to settle that.")
    if ignores_feedback:
        notes.append(
            "The data show outcomes of options that were not chosen (full feedback), "
            "which this learner ignores."
        )
    if fit.estimated and (lone := ((fitted["hits"] == 1) & (fitted["starts"] > 1)).sum()):
        notes.append(
            f"For {lone} of {len(fitted)}, a single start reached the best value (hits = 1). "
            "More starts= may find a better one."
        )
    tables = {"Status": status_counts(table["status"]).to_frame("participants")}
    if fit.estimated and len(fitted) > 1:
        quartiles = fitted[list(fit.estimated)].quantile([0.25, 0.5, 0.75]).T
        tables = {"Estimates": quartiles.set_axis(["25%", "median", "75%"], axis=1), **tables}
    elif fit.estimated:
        tables = {"Estimates": fitted[list(fit.estimated)].T, **tables}
    people = f"{len(table)} participant{'s' * (len(table) != 1)}"
    return Summary(f"{fit.name} fitted to {people}, {table['n'].sum():,} choices", notes, tables)


def status_counts(status: pd.Series) -> pd.Series:
    """How many participants each remark applies to, one parameter at a time."""
    remarks = []
    for text in status:
        for note in [text] if text.startswith("failed") else text.split("; "):
            what, _, names = note.partition(": ")
            listing = what in ("at a bound", "running off", "not determined", "not identified")
            remarks += [f"{what}: {name}" for name in names.split(", ")] if listing else [note]
    return pd.Series(remarks).value_counts()
