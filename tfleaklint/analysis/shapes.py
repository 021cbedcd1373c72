"""What a loop's body does to its names, read from the syntax alone."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from tfleaklint.analysis.mentions import DEFINITIONS, children_of, dotted, targets_of

TOO_MANY_FOR_A_MODEL = 1000
"""Turns. A loop with this many goes through steps or data."""
_NOT_ENTERED = frozenset({ast.Name, ast.Constant, ast.Lambda, *DEFINITIONS})


def own_nodes(root: ast.AST) -> Iterator[ast.AST]:
    """The nodes under `root`, without operators, and without the insides of nested functions and classes."""
    pending = children_of(root)
    while pending:
        node = pending.pop()
        yield node
        if type(node) not in _NOT_ENTERED:
            pending += children_of(node)


@dataclass(slots=True)
class LoopShape:
    """What one turn of a loop does to the names that the next turn sees."""

    assigned: set[str] = field(default_factory=set)
    stepped: set[str] = field(default_factory=set)
    """Changed only by arithmetic on their own value: `step += 1`, `rate = rate * 0.9`."""
    lengthened: set[str] = field(default_factory=set)
    """Made longer and never shorter: `xs.append(x)`, `x = concat([x, y])`."""
    carried: set[str] = field(default_factory=set)
    """Read before they are assigned."""
    has_exit: bool = False
    skips: bool = False
    """It has a `continue`."""
    is_a_retry: bool = False
    """It goes round only on an error."""


_SHAPING = frozenset(
    {ast.Name, ast.AugAssign, ast.Assign, ast.Attribute, ast.Subscript, ast.Break, ast.Continue, ast.Return}
)
_LENGTHENING_METHODS = frozenset({"append", "extend", "insert"})
_SHORTENING_METHODS = frozenset({"pop", "popleft", "clear", "remove"})
_JOINING_FUNCTIONS = frozenset({"concat", "concatenate", "append", "vstack", "hstack"})


def shape_of(loop: ast.For | ast.AsyncFor | ast.While) -> LoopShape:
    shape = LoopShape(is_a_retry=isinstance(loop, ast.While) and _goes_round_only_on_error(loop))
    overwritten: set[str] = set()
    shortened: set[str] = set()
    updates: set[ast.AST] = set()
    first_read: dict[str, int] = {}
    first_write: dict[str, int] = {}
    for node in own_nodes(ast.Module(body=loop.body, type_ignores=[])):
        if type(node) not in _SHAPING:
            continue
        if type(node) is ast.Name:
            if type(node.ctx) is ast.Load:
                if node.id not in first_read or node.lineno < first_read[node.id]:
                    first_read[node.id] = node.lineno
                continue
            shape.assigned.add(node.id)
            if node not in updates:
                overwritten.add(node.id)
        elif type(node) is ast.AugAssign and isinstance(node.target, ast.Name):
            if isinstance(node.op, (ast.Add, ast.Sub, ast.Mult, ast.Div)):
                updates.add(node.target)
                shape.stepped.add(node.target.id)
                shape.carried.add(node.target.id)
                if isinstance(node.value, ast.List):
                    shape.lengthened.add(node.target.id)
        elif type(node) is ast.Assign:
            _note_assignment(node, shape, updates, first_write)
        elif type(node) is ast.Attribute and type(node.value) is ast.Name:
            if node.attr in _LENGTHENING_METHODS:
                shape.lengthened.add(node.value.id)
            elif node.attr in _SHORTENING_METHODS:
                shortened.add(node.value.id)
        elif type(node) is ast.Subscript and isinstance(node.ctx, ast.Del) and isinstance(node.value, ast.Name):
            shortened.add(node.value.id)
        elif type(node) is ast.Break or type(node) is ast.Return:
            shape.has_exit = True
        elif type(node) is ast.Continue:
            shape.skips = True
    shape.stepped -= overwritten
    shape.lengthened -= overwritten | shortened
    shape.carried |= {name for name, line in first_write.items() if first_read.get(name, line + 1) <= line}
    return shape


def _goes_round_only_on_error(node: ast.While) -> bool:
    """`while trying: try: ...; trying = False`, or the same with `break`."""
    test, is_negated = node.test, False
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        test, is_negated = test.operand, True
    flag = dotted(test)
    attempts = (each for each in node.body if isinstance(each, ast.Try))
    for statement in (inner for each in attempts for inner in each.body + each.orelse):
        is_constant = isinstance(statement, ast.Assign) and getattr(statement.value, "value", None) is is_negated
        if is_constant and flag in map(dotted, targets_of(statement)):
            return True
        if isinstance(statement, (ast.Break, ast.Return)):
            return not any(isinstance(each, ast.Continue) for each in own_nodes(node))
    return False


def _unclipped(value: ast.expr) -> ast.expr:
    """`rate * 0.99` for `max(0.01, rate * 0.99)`. A clipped count, which has few values, is left as it is."""
    if not (isinstance(value, ast.Call) and getattr(value.func, "id", "") in ("min", "max")):
        return value
    literals = {type(each.value) for each in ast.walk(value) if isinstance(each, ast.Constant)}
    return next((each for each in value.args if isinstance(each, ast.BinOp)), value) if float in literals else value


def _note_assignment(node: ast.Assign, shape: LoopShape, updates: set[ast.AST], first_write: dict[str, int]) -> None:
    target, value = node.targets[0], node.value
    end = node.end_lineno or node.lineno
    for name in target.elts if isinstance(target, ast.Tuple) else [target]:
        if isinstance(name, ast.Name):
            first_write[name.id] = min(first_write.get(name.id, end), end)
    if not isinstance(target, ast.Name):
        return

    def is_target(operand: ast.AST) -> bool:
        return isinstance(operand, ast.Name) and operand.id == target.id

    value = _unclipped(value)
    if isinstance(value, ast.BinOp) and isinstance(value.op, (ast.Add, ast.Sub, ast.Mult, ast.Div)):
        if is_target(value.left) or is_target(value.right):
            updates.add(target)
            shape.stepped.add(target.id)
            if isinstance(value.right, ast.List):
                shape.lengthened.add(target.id)
    elif isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute) and value.args:
        first = value.args[0]
        parts = first.elts if isinstance(first, (ast.List, ast.Tuple)) else [first]
        if value.func.attr in _JOINING_FUNCTIONS and any(map(is_target, parts)):
            updates.add(target)
            shape.lengthened.add(target.id)
