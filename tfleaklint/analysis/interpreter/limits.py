"""How many turns a loop's own tests allow, and on how many of them a branch runs."""

from __future__ import annotations

import ast

from tfleaklint.analysis.interpreter import options
from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.mentions import Mentions, dotted, targets_of
from tfleaklint.analysis.resources import Resource
from tfleaklint.analysis.shapes import own_nodes
from tfleaklint.analysis.trace import Call, Event, Loop, Period, Region, events_in
from tfleaklint.analysis.values import UNKNOWN, Const, External, Instance, Plain, Sequence, Value, integer_of
from tfleaklint.knowledge import trait


def by_break(m: Machine, node: ast.For, loop: Loop) -> None:
    """`if index == 3: break`, for the loop's own counter."""
    for statement in node.body:
        if not (isinstance(statement, ast.If) and isinstance(statement.body[-1], (ast.Break, ast.Return))):
            continue
        test = statement.test
        if isinstance(test, ast.Compare) and isinstance(test.ops[0], (ast.Eq, ast.Gt, ast.GtE)):
            counter = m.seen.get(test.left)
            is_own = isinstance(test.left, ast.Name) and test.left.id in Mentions([node.target]).names
            if is_own and isinstance(counter, Plain) and counter.first is not None:
                more = isinstance(test.ops[0], ast.Gt) + (not _comes_first(statement, loop))
                _limit(m, loop, counter.first, test.comparators[0], more)


def by_filter(m: Machine, node: ast.For, loop: Loop) -> None:
    """`if name not in ["a", "b"]: continue`, where no name comes twice."""
    for statement in node.body:
        if not (isinstance(statement, ast.If) and isinstance(statement.body[-1], ast.Continue)):
            continue
        test = statement.test
        if isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.NotIn):
            item, listed = m.seen.get(test.left), m.seen.get(test.comparators[0])
            is_new = isinstance(item, Plain) and item.distinct and item.turn == loop.start
            if is_new and isinstance(listed, Sequence) and listed.items and _comes_first(statement, loop):
                loop.usual_trips = min(loop.usual_trips or len(listed.items), len(listed.items))


def _comes_first(test: ast.If, loop: Loop) -> bool:
    """Whether all that a turn does comes after the arm of this `if` that leaves it."""
    pending = loop.children[::-1]
    while pending:
        node = pending.pop()
        if isinstance(node, Event) or (isinstance(node, Call) and next(events_in(node), None)):
            return getattr(node.statement, "lineno", 0) > (test.body[-1].end_lineno or 0)
        if isinstance(node, Region) and not isinstance(node, Call):
            pending += reversed(node.children)
    return False


def by_failure(m: Machine, node: ast.While, loop: Loop) -> None:
    """`while not ok`, where only a number that has blown up leaves `ok` false."""
    negated = (each.operand for each in _all_of(node.test) if isinstance(each, ast.UnaryOp))
    for flag in (each.id for each in negated if isinstance(each, ast.Name)):
        assignments = (each for each in own_nodes(node) if isinstance(each, ast.Assign))
        values = [each.value for each in assignments if flag in map(dotted, targets_of(each))]
        computed = [value for value in values if getattr(value, "value", None) is not True]
        if computed and all(_checks_numbers(m, value) for value in computed):
            loop.usual_trips = 1


def _checks_numbers(m: Machine, test: ast.expr) -> bool:
    """Whether it holds unless a number has blown up, as `not np.isnan(loss)` does."""
    if isinstance(test, ast.BoolOp):
        return all(_checks_numbers(m, part) for part in test.values)
    callees = (m.seen.get(each.func) for each in ast.walk(test) if isinstance(each, ast.Call))
    checks = [each.name for each in callees if isinstance(each, External) and each.name in trait("number-checks")]
    return bool(checks) and all(name.endswith("finite") != isinstance(test, ast.UnaryOp) for name in checks)


def by_splitter(m: Machine, loop: Loop) -> None:
    """The `split` of the user's own splitter yields `n_splits` times, as scikit-learn's do."""
    function, receiver = m.active[-1]
    base = receiver.base if isinstance(receiver, Instance) else None
    if function.name == "split" and isinstance(base, Resource) and base.kind == "splitter":
        loop.usual_trips = integer_of(options.usual(m, base.attributes["turns"])) or loop.usual_trips


def by_test(m: Machine, node: ast.While, loop: Loop, before: dict[str, Value]) -> None:
    """`while i < 3`, alone or among other conditions, where every turn adds one to `i`."""
    stepped = m.frame.unit.loop_shape(node).stepped
    for test in _all_of(node.test):
        if not (isinstance(test, ast.Compare) and isinstance(test.ops[0], (ast.Lt, ast.LtE))):
            continue
        name = test.left.id if isinstance(test.left, ast.Name) else ""
        first = integer_of(before.get(name))
        if first is not None and name in stepped and _always_adds_one(node, name):
            _limit(m, loop, first, test.comparators[0], isinstance(test.ops[0], ast.LtE))


def _always_adds_one(node: ast.While, name: str) -> bool:
    for statement in node.body:
        if isinstance(statement, ast.AugAssign) and ast.unparse(statement) == f"{name} += 1":
            return True
        if any(isinstance(each, ast.Continue) for each in own_nodes(statement)):
            return False
    return False


def _limit(m: Machine, loop: Loop, first: int, limit: ast.expr, more: int) -> None:
    value = m.seen.get(limit, UNKNOWN)
    last = integer_of(options.usual(m, value))
    if last is None or last < first or last + more == first or (last == first and not isinstance(value, Const)):
        return
    turns = last - first + more
    if isinstance(value, Const):
        loop.trips = min(loop.trips or turns, turns)
    loop.usual_trips = min(loop.usual_trips or turns, turns)


def period(m: Machine, test: ast.expr) -> Period | None:
    """Of `step % 50 == 0`, alone or among other conditions, where `step` counts a loop's turns one by one."""
    for part in _all_of(test):
        if not (isinstance(part, ast.Compare) and isinstance(part.ops[0], ast.Eq)):
            continue
        if isinstance(rest := part.left, ast.BinOp) and isinstance(rest.op, ast.Mod):
            counter, divisor = m.seen.get(rest.left), m.seen.get(rest.right, UNKNOWN)
            turns = integer_of(options.usual(m, divisor))
            is_fixed = isinstance(m.seen.get(part.comparators[0]), Const)
            if isinstance(counter, Plain) and counter.first is not None and is_fixed and turns and turns > 0:
                return Period(counter.since, turns, isinstance(divisor, Const))
    return None


def _all_of(test: ast.expr) -> list[ast.expr]:
    return test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]
