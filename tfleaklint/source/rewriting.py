"""Rewrites of source text that keep every line in its place and remember where each column came from."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import NamedTuple

from tfleaklint.source.lines import line_starts


class Replacement(NamedTuple):
    start: int
    end: int
    text: str


class _Shift(NamedTuple):
    new_start: int
    new_end: int
    old_start: int
    old_end: int


def splice(text: str, replacements: Iterable[Replacement]) -> str:
    """Apply replacements that are sorted and do not overlap."""
    pieces = []
    position = 0
    for start, end, new in replacements:
        pieces += [text[position:start], new]
        position = end
    return "".join([*pieces, text[position:]])


class Rewrite:
    """A text after replacements, none of which adds or removes a line end."""

    def __init__(self, original: str, replacements: Sequence[Replacement]) -> None:
        ordered: list[Replacement] = []
        for replacement in sorted(replacements, key=itemgetter(0, 1)):
            # Broken code can match two patterns at one place.
            if not ordered or ordered[-1].end <= replacement.start:
                ordered.append(replacement)
        self.text = splice(original, ordered)
        self._shifts: dict[int, list[_Shift]] = {}
        starts = line_starts(original)
        for start, end, new in ordered:
            line = bisect_right(starts, start)
            shifts = self._shifts.setdefault(line, [])
            column = start - starts[line - 1]
            new_column = column + (shifts[-1].new_end - shifts[-1].old_end if shifts else 0)
            shifts.append(_Shift(new_column, new_column + len(new), column, column + end - start))

    def original_column(self, line: int, column: int, *, is_end: bool) -> int:
        """A position inside new text widens to the edge of the text that it replaced."""
        shifts = self._shifts.get(line, [])
        count = bisect_right(shifts, column - is_end, key=itemgetter(0))
        if count == 0:
            return column
        shift = shifts[count - 1]
        if column >= shift.new_end:
            return shift.old_end + column - shift.new_end
        return shift.old_end if is_end else shift.old_start


def original_column(rewrites: Sequence[Rewrite], line: int, column: int, *, is_end: bool = False) -> int:
    for rewrite in reversed(rewrites):
        column = rewrite.original_column(line, column, is_end=is_end)
    return column
