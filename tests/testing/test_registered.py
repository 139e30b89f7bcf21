import pytest

import cogfit
from cogfit._registry.registry import registry

#: For plugins with an option that has no default.
OPTIONS = {"payoff_table": {"payoffs": [[1, 0], [0, 2], [3, 1]]}}


@pytest.mark.parametrize(
    "plugin",
    [entry.plugin for entry in registry().entries],
    ids=lambda plugin: f"{plugin.kind} {plugin.name}",
)
def test_every_registered_plugin_conforms(plugin):
    ready = plugin(**OPTIONS[plugin.name]) if plugin.name in OPTIONS else plugin
    assert cogfit.testing.check(ready).passed
