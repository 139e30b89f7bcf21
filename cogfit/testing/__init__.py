"""Conformance checks for plugins. They need neither pytest nor Hypothesis."""

from cogfit.testing._suite import Report, check, report

__all__ = ["Report", "check", "report"]
