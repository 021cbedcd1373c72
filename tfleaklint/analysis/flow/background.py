"""Code that may run during a loop though the loop does not call it: threads, callbacks and lazy iterators."""

from __future__ import annotations

import ast

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.reach import Reach
from tfleaklint.analysis.flow.tree import FUNCTIONS, Tree, last_name, receiver
from tfleaklint.analysis.shapes import own_nodes


def runs_unseen(code: Code, function: ast.AST, loop: ast.AST) -> bool:
    """Whether a function may be reached from such code."""
    pending, done = [function], set()
    while pending:
        current = pending.pop()
        if current in done or code.within(loop, current):
            continue
        done.add(current)
        if _is_driven(code, current):
            return True
        pending += map(code.namespace, code.calls(current.name) if isinstance(current, FUNCTIONS) else [])
    return False


def changed_unseen(code: Code, operand: ast.expr, loop: ast.AST) -> list[ast.expr]:
    """What such code may change in place, in the files that name an operand."""
    found: list[ast.expr] = []
    for tree in code.trees_with(last_name(operand)):
        found += [each for each in _background(code, tree).changed if runs_unseen(code, code.namespace(each), loop)]
    return found


def _background(code: Code, tree: Tree) -> Reach:
    module = tree.source.tree
    if (module,) not in code.reaches:
        functions = (each for each in tree.parents if isinstance(each, (*FUNCTIONS, ast.Lambda)))
        code.reaches[(module,)] = Reach(code, [each for each in functions if _is_driven(code, each)])
    return code.reaches[(module,)]


def _is_driven(code: Code, function: ast.AST) -> bool:
    if code.is_handed_on(function):
        return True
    if not isinstance(function, FUNCTIONS):
        return False
    calls = [call for call in code.calls(function.name) if last_name(receiver(call)) != "super"]
    if any(isinstance(each, (ast.Yield, ast.YieldFrom)) for each in own_nodes(function)):
        # A generator that is stored or wrapped goes on whenever its holder is read.
        return not calls or any(getattr(code.parent(call), "iter", None) is not call for call in calls)
    owner = code.parent(function)
    is_hook = not calls or function.name.startswith(("on_", "before_", "after_"))
    return isinstance(owner, ast.ClassDef) and function.name != "__init__" and is_hook and _extends_library(code, owner)


def _extends_library(code: Code, cls: ast.ClassDef, depth: int = 5) -> bool:
    for name in {last_name(base) for base in cls.bases} - {"object", "ABC"}:
        own = [each for each in code.definitions(name) if isinstance(each, ast.ClassDef) and each is not cls]
        if not own or not depth or any(_extends_library(code, each, depth - 1) for each in own):
            return True
    return False
