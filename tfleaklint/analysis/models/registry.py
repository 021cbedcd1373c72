"""The table of library functions that need more than a line in the knowledge tables."""

from __future__ import annotations

import ast
from collections.abc import Callable

from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.values import Arguments, Value

Handler = Callable[[Machine, str, Arguments, ast.AST], Value]
HANDLERS: dict[str, Handler] = {}


def handles(names: str, prefix: str = "") -> Callable[[Handler], Handler]:
    """Register a handler for canonical names, which spaces separate."""

    def register(handler: Handler) -> Handler:
        HANDLERS.update({prefix + name: handler for name in names.split()})
        return handler

    return register


def argument_node(node: ast.AST, index: int, name: str = "") -> ast.expr | None:
    if not isinstance(node, ast.Call):
        return None
    if index < len(node.args):
        return node.args[index]
    return next((keyword.value for keyword in node.keywords if keyword.arg == name), None)


def with_nodes(m: Machine, arguments: Arguments, node: ast.AST) -> tuple[tuple[ast.AST | None, Value], ...]:
    """Each argument, after the expression that gives it, if the call writes one out."""
    written = [*node.args, *(keyword.value for keyword in node.keywords)] if isinstance(node, ast.Call) else []
    found: list[tuple[ast.AST | None, Value]] = []
    for value in arguments.all():
        given = next((each for each in written if m.seen.get(each) is value), None)
        written = [each for each in written if each is not given]
        found.append((given, value))
    return tuple(found)
