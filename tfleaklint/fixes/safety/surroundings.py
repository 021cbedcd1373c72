"""What stands between a loop's header and an op in its body: conditions, `try` and `with` blocks."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfleaklint.analysis.flow import order, purity
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import LONGEST_CHAIN, is_immutable, is_setting, reaching_definitions
from tfleaklint.analysis.flow.errors import may_be_caught
from tfleaklint.analysis.flow.reach import pauses, reach_of
from tfleaklint.analysis.flow.tree import (
    COMPREHENSIONS,
    FUNCTIONS,
    LOOPS,
    argument,
    arguments,
    last_name,
    position,
    receiver,
    spreads,
)
from tfleaklint.analysis.resources import Session
from tfleaklint.analysis.values import Class, External, Function, Instance, Module
from tfleaklint.fixes.safety import families, managers
from tfleaklint.fixes.safety.fitting import cannot_fail, whole_number
from tfleaklint.fixes.safety.graphs import SCOPES
from tfleaklint.fixes.safety.invariance import Invariance, may_be_invariant
from tfleaklint.fixes.verdicts import Doubt, Refusal
from tfleaklint.knowledge import trait

_RAISED_BY_RUNS = trait("run-errors")
_SOME_CASES = "it is reached only in some cases"
_FLAGS = (ast.Name, ast.Attribute, ast.Subscript)
_SIZES = trait("size-attributes")


class Surroundings:
    def __init__(self, code: Code, node: ast.AST, loop: ast.AST, invariance: Invariance) -> None:
        self.code = code
        self.loop = loop
        self.doubts: list[Doubt] = []
        self.holds_it = ""
        """Why the op must be built where it stands, though only once."""
        self.may_fail = ""
        self.needs_only_a_turn = False
        """The op is certain to be built if the loop has any turn at all."""
        self._invariance = invariance
        self._conditions: list[ast.expr] = []
        self._ranges: list[ast.expr] = []
        for child, parent in code.steps(node, loop):
            self._cross(child, parent)
        self._check_handlers(node)
        self._check_gates()
        self._check_first_turn(node)
        # An error that is caught may end the loop before it gets to the op.
        if invariance.fragile and (code.once(_has_handler, loop) or may_be_caught(code, node)):
            self.holds_it = self.holds_it or "its operands may exist only when it is reached"

    def _cross(self, child: ast.AST, parent: ast.AST) -> None:
        if isinstance(child, ast.stmt):
            for earlier, tests, is_untested in self.code.once(_exits_in, self.code.block(child)[0]):
                if position(earlier) < position(child):
                    self._conditions += tests
                    self.holds_it = _SOME_CASES if is_untested else self.holds_it
            if child in getattr(parent, "orelse", ()):
                self._enter_else(parent)
        if isinstance(parent, (ast.If, ast.IfExp)) and child is not parent.test:
            self._conditions.append(parent.test)
        elif isinstance(parent, ast.BoolOp):
            self._conditions += parent.values[: parent.values.index(child)]  # type: ignore[arg-type]
        elif isinstance(parent, ast.Compare) and child in parent.comparators[1:]:
            self.holds_it = _SOME_CASES
        elif isinstance(parent, LOOPS):
            header = parent.test if isinstance(parent, ast.While) else parent.iter
            self._ranges += [] if child is header or _surely_turns(self.code, parent) else [header]
        elif isinstance(parent, COMPREHENSIONS):
            self._ranges += [each.iter for each in parent.generators if not _surely_turns(self.code, each)]
            self._conditions += [test for each in parent.generators for test in each.ifs]
            if isinstance(parent, ast.GeneratorExp) and not purity.is_read_at_once(self.code, parent):
                raise Refusal("the generator may be read at any later time")
        elif isinstance(parent, (ast.With, ast.AsyncWith)) and isinstance(child, ast.stmt):
            for item in parent.items:
                self._enter(item.context_expr)
        elif isinstance(parent, (ast.ExceptHandler, ast.Match, ast.Assert)) and child is not getattr(parent, "test", 0):
            self.holds_it = _SOME_CASES

    def _enter_else(self, statement: ast.AST) -> None:
        if isinstance(statement, LOOPS):
            self._conditions += _exit_tests(statement)
        elif any(map(_may_catch_anything, getattr(statement, "handlers", ()))):
            self.holds_it = _SOME_CASES

    def _enter(self, manager: ast.expr) -> None:
        code, name = self.code, last_name(manager)
        if managers.is_inert(code, manager) or isinstance(code.value(receiver(manager)), Session):
            return
        if (
            code.library_name(manager) == "tf.Session"
            and isinstance(manager, ast.Call)
            and not (spreads(manager) or argument(manager, 1, "graph"))
        ):
            return
        self.holds_it = f"it is built under {code.quote(manager)}"
        if managers.leaves_graphs_alone(code, manager):
            return
        if not isinstance(manager, ast.Call) or name not in SCOPES or code.function_called(manager):
            raise Refusal(f"{self.holds_it}, which may act on what is built")
        inputs = [each for each in (receiver(manager), *arguments(manager)) if each is not None]
        if all(self._is_steady(each) for each in inputs):
            return
        if name not in trait("naming-scopes"):
            raise Refusal(f"{self.holds_it}, which changes from turn to turn")
        self.doubts.append(Doubt(f"{self.holds_it}, which changes from turn to turn", "the first turn's scope will do"))

    def _is_steady(self, node: ast.expr) -> bool:
        try:
            invariance = Invariance(self.code, self.loop).add(node)
        except Refusal:
            return False
        return not invariance.doubts and not invariance.effects.ops

    def _check_handlers(self, node: ast.AST) -> None:
        code = self.code
        ops = self._invariance.effects.ops
        if (
            ops
            and not self._invariance.fragile
            and all(families.name_of(code, op) in families.INFALLIBLE for op in ops)
        ):
            return
        for child, parent in code.steps(node, code.namespace(node)):
            for handler in getattr(parent, "handlers", ()):
                if child in getattr(parent, "body", ()) and _may_catch_anything(handler):
                    self.holds_it = "a `try` catches what building it may raise"
                    if code.holds_op(handler):
                        raise Refusal(
                            f"if it fails, the handler at {code.line(handler)} builds ops on every turn instead"
                        )

    def _check_first_turn(self, node: ast.AST) -> None:
        """What can fail goes above the loop only if the first turn is certain to build it."""
        code, effects = self.code, self._invariance.effects
        is_first = code.statement(node) in getattr(self.loop, "body", [code.statement(node)])[:1] and not _calls_before(
            code, node
        )
        ends_early = not is_first and (may_be_caught(code, node) or code.once(_may_end_early, self.loop))
        if not self._conditions and not self._ranges and not ends_early:
            return
        if failing := next((op for op in effects.ops if not cannot_fail(code, op, effects.holes)), None):
            self.may_fail = f"{code.quote(failing)} may fail to build where the loop would not get to it"
            self.needs_only_a_turn = not self._conditions and not ends_early and self._ranges == [_header(self.loop)]

    def _check_gates(self) -> None:
        """Whether the op may be impossible to build in just those cases in which the program does not get to it."""
        code, invariance = self.code, self._invariance
        if not self._conditions and not self._ranges:
            return
        if invariance.fragile:
            self.holds_it = "its operands may exist only when it is reached"
        operands = {name for each in invariance.operands for name in _roots(code, each)}
        needs_size = not all(
            families.takes_any_size(code, op, invariance.effects.holes) for op in invariance.effects.ops
        )
        for condition in self._conditions:
            about_operands = operands & (_roots(code, condition) - self._limits(needs_size))
            # A flag that changes with the turn may still say which op fits the data.
            is_flag = needs_size and any(isinstance(each, _FLAGS) for each in _clauses(condition))
            if about_operands or is_flag or not all(map(self._follows_progress, _clauses(condition))):
                self.holds_it = f"it is built only under {code.quote(condition)}"
        # Even arithmetic needs sizes that agree, which those of an empty array do not.
        arrays = [each for each in invariance.operands if isinstance(each, ast.Name) and not is_immutable(code, each)]
        sized = operands if needs_size else set(map(code.variable, arrays))
        for header in self._ranges:
            if sized & _roots(code, header):
                self.holds_it = f"its operands may be empty when {code.quote(header)} gives no turn"

    def _limits(self, needs_size: bool) -> set[object]:
        """Plain numbers may count steps and size tensors alike, which matters only to an op that needs a size."""
        names = (node for each in self._conditions for node in ast.walk(each) if isinstance(node, ast.Name))
        numbers = (node for node in names if getattr(self.code.value(node), "kind", "") == "number")
        return set() if needs_size else {name for node in numbers for name in _roots(self.code, node)}

    def _follows_progress(self, clause: ast.expr) -> bool:
        """A test of the step or of a result says nothing of whether an op can be built. A setting may."""
        if any(isinstance(each, ast.Constant) and isinstance(each.value, str) for each in ast.walk(clause)):
            return False
        return not may_be_invariant(self.code, clause, self.loop) and not any(
            last_name(each) in trait("guarding-tests") for each in ast.walk(clause)
        )


def _header(loop: ast.AST) -> ast.expr | None:
    return loop.generators[0].iter if isinstance(loop, COMPREHENSIONS) else getattr(loop, "iter", None)


def _exits_in(code: Code, first: ast.stmt) -> list[tuple[ast.stmt, list[ast.expr], bool]]:
    """The statements of a block that may keep the rest from running, with their tests, and whether one has none."""
    found = [
        (each, _exit_tests(each), any(map(_may_exit_untested, ast.walk(each))) or _exits_from_a_block(each))
        for each in code.block(first)
    ]
    return [each for each in found if each[1] or each[2]]


def _has_handler(code: Code, loop: ast.AST) -> bool:
    return any(getattr(each, "handlers", None) for each in ast.walk(loop))


def _calls_before(code: Code, node: ast.AST) -> bool:
    calls = (each for each in ast.walk(code.statement(node)) if isinstance(each, ast.Call))
    return any(position(each) < position(node) and not code.within(node, each) for each in calls)


def _may_end_early(code: Code, loop: ast.AST) -> bool:
    """Whether a turn may be left, with no error, by a way that no test in the loop's own body shows."""
    reach = reach_of(code, loop)
    exits = (each for each in reach.nodes if order.is_exit(each))
    if any(isinstance(each, ast.Call) or each in getattr(loop, "body", []) for each in exits):
        return True
    return pauses(loop) or _has_handler(code, loop)


