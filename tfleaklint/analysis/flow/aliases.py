"""Whether a list, a dictionary or an array may be changed in place while a loop runs."""

from __future__ import annotations

import ast
from typing import Literal

from tfleaklint.analysis.flow import purity
from tfleaklint.analysis.flow.background import changed_unseen
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import (
    definition_chain,
    is_immutable,
    is_immutable_value,
    is_setting,
    reaching_definitions,
)
from tfleaklint.analysis.flow.reach import Reach
from tfleaklint.analysis.flow.tree import COMPREHENSIONS, is_dotted, last_name, receiver
from tfleaklint.analysis.resources import Resource
from tfleaklint.analysis.values import Class, Container, External, Instance, Module, Plain, Tensor, leaves
from tfleaklint.knowledge import trait

Certainty = Literal["surely", "perhaps"]
_NEW_OBJECTS = (ast.List, ast.Tuple, ast.Dict, ast.Set, ast.Constant, ast.JoinedStr, ast.BinOp, *COMPREHENSIONS)
_FIXED = trait("fixed-attributes")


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


def unseen_change_to(code: Code, operand: ast.expr, loop: ast.AST) -> ast.expr | None:
    """Where a thread, a callback or a lazy iterator changes an operand's object."""
    if is_immutable(code, operand):
        return None
    return next((each for each in changed_unseen(code, operand, loop) if _is_same_object(code, operand, each)), None)


def change_to_owner(code: Code, attribute: ast.Attribute, reach: Reach) -> ast.expr | None:
    """Where an object is worked on whose attribute a library sets, as with `hparams.parse(...)` and `hparams.rate`."""
    owner, value = attribute.value, code.value(attribute.value)
    if isinstance(value, External) and not is_setting(code, attribute):
        # A library's own list, as `sys.argv` is, changes through its methods.
        is_data = value.name in ("sys", "os") and not _is_followed(code, attribute)
        return next((each for each in reach.driven if is_data and ast.unparse(each) == ast.unparse(attribute)), None)
    if isinstance(value, (Tensor, Module, Class)) or attribute.attr in _FIXED or not is_dotted(owner):
        return None
    if getattr(code.parent(attribute), "func", None) is attribute:
        return None
    if isinstance(value, Instance):
        is_own = value.cls is not None and not set(value.cls.foreign_bases) - {"builtins.object"}
        places = [] if is_own or code.attribute_stores(attribute.attr) else reach.changed
    elif isinstance(value, Resource):
        return attribute_set_on(code, owner, reach)
    else:
        places = reach.changed + ([] if code.attribute_stores(attribute.attr) else reach.driven)
    # A store to one attribute leaves the others as they are.
    places = [each for each in places if not _is_stored_on(code, each)]
    return next((each for each in places if _is_same_object(code, owner, each)), None)


def attribute_set_on(code: Code, operand: ast.expr, reach: Reach) -> ast.expr | None:
    places = (each for each in reach.changed if _is_stored_on(code, each))
    return next((each for each in places if _is_same_object(code, operand, each)), None)


def _is_followed(code: Code, node: ast.expr) -> bool:
    parent = code.parent(node)
    return isinstance(parent, ast.Attribute) or getattr(parent, "func", None) is node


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
    for origin in definition_chain(code, node):
        if isinstance(origin, _NEW_OBJECTS) or origin in code.runs or purity.copies(code, origin):
            makers.add(origin)
        elif not (found := reaching_definitions(code, origin)) or None in found:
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
