"""Positions in a text, between our characters and the protocol's code units.

pygls has its own conversions, but they also break lines at form feeds and U+2028, where editors do not.
"""

from __future__ import annotations

from difflib import SequenceMatcher
from functools import cached_property
from itertools import pairwise

from lsprotocol import types

from tfleaklint.findings import Span
from tfleaklint.source.lines import line_starts

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Text:
    def __init__(self, text: str, encoding: str) -> None:
        self.text = text
        self._codec, self._unit = _CODECS[encoding]

    @cached_property
    def _starts(self) -> list[int]:
        return line_starts(self.text)

    def line(self, index: int) -> str:
        if index >= len(self._starts):
            return ""
        end = self._starts[index + 1] if index + 1 < len(self._starts) else None
        return self.text[self._starts[index] : end].rstrip("\r\n")

    def units(self, text: str) -> int:
        return len(text.encode(self._codec, "surrogatepass")) // self._unit

    def position(self, line: int, column: int) -> types.Position:
        """From a line and a column that count from 1, in characters, and after any byte order mark."""
        if line > len(self._starts):
            return types.Position(len(self._starts) - 1, self.units(self.line(len(self._starts) - 1)))
        mark = line == 1 and self.text.startswith("\ufeff")
        return types.Position(line - 1, self.units(self.line(line - 1)[: column - 1 + mark]))

    def range(self, span: Span) -> types.Range:
        return types.Range(self.position(span.line, span.column), self.position(span.end_line, span.end_column))

    def offset(self, position: types.Position) -> int:
        """A position beyond its line, or beyond the text, stands for the end of it."""
        if position.line >= len(self._starts):
            return len(self.text)
        line = self.line(position.line)
        characters = units = 0
        while characters < len(line) and units < position.character:
            units += self.units(line[characters])
            characters += 1
        return self._starts[position.line] + characters

    def changed(self, where: types.Range, replacement: str) -> str:
        return self.text[: self.offset(where.start)] + replacement + self.text[self.offset(where.end) :]

    def edits_towards(self, new_text: str) -> list[types.TextEdit]:
        """Whole-line edits, so that the cursor and the marks on other lines stay where they are."""
        old, new = _lines(self.text.removeprefix("\ufeff")), _lines(new_text.removeprefix("\ufeff"))
        return [
            types.TextEdit(
                types.Range(self.position(start + 1, 1), self.position(end + 1, 1)), "".join(new[first:last])
            )
            for tag, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes()
            if tag != "equal"
        ]


def _lines(text: str) -> list[str]:
    return [text[start:end] for start, end in pairwise([*line_starts(text), len(text)])]
