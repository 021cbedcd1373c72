"""Evaluating a test: whether it is decided, and what each outcome says about the program's state."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from typing import Any, Final, Literal, NamedTuple

from tfleaklint.analysis.interpreter import calls, names, operators, options, versions
from tfleaklint.analysis.interpreter.conditions import (
    AtMilestone,
    CacheMiss,
    Condition,
    Fills,
    FirstUse,
    Holds,
    InDoubt,
    OnOneTurn,
    all_of,
    any_of,
)
from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.trace import ITEMS, Branch, Location
from tfleaklint.analysis.values import (
    FALSE,
    TRUE,
    UNKNOWN,
    Arguments,
    Class,
    Const,
    Container,
    Either,
    External,
    Function,
    Instance,
    Mapping,
    Method,
    Module,
    Namespace,
    Object,
    Plain,
    Sequence,
    Unknown,
    Value,
    altered,
    integer_of,
    is_none,
    join,
    sole,
    text_of,
    truth,
    widened,
)
from tfleaklint.knowledge import trait

FEW_TURNS: Final = 10
"""`if step < FEW_TURNS` still counts as set-up."""
_COMPARISONS: dict[type, Callable[[Any, Any], object]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_ANY_COMPARISON: Final = _COMPARISONS | {
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
_EQUALITIES: Final = (ast.Eq, ast.NotEq, ast.Is, ast.IsNot)
_NEGATED: Final = (ast.IsNot, ast.NotEq, ast.NotIn)
_PLAIN_TYPES: Final = ("builtins.", "numpy.")


class TypeOf(Unknown):
    """What `type(x)` gives for something that is no instance of the user's."""

    def __init__(self, name: str | None) -> None:
        self.name = name
        """Empty for something of TensorFlow's, and None if nothing is known."""

    def is_named(self, name: str) -> bool | None:
        if self.name is None or (not self.name and name and not name.startswith(_PLAIN_TYPES)):
            return None
        return bool(name) and name == self.name


_DEFINITIONS: Final = frozenset({TypeOf, Class, Function})


class Test(NamedTuple):
    decided: bool | None
    when_true: Condition | None
    when_false: Condition | None


_UNCONDITIONAL: Final = {decided: Test(decided, None, None) for decided in (True, False, None)}


def test(m: Machine, node: ast.expr) -> Test:
    found = _test_of(m, node, m.evaluate(node))
    if found.when_true is not None:
        m.guards[node] = found.when_true
    return found


def _test_of(m: Machine, node: ast.expr, value: Value) -> Test:
    decided = versions.decide(m, node, value) if type(value) is versions.Version else truth(value)
    if decided is not None or not m.context.loops:
        return _UNCONDITIONAL[decided]
    if isinstance(value, Plain) and (value.when_true or value.when_false):
        return Test(None, value.when_true, value.when_false)
    if isinstance(value, Plain) and value.since:
        return Test(None, None, OnOneTurn(value))
    if isinstance(value, Either) and value.doubtful and isinstance(held := sole(value), Container):
        return Test(None, None, all_of([Fills(held), _absence(m, node, "falsy")]))
    location = _location(m, node)
    return Test(None, Holds(location, "truthy") if location else None, _absence(m, node, "falsy"))


def outcome(when_true: Condition | None, when_false: Condition | None, turn: int = 0) -> Plain:
    result = Plain("bool", turn)
    result.when_true, result.when_false = when_true, when_false
    return result


def is_periodic(m: Machine, test: ast.expr) -> bool:
    """`step % 100 == 0`, alone or among other tests. A loop that waits for its data may take every second frame."""
    parts = test.values if isinstance(test, ast.BoolOp) else [test]
    for tested in (getattr(part, "left", getattr(part, "operand", None)) for part in parts):
        if isinstance(tested, ast.BinOp) and isinstance(tested.op, ast.Mod):
            period = integer_of(options.usual(m, m.seen.get(tested.right, UNKNOWN)))
            return m.context.loops[-1].style not in ("while", "endless") if period is None else period >= FEW_TURNS
    return False


