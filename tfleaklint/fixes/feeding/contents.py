"""What a value that is to be fed may turn out to be. A placeholder takes one type, where a new op takes any."""

from __future__ import annotations

import ast
from typing import NamedTuple

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import (
    FLOAT_CONSTANTS,
    LONGEST_CHAIN,
    definition_chain,
    is_setting,
    reaching_definitions,
    values,
)
from tfleaklint.analysis.flow.order import may_reach
from tfleaklint.analysis.flow.settings import may_be_unset
from tfleaklint.analysis.flow.tree import is_none, last_name, receiver, sole_target
from tfleaklint.analysis.shapes import own_nodes
from tfleaklint.analysis.values import Sequence, Tensor, integer_of, leaves
from tfleaklint.knowledge import trait

_SAME_ITEMS = trait("item-keepers")
_GIVE_A_NUMBER = trait("give-a-number")
_GIVE_NUMBERS = trait("give-numbers")


class Maker(NamedTuple):
    node: ast.AST | None
    """None is one that is out of sight."""
    depth: int
    """The value is an item of an item ... of what the node gives, this many times over."""


def makers(code: Code, value: ast.AST, depth: int = 0) -> list[Maker]:
    """The expressions from which a value is taken, through names, loops and subscripts."""
    pending, done, found = [Maker(value, depth)], set(), []
    while pending:
        maker = pending.pop()
        if maker in done:
            continue
        done.add(maker)
        earlier = _taken_from(code, maker.node, maker.depth) if maker.node and len(done) < LONGEST_CHAIN else None
        if earlier is None:
            found.append(maker)
        else:
            pending += earlier
    return found


def _taken_from(code: Code, node: ast.AST, depth: int) -> list[Maker] | None:
    if isinstance(node, ast.Name):
        return _bound_to(code, node, depth)
    if isinstance(node, (ast.IfExp, ast.BoolOp, ast.Attribute)) and not is_setting(code, node):
        return [Maker(each, depth) for each in reaching_definitions(code, node)]
    if isinstance(node, ast.Subscript):
        return [Maker(node.value, depth + (not isinstance(node.slice, ast.Slice)))]
    if isinstance(node, ast.Call) and node.args and last_name(node) in trait("item-pickers"):
        return None if python_type(code, node.args[0]) else [Maker(node.args[0], depth + 1)]
    if isinstance(node, ast.Call) and node.args and depth and last_name(node) in _SAME_ITEMS | {"sample"}:
        return [Maker(node.args[0], depth)]
    if isinstance(node, (ast.List, ast.Tuple, ast.Set)) and depth:
        return [Maker(each, depth - 1) for each in node.elts]
    if isinstance(node, (ast.ListComp, ast.GeneratorExp)) and depth:
        return [Maker(node.elt, depth - 1)]
    if isinstance(node, ast.Dict) and depth:
        return [Maker(each, depth - 1) for each in node.values]
    if isinstance(node, ast.BinOp) and depth and isinstance(node.op, (ast.Add, ast.Mult)):
        lists = [each for each in (node.left, node.right) if isinstance(code.value(each), Sequence)]
        return [Maker(each, depth) for each in lists] or None
    return _given_by(code, node, depth) if isinstance(node, ast.Call) else None


def _given_by(code: Code, call: ast.Call, depth: int) -> list[Maker] | None:
    nothing, holder = ast.Constant(None), receiver(call)
    if function := code.function_called(call):
        if isinstance(function.node, ast.Lambda):
            return [Maker(function.node.body, depth)]
        own = list(own_nodes(function.node))
        if yields := [each for each in own if isinstance(each, ast.Yield)]:
            return [Maker(each.value or nothing, depth - 1) for each in yields] if depth else None
        results = [each.value or nothing for each in own if isinstance(each, ast.Return)]
        return [Maker(each, depth) for each in results + [nothing] * _may_fall_off(function.node.body)]
    if holder is None or code.library_name(call):
        return None
    if last_name(call) == "get" and call.args:
        return [Maker(holder, depth + 1), Maker(call.args[1] if call.args[1:] else nothing, depth)]
    return [Maker(holder, depth)] if last_name(call) == "values" and depth else None


def _may_fall_off(block: list[ast.stmt]) -> bool:
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return _may_fall_off(last.body) or _may_fall_off(last.orelse)
    if isinstance(last, (ast.With, ast.Try)):
        return _may_fall_off(last.body)
    return not isinstance(last, (ast.Return, ast.Raise))


