"""Whether a list, a dictionary or an array may be changed in place while a loop runs."""

from __future__ import annotations

import ast
from typing import Literal

from tfleaklint.analysis.values import Container, Instance, Plain, leaves
from tfleaklint.fixes.reading import purity
from tfleaklint.fixes.reading.code import Code
from tfleaklint.fixes.reading.origins import is_immutable, is_immutable_value, origins, sources
from tfleaklint.fixes.reading.reach import Reach
from tfleaklint.fixes.reading.tree import COMPREHENSIONS, receiver

Certainty = Literal["surely", "perhaps"]
_NEW_OBJECTS = (ast.List, ast.Tuple, ast.Dict, ast.Set, ast.Constant, ast.JoinedStr, ast.BinOp, *COMPREHENSIONS)


def change_to(code: Code, operand: ast.expr, reach: Reach) -> tuple[Certainty, ast.expr] | None:
    """The first place that changes an operand's object, under any name."""
    spelled = ast.unparse(operand)
    for target in reach.changed:
        if _is_part_of(target, spelled) and not is_immutable(code, operand):
            return "surely", target
    if is_immutable(code, operand):
        return None
    mine = _makers(code, operand) if _is_flat(code, operand) else None
    doubtful = None
    for target in reach.changed:
        if _holds_nothing_to_change(code, target):
            continue
        theirs = _makers(code, target)
        if mine is not None and theirs is not None:
            if mine & theirs:
                return "surely", target
        elif _is_shared(code, operand, mine) and _is_shared(code, target, theirs):
            doubtful = doubtful or target
    return ("perhaps", doubtful) if doubtful else None


def _is_part_of(target: ast.expr, spelled: str) -> bool:
    while ast.unparse(target) != spelled:
        if not isinstance(target, (ast.Subscript, ast.Attribute)):
            return False
        target = target.value
    return True


def _holds_nothing_to_change(code: Code, target: ast.expr) -> bool:
    if target in code.program.seen and (is_immutable(code, target) or isinstance(code.value(target), Instance)):
        return True
    makers = _makers(code, target)
    return bool(makers) and all(isinstance(each, ast.Constant) for each in makers or ())


def _is_flat(code: Code, operand: ast.expr) -> bool:
    """Whether it holds nothing that could be changed apart from it."""
    value = code.value(operand)
    if isinstance(value, Container) and all(map(is_immutable_value, leaves(value, 1))):
        return not any(isinstance(each, Container) for each in getattr(value, "items", None) or [value.element])
    return isinstance(value, Plain)


def _makers(code: Code, node: ast.expr) -> set[ast.AST] | None:
    """The expressions that may have made an object, if all are in sight."""
    makers: set[ast.AST] = set()
    for origin in origins(code, node):
        if isinstance(origin, _NEW_OBJECTS) or origin in code.runs or purity.copies(code, origin):
            makers.add(origin)
        elif not (found := sources(code, origin)) or None in found:
            return None
    return makers


def _is_shared(code: Code, node: ast.expr, makers: set[ast.AST] | None) -> bool:
    """Whether an object may go by another name than this one."""
    if makers is None or not isinstance(node, ast.Name):
        return True
    variable = code.variable(node)
    assignments = [code.parent(each) for each in makers]
    if not all(isinstance(each, ast.Assign) and len(each.targets) == 1 for each in assignments):
        return True
    if not all(each.targets[0] in variable.bindings for each in assignments if isinstance(each, ast.Assign)):
        return True
    return not all(_only_looks(code, read) for read in variable.reads)


def _only_looks(code: Code, read: ast.AST) -> bool:
    parent = code.parent(read)
    if isinstance(parent, ast.keyword):
        parent = code.parent(parent)
    if isinstance(parent, ast.Call):
        name = code.library_name(parent)
        gives_a_view = name.startswith("numpy.") and not purity.copies(code, parent)
        stores = not name and parent not in code.runs and parent not in code.ops
        return purity.leaves_arguments_alone(code, parent) and not gives_a_view and not stores
    if isinstance(parent, ast.Attribute):
        call = code.parent(parent)
        return receiver(call) is read and isinstance(code.parent(call or parent), ast.Expr)
    if isinstance(parent, ast.Subscript):
        return not isinstance(parent.ctx, ast.Load) or isinstance(code.value(read), Container)
    return isinstance(parent, (ast.BinOp, ast.Compare, ast.FormattedValue))