def asks_if_eager(m: Machine, test: ast.expr) -> bool | None:
    """Which outcome of a test means that TensorFlow is eager, if that is what it asks."""
    answer = m.seen.get(test)
    return answer.means_eager if isinstance(answer, Plain) else None


def negation(m: Machine, node: ast.UnaryOp) -> Value:
    decided, when_true, when_false = test(m, node.operand)
    if decided is not None:
        if type(m.seen[node.operand]) is versions.Version:
            return versions.Version(not decided)
        return FALSE if decided else TRUE
    result, eager = outcome(when_false, when_true), asks_if_eager(m, node.operand)
    result.means_eager = None if eager is None else not eager
    return result


def boolean(m: Machine, node: ast.BoolOp) -> Value:
    """`and` or `or`. Each later operand runs only if the earlier ones let it."""
    stops_on = isinstance(node.op, ast.Or)
    result: Value | None = None
    undecided: list[Test] = []
    regions = []
    for operand in node.values:
        value = m.evaluate(operand)
        verdict = _test_of(m, operand, value)
        if verdict.decided is stops_on or operand is node.values[-1]:
            result = join(result, value)
            undecided += [verdict] if verdict.decided is None else []
            break
        if verdict.decided is None:
            result = join(result, value)
            undecided.append(verdict)
            regions.append(m.enter(Branch(verdict.when_false if stops_on else verdict.when_true)))
    for outer in reversed(regions):
        m.leave(outer)
    if verdict.decided is stops_on and isinstance(value, Const) and isinstance(value.value, bool):
        return value
    trues, falses = [each.when_true for each in undecided], [each.when_false for each in undecided]
    if not any(trues + falses) or not all(
        isinstance(each, (Plain, Const, Unknown)) for each in (value, sole(result or value))
    ):
        return result or value
    return outcome(any_of(trues), all_of(falses)) if stops_on else outcome(all_of(trues), any_of(falses))


def comparison(m: Machine, node: ast.Compare) -> Value:
    left = m.evaluate(node.left)
    right, *_ = [m.evaluate(operand) for operand in node.comparators]
    op = node.ops[0]
    if isinstance(op, (ast.In, ast.NotIn)) and isinstance(holder := sole(right), Instance) and m.context.loops:
        calls.call_special(m, holder, "__contains__", Arguments([left]), node)
    if isinstance(op, (ast.Lt, ast.LtE, ast.Gt, ast.GtE)) and (tensor := operators.apply(m, node, [left, right])):
        return tensor
    if len(node.ops) > 1:
        return Plain("bool")
    if type(left) is versions.Version or type(right) is versions.Version:
        return versions.worked_out(_ANY_COMPARISON[type(op)], left, right) or Plain("bool")
    if isinstance(node.comparators[0], (ast.List, ast.Set)) and isinstance(right, Sequence):
        right = Sequence("tuple", right.items, right.born, right.element)  # Written in place, it cannot change.
    decided = _decide(op, left, right)
    if decided is not None:
        return TRUE if decided else FALSE
    if _asks_for_another_back_end(op, left, right):
        return TRUE if isinstance(op, _NEGATED) else FALSE
    if not m.context.loops:
        return Plain("bool")
    holds, fails = _describe(m, node, left, right)
    turn = max(left.turn, right.turn)
    return outcome(fails, holds, turn) if isinstance(op, _NEGATED) else outcome(holds, fails, turn)


