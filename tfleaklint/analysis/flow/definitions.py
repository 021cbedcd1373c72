"""Reaching definitions: where a name's value comes from, over all its bindings and all the callers in sight."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.order import may_reach
from tfleaklint.analysis.flow.settings import may_be_unset
from tfleaklint.analysis.flow.tree import (
    FUNCTIONS,
    is_named_as_settings,
    is_none,
    last_name,
    position,
    receiver,
)
from tfleaklint.analysis.resources import Graph, Resource
from tfleaklint.analysis.signatures import default_of
from tfleaklint.analysis.values import (
    UNKNOWN,
    Class,
    Const,
    Container,
    Either,
    External,
    Function,
    Module,
    Plain,
    Sequence,
    Tensor,
    Unknown,
    Value,
    alternatives,
    leaves,
)
from tfleaklint.knowledge import trait

_TENSOR_PACKAGES = tuple(trait("tensor-prefixes"))
_FILE_PACKAGES = (*trait("file-prefixes"), "builtins.open")
FLOAT_CONSTANTS = trait("number-constants")
LONGEST_CHAIN = 60


def reaching_definitions(code: Code, node: ast.AST) -> list[ast.expr | None]:
    """The expressions that a name or attribute may have been given. None stands for one that is not in sight."""
    if isinstance(node, ast.Attribute):
        return [_assigned(code, store) for store in code.attribute_stores(node.attr)] or [None]
    if isinstance(node, ast.IfExp):
        return [node.body, node.orelse]
    if isinstance(node, ast.BoolOp):
        return list(node.values)
    if not isinstance(node, ast.Name):
        return []
    found: list[ast.expr | None] = []
    for binding in code.variable(node).bindings:
        if isinstance(binding, ast.arg):
            found += _passed(code, binding)
        elif not isinstance(code.parent(binding), ast.AugAssign) and may_reach(code, binding, node):
            found.append(_assigned(code, binding))
    return found or [None]


def _assigned(code: Code, target: ast.AST) -> ast.expr | None:
    parent = code.parent(target)
    if isinstance(parent, (ast.Assign, ast.AnnAssign, ast.NamedExpr)):
        return parent.value
    whole = code.parent(parent) if isinstance(parent, ast.Tuple) else None
    if isinstance(parent, ast.Tuple) and isinstance(whole, ast.Assign) and isinstance(whole.value, ast.Tuple):
        pairs = zip(parent.elts, whole.value.elts, strict=False)
        return next((value for each, value in pairs if each is target), None)
    return None


def _passed(code: Code, parameter: ast.arg) -> list[ast.expr | None]:
    function = code.namespace(parameter)
    if not isinstance(function, FUNCTIONS) or parameter in (function.args.vararg, function.args.kwarg):
        return [None]
    if is_self(code, parameter):
        return [None]
    given = [code.bound(call, function)[parameter] for call in code.call_sites(function)]
    default = default_of(function.args, parameter)
    return (given or [None]) + ([default] if default else [])


def is_self(code: Code, parameter: ast.AST) -> bool:
    function = code.namespace(parameter)
    if not isinstance(function, FUNCTIONS) or not isinstance(code.parent(function), ast.ClassDef):
        return False
    is_static = any(last_name(each) == "staticmethod" for each in function.decorator_list)
    return not is_static and parameter in (*function.args.posonlyargs, *function.args.args)[:1]


def definition_chain(code: Code, node: ast.AST) -> Iterator[ast.AST]:
    """The node, the definitions that reach it, those that reach them, and so on."""
    found, pending = {node}, [node]
    while pending and len(found) < LONGEST_CHAIN:
        yield (current := pending.pop())
        fresh = [each for each in reaching_definitions(code, current) if each is not None and each not in found]
        found.update(fresh)
        pending += fresh


def values(code: Code, node: ast.AST) -> list[Value]:
    """What a node may be. The analysis keeps only what it was last, so its origins are asked too."""
    seen = code.program.seen
    return [
        each for origin in definition_chain(code, node) if origin in seen for each in alternatives(seen[origin])
    ] or [UNKNOWN]


def updates(code: Code, node: ast.AST) -> list[ast.expr]:
    """What `+=` and its like mix into a value, or into the names from which arithmetic gives it."""
    found, pending, done = [], [node], {node}
    while pending and len(done) < LONGEST_CHAIN:
        current = pending.pop()
        stores: list[ast.AST] = []
        if isinstance(current, ast.Name):
            stores += code.variable(current).bindings
        elif isinstance(current, ast.Attribute):
            stores += code.attribute_stores(current.attr)
        added = [each.value for each in map(code.parent, stores) if isinstance(each, ast.AugAssign)]
        found += added
        parts = ast.iter_child_nodes(current) if isinstance(current, (ast.BinOp, ast.UnaryOp)) else ()
        fresh = {
            each for each in (*reaching_definitions(code, current), *added, *parts) if isinstance(each, ast.expr)
        } - done
        done |= fresh
        pending += sorted(fresh, key=position)
    return found


def may_be_missing(code: Code, node: ast.AST) -> bool:
    """Whether an operand may be None, or some other stand-in for the tensor that it usually is."""
    for origin in definition_chain(code, node):
        seen = code.program.seen.get(origin)
        if is_none(origin) or isinstance(seen, Either) or (is_setting(code, origin) and may_be_unset(code, origin)):
            return True
        # The gradient for a variable that the loss does not rest on is None.
        if isinstance(seen, Tensor) and seen.built_by and last_name(seen.built_by.site.node).endswith("gradients"):
            return True
        if isinstance(origin, ast.Call) and last_name(origin) in trait("maybe-none-calls"):
            return True
    known = [each for each in values(code, node) if not isinstance(each, Unknown)]
    return len({isinstance(each, Tensor) for each in known}) > 1 or any(_is_none(each) for each in known)


def _is_none(value: Value) -> bool:
    return isinstance(value, Const) and value.value is None


def is_setting(code: Code, node: ast.AST) -> bool:
    """`args.rate` or `FLAGS.size`: a number or a string, by every convention."""
    return (
        isinstance(node, ast.Attribute)
        and isinstance(code.value(node), (Unknown, External))
        and is_named_as_settings(node.value)
    )


def is_immutable(code: Code, node: ast.AST) -> bool:
    return is_setting(code, node) or all(map(is_immutable_value, values(code, node)))


def is_immutable_value(value: Value) -> bool:
    if isinstance(value, Sequence) and value.kind == "tuple" and value.items is not None:
        return all(map(is_immutable_value, value.items))
    if isinstance(value, Plain):
        return value.kind in ("number", "str", "bool")
    return isinstance(value, (Tensor, Const, External, Function, Class, Module, Resource, Graph))


def is_tensor(code: Code, node: ast.AST) -> bool:
    found = values(code, node)
    return isinstance(code.value(node), Tensor) and all(isinstance(each, (Tensor, Unknown)) for each in found)


def is_plain(code: Code, node: ast.AST, depth: int = 6) -> bool:
    """Whether a value is Python's or NumPy's, and so can be fed."""
    held = [leaf for each in values(code, node) for leaf in leaves(each)]
    if any(isinstance(leaf, Tensor) for each in updates(code, node) for leaf in leaves(code.value(each))):
        return False
    if any(isinstance(each, (Tensor, Resource)) or _is_none(each) for each in held) or not depth:
        return False
    value = code.value(node)
    if isinstance(value, (Plain, Const)) or is_setting(code, node) or getattr(value, "name", "") in FLOAT_CONSTANTS:
        return True
    if isinstance(value, Container) and held and all(isinstance(each, (Plain, Const)) for each in held):
        return True
    parts = _made_from(code, node)
    return parts is not None and all(each is not None and is_plain(code, each, depth - 1) for each in parts)


def _made_from(code: Code, node: ast.AST) -> list[ast.expr | None] | None:
    """What must be plain for a node of unknown type to be."""
    if isinstance(node, ast.Name):
        bindings = [each for each in code.variable(node).bindings if may_reach(code, each, node)]
        if bindings and all(isinstance(each, ast.Name) for each in bindings):
            return [_taken_from(code, each) for each in bindings]
        return reaching_definitions(code, node)
    if isinstance(node, ast.Call):
        name = code.library_name(node)
        if node in code.runs or last_name(node) in trait("plain-data-methods"):
            return []
        if name.startswith(_FILE_PACKAGES):
            return []
        if name.startswith("builtins."):
            return list(node.args)
        return [] if name and not name.startswith(_TENSOR_PACKAGES) else [receiver(node)]
    if isinstance(node, (ast.Subscript, ast.Attribute)):
        return [node.value]
    if isinstance(node, (ast.BinOp, ast.UnaryOp, ast.List, ast.Tuple)):
        return [each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)]
    return None


def _taken_from(code: Code, target: ast.AST) -> ast.expr | None:
    """What an assignment unpacks, a loop goes through, or a `with` opens, to bind a name."""
    binders = (ast.stmt, ast.comprehension, ast.withitem)
    holder = next(each for each in code.lineage(target) if isinstance(each, binders))
    if isinstance(holder, ast.withitem):
        return holder.context_expr if code.library_name(holder.context_expr).startswith(_FILE_PACKAGES) else None
    whole = getattr(holder, "iter", None) or getattr(holder, "value", None)
    names: list[ast.AST] = getattr(getattr(holder, "target", None), "elts", [])
    if isinstance(whole, ast.Call) and last_name(whole) == "zip" and target in names and len(names) == len(whole.args):
        return whole.args[names.index(target)]
    return whole
