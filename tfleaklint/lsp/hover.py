"""A rule's page, for the finding or the noqa code under the pointer."""

from __future__ import annotations

import re

from lsprotocol import types

from tfleaklint.catalogue import RULES
from tfleaklint.lsp.documents import Buffer
from tfleaklint.lsp.snapshot import Snapshot


def hover(snapshot: Snapshot, uri: str, position: types.Position) -> types.Hover | None:
    found = snapshot.find(uri)
    if found is None:
        return None
    _, buffer = found
    places = [(finding.code, where) for finding, where in snapshot.findings_in(buffer)]
    for code, where in _codes_in_noqa(buffer, position.line) + places:
        if where.start <= position <= where.end:
            # Only our own page goes out as Markdown: nothing of the user's text can become markup.
            return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, RULES[code].page()), where)
    return None


def _codes_in_noqa(buffer: Buffer, index: int) -> list[tuple[str, types.Range]]:
    line = buffer.text.line(index)
    if "noqa" not in line.lower():
        return []
    return [
        (code, types.Range(*(types.Position(index, buffer.text.units(line[:end])) for end in match.span())))
        for match in re.finditer(r"\b[A-Z]+\d+", line, re.IGNORECASE)
        if (code := match[0].upper()) in RULES
    ]
