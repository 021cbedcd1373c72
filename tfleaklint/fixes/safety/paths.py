"""The way from the start of a statement to one of its parts: the tests that it passes, and what runs first."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from tfleaklint.analysis.flow import purity
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import definition_chain
from tfleaklint.analysis.flow.tree import COMPREHENSIONS, position
from tfleaklint.analysis.values import Generator, Instance
from tfleaklint.fixes.verdicts import Refusal

_NO_ROOM = "it stands in an expression that leaves no room for a statement"


class Test(NamedTuple):
    expression: ast.expr
    outcome: bool


class Path(NamedTuple):
    start: ast.stmt
    """The node's statement or, for an `elif`, its `if`."""
    tests: list[Test]
    """In the order in which they are made."""
    earlier: list[ast.AST]
    """What else is evaluated on the way."""


def path_to(code: Code, node: ast.AST) -> Path:
    """For the test of a `while`, the way to its first evaluation."""
    start = code.statement(node)
    while (head := code.parent(start)) and isinstance(head, ast.If) and _is_elif(code, start, head):
        start = head
    path = Path(start, [], [])
    for child, parent in code.steps(node, start):
        if isinstance(parent, (*COMPREHENSIONS, ast.Lambda, ast.ExceptHandler, ast.withitem, ast.match_case)):
            raise Refusal(_NO_ROOM)
        if isinstance(parent, ast.Compare) and child in parent.comparators[1:]:
            raise Refusal(_NO_ROOM)
        if isinstance(parent, ast.Assert) and child is parent.msg:
            raise Refusal(_NO_ROOM)
        if isinstance(parent, (ast.If, ast.IfExp)):
            path.tests[:0] = [] if child is parent.test else [Test(parent.test, child is parent.body)]
        elif isinstance(parent, ast.BoolOp):
            before = (each for each in parent.values if position(each) < position(child))
            path.tests[:0] = [Test(each, isinstance(parent.op, ast.And)) for each in before]
        else:
            path.earlier.extend(each for each in ast.iter_child_nodes(parent) if position(each) < position(child))
    if any(isinstance(each, ast.NamedExpr) for each in ast.walk(start) if not hasattr(start, "body")):
        raise Refusal("its statement binds a name on the way")
    return path


def _is_elif(code: Code, statement: ast.stmt, head: ast.If) -> bool:
    source = code.tree(head).source
    span = source.span(statement)
    return statement in head.orelse and source.line_text(span.cell, span.line).startswith("elif", span.column - 1)


def require_direct(code: Code, node: ast.AST) -> None:
    """That a node is evaluated exactly once whenever its statement is, and so can be worked out just before."""
    path = path_to(code, node)
    if path.tests or isinstance(path.start, ast.While):
        raise Refusal(_NO_ROOM)


def effects_in(code: Code, root: ast.AST) -> Iterator[ast.AST]:
    """The parts that may do more than give a value, so that it matters when and how often they are evaluated."""
    for node in ast.walk(root):
        if isinstance(node, (ast.NamedExpr, ast.Yield, ast.YieldFrom, ast.Await)):
            yield node
        elif isinstance(node, ast.Call):
            yield from () if purity.is_pure(code, node) else [node]
        elif isinstance(node, ast.Subscript):
            yield from [node] if getattr(code.value(node.value), "factory", None) else ()  # A `defaultdict` grows.
        elif isinstance(node, ast.Compare) and isinstance(node.ops[-1], (ast.In, ast.NotIn)):
            made = definition_chain(code, node.comparators[-1])
            yield from (each for each in made if code.library_name(each) in purity.ONE_PASS)
        elif isinstance(node, ast.Attribute):
            members = (each for each in code.definitions(node.attr) if each.decorator_list)
            yield from [node] if any(isinstance(code.parent(each), ast.ClassDef) for each in members) else ()
        if isinstance(node, ast.expr) and not isinstance(code.parent(node), ast.Attribute):
            runs_code = isinstance(code.value(node), (Instance, Generator)) and not _is_compared_by_identity(code, node)
            yield from [node] if runs_code or code.builds(node) else ()


def _is_compared_by_identity(code: Code, node: ast.AST) -> bool:
    return any(isinstance(each, (ast.Is, ast.IsNot)) for each in getattr(code.parent(node), "ops", ()))
