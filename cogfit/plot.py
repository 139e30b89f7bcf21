"""Plots of results. Each draws on `ax=`, or on a new figure, and returns Matplotlib axes."""

from cogfit._report.plots.comparison import comparison, selection
from cogfit._report.plots.estimates import parameters, trade_offs
from cogfit._report.plots.groups import group_effects, group_means
from cogfit._report.plots.intervals import intervals
from cogfit._report.plots.likelihood import profile, surface
from cogfit._report.plots.predictive import predictive
from cogfit._report.plots.recovery import model_recovery, recovery
from cogfit._report.plots.starts import run_starts, waterfall
from cogfit._report.plots.trials import beliefs, choices

__all__ = [
    "beliefs",
    "choices",
    "comparison",
    "group_effects",
    "group_means",
    "intervals",
    "model_recovery",
    "parameters",
    "predictive",
    "profile",
    "recovery",
    "run_starts",
    "selection",
    "surface",
    "trade_offs",
    "waterfall",
]
