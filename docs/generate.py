"""Generated pages: the API, as a MkDocs hook, and the catalogue, by `python docs/generate.py`."""

import inspect
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cogfit
from cogfit._registry.catalogue import Description, catalogue

TYPE_ALIASES = {"Array", "Bools", "Floats", "Ints", "State"}


def on_page_markdown(markdown: str, **_: Any) -> str:
    return "\n\n".join(["# API", *_api()]) if "<!-- api -->" in markdown else markdown


def catalogue_page() -> str:
    return "\n\n".join(filter(None, _catalogue())) + "\n"


def _catalogue() -> Iterator[str]:
    yield "# Model catalogue"
    yield "<!-- Written from the registry by `python docs/generate.py`. -->"
    yield "`cogfit list` and `cogfit describe NAME` show these, and any that you have installed."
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


if __name__ == "__main__":
    Path(__file__).with_name("catalogue.md").write_text(catalogue_page(), "utf-8")