def _decide(op: ast.cmpop, left: Value, right: Value) -> bool | None:
    negated = isinstance(op, _NEGATED)
    if isinstance(op, (ast.In, ast.NotIn)):
        items = right.items if isinstance(right, Sequence) and right.kind == "tuple" else None
        if isinstance(left, Const) and items and all(isinstance(item, Const) for item in items):
            return any(isinstance(item, Const) and item.value == left.value for item in items) != negated
        if isinstance(left, Const) and isinstance(right, Mapping) and left.value in right.certain_keys:
            return None if right.shrinks else not negated
        matches = [_is_same_definition(left, item) for item in items or ()]
        if True in matches or (matches and None not in matches):
            return (True in matches) != negated
    elif isinstance(left, Const) and isinstance(right, Const):
        try:
            return bool(_COMPARISONS[type(op)](left.value, right.value))
        except TypeError:
            return None
    elif isinstance(op, _EQUALITIES) and (same := _is_same_definition(left, right)) is not None:
        return same != negated
    elif is_none(right) and not isinstance(left, Unknown) and not (isinstance(left, Either) and left.doubtful):
        return None if isinstance(left, Plain) and left.kind == "object" else negated
    return None


def _asks_for_another_back_end(op: ast.cmpop, left: Value, right: Value) -> bool:
    """A library that has several back ends is analysed for what it does on TensorFlow."""
    if isinstance(op, (ast.Eq, ast.NotEq)):
        names = [right]
    elif isinstance(op, (ast.In, ast.NotIn)) and isinstance(right, Sequence) and right.items:
        names = right.items
    else:
        return False
    return not isinstance(left, Const) and all(text_of(name) in trait("other-back-ends") for name in names)


def _is_same_definition(left: Value, right: Value) -> bool | None:
    """For `kernel == Gaussian` and the like, where one side is a class or a function of the user's."""
    if type(left) not in _DEFINITIONS and type(right) not in _DEFINITIONS:
        return None
    for first, second in ((left, right), (right, left)):
        if isinstance(first, TypeOf) and isinstance(second, (External, Class)):
            return first.is_named(second.name if isinstance(second, External) else "")
        if isinstance(first, Class) and isinstance(second, External) and second.name.startswith(_PLAIN_TYPES):
            return False
        if isinstance(first, Class) and isinstance(second, (Class, Function, Instance, Const)):
            return isinstance(second, Class) and first.site.node is second.site.node
        if isinstance(first, Function) and isinstance(second, Function):
            return first.node is second.node
    return None


def _describe(m: Machine, node: ast.Compare, left: Value, right: Value) -> tuple[Condition | None, Condition | None]:
    """What it means that a comparison holds and that it fails, reading `!=` as `==` and so on."""
    op, subject = node.ops[0], node.left
    if isinstance(op, (ast.In, ast.NotIn)) and is_none(left):
        return _has_gaps(m, node.comparators[0], sole(right)), None
    if isinstance(op, (ast.In, ast.NotIn)):
        on_listed_turns = OnOneTurn(left) if isinstance(left, Plain) and left.since and _is_a_list(right) else None
        return on_listed_turns, missing_key(m, node.comparators[0], left)
    if isinstance(left, TypeOf) and isinstance(right, External) and right.name == "numpy.ndarray":
        return None, InDoubt()
    if cursor := _cursor_in(m, node):
        return (cursor, cursor) if not isinstance(op, _EQUALITIES) else (cursor, None)
    if is_none(right):
        return _absence(m, subject, "none"), None
    against = node.comparators[0]
    if isinstance(left, Const) and isinstance(op, (ast.Eq, ast.NotEq)):
        subject, against, left, right = against, subject, right, left
    counter = OnOneTurn(left) if isinstance(left, Plain) and left.since and right.turn < left.turn else None
    if isinstance(left, Unknown) and left.item_of and isinstance(right, Const) and right.value in (0, 1):
        # An item of unknown type that is compared with these is most likely the number of the step.
        counter = OnOneTurn(altered(Plain("number", left.item_of.start), since=left.item_of.start))
        counter = counter if isinstance(op, (ast.Eq, ast.NotEq)) and not isinstance(right.value, bool) else None
    location = _location(m, subject)
    if not isinstance(op, _EQUALITIES):
        if counter and _is_near_the_end(m, counter.counter, node.comparators[0]):
            return (counter, None) if isinstance(op, (ast.Gt, ast.GtE)) else (None, counter)
        limit = integer_of(right)
        early = counter or (Holds(location, "equal") if location else None)
        early = early if limit is not None and limit <= FEW_TURNS else None
        return (early, None) if isinstance(op, (ast.Lt, ast.LtE)) else (None, early)
    other = _location(m, against)
    if counter:
        return counter, None
    sides = (
        (location, right),
        (other, left),
        (_entry_location(m, subject), right),
        (_entry_location(m, against), left),
    )
    changed = all_of([Holds(kept_in, "unequal", asked) for kept_in, asked in sides if kept_in])
    if location is None:
        return None, changed
    if isinstance(right, Const) and isinstance(right.value, bool):
        truthy, falsy = Holds(location, "truthy"), Holds(location, "falsy")
        return (truthy, falsy) if right.value else (falsy, truthy)
    return Holds(location, "equal", right), changed


