"""Making new libcst nodes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeVar

import libcst as cst
from libcst.helpers import parse_template_expression, parse_template_statement

Expression = cst.BaseExpression
Statement = cst.BaseStatement
Line = cst.BaseStatement | cst.EmptyLine
_Node = TypeVar("_Node", bound=cst.CSTNode)

BLANK_LINE = cst.EmptyLine(indent=False)
_MODULE = cst.Module([])
_LOOSE = (cst.BooleanOperation, cst.Comparison, cst.IfExp, cst.Lambda, cst.NamedExpr, cst.UnaryOperation, cst.Yield)


def expression(template: str, **parts: Expression | str) -> Expression:
    """`{name}` in the template stands for a part. One given as text is a name, with any attributes."""
    return parse_template_expression(template, config=_MODULE.config_for_parsing, **_nodes(parts))


def statement(template: str, **parts: Expression | str) -> cst.BaseStatement:
    return parse_template_statement(template, config=_MODULE.config_for_parsing, **_nodes(parts))


def _nodes(parts: dict[str, Expression | str]) -> dict[str, Expression]:
    return {name: _parsed(part) if isinstance(part, str) else part for name, part in parts.items()}


def _parsed(text: str) -> Expression:
    return cst.Name(text) if text.isidentifier() else cst.parse_expression(text)


def assignment(target: Expression | str, value: Expression | str) -> cst.BaseStatement:
    parts = _nodes({"target": target, "value": value})
    return cst.SimpleStatementLine([cst.Assign([cst.AssignTarget(parts["target"])], parts["value"])])  # type: ignore[arg-type]


def guarded(test: Expression, body: Sequence[cst.BaseStatement]) -> cst.If:
    return cst.If(test, cst.IndentedBlock(body))


def call(function: Expression, arguments: Iterable[Expression]) -> cst.Call:
    return cst.Call(function, [cst.Arg(each) for each in arguments])


def keyword(name: str, value: Expression) -> cst.Arg:
    nothing = cst.SimpleWhitespace("")
    return cst.Arg(value, cst.Name(name), cst.AssignEqual(nothing, nothing))


def listed(items: Iterable[Expression]) -> cst.List:
    return cst.List([cst.Element(each) for each in items])


def together(items: Sequence[Expression]) -> Expression:
    """The one item, or a tuple of several."""
    return items[0] if len(items) == 1 else cst.Tuple([cst.Element(each) for each in items])


def names(identifiers: Sequence[str]) -> Expression:
    """`a`, or `a, b`."""
    return together([cst.Name(each) for each in identifiers]).with_changes(lpar=(), rpar=())


def parenthesized(node: Expression) -> Expression:
    return node.with_changes(lpar=[cst.LeftParen(), *node.lpar], rpar=[*node.rpar, cst.RightParen()])


def compared(node: Expression) -> Expression:
    """A node as one side of a comparison."""
    is_sign = isinstance(node, cst.UnaryOperation) and not isinstance(node.operator, cst.Not)
    return parenthesized(node) if isinstance(node, _LOOSE) and not is_sign and not node.lpar else node


def code_of(node: cst.CSTNode) -> str:
    return _MODULE.code_for_node(node)


def transformed(node: _Node, transformer: cst.CSTTransformer) -> _Node:
    """For a transformer that takes nothing out, and leaves an expression an expression."""
    result: _Node = node.visit(transformer)  # type: ignore[assignment]
    return result
