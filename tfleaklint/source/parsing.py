"""Parses one script or cell: with the host's parser if it can, and otherwise in whichever dialect fits."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from tfleaklint.source import limits
from tfleaklint.source.errors import OpaqueError, PastLimitError, UnreadableError
from tfleaklint.source.host_parser import parse_with_host
from tfleaklint.source.rewriting import Rewrite, original_column

IPYTHON = "ipython"
PYTHON2 = "python2"
OTHER_PYTHON3 = "other python3"

# The one Python 2 statement that Python 3 parses as something else.
_PRINT_TO_FILE = re.compile(r"print[ \t]*>>")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Parsed(NamedTuple):
    tree: ast.Module
    code: str
    rewrites: tuple[Rewrite, ...] = ()
    dialects: frozenset[str] = frozenset()


def parse(code: str, *, is_cell: bool) -> Parsed | None:
    """Parse text with "\\n" line ends. None is for a cell in another language."""
    language = "python"
    if is_cell and "%" in code:
        from tfleaklint.source.magics import cell_language

        language = cell_language(code)
    if language == "other":
        return None
    try:
        parsed = _parse_python(_with_parsable_characters(code), is_cell)
    except UnreadableError:
        if language == "unknown":
            return None
        raise
    try:
        limits.check_depth(parsed.tree, parsed.code)
    except UnreadableError as error:
        error.column = original_column(parsed.rewrites, error.line, error.column)
        raise
    return parsed


def _with_parsable_characters(code: str) -> str:
    if "\0" in code:
        cause = "it holds a NUL character, as binary data and UTF-16 without a byte order mark do"
        raise OpaqueError.at_offset(cause, code, code.index("\0"))
    code = code.removesuffix("\x1a\n").removesuffix("\x1a")  # DOS editors end a file with Ctrl-Z.
    return code if code.isascii() else _SURROGATE.sub("\ufffd", code)


def _parse_python(code: str, is_cell: bool) -> Parsed:
    try:
        plain: Parsed | UnreadableError = Parsed(parse_with_host(code), code)
    except PastLimitError:
        raise
    except UnreadableError as error:
        plain = error
    if isinstance(plain, Parsed) and not _PRINT_TO_FILE.search(code):
        return plain
    from tfleaklint.source.dialects import parse_dialect

    return parse_dialect(code, plain, is_cell=is_cell)