def _bound_to(code: Code, name: ast.Name, depth: int) -> list[Maker]:
    variable = code.variable(name)
    bindings = [each for each in variable.bindings if may_reach(code, each, name)]
    items = [maker for each in bindings if (maker := _item_bound(code, each, depth))]
    given = reaching_definitions(code, name)
    # `reaching_definitions` loses sight of what a loop or an unpacking binds.
    for _ in items[: given.count(None)]:
        given.remove(None)
    calls = (code.parent(code.parent(read) or read) for read in variable.reads if depth)
    added = [call.args[0] for call in calls if isinstance(call, ast.Call) and _appends_to(call, name)]
    return [*items, *(Maker(each, depth) for each in given), *(Maker(each, depth - 1) for each in added)]


def _appends_to(call: ast.Call, name: ast.Name) -> bool:
    return last_name(call) == "append" and last_name(receiver(call)) == name.id and bool(call.args)


def _item_bound(code: Code, target: ast.AST, depth: int) -> Maker | None:
    parent = code.parent(target)
    if isinstance(parent, (ast.For, ast.comprehension)):
        return Maker(parent.iter, depth + 1)
    whole = code.parent(parent) if isinstance(parent, ast.Tuple) else None
    if isinstance(whole, ast.Assign) and not isinstance(whole.value, ast.Tuple):
        return Maker(whole.value, depth + 1)
    items = getattr(whole, "iter", None)
    if not isinstance(parent, ast.Tuple) or items is None:
        return None
    place = parent.elts.index(target)  # type: ignore[arg-type]
    if isinstance(items, ast.Call) and items.args and last_name(items) == "enumerate":
        return Maker(items.args[0], depth + 1) if place else Maker(ast.Constant(0), depth)
    if isinstance(items, ast.Call) and last_name(items) in trait("item-combiners") and place < len(items.args):
        return Maker(items.args[place], depth + 1)
    return Maker(items, depth + 2)


def is_one_index(code: Code, value: ast.AST, patience: int = 4) -> bool:
    """Whether it is a single number, and not a tuple, a mask or a slice, which a tensor takes as well."""
    if getattr(code.value(value), "kind", "") == "number":
        return True
    return patience > 0 and all(_gives_one_index(code, *each, patience) for each in makers(code, value))


def _gives_one_index(code: Code, node: ast.AST | None, depth: int, patience: int) -> bool:
    if node is None:
        return False
    if isinstance(node, ast.Constant):
        return type(node.value) is int
    if isinstance(node, ast.BinOp):
        # `+` and `*` also join and repeat tuples, and the bitwise operators combine masks.
        if isinstance(node.op, (ast.Sub, ast.Mod, ast.FloorDiv, ast.Pow)):
            return True
        sides = [is_one_index(code, each, patience - 1) for each in (node.left, node.right)]
        return any(sides) if isinstance(node.op, ast.Add) else all(sides) and not depth
    if isinstance(node, ast.UnaryOp):
        return isinstance(node.op, ast.USub)
    if node in code.runs or is_setting(code, node):
        return not any(last_name(each) in trait("mask-makers") for each in ast.walk(node))
    names = _GIVE_NUMBERS | trait("number-holders") if depth else _GIVE_A_NUMBER | {"choice"}
    return isinstance(node, ast.Call) and last_name(node) in names and (last_name(node) != "ndindex" or depth > 1)


def may_be_none(code: Code, value: ast.AST) -> bool:
    made = [each.node for each in makers(code, value) if each.node]
    return any(is_none(each) or (is_setting(code, each) and may_be_unset(code, each)) for each in made)


def may_start_empty(code: Code, value: ast.AST) -> bool:
    """Whether it is a Python list that may have no items."""
    for node, depth in makers(code, value):
        is_built = isinstance(node, ast.ListComp) or (isinstance(node, ast.List) and not node.elts)
        if not depth and (is_built or (isinstance(node, ast.Call) and last_name(node) in trait("maybe-empty-lists"))):
            return True
    return False


def may_be_composite(code: Code, node: ast.AST) -> bool:
    """Whether it may be, or hold, a sparse or ragged tensor."""
    held = [leaf for each in values(code, node) for leaf in leaves(each)]
    names = [each.built_by.label if isinstance(each, Tensor) and each.built_by else each.maker for each in held]
    names += (
        code.library_name(each) for part in getattr(node, "elts", [node]) for each in definition_chain(code, part)
    )
    is_sparse = any(getattr(each, "kind", "") == "sparse" for each in held)
    return is_sparse or any(part in name for name in names for part in trait("composite-name-parts"))


