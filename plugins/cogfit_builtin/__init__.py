"""The plugins that come with cogfit. It finds them like any other package's."""

import importlib
import inspect
import pkgutil
from collections.abc import Iterator

import cogfit


@cogfit.hookimpl
def cogfit_plugins() -> Iterator[type[cogfit.Plugin]]:
    """Every concrete plugin class in this package's public modules."""
    for found in pkgutil.walk_packages(__path__, f"{__name__}."):
        if "._" in found.name:
            continue
        for name, member in vars(importlib.import_module(found.name)).items():
            if (
                inspect.isclass(member)
                and issubclass(member, cogfit.Plugin)
                and member.__module__ == found.name
                and not (inspect.isabstract(member) or name.startswith("_"))
            ):
                yield member
