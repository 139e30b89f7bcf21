"""The hook through which packages offer plugins."""

from collections.abc import Iterable

import pluggy

from cogfit._interfaces.plugin import Plugin

hookspec = pluggy.HookspecMarker("cogfit")
hookimpl = pluggy.HookimplMarker("cogfit")


@hookspec
def cogfit_plugins() -> Iterable[type[Plugin]]:
    """Return plugin classes. The module is named by an entry point in the `cogfit` group."""
    raise NotImplementedError
