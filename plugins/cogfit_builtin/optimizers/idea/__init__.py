"""Iterated density estimation. Subclass `Idea` to replace a step, `Density` for a new density."""

from cogfit_builtin.optimizers.idea.density import Density
from cogfit_builtin.optimizers.idea.optimizer import Idea, Population
from cogfit_builtin.optimizers.idea.structures import Structure

__all__ = ["Density", "Idea", "Population", "Structure"]
