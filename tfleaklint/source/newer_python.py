"""Reads grammar that is newer than the host. libcst is slow, so it gets only the statements that the host refuses."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tfleaklint.source.cst import parse_with_libcst
from tfleaklint.source.errors import PastLimitError, UnreadableError
from tfleaklint.source.host_parser import parse_with_host
from tfleaklint.source.lexer import logical_lines, significant
from tfleaklint.source.limits import MAX_SIZE_FOR_LIBCST, check_size

# Every piece of grammar since Python 3.10 leaves one of these marks. Without one, importing libcst is time lost.
NEWER_SYNTAX = re.compile(
    r"""\b(?i:[ft]r?|r[ft])["']|\b(?:type|lazy)\s+\w|\b(?:def|class)\s+\w+\s*\[|\bexcept\b.*[*,]|[\[:,({]\s*\*"""
)
_CONTINUATIONS = frozenset({"elif", "else", "except", "finally"})


def parse_newer_python(code: str) -> ast.Module:
    body: list[ast.stmt] = []
    lines_before = size_for_libcst = 0
    for statement in _top_level_statements(code):
        try:
            tree = _host_opinion(statement)
            if isinstance(tree, UnreadableError):
                size_for_libcst += len(statement)
                tree = _second_opinion(statement, tree, size_for_libcst)
        except UnreadableError as error:
            raise _moved_down(error, lines_before) from None
        body += ast.increment_lineno(tree, lines_before).body
        lines_before += statement.count("\n")
    return ast.Module(body, [])


def _host_opinion(code: str) -> ast.Module | UnreadableError:
    try:
        return parse_with_host(code)
    except UnreadableError as error:
        return error


def _second_opinion(code: str, host_error: UnreadableError, size_for_libcst: int) -> ast.Module:
    if isinstance(host_error, PastLimitError) or not NEWER_SYNTAX.search(code):
        raise host_error
    check_size(size_for_libcst, MAX_SIZE_FOR_LIBCST, "the code that this Python's parser refuses")
    try:
        return parse_with_libcst(code)
    except UnreadableError as error:
        # The host words and places its errors better, but it is wrong if it stopped at syntax that is merely new.
        if isinstance(error, PastLimitError) or _stopped_at_newer_syntax(code, host_error, error):
            raise
        raise host_error from None


def _stopped_at_newer_syntax(code: str, host_error: UnreadableError, libcst_error: UnreadableError) -> bool:
    position, last_line = 0, 0
    for logical in logical_lines(code):
        text, position = code[position : logical[-1].end], logical[-1].end
        last_line += text.count("\n")
        if last_line >= host_error.line:
            return libcst_error.line > last_line and bool(NEWER_SYNTAX.search(text))
    return False


def _moved_down(error: UnreadableError, lines: int) -> UnreadableError:
    cause = re.sub(r"(?<=\bline )\d+", lambda number: str(int(number[0]) + lines), error.cause)
    return type(error)(cause, error.line + lines, error.column)


def _top_level_statements(code: str) -> Iterator[str]:
    start = position = 0
    is_unfinished = False
    for logical in logical_lines(code):
        first = logical[0]
        if first.kind not in ("comment", "newline"):
            if first.start == position and first.text not in _CONTINUATIONS and not is_unfinished:
                yield code[start:position]
                start = position
            is_unfinished = first.text == "@" or significant(logical)[-1].text == ":"
        position = logical[-1].end
    yield code[start:]