def _exit_tests(statement: ast.stmt) -> list[ast.expr]:
    """The tests under which a statement may keep those after it from running."""
    if isinstance(statement, ast.Assert):
        return []
    tests = (each for each in ast.walk(statement) if isinstance(each, ast.If))
    return [each.test for each in tests if any(map(order.is_exit, ast.walk(each)))]


def _may_catch_anything(handler: ast.ExceptHandler) -> bool:
    """More than the errors that tell how a run went."""
    caught = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    return not _RAISED_BY_RUNS.issuperset(map(last_name, caught))


def _may_exit_untested(node: ast.AST) -> bool:
    """A handler or a `case` that ends the turn may stand for any check of the operands."""
    is_branch = isinstance(node, ast.match_case) or (isinstance(node, ast.ExceptHandler) and _may_catch_anything(node))
    return is_branch and any(map(order.is_exit, ast.walk(node)))


def _exits_from_a_block(node: ast.AST, *, is_inner: bool = False) -> bool:
    """Whether the turn may end under no `if` and no handler, as by a `return` in an inner loop."""
    if isinstance(node, (ast.If, ast.ExceptHandler, *FUNCTIONS)):
        return False
    if isinstance(node, order.EXITS):
        return not (is_inner and isinstance(node, (ast.Break, ast.Continue)))
    body = node.body if isinstance(node, LOOPS) else []
    return any(_exits_from_a_block(each, is_inner=is_inner or each in body) for each in ast.iter_child_nodes(node))


