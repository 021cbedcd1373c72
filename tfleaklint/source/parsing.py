"""Parses one script or cell: with the host's parser if it can, and otherwise in whichever dialect fits."""

from __future__ import annotations

import ast
import warnings
from typing import NamedTuple

from tfleaklint.source import limits
from tfleaklint.source.errors import UnreadableError
from tfleaklint.source.rewriting import Rewrite

_FILENAME = "<tfleaklint>"


class Parsed(NamedTuple):
    tree: ast.Module
    code: str
    rewrites: tuple[Rewrite, ...] = ()
    dialects: frozenset[str] = frozenset()


def parse_with_cpython(code: str) -> ast.Module:
    # The user's invalid escapes are not ours to warn of. Unlike `catch_warnings`, a filter is safe among threads.
    warnings.filterwarnings("ignore", module=_FILENAME)
    try:
        return ast.parse(code, _FILENAME)
    except SyntaxError as error:
        raise UnreadableError(f"syntax error: {error.msg}", error.lineno or 1, (error.offset or 1) - 1) from None
    except (RecursionError, MemoryError):
        raise UnreadableError("the code is nested too deeply for Python's parser") from None


def parse(code: str, *, is_cell: bool) -> Parsed | None:
    limits.check_before_cpython(code)
    tree = parse_with_cpython(code)
    limits.check_depth(tree, code)
    return Parsed(tree, code)
