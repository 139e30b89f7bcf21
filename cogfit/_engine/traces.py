"""Reusing the trace of installed plugins, which is a third of a small fit's time.

Plugins written in a script or a notebook are traced afresh every time, since they may read
globals that have changed.
"""

import functools
import sys
from collections.abc import Hashable
from typing import Any

from cogfit._engine.rows import Rows
from cogfit._engine.step import Step
from cogfit._engine.sweep import scoring
from cogfit._engine.system import TracedSystem
from cogfit._model.model import Model
from cogfit._registry.registry import BY_HAND, registry

TRACES_KEPT = 256
_traces: dict[Hashable, tuple[list[Any], TracedSystem]] = {}


def traced_scoring(step: Step, rows: Rows) -> TracedSystem:
    model = step.layout.model
    installed = {entry.plugin for entry in registry().entries if entry.package != BY_HAND}
    if model.formulas or not all(_is_settled(p, installed) for p in model.parts):
        return TracedSystem(step, scoring(step), rows)
    key = model.equations, repr(step.layout.options), step.design, tuple(rows)
    code, (before, traced) = _code_behind(model), _traces.get(key, ([], None))
    if traced is None or list(map(id, code)) != list(map(id, before)):
        if len(_traces) >= TRACES_KEPT:
            _traces.clear()
        _traces[key] = code, (traced := TracedSystem(step, scoring(step), rows))
    return traced


def _is_settled(part: Any, installed: set[type]) -> bool:
    try:
        hash(part)  # an option that is a list or an array could be changed in place
    except TypeError:
        return False
    return type(part) in installed


def _code_behind(model: Model) -> list[Any]:
    """What the plugins' classes and modules hold. Reloading or patching replaces some of it."""
    classes = [cls for part in model.parts for cls in type(part).__mro__]
    packages = tuple({type(part).__module__.partition(".")[0] for part in model.parts})
    modules = [sys.modules.get(name, sys) for name in _module_names(packages, len(sys.modules))]
    return [value for holder in (*classes, *modules) for value in vars(holder).values()]


@functools.lru_cache(maxsize=16)
def _module_names(packages: tuple[str, ...], modules_loaded: int) -> list[str]:
    return [name for name in list(sys.modules) if name.partition(".")[0] in packages]
