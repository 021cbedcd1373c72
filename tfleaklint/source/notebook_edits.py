"""Turns edits of cells into edits of the notebook's JSON text, so that nothing else in it is written anew."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence

from tfleaklint.source.errors import EditError
from tfleaklint.source.notebook import source_key
from tfleaklint.source.rewriting import Replacement

_DECODER = json.JSONDecoder(strict=False, parse_int=float)
_BETWEEN_VALUES = re.compile(r"[ \t\r\n,:]*")
_ONE_CHARACTER = re.compile(r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u\w{4}|\\.|.", re.DOTALL)


def json_replacements(text: str, by_cell: Mapping[int | None, Sequence[Replacement]]) -> list[Replacement]:
    found: list[Replacement] = []
    for number, start in enumerate(_cell_starts(text), 1):
        if number in by_cell:
            members = _members(text, start)
            found += _in_source(text, members.get(source_key(members)), by_cell[number])
    return found


def _values(text: str, start: int) -> Iterator[tuple[int, int]]:
    """The extent of each item of the array at `start`; for an object, of each key and value in turn."""
    position = start + 1
    while (gap := _BETWEEN_VALUES.match(text, position)) and text[gap.end()] not in "]}":
        position = _DECODER.raw_decode(text, gap.end())[1]
        yield gap.end(), position


def _members(text: str, start: int) -> dict[str, int]:
    extents = list(_values(text, start))
    keys = [_DECODER.raw_decode(text, key_start)[0] for key_start, _ in extents[::2]]
    return {key: value_start for key, (value_start, _) in zip(keys, extents[1::2], strict=True)}


def _cell_starts(text: str) -> list[int]:
    top = _members(text, text.index("{"))
    if "cells" in top and text[top["cells"]] == "[":
        arrays = [top["cells"]]
    else:
        arrays = [_members(text, sheet)["cells"] for sheet, _ in _values(text, top["worksheets"])]
    return [start for array in arrays for start, _ in _values(text, array)]


def _in_source(text: str, start: int | None, replacements: Sequence[Replacement]) -> Iterator[Replacement]:
    if start is None or text[start] == "[":
        strings = [] if start is None else list(_values(text, start))
        if start is None or not strings:
            raise EditError("the cell is empty")
        # Jupyter keeps one string per line, so a new line end also starts a new string.
        separator = text[strings[0][1] : strings[1][0]] if len(strings) > 1 else "," + text[start + 1 : strings[0][0]]
        line_break = f'"{separator}"'
    else:
        strings, line_break = [(start, _DECODER.raw_decode(text, start)[1])], ""
    units = [unit.span() for first, last in strings for unit in _ONE_CHARACTER.finditer(text, first + 1, last - 1)]
    offsets = [*(first for first, _ in units), strings[-1][1] - 1]
    escapes_non_ascii = text.isascii() and "\\u" in text
    previous_end = 0
    for replacement in replacements:
        first, lines = offsets[replacement.start], re.split(r"(?<=\n)", replacement.text)
        if replacement is replacements[-1] and replacement.end == len(units) and not lines[-1]:
            # No empty string is left at the end of the list.
            lines.pop()
            if not lines and replacement.start > previous_end:
                first = units[replacement.start - 1][1]
        escaped = line_break.join(json.dumps(line, ensure_ascii=escapes_non_ascii)[1:-1] for line in lines)
        yield Replacement(first, offsets[replacement.end], escaped)
        previous_end = replacement.end