def _entry_location(m: Machine, node: ast.expr) -> Location | None:
    """Where the tuple is kept whose key `entry[0]` reads, as it is or after `entry = self.cached`."""
    if not isinstance(node, ast.Subscript) or integer_of(m.seen.get(node.slice)) is None:
        return None
    entry = m.frame.scope.origins.get(node.value.id) if isinstance(node.value, ast.Name) else node.value
    return (
        attribute_location(m.seen.get(entry.value, UNKNOWN), entry.attr) if isinstance(entry, ast.Attribute) else None
    )


def _has_gaps(m: Machine, node: ast.expr, table: Value) -> Condition | None:
    """`if None in self.ops`, where the branch fills the list or replaces it."""
    kept_in = attribute_location(m.seen[node.value], node.attr) if isinstance(node, ast.Attribute) else None
    return all_of([Fills(table) if isinstance(table, Container) else None, kept_in and Holds(kept_in, "none")])


def _cursor_in(m: Machine, node: ast.Compare) -> Condition | None:
    for side in (node.left, node.comparators[0]):
        is_indexed = isinstance(side, ast.Subscript) and isinstance(side.slice, (ast.Name, ast.Attribute))
        if is_indexed and isinstance(side, ast.Subscript) and (cursor := _location(m, side.slice)):
            index = m.seen.get(side.slice)
            if isinstance(index, Plain) and (index.counted_in or _is_stepped(m, side.slice)):
                return AtMilestone(cursor)
    return None


def _is_stepped(m: Machine, name: ast.expr) -> bool:
    nodes = (loop.site.node for loop in m.context.loops if loop.site.unit is m.frame.unit)
    loops = (node for node in nodes if isinstance(node, (ast.For, ast.While)))
    return any(getattr(name, "id", "") in m.frame.unit.loop_shape(loop).stepped for loop in loops)


def either_or_both(op: ast.operator, left: Value, right: Value) -> Value | None:
    """`(a != b) | (c is None)`, which tests as `or` does."""
    if not isinstance(op, (ast.BitOr, ast.BitAnd)):
        return None
    stops_on = isinstance(op, ast.BitOr)
    if any(isinstance(side, Const) and side.value is stops_on for side in (left, right)):
        is_of_booleans = all(getattr(widened(side), "kind", "") == "bool" for side in (left, right))
        return Const(stops_on) if is_of_booleans else None
    sides = [side for side in (left, right) if not (isinstance(side, Const) and side.value is not stops_on)]
    tests = [side for side in sides if isinstance(side, Plain) and side.kind == "bool"]
    if not tests or len(tests) < len(sides):
        return None
    trues, falses = [each.when_true for each in tests], [each.when_false for each in tests]
    return outcome(any_of(trues), all_of(falses)) if stops_on else outcome(all_of(trues), any_of(falses))