def _clauses(test: ast.expr) -> Iterator[ast.expr]:
    if isinstance(test, ast.BoolOp):
        for value in test.values:
            yield from _clauses(value)
    elif isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        yield from _clauses(test.operand)
    else:
        yield test


def _roots(code: Code, start: ast.AST) -> set[object]:
    """The variables and attribute names from which a value is computed, short of running the graph."""
    found: set[object] = set()
    pending = [start]
    while pending and len(found) < LONGEST_CHAIN:
        node = pending.pop()
        if node in code.runs or isinstance(code.value(node), (Module, Function, Class, Instance)):
            continue
        if isinstance(node, ast.Call):
            pending += filter(None, [receiver(node), *arguments(node)])
        elif not isinstance(node, (ast.Name, ast.Attribute)):
            pending += ast.iter_child_nodes(node)
        elif not isinstance(code.value(node), External) or is_setting(code, node):
            key = code.variable(node) if isinstance(node, ast.Name) else node.attr
            if key not in found:
                found.add(key)
                pending += filter(None, reaching_definitions(code, node))
                pending += [node.value] if isinstance(node, ast.Attribute) and node.attr in _SIZES else []
    return found


def _surely_turns(code: Code, loop: ast.For | ast.AsyncFor | ast.While | ast.comprehension) -> bool:
    if isinstance(loop, ast.While):
        return isinstance(loop.test, ast.Constant) and bool(loop.test.value)
    items = loop.iter
    while isinstance(items, ast.Call) and len(items.args) == 1 and code.library_name(items) in trait("same-length"):
        items = items.args[0]
    if code.library_name(items) == "itertools.count":
        return True
    if isinstance(items, (ast.List, ast.Tuple)):
        return any(not isinstance(each, ast.Starred) for each in items.elts)
    if not isinstance(items, ast.Call) or code.library_name(items) not in trait("ranges"):
        return False
    bounds = [whole_number(code, each) for each in items.args]
    whole = [each for each in bounds if each is not None]
    return 0 < len(whole) == len(bounds) <= 3 and 0 not in whole[2:] and bool(range(*whole))
