"""Who may catch an error that is raised at a place, and so let the program go on."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfleaklint.analysis.flow.callgraph import call_graph
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.tree import FUNCTIONS, Tree, last_name
from tfleaklint.analysis.resources import Graph, Resource
from tfleaklint.knowledge import is_tensorflow, trait


def handlers_around(code: Code, node: ast.AST) -> Iterator[ast.ExceptHandler]:
    """Those of its callers too, and those of any wrapper that a function on the way is handed to."""
    for child, holder in code.holders(node):
        if isinstance(holder, ast.Try) and child in holder.body:
            yield from holder.handlers
        elif isinstance(holder, FUNCTIONS) and code.is_handed_on(holder):
            decorators = (each for used in holder.decorator_list for each in code.definitions(last_name(used)))
            for tree in dict.fromkeys(map(code.tree, (holder, *decorators))):
                yield from code.once(_wrapping_handlers, tree)


def _wrapping_handlers(code: Code, tree: Tree) -> list[ast.ExceptHandler]:
    is_indirect = call_graph(code).is_indirect
    return [
        handler
        for block in tree.parents
        if isinstance(block, ast.Try)
        and any(isinstance(each, ast.Call) and is_indirect(each.func) for part in block.body for each in ast.walk(part))
        for handler in block.handlers
    ]


def may_be_caught(code: Code, node: ast.AST) -> bool:
    """By a handler, by a manager that swallows errors, or by whatever calls a function that is handed on."""
    for _, holder in code.holders(node):
        if getattr(holder, "handlers", None):
            return True
        if any(_may_swallow(code, each.context_expr) for each in getattr(holder, "items", ())):
            return True
        # `app.run(main)` lets an error end the program.
        is_entry = getattr(holder, "name", "") == "main" and not getattr(holder, "decorator_list", ())
        if isinstance(holder, FUNCTIONS) and not is_entry and code.is_handed_on(holder):
            return True
    return False


def _may_swallow(code: Code, manager: ast.expr) -> bool:
    name = code.library_name(manager)
    if isinstance(code.value(manager), (Resource, Graph)) or is_tensorflow(name):
        return False
    return not name.startswith(tuple(trait("transparent-managers")))