def _is_near_the_end(m: Machine, counter: Plain, limit: ast.expr) -> bool:
    """Whether this is the `steps` or `steps - 1` of the `for step in range(steps)` that the counter belongs to."""
    loop = next((loop.site.node for loop in m.context.loops if loop.start == counter.turn), None)
    if not (isinstance(loop, ast.For) and isinstance(loop.iter, ast.Call) and loop.iter.args):
        return False
    stop = loop.iter.args[min(1, len(loop.iter.args) - 1)]
    return ast.dump(_less_offset(stop)) == ast.dump(_less_offset(limit))


def _less_offset(node: ast.expr) -> ast.expr:
    if isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Add, ast.Sub)):
        offset = getattr(node.right, "value", None)
        return node.left if isinstance(offset, int) and offset <= FEW_TURNS else node
    return node


def _is_a_list(steps: Value) -> bool:
    """Whether these are steps that someone has listed, as a schedule's milestones are, rather than a range."""
    if isinstance(steps, Sequence):
        return steps.items is not None
    return steps.complete if isinstance(steps, Mapping) else isinstance(steps, (Unknown, External)) and not steps.turn


def owner_of(value: Value) -> object:
    """What keeps a value's attributes or items. All objects of unknown identity share one."""
    value = sole(value)
    return value.scope if isinstance(value, Module) else value if isinstance(value, (Object, Container)) else UNKNOWN


def attribute_location(owner: Value, name: str) -> Location:
    return owner_of(owner), name


def _absence(m: Machine, node: ast.expr, state: Literal["none", "falsy"]) -> Condition | None:
    """That an expression gives nothing: an unset attribute, or a key that a cache lacks."""
    own = _location(m, node)
    if isinstance(node, ast.NamedExpr):
        node = node.value
    elif isinstance(node, ast.Name):
        node = m.frame.scope.origins.get(node.id, node)
    if isinstance(node, ast.Subscript):
        return missing_key(m, node.value, m.seen.get(node.slice, UNKNOWN))
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "get" and node.args:
        return missing_key(m, node.func.value, m.seen.get(node.args[0], UNKNOWN))
    places = dict.fromkeys([_location(m, node), own])
    owner = sole(m.seen.get(node.value, UNKNOWN)) if isinstance(node, ast.Attribute) else None
    if isinstance(owner, Instance) and owner.cls and isinstance(node, ast.Attribute):
        places |= dict.fromkeys((cls, node.attr) for cls in owner.cls.lineage)
    return all_of([Holds(place, state) if place else None for place in places])


def missing_key(m: Machine, container: ast.expr, key: Value) -> Condition:
    value = m.seen.get(container, UNKNOWN)
    if isinstance(container, ast.Call):
        callee = m.seen.get(container.func)
        if isinstance(callee, External) and callee.name in ("builtins.globals", "builtins.locals", "builtins.dir"):
            return FirstUse(m.frame.scope.born if callee.name != "builtins.globals" else 0)
        if isinstance(callee, Method) and callee.name == "keys":
            value = callee.receiver
    owner = value.instance if isinstance(value, Namespace) else owner_of(value)
    miss = CacheMiss(owner, [key], (owner, ITEMS))
    # An object's `__dict__` stands for the object, whose attributes are the keys.
    return Holds((owner, text_of(key) or "?"), "none") if isinstance(owner, Object) else miss


def _location(m: Machine, node: ast.expr) -> Location | None:
    """The variable, attribute or container whose state an expression reads."""
    value = m.seen.get(node, UNKNOWN)
    if isinstance(sole(value), Container) and not isinstance(value, Either):
        return owner_of(value), ITEMS
    if isinstance(node, ast.Name):
        holder = names.holder_of(m.frame.scope, node.id)
        return (holder or names.module_scope(m.frame.scope), node.id)
    if isinstance(node, ast.Attribute):
        return attribute_location(m.seen.get(node.value, UNKNOWN), node.attr)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.args:
        if node.func.id == "len":
            return _location(m, node.args[0])
        if node.func.id == "getattr" and len(node.args) > 1:
            return attribute_location(m.seen.get(node.args[0], UNKNOWN), text_of(m.seen.get(node.args[1])) or "?")
    return None