def may_change_type(code: Code, value: ast.AST) -> bool:
    """Whether the type that TensorFlow picks for the first value is seen not to hold a later one."""
    made = [each.node for each in makers(code, value) if each.node]
    if len({type(each.value) for each in made if isinstance(each, ast.Constant)}) > 1:
        return True
    # An empty list counts as one of floats.
    is_empty = any(isinstance(each, ast.List) and not each.elts for each in made)
    if is_empty and any(python_type(code, each.node) == "string" for each in makers(code, value, 1)):
        return True
    if python_type(code, value) in ("float32", "string"):
        return False
    names = (each for node in (value, *made) for each in ast.walk(node) if isinstance(each, ast.Name))
    updates = [code.parent(binding) for name in names for binding in code.variable(name).bindings]
    steps = [each for each in updates if isinstance(each, ast.AugAssign)]
    if any(_multiplies_itself(code, each) for each in updates):
        return True
    return any(_outgrows_32_bits(code, each) for node in (*made, *steps) for each in ast.walk(node))


def _multiplies_itself(code: Code, assignment: ast.AST | None) -> bool:
    """`n = n * 2`, which is `n *= 2`."""
    target = sole_target(assignment)
    for product in ast.walk(assignment) if assignment and target else ():
        if target and isinstance(product, ast.BinOp) and isinstance(product.op, (ast.Mult, ast.Pow, ast.LShift)):
            for own, factor in ((product.left, product.right), (product.right, product.left)):
                if last_name(own) == target.id and python_type(code, factor) == "int32":
                    return True
    return False


def _outgrows_32_bits(code: Code, node: ast.AST) -> bool:
    if isinstance(node, ast.AugAssign):
        return isinstance(node.op, (ast.Mult, ast.Pow, ast.LShift)) and python_type(code, node.value) == "int32"
    if isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Pow, ast.LShift)):
        return python_type(code, node.left) == "int32" and not isinstance(node.right, ast.Constant)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        factors = (getattr(each, "value", None) for each in (node.left, node.right))
        return any(isinstance(each, int) and abs(each) >= 2**16 for each in factors)
    return False


def python_type(code: Code, node: ast.AST | None, depth: int = 5) -> str:
    """The type that TensorFlow gives a value that is surely a Python int, float or string."""
    if isinstance(node, ast.Constant):
        if type(node.value) is int:
            return "int32" if abs(node.value) < 2**16 else ""
        return {float: "float32", str: "string", bytes: "string"}.get(type(node.value), "")
    if isinstance(node, ast.Call):
        return {"builtins.float": "float32", "builtins.str": "string"}.get(code.library_name(node), "")
    if getattr(code.value(node), "name", "") in FLOAT_CONSTANTS:
        return "float32"
    if isinstance(node, ast.JoinedStr):
        return "string"
    if isinstance(node, ast.BinOp) and depth:
        if isinstance(node.left, ast.Constant) and isinstance(node.left.value, (str, bytes)):
            return "string"
        sides = {python_type(code, node.left, depth - 1), python_type(code, node.right, depth - 1)}
        if sides == {"int32"} and isinstance(node.op, (ast.Add, ast.Sub, ast.Mult, ast.Mod, ast.FloorDiv)):
            return "int32"
        return "float32" if "float32" in sides and sides <= {"float32", "int32"} else ""
    if isinstance(node, ast.Name) and depth:
        types = {_type_bound(code, each, depth - 1) for each in code.variable(node).bindings}
        return types.pop() if len(types) == 1 else ""
    return ""


def _type_bound(code: Code, binding: ast.AST, depth: int) -> str:
    parent = code.parent(binding)
    if isinstance(parent, ast.Tuple) and parent.elts[0] is binding:
        return "int32" if last_name(getattr(code.parent(parent), "iter", None)) == "enumerate" else ""
    if isinstance(parent, (ast.For, ast.comprehension)):
        is_range = code.library_name(parent.iter) in trait("ranges")
        bounds = (integer_of(code.value(each)) or 0 for each in ast.walk(parent.iter))
        return "int32" if is_range and all(abs(each) < 2**31 for each in bounds) else ""
    if isinstance(parent, ast.AugAssign) and isinstance(parent.op, (ast.Add, ast.Sub, ast.Mult)):
        return python_type(code, parent.value, depth)
    return python_type(code, parent.value, depth) if isinstance(parent, ast.Assign) else ""
