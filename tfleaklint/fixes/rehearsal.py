"""Trying fixes out in memory. One that leaves its own finding's growth would silence nothing, or hide the leak."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate

from tfleaklint.findings import Edit, Finding, Span
from tfleaklint.fixes.applying.batch import apply_batch
from tfleaklint.source import Source

MOST_ROUNDS = 30
Recheck = Callable[[Mapping[str, bytes], Callable[[Finding], bool]], Sequence[Finding]]
"""The findings of a program with other contents in some files, with fixes for those that the predicate picks."""
_Line = tuple[str, int | None, int]


@dataclass
class _Lineage:
    """A finding, followed through the edits: what stands on its lines, or on those that its fixes wrote."""

    kind: str
    loop: _Line | None
    lines: set[_Line]
    heirs: list[Finding]
    tried: set[str] = field(default_factory=set)


def uncured(
    findings: Sequence[Finding], sources: Mapping[str, Source], recheck: Recheck, kind_of: Callable[[str], str]
) -> dict[Finding, Finding]:
    """Those whose growth is still found once their fixes, and the fixes that follow, are made; each with what stays."""
    lineages = {each: _Lineage(kind_of(each.code), _loop_of(each), {_line(each.span)}, [each]) for each in findings}
    current, overlay = dict(sources), dict[str, bytes]()
    for number in range(MOST_ROUNDS):
        # The same fix again shows that it did not cure.
        due = [
            (each, heir.fix)
            for each in lineages.values()
            for heir in each.heirs
            if heir.fix and heir.fix.message not in each.tried
        ]
        fixes = [fix for _, fix in due if all(edit.span.path in current for edit in fix.edits)]
        batch = apply_batch(list({frozenset(fix.edits): fix for fix in fixes}.values()), current, is_first=not number)
        if not batch.applied:
            break
        shifts = _Shifts([edit for fix in batch.applied for edit in fix.edits])
        for lineage in lineages.values():
            lineage.loop, lineage.lines = (
                lineage.loop and shifts.moved(lineage.loop),
                set(map(shifts.moved, lineage.lines)),
            )
        applied = {frozenset(fix.edits) for fix in batch.applied}
        for lineage, fix in due:
            if frozenset(fix.edits) in applied:
                lineage.tried.add(fix.message)
                lineage.lines.update(line for edit in fix.edits for line in shifts.written(edit))
        current.update(batch.sources)
        overlay.update({path: source.content for path, source in batch.sources.items()})
        _find_heirs(list(lineages.values()), partial(recheck, overlay), kind_of)
    return {finding: lineage.heirs[0] for finding, lineage in lineages.items() if lineage.heirs}


def _find_heirs(
    lineages: list[_Lineage],
    check: Callable[[Callable[[Finding], bool]], Sequence[Finding]],
    kind_of: Callable[[str], str],
) -> None:
    heirs: dict[object, list[_Lineage]] = {}
    for lineage in lineages:
        lineage.heirs = []
        for line in lineage.lines:
            heirs.setdefault((lineage.kind, lineage.loop, line), []).append(lineage)

    def lineages_of(finding: Finding) -> list[_Lineage]:
        return heirs.get((kind_of(finding.code), _loop_of(finding), _line(finding.span)), [])

    for finding in check(lambda each: bool(lineages_of(each))):
        for lineage in lineages_of(finding):
            lineage.heirs.append(finding)


def _line(span: Span) -> _Line:
    return span.path, span.cell, span.line


def _loop_of(finding: Finding) -> _Line | None:
    return _line(finding.loop) if finding.loop else None


def _breaks(text: str) -> int:
    return text.count("\n") or text.count("\r")


class _Shifts:
    """Where lines are after some edits."""

    def __init__(self, edits: Sequence[Edit]) -> None:
        self._edits = sorted(edits, key=lambda edit: (edit.span.order, edit.span.end_line, edit.span.end_column))
        self._ends = [(each.span.path, each.span.cell or 0, each.span.end_line) for each in self._edits]
        self._index = {edit: index for index, edit in enumerate(self._edits)}
        growth = (_breaks(each.text) - (each.span.end_line - each.span.line) for each in self._edits)
        self._grown = [0, *accumulate(growth)]

    def _before(self, path: str, cell: int | None, index: int) -> int:
        return self._grown[index] - self._grown[bisect_left(self._ends, (path, cell or 0, 0))]

    def moved(self, line: _Line) -> _Line:
        path, cell, number = line
        index = bisect_left(self._ends, (path, cell or 0, number))
        # What is put above a line ends on it, at or before its first word.
        while (
            index < len(self._ends) and self._ends[index] == (path, cell or 0, number) and _is_above(self._edits[index])
        ):
            index += 1
        return path, cell, number + self._before(path, cell, index)

    def written(self, edit: Edit) -> list[_Line]:
        path, cell, number = _line(edit.span)
        first = number + self._before(path, cell, self._index[edit])
        return (
            [(path, cell, first + offset) for offset in range(_breaks(edit.text.rstrip()) + 1)]
            if edit.text.strip()
            else []
        )


def _is_above(edit: Edit) -> bool:
    return edit.span.end_column == 1 or edit.text.rstrip(" \t").endswith(("\n", "\r"))
