"""MkDocs hook: fills the catalogue from the registry, and the API page from the public names."""

import inspect
import itertools
from collections.abc import Iterator
from typing import Any

import cogfit
from cogfit._registry.catalogue import Description, catalogue

TYPE_ALIASES = {"Array", "Bools", "Floats", "Ints", "State"}


def on_page_markdown(markdown: str, **_: Any) -> str:
    for marker, lines in (("<!-- catalogue -->", _catalogue), ("<!-- api -->", _api)):
        if marker in markdown:
            title = markdown.partition("\n")[0]
            return "\n\n".join([title, *lines()])
    return markdown


def _catalogue() -> Iterator[str]:
    built_in = (plugin for plugin in catalogue() if plugin.package == "cogfit")
    for kind, plugins in itertools.groupby(built_in, lambda plugin: plugin.kind):
        yield f"## {kind.capitalize()}s"
        for plugin in plugins:
            yield from _entry(plugin)


def _entry(plugin: Description) -> Iterator[str]:
    yield f"### `{plugin.name}{'(...)' * plugin.wraps}`"
    yield plugin.summary
    if plugin.equations:
        yield "\n".join(["```text", *plugin.equations, "```"])
    yield from plugin.prose
    if plugin.parameters:
        rows = [
            f"| `{p.name}` | {p.domain[0]:g} to {p.domain[1]:g} | {p.doc} |"
            for p in plugin.parameters
        ]
        yield "\n".join(["| Parameter | Domain | Meaning |", "|---|---|---|", *rows])
    if plugin.options:
        yield (
            "Options: " + ", ".join(f"`{n}={v or '...'}`" for n, v in plugin.options.items()) + "."
        )
    yield " ".join([*plugin.traits, f"Source: {plugin.source}." if plugin.source else ""])


def _api() -> Iterator[str]:
    sections = {
        "Functions": inspect.isfunction,
        "Classes": inspect.isclass,
        "Modules": inspect.ismodule,
    }
    for heading, belongs in sections.items():
        yield f"## {heading}"
        for name in sorted(set(cogfit.__all__) - TYPE_ALIASES):
            if belongs(getattr(cogfit, name)):
                yield f"::: cogfit.{name}"
