"""Ops by what their construction needs to know of their inputs. Names are the last part of a canonical name."""

from __future__ import annotations

import ast
from collections.abc import Collection

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.tree import last_name
from tfleaklint.knowledge import trait

UNARY = trait("unary-ops")
BINARY = trait("binary-ops")
COMPARISONS = trait("comparison-ops")
CONVERSIONS = trait("conversion-ops")
REDUCTIONS = trait("reduction-ops")
ASSIGNMENTS = trait("assignment-ops")
INFALLIBLE = trait("infallible-ops")
_ANY_SIZE = UNARY | BINARY | COMPARISONS | CONVERSIONS | REDUCTIONS | ASSIGNMENTS | INFALLIBLE
_ANY_SIZE |= trait("any-size-ops")


def name_of(code: Code, op: ast.AST) -> str:
    """An operator has no name."""
    return code.library_name(op).rpartition(".")[2] or (last_name(op) if isinstance(op, ast.Call) else "")


def is_arithmetic(op: ast.AST) -> bool:
    return isinstance(op, (ast.BinOp, ast.UnaryOp, ast.Compare)) and not isinstance(getattr(op, "op", op), ast.MatMult)


def takes_any_size(code: Code, op: ast.AST, holes: Collection[ast.AST]) -> bool:
    """Whether an op can be built on an input that is empty. An index that is fed is checked only when it is run."""
    if isinstance(op, ast.Subscript):
        return op.slice in holes
    return is_arithmetic(op) or name_of(code, op) in _ANY_SIZE
