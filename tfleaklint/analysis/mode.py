"""Whether a program builds graphs or runs eagerly, and on which TensorFlow."""

from __future__ import annotations

import re

from tfleaklint.analysis.interpreter.machine import ModeSign
from tfleaklint.analysis.units import Unit
from tfleaklint.knowledge import last_release_on, trait
from tfleaklint.requirements import AT_MOST


def version_of(signs: set[ModeSign], units: list[Unit], project_version: str | None) -> tuple[int, ...] | None:
    """The source is believed before the project, which only fills in what the source leaves open."""
    stated = declared(units[0], project_version)
    shown = None
    if ("tf1 name" in signs) != ("tf2 name" in signs):
        shown = 1 if "tf1 name" in signs else 2
    if shown is not None and (stated is None or stated[0] != shown):
        return (shown,)
    return stated or ((1,) if any(unit.source.python2 for unit in units) else None)


def declared(entry: Unit, project_version: str | None) -> tuple[int, ...] | None:
    return _parse(entry.source.tf_version) or _parse(project_version)


def newest_possible(
    entry: Unit, project_version: str | None, python: str, last_releases: set[str]
) -> tuple[int, ...] | None:
    """The last release that the pins, a notebook's Python and the names in use allow."""
    stated = (entry.source.tf_version or project_version or "").partition(AT_MOST)[2]
    limits = (stated, python and last_release_on(python), *last_releases)
    return min(filter(None, map(_parse, limits)), default=None)


def uses_legacy_keras(signs: set[ModeSign], units: list[Unit]) -> bool:
    return "tf_keras" in signs or any(unit.imported & trait("legacy-keras-packages") for unit in units)


def may_be_old_keras(signs: set[ModeSign], units: list[Unit], version: tuple[int, ...] | None) -> bool:
    """Up to 2019 Keras was imported by itself, and ran on graphs. Keras 3 is imported in the same way."""
    if version is not None or signs & {"eager on", "eager use", "tf_keras"}:
        return False
    statements = (node for unit in units for node in unit.import_statements)
    modules = {getattr(node, "module", None) or alias.name for node in statements for alias in node.names}
    starts = {tuple(module.split(".")[:2]) for module in modules}
    return ("tensorflow", "keras") not in starts and any(start[0] == "keras" for start in starts)


def _parse(version: str | None) -> tuple[int, ...] | None:
    match = re.match(r"(\d+)(?:\.(\d+))?", version or "")
    return tuple(int(part) for part in match.groups() if part) if match else None


def is_graph_mode(signs: set[ModeSign], version: tuple[int, ...] | None) -> bool:
    if "eager off" in signs or "eager on" in signs:
        return "eager on" not in signs
    if "eager use" in signs:
        return "default session" in signs and version is not None and version[0] == 1
    if "needs a graph" in signs:
        return True
    if version is None:
        return "default session" in signs or "graph call" in signs
    return "default session" in signs or version[0] == 1
