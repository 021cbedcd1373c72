"""The edit that silences one finding with a comment."""

from __future__ import annotations

import re

from tfleaklint.findings import Edit, Finding, Span
from tfleaklint.source.lexer import tokens
from tfleaklint.source.lines import with_plain_line_ends

_LISTED_CODES = re.compile(r"#\s*noqa\s*:\s*[A-Z]+[0-9]+(?:[,\s]+[A-Z]+[0-9]+)*", re.IGNORECASE)


def noqa_edit(finding: Finding, text: str) -> Edit:
    """`text` is that of the finding's script or cell."""
    code = with_plain_line_ends(text.removeprefix("\ufeff")) + "\n"
    end, comment = _first_commentable_end(code, finding.span.line)
    # flake8 reads only the first noqa of a line, so the code joins a list that is already there.
    if listed := _LISTED_CODES.search(comment):
        start = end = end - len(comment) + listed.end()
        insertion = f", {finding.code}"
    else:
        start = len(code[:end].rstrip(" \t"))
        insertion = f"  # noqa: {finding.code}"
    line, line_start = code.count("\n", 0, start) + 1, code.rfind("\n", 0, start)
    return Edit(Span(finding.span.path, finding.span.cell, line, start - line_start, line, end - line_start), insertion)


def _first_commentable_end(code: str, line: int) -> tuple[int, str]:
    """From this line on, the first line end that is neither in a string nor escaped, and the comment before it."""
    line_start = sum(len(text) + 1 for text in code.split("\n")[: line - 1])
    comment = ""
    for token in tokens(code):
        if token.kind == "newline" and token.start >= line_start:
            return token.start, comment
        comment = token.text if token.kind == "comment" else ""
    return len(code) - 1, ""
