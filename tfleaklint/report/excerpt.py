"""A line of source with a stretch of it underlined, as wide as a terminal draws them."""

from __future__ import annotations

import unicodedata
from typing import NamedTuple

from tfleaklint.findings import Span
from tfleaklint.report.escape import inert

_CONTEXT = 60
_LONGEST_MARK = 100


class Excerpt(NamedTuple):
    text: str
    indent: int
    width: int


def excerpt(line: str, span: Span) -> Excerpt:
    start = min(span.column - 1, len(line))
    end = max(start, span.end_column - 1 if span.end_line == span.line else len(line.rstrip()))
    end = min(end, start + _LONGEST_MARK)
    before, marked, after = line[:start], line[start:end], line[end:].rstrip()
    if len(before) > _CONTEXT + 3:
        before = "..." + before[-_CONTEXT:]
    if len(after) > _CONTEXT + 3:
        after = after[:_CONTEXT] + "..."
    indent = _width(_shown(before))
    return Excerpt(_shown(before + marked + after), indent, max(1, _width(_shown(before + marked)) - indent))


def _shown(text: str) -> str:
    return inert(text.replace("\t", "    "))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    drawn = (character for character in text if unicodedata.category(character) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in drawn)
