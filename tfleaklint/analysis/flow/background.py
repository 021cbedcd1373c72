"""Code that may run during a loop though the loop does not call it: threads, callbacks and lazy iterators."""

from __future__ import annotations

import ast

from tfleaklint.analysis.flow.callgraph import call_graph
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.reach import Reach
from tfleaklint.analysis.flow.tree import FUNCTIONS, Tree, last_name


def runs_unseen(code: Code, function: ast.AST, loop: ast.AST) -> bool:
    """Whether a function may be reached from such code."""
    graph = call_graph(code)
    return any(graph.is_driven(each) and not code.within(loop, each) for each in graph.leading_to(function))


def changed_unseen(code: Code, operand: ast.expr, loop: ast.AST) -> list[ast.expr]:
    """What such code may change in place, in the files that name an operand."""
    found: list[ast.expr] = []
    for tree in (each for each in code.trees_with(last_name(operand)) if last_name(operand) in each.mentions):
        found += [
            each for each in code.once(_background, tree).changed if runs_unseen(code, code.namespace(each), loop)
        ]
    return found


def _background(code: Code, tree: Tree) -> Reach:
    functions = (each for each in tree.parents if isinstance(each, (*FUNCTIONS, ast.Lambda)))
    return Reach(code, filter(call_graph(code).is_driven, functions))
