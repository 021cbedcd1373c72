"""Where a list, a dictionary or an array is seen to be changed in place while a loop runs."""

from __future__ import annotations

import ast

from tfleaklint.analysis.flow import purity
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import (
    definition_chain,
    is_immutable,
    is_immutable_value,
    reaching_definitions,
)
from tfleaklint.analysis.flow.reach import Reach
from tfleaklint.analysis.flow.tree import COMPREHENSIONS, is_dotted, last_name
from tfleaklint.analysis.values import Const, Container, Plain, leaves

_NEW_OBJECTS = (ast.List, ast.Tuple, ast.Dict, ast.Set, ast.Constant, ast.JoinedStr, ast.BinOp, *COMPREHENSIONS)


def sure_change_to(code: Code, operand: ast.expr, reach: Reach) -> ast.expr | None:
    """A place that is seen to change an operand's object, under any name. `sharing` finds those that only may."""
    if is_immutable(code, operand):
        return None
    return code.once(
        _sure_change_to,
        ast.unparse(operand),
        frozenset(_makers(code, operand) or ()) if _is_flat(code, operand) else frozenset(),
        reach,
    )


def _sure_change_to(code: Code, spelled: str, makers: frozenset[ast.AST], reach: Reach) -> ast.expr | None:
    changed = (
        each
        for each in reach.changed
        if _is_part_of(each, spelled) or (makers and makers & (_makers(code, each) or set()))
    )
    return next((each for each in changed if not isinstance(code.value(each), Const)), None)


def attribute_set_on(code: Code, operand: ast.expr, reach: Reach) -> ast.expr | None:
    places = (each for each in reach.changed if _is_stored_on(code, each))
    return next((each for each in places if _is_same_object(code, operand, each)), None)


def _is_stored_on(code: Code, node: ast.expr) -> bool:
    parent = code.parent(node)
    return isinstance(parent, ast.Attribute) and not isinstance(parent.ctx, ast.Load)


def _is_same_object(code: Code, one: ast.expr, other: ast.expr) -> bool:
    """Whether the source shows two expressions to have an origin in common."""
    while isinstance(other, ast.Subscript):
        other = other.value
    return is_dotted(other) and not _homes(code, one).isdisjoint(_homes(code, other))


def _homes(code: Code, node: ast.expr) -> set[object]:
    """The variables and attributes that a value has been kept in. An import has only its name to go by."""
    found: set[object] = set()
    for origin in filter(is_dotted, definition_chain(code, node)):
        variable = code.variable(origin) if isinstance(origin, ast.Name) else None
        found.add(variable or last_name(origin))
        if variable and isinstance(variable.scope, ast.Module):
            found.add(variable.name)
    return found


def _is_part_of(target: ast.expr, spelled: str) -> bool:
    while ast.unparse(target) != spelled:
        if not isinstance(target, (ast.Subscript, ast.Attribute)):
            return False
        target = target.value
    return True


def _is_flat(code: Code, operand: ast.expr) -> bool:
    """Whether it holds nothing that could be changed apart from it."""
    value = code.value(operand)
    if isinstance(value, Container) and all(map(is_immutable_value, leaves(value, 1))):
        return not any(isinstance(each, Container) for each in getattr(value, "items", None) or [value.element])
    return isinstance(value, Plain)


def _makers(code: Code, node: ast.expr) -> set[ast.AST] | None:
    """The expressions that may have made an object, if all are in sight."""
    makers: set[ast.AST] = set()
    for origin in definition_chain(code, node):
        if isinstance(origin, _NEW_OBJECTS) or origin in code.runs or purity.copies(code, origin):
            makers.add(origin)
        elif not (found := reaching_definitions(code, origin)) or None in found:
            return None
    return makers
