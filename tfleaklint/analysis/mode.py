"""Whether a program builds graphs or runs eagerly, and on which TensorFlow."""

from __future__ import annotations

import re

from tfleaklint.analysis.interpreter.machine import ModeSign
from tfleaklint.analysis.units import Unit


def version_of(signs: set[ModeSign], units: list[Unit], project_version: str | None) -> tuple[int, ...] | None:
    """The source is believed before the project, which only fills in what the source leaves open."""
    declared = _parse(units[0].source.tf_version) or _parse(project_version)
    shown = None
    if ("tf1 name" in signs) != ("tf2 name" in signs):
        shown = 1 if "tf1 name" in signs else 2
    if shown is not None and (declared is None or declared[0] != shown):
        return (shown,)
    return declared or ((1,) if any(unit.source.python2 for unit in units) else None)


def _parse(version: str | None) -> tuple[int, ...] | None:
    match = re.match(r"(\d+)(?:\.(\d+))?", version or "")
    return tuple(int(part) for part in match.groups() if part) if match else None


def is_graph_mode(signs: set[ModeSign], version: tuple[int, ...] | None) -> bool:
    if "eager off" in signs or "eager on" in signs:
        return "eager on" not in signs
    if "eager use" in signs:
        return "default session" in signs and version is not None and version[0] == 1
    return "default session" in signs or (version is not None and version[0] == 1)
