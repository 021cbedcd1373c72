"""Lines as Python counts them. `str.splitlines` will not do: it also breaks at form feeds and U+2028."""

from __future__ import annotations

import re

_LINE_END = re.compile(r"\r\n?|\n")


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def line_starts(text: str) -> list[int]:
    return [0, *(match.end() for match in _LINE_END.finditer(text))]


def character_column(line: str, byte_column: int) -> int:
    """`ast` counts columns in UTF-8 bytes."""
    if line.isascii():
        return max(0, min(byte_column, len(line)))
    return len(line.encode()[: max(0, byte_column)].decode(errors="ignore"))
