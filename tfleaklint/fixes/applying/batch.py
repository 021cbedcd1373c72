"""Chooses the fixes that can be applied together in one round, and applies them."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from tfleaklint.findings import Edit, Fix, Span
from tfleaklint.fixes.applying.soundness import check_still_sound
from tfleaklint.source import EditError, Source, read_source
from tfleaklint.syntax.identifiers import identifiers

_Line = tuple[str, int | None, int]
_BINDING = re.compile(
    r"(?:^|; )[ \t]*(?:(?:\w+\.)*(\w+(?:, \w+)*) = |(?:def|import|(?:import|from) .* as) (\w+)(?=\(|$))", re.MULTILINE
)
_NUMBER = re.compile(r"_\d+$")
_PROSE = r"""#[^\r\n]*|"(?:[^"\\\r\n]|\\.)*"|'(?:[^'\\\r\n]|\\.)*'"""


@dataclass
class Batch:
    applied: list[Fix] = field(default_factory=list)
    dropped: dict[Fix, str] = field(default_factory=dict)
    """Fixes that would have broken a file, each with the cause."""
    sources: dict[str, Source] = field(default_factory=dict)
    """The files that the applied fixes edit, as they are afterwards."""


def apply_batch(fixes: Sequence[Fix], sources: Mapping[str, Source], *, is_first: bool = True) -> Batch:
    """Apply as many of the fixes as fit together; the earlier of two that clash wins.

    Of two that make up the same name, the later waits in a first round, since it may then find the name ready made.
    After that it takes another, so that the number of rounds does not grow with the number of fixes.
    """
    words = {path: identifiers(source) for path, source in sources.items()}
    dropped: dict[Fix, str] = {}
    while True:
        chosen = _compatible([fix for fix in fixes if fix not in dropped], sources, words, is_first)
        try:
            return Batch(list(chosen), dropped, _apply(list(chosen.values()), sources))
        except EditError as error:
            index, cause = _first_to_break(list(chosen.values()), sources, str(error))
            dropped[list(chosen)[index]] = cause


def _compatible(
    fixes: Sequence[Fix], sources: Mapping[str, Source], words: Mapping[str, set[str]], is_first: bool
) -> dict[Fix, Fix]:
    """Each fix that is chosen, with the form in which it is applied."""
    chosen: dict[Fix, Fix] = {}
    made: set[Edit] = set()
    spans_on_line: defaultdict[_Line, set[Span]] = defaultdict(set)
    names: set[tuple[str, str]] = set()
    numbers: Counter[str] = Counter()
    for given in fixes:
        fix, bound = given, _bound_by(given, sources)
        for path, name in sorted(names.intersection(bound)) if not is_first else ():
            if name not in words[path] and bound[path, name]:
                stem = _NUMBER.sub("", name)
                while (
                    (other := f"{stem}_{numbers[stem] + 2}") in words[path]
                    or (path, other) in names
                    or (path, other) in bound
                ):
                    numbers[stem] += 1
                fix, bound[path, other] = renamed(fix, path, name, other, attributes=True), bound.pop((path, name))
        touched = [(line, edit.span) for edit in fix.edits for line in _lines(edit.span)]
        # Two fixes that make the same insertion need it once: the later is worked out again in the next round.
        clashes = any(_overlap(span, other) for line, span in touched for other in spans_on_line[line])
        if not clashes and made.isdisjoint(fix.edits) and names.isdisjoint(bound):
            chosen[given] = fix
            names.update(bound)
            made.update(fix.edits)
            for line, span in touched:
                spans_on_line[line].add(span)
    return chosen


def renamed(fix: Fix, path: str, name: str, other: str, *, attributes: bool = False) -> Fix:
    """The fix with another name for one that it makes up. Comments and strings that it moves stay as they are."""
    pattern = re.compile(rf"{_PROSE}|(?<![\w{'' if attributes else '.'}]){name}\b")
    edits = (
        replace(each, text=pattern.sub(lambda found: other if found[0] == name else found[0], each.text))
        if each.span.path == path
        else each
        for each in fix.edits
    )
    return replace(fix, edits=tuple(edits))


def _lines(span: Span) -> list[_Line]:
    return [(span.path, span.cell, line) for line in range(span.line, span.end_line + 1)]


def _overlap(one: Span, other: Span) -> bool:
    return _starts_before_end(one, other) and _starts_before_end(other, one)


def _starts_before_end(one: Span, other: Span) -> bool:
    return (one.line, one.column) < (other.end_line, other.end_column)


def _bound_by(fix: Fix, sources: Mapping[str, Source]) -> dict[tuple[str, str], bool]:
    """The names that a fix binds without merely moving their binding, each with whether another would do."""
    bound = {(edit.span.path, name): is_free for edit in fix.edits for name, is_free in _bindings(edit.text)}
    unbound = {(edit.span.path, name) for edit in fix.edits for name, _ in _bindings(_replaced_text(edit, sources))}
    return {name: is_free for name, is_free in bound.items() if name not in unbound}


def _bindings(text: str) -> list[tuple[str, bool]]:
    found = _BINDING.findall(text.replace("\r", "\n"))
    return [(name, bool(assigned)) for assigned, other in found for name in (assigned or other).split(", ")]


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


def _first_to_break(fixes: Sequence[Fix], sources: Mapping[str, Source], cause: str) -> tuple[int, str]:
    """Bisect for a fix that fails when added to those before it."""
    sound, broken = 0, len(fixes)
    while broken - sound > 1:
        middle = (sound + broken) // 2
        try:
            _apply(fixes[:middle], sources)
            sound = middle
        except EditError as error:
            broken, cause = middle, str(error)
    return broken - 1, cause
