"""Fills the marked blocks of the docs and the rule pages from the table.

A page asks for a block with one line, and the command writes what follows it, up to `<!-- end of costs -->`:

    <!-- costs: model-trained model-trained/clear-session -->     these rows; `model-trained/*` is all of its cures
    <!-- costs: all -->                                           every row under its topic, with its name
    <!-- costs: traits -->, <!-- costs: releases -->

The word `time` among the rows shows CPU time in place of memory, and `graph` or `eager` fixes the mode.
"""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from textwrap import fill

from tfleaklint.costs import Cost, Costs, Release, format_bytes, format_seconds
from tfleaklint.costs.measurements import releases, results, row, titles
from tools.environments import ROOT, SetupError, say

_END = "<!-- end of costs -->"
_BLOCK = re.compile(rf"^<!-- costs: (.+) -->\n(?:(?:(?!<!-- costs: ).*\n)*?{_END}\n)?", re.MULTILINE)
_OPTIONS = {"time", "graph", "eager"}
_LEGEND = {
    "…": 'A row with "…" tries a remedy on the loop above it.',
    "flat": '"Flat" means that nothing is kept.',
    "n/a": '"n/a" means that the release, or its mode, lacks the API.',
}


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (head, *rows)]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])


def _columns() -> list[Release]:
    return sorted(releases(), key=lambda release: release.tf_keras)


def _heading(release: Release) -> str:
    return release.number + " `tf_keras`" * release.tf_keras


def _cell(release: Release, program: str, mode: str | None, time: bool) -> str:
    mechanism, _, cure = program.partition("/")
    usual = "eager" if Costs(release).has("eager-by-default") else "graph"
    found = row(release, mechanism, cure, mode or usual)
    if "heap" not in found:
        return "raises" if "raises" in found else "n/a"
    cost = Cost(**found)
    return format_seconds(cost.seconds) if time else format_bytes(cost.bytes) if cost.leaks else "flat"


def _title(program: str) -> str:
    return "… " * ("/" in program) + titles()["programs"][program][1]


def _rule_block(words: Sequence[str]) -> str:
    """Releases that agree share a column, since a rule's page is also read in a terminal and in a tooltip."""
    programs = []
    for pattern in (word for word in words if word not in _OPTIONS):
        if not (matches := fnmatch.filter(titles()["programs"], pattern)):
            raise SetupError(f"the table of costs has no {pattern!r}; docs/versions.md lists its names")
        programs += matches
    mode, time = next((word for word in words if word in ("graph", "eager")), None), "time" in words
    columns = {release: [_cell(release, program, mode, time) for program in programs] for release in _columns()}
    groups = list(_alike(columns, programs, mode, time))
    head = ["CPU time a turn" if time else "Kept a turn", *map(_span, groups)]
    table = _table(head, zip(map(_title, programs), *(columns[group[-1]] for group in groups), strict=True))
    legend = [meaning for word, meaning in _LEGEND.items() if f"| {word} " in table]
    if mode is None:
        legend.append("TensorFlow 1 ran in graph mode, and the others in eager mode.")
    if any(len(group) > 1 for group in groups):
        legend.append("A column for several releases shows the newest of them.")
    return f"{table}\n\n" + fill(" ".join([*legend, "docs/versions.md has every release, and the method."]), 120)


def _alike(
    columns: dict[Release, list[str]], programs: Sequence[str], mode: str | None, time: bool
) -> Iterator[list[Release]]:
    """Runs of releases on which each program gives the same word, or figures within a factor of two."""

    def figure(release: Release, program: str) -> float:
        cost = Costs(release, mode and mode == "graph").cost(*program.split("/"))
        return cost.seconds if time else cost.bytes

    def agree(one: Release, other: Release) -> bool:
        return (one.tf_keras, one.version[0]) == (other.tf_keras, other.version[0]) and all(
            0.5 <= figure(one, program) / figure(other, program) <= 2 if a[0].isdigit() and b[0].isdigit() else a == b
            for program, a, b in zip(programs, columns[one], columns[other], strict=True)
        )

    group: list[Release] = []
    for release in columns:
        if not all(agree(release, other) for other in group):
            yield group
            group = []
        group.append(release)
    yield group


def _span(group: Sequence[Release]) -> str:
    return f"{group[0].number} to " * (len(group) > 1) + _heading(group[-1])


def _measured_modes(program: str) -> list[str]:
    return [mode for mode in ("eager", "graph") if any(program in results(one)[mode] for one in releases())]


def _topic_rows(programs: Sequence[str], mode: str) -> Iterator[list[str]]:
    newest = Costs([release for release in releases() if not release.tf_keras][-1], mode == "graph")
    for program in (program for program in programs if mode in _measured_modes(program)):
        mechanism, _, cure = program.partition("/")
        cost = newest.cost(mechanism, cure)
        cells = [_cell(release, program, mode, time=False) for release in _columns()]
        yield [_title(program), *cells, format_seconds(cost.seconds) if cost else "", f"`{cure or mechanism}`"]


def _everything() -> str:
    parts, programs = [], titles()["programs"]
    for topic, group in groupby(programs, lambda program: programs[program][0]):
        parts.append(f"### {titles()['topics'][topic]}")
        names = list(group)
        for mode in ("eager", "graph"):
            if rows := list(_topic_rows(names, mode)):
                parts.append(_table([f"Each turn, in {mode} mode", *map(_heading, _columns()), "Time", "Name"], rows))
    return "\n\n".join(parts)


def _traits() -> str:
    rows = (
        [title, *("yes" if Costs(release).has(name) else "no" for release in _columns()), f"`{name}`"]
        for name, title in titles()["traits"].items()
    )
    return _table(["Trait", *map(_heading, _columns()), "Name"], rows)


def _releases() -> str:
    rows = ([_heading(one), *(results(one)[part] for part in ("tensorflow", "keras", "python"))] for one in _columns())
    return _table(["Column", "TensorFlow", "Keras", "Python"], rows)


_WHOLE_BLOCKS = {"all": _everything, "traits": _traits, "releases": _releases}


def filled(page: str) -> str:
    """The page with each of its blocks as the table has it now."""

    def block(match: re.Match[str]) -> str:
        request = match[1]
        body = _WHOLE_BLOCKS[request]() if request in _WHOLE_BLOCKS else _rule_block(request.split())
        return f"<!-- costs: {request} -->\n\n{body}\n\n{_END}\n"

    return _BLOCK.sub(block, page)


def paths() -> list[Path]:
    return sorted([*ROOT.glob("docs/*.md"), *ROOT.glob("rules/*.md")])


def update() -> None:
    for path in paths():
        page = path.read_text(encoding="utf-8")
        try:
            current = filled(page)
        except SetupError as error:
            raise SetupError(f"{path.relative_to(ROOT)}: {error}") from None
        if current != page:
            path.write_text(current, encoding="utf-8", newline="\n")
            say(f"Updated {path.relative_to(ROOT)}")
