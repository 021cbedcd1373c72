"""Runs libcst's parser within its limits."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tfleaklint.source.errors import PastLimitError, UnreadableError
from tfleaklint.source.lexer import fields, tokens
from tfleaklint.source.limits import MAX_DEPTH
from tfleaklint.source.nesting import check_branches, check_expressions
from tfleaklint.source.rewriting import Replacement, splice


def parse_with_libcst(code: str) -> ast.Module:
    check_expressions(code, MAX_DEPTH)
    check_branches(code)

    readable = splice(code, _templates_as_f_strings(code, 0, len(code)))

    import libcst

    from tfleaklint.source.cst.statements import StatementLowering

    try:
        module = libcst.parse_module(readable + "\n")
        return StatementLowering(module, code).module(module)
    except libcst.ParserSyntaxError as error:
        raise UnreadableError(_cause(error.message), error.raw_line, error.raw_column) from None
    except (libcst.CSTValidationError, libcst.CSTLogicError) as error:
        raise UnreadableError(f"invalid syntax: {error}") from None
    except (RecursionError, KeyError):  # libcst's position provider turns the one into the other.
        raise PastLimitError("the code is nested too deeply for libcst") from None


def _cause(message: str) -> str:
    """libcst's own words, unless they only list every token that could have come next."""
    detail = re.match(r"(?:\w+ error: )?(?!.*one of)(.+?)(?: at byte range.*)?$", message)
    return f"invalid syntax: {detail[1][0].lower()}{detail[1][1:]}" if detail else "invalid syntax"


def _templates_as_f_strings(code: str, start: int, end: int) -> Iterator[Replacement]:
    """To the analysis a t-string is an f-string, and libcst fails on two t-strings in a row."""
    for token in tokens(code, start):
        if token.start >= end:
            return
        if token.kind == "string":
            if letter := re.match(r"[rR]?[tT]", token.text):
                yield Replacement(token.start + letter.end() - 1, token.start + letter.end(), "f")
            for field in fields(code, token):
                yield from _templates_as_f_strings(code, field.start, field.end)
