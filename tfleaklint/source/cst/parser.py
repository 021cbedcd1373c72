"""Runs libcst's parser within its limits."""

from __future__ import annotations

import ast

from tfleaklint.source.errors import UnreadableError
from tfleaklint.source.limits import MAX_DEPTH
from tfleaklint.source.nesting import check_branches, check_expressions


def parse_with_libcst(code: str) -> ast.Module:
    check_expressions(code, MAX_DEPTH)
    check_branches(code)

    import libcst

    from tfleaklint.source.cst.statements import StatementLowering

    try:
        module = libcst.parse_module(code + "\n")
        return StatementLowering(module, code).module(module)
    except libcst.ParserSyntaxError as error:
        raise UnreadableError("invalid syntax", error.raw_line, error.raw_column) from None
    except libcst.CSTValidationError as error:
        raise UnreadableError(f"invalid syntax: {error}") from None
    except (RecursionError, KeyError):  # libcst's position provider turns the one into the other.
        raise UnreadableError("the code is nested too deeply for libcst") from None
