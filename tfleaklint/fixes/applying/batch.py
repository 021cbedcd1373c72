"""Chooses the fixes that can be applied together in one round, and applies them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tfleaklint.findings import Edit, Fix, Span
from tfleaklint.fixes.applying.soundness import check_still_sound
from tfleaklint.source import EditError, Source, read_source
from tfleaklint.syntax.identifiers import identifiers

_Line = tuple[str, int | None, int]
_IDENTIFIER = re.compile(r"[^\W\d]\w*")
_BINDING = re.compile(r"^[ \t]*(?:(?:\w+\.)*(\w+) = |import (\w+))", re.MULTILINE)


@dataclass
class Batch:
    applied: list[Fix] = field(default_factory=list)
    dropped: dict[Fix, str] = field(default_factory=dict)
    """Fixes that would have broken a file, each with the cause."""
    sources: dict[str, Source] = field(default_factory=dict)
    """The files that the applied fixes edit, as they are afterwards."""


def apply_batch(fixes: Sequence[Fix], sources: Mapping[str, Source]) -> Batch:
    """Apply as many of the fixes as fit together; the earlier of two that clash wins."""
    words = {path: identifiers(source) for path, source in sources.items()}
    dropped: dict[Fix, str] = {}
    while True:
        chosen = _compatible([fix for fix in fixes if fix not in dropped], sources, words)
        try:
            return Batch(chosen, dropped, _apply(chosen, sources))
        except EditError as error:
            culprit, cause = _first_to_break(chosen, sources, str(error))
            dropped[culprit] = cause


def _compatible(fixes: Sequence[Fix], sources: Mapping[str, Source], words: Mapping[str, set[str]]) -> list[Fix]:
    chosen = []
    edits_on_line: defaultdict[_Line, list[Edit]] = defaultdict(list)
    names: set[tuple[str, str]] = set()
    for fix in fixes:
        new_names = _new_names(fix, sources, words)
        touched = [(line, edit) for edit in fix.edits for line in _lines(edit.span)]
        clashes = any(_clash(edit, other) for line, edit in touched for other in edits_on_line[line])
        if not clashes and names.isdisjoint(new_names):
            chosen.append(fix)
            names |= new_names
            for line, edit in touched:
                edits_on_line[line].append(edit)
    return chosen


def _lines(span: Span) -> list[_Line]:
    return [(span.path, span.cell, line) for line in range(span.line, span.end_line + 1)]


def _clash(one: Edit, other: Edit) -> bool:
    """Two fixes that make the same insertion need it once: the later is worked out again in the next round."""
    return one == other or (_starts_before_end(one.span, other.span) and _starts_before_end(other.span, one.span))


def _starts_before_end(one: Span, other: Span) -> bool:
    return (one.line, one.column) < (other.end_line, other.end_column)


def _new_names(fix: Fix, sources: Mapping[str, Source], words: Mapping[str, set[str]]) -> set[tuple[str, str]]:
    """Identifiers that the file lacks, and names that the fix binds without merely moving their binding."""
    names = set()
    for edit in fix.edits:
        path = edit.span.path
        names |= {(path, word) for word in _IDENTIFIER.findall(edit.text) if word not in words[path]}
    bound = {(edit.span.path, name) for edit in fix.edits for name in _bindings(edit.text)}
    unbound = {(edit.span.path, name) for edit in fix.edits for name in _bindings(_replaced_text(edit, sources))}
    return names | (bound - unbound)


def _bindings(text: str) -> list[str]:
    return [assigned or imported for assigned, imported in _BINDING.findall(text.replace("\r", "\n"))]


def _replaced_text(edit: Edit, sources: Mapping[str, Source]) -> str:
    span = edit.span
    try:
        cell = sources[span.path].cells[span.cell]
        return cell.text[cell.offset(span.line, span.column) : cell.offset(span.end_line, span.end_column)]
    except (KeyError, EditError):
        return ""  # Applying the edit reports it.


def _apply(fixes: Sequence[Fix], sources: Mapping[str, Source]) -> dict[str, Source]:
    edits_by_path: dict[str, list[Edit]] = {}
    for fix in fixes:
        for edit in fix.edits:
            edits_by_path.setdefault(edit.span.path, []).append(edit)
    results = {}
    for path, edits in edits_by_path.items():
        results[path] = read_source(path, sources[path].edited(edits))
        check_still_sound(sources[path], results[path])
    return results


def _first_to_break(fixes: Sequence[Fix], sources: Mapping[str, Source], cause: str) -> tuple[Fix, str]:
    """Bisect for a fix that fails when added to those before it."""
    sound, broken = 0, len(fixes)
    while broken - sound > 1:
        middle = (sound + broken) // 2
        try:
            _apply(fixes[:middle], sources)
            sound = middle
        except EditError as error:
            broken, cause = middle, str(error)
    return fixes[broken - 1], cause
