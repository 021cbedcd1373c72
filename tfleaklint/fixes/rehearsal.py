"""Trying fixes out in memory. One that leaves its own finding's growth would silence nothing, or hide the leak."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from tfleaklint.findings import Edit, Finding, Span
from tfleaklint.fixes.applying.batch import apply_batch
from tfleaklint.source import Source

MOST_ROUNDS = 30
Recheck = Callable[[Mapping[str, bytes]], Sequence[Finding]]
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
        on_line: dict[tuple[str, _Line | None, _Line], list[Finding]] = {}
        for each in recheck(overlay):
            on_line.setdefault((kind_of(each.code), _loop_of(each), _line(each.span)), []).append(each)
        for lineage in lineages.values():
            lineage.heirs = [
                each for line in sorted(lineage.lines) for each in on_line.get((lineage.kind, lineage.loop, line), ())
            ]
    return {finding: lineage.heirs[0] for finding, lineage in lineages.items() if lineage.heirs}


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
