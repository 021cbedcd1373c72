"""A whole program's syntax, joined with what the analysis saw at each node."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from tfleaklint.analysis import Program
from tfleaklint.analysis.flow.tree import (
    COMPREHENSIONS,
    FUNCTIONS,
    LOOPS,
    Definition,
    Tree,
    Variable,
    arguments,
    last_name,
    receiver,
    tree_of,
)
from tfleaklint.analysis.trace import Event, events_in
from tfleaklint.analysis.units import Unit
from tfleaklint.analysis.values import UNKNOWN, Bound, External, Function, Tensor, Value, leaves, sole
from tfleaklint.syntax.quoting import quote

if TYPE_CHECKING:
    from tfleaklint.analysis.flow.reach import Reach, Step

_TRACERS = ("cond", "case", "while_loop", "map_fn", "scan", "foldl", "foldr", "function", "map", "Lambda")


class Code:
    """Files are indexed only when a question leads into them."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.reaches: dict[tuple[ast.AST, ...], Reach] = {}
        self.steps_from: dict[ast.AST, Step] = {}
        self._units: dict[Tree, Unit] = {}
        self._mentioning: dict[str, list[Tree]] = {}
        self._matches: dict[str, bool] = {}

    def open(self, unit: Unit) -> Tree:
        tree = tree_of(unit)
        self._units[tree] = unit
        return tree

    def tree(self, node: ast.AST) -> Tree:
        for tree in self._units:
            if node in tree.parents:
                return tree
        return next(tree for tree in map(self.open, self.program.units) if node in tree.parents)

    def quote(self, node: ast.AST) -> str:
        return quote(self.tree(node).source, node)

    def line(self, node: ast.AST) -> str:
        span = self.tree(node).source.span(node)
        return f"line {span.line}" if span.cell is None else f"cell {span.cell}, line {span.line}"

    # Where a node stands.

    def parent(self, node: ast.AST) -> ast.AST | None:
        return self.tree(node).parents[node]

    def lineage(self, node: ast.AST) -> Iterator[ast.AST]:
        """The node, and then all that hold it."""
        parents = self.tree(node).parents
        current: ast.AST | None = node
        while current is not None:
            yield current
            current = parents[current]

    def steps(self, node: ast.AST, top: ast.AST | None = None) -> Iterator[tuple[ast.AST, ast.AST]]:
        """Each child and parent on the way from a node up to `top`."""
        parents = self.tree(node).parents
        while node is not top and (parent := parents[node]) is not None:
            yield node, parent
            node = parent

    def within(self, node: ast.AST, holder: ast.AST) -> bool:
        return holder in self.lineage(node)

    def statement(self, node: ast.AST) -> ast.stmt:
        return next(each for each in self.lineage(node) if isinstance(each, ast.stmt))

    def block(self, statement: ast.AST) -> list[ast.stmt]:
        parent = self.parent(statement)
        blocks = (getattr(parent, name, None) for name in ("body", "orelse", "finalbody"))
        return next((block for block in blocks if isinstance(block, list) and statement in block), [])

    def namespace(self, node: ast.AST) -> ast.AST:
        tree = self.tree(node)
        return tree.namespace(tree.scopes[node])

    def loops_around(self, node: ast.AST) -> list[ast.AST]:
        """The loops and comprehensions of its own function that repeat a node, innermost first."""
        loops: list[ast.AST] = []
        below = None
        for child, parent in self.steps(node, self.namespace(node)):
            if isinstance(parent, LOOPS):
                if child in parent.body or child is getattr(parent, "test", None):
                    loops.append(parent)
            elif isinstance(parent, COMPREHENSIONS) and below is not parent.generators[0].iter:
                loops.append(parent)
            below = child
        return loops

    def variable(self, node: ast.AST) -> Variable:
        return self.tree(node).variable_of[node]

    # Searches by name, which find more than is really meant.

    def trees_with(self, word: str) -> list[Tree]:
        if word not in self._mentioning:
            self._mentioning[word] = [self.open(unit) for unit in self.program.units if word in unit.source.code]
        return self._mentioning[word]

    @cached_property
    def defined_names(self) -> set[str]:
        pattern = re.compile(r"\b(?:def|class)\s+(\w+)")
        return {name for unit in self.program.units for name in pattern.findall(unit.source.code)}

    def definitions(self, name: str) -> list[Definition]:
        trees = self.trees_with(name) if name in self.defined_names else []
        return [each for tree in trees for each in tree.definitions.get(name, ())]

    def calls(self, name: str) -> list[ast.Call]:
        return [each for tree in self.trees_with(name) for each in tree.calls.get(name, ())]

    def attribute_stores(self, name: str) -> list[ast.Attribute]:
        return [each for tree in self.trees_with("." + name) for each in tree.attribute_stores.get(name, ())]

    def attribute_reads(self, name: str) -> list[ast.Attribute]:
        return [each for tree in self.trees_with("." + name) for each in tree.attribute_reads.get(name, ())]

    def holders(self, node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
        """As `steps`, going on through every call that may lead to the node."""
        pending, done = [node], set()
        while pending:
            for child, parent in self.steps(pending.pop()):
                yield child, parent
                if isinstance(parent, FUNCTIONS) and parent not in done:
                    done.add(parent)
                    calls = self.calls(parent.name)
                    pending += [call for call in calls if call not in self.runs and not self.library_name(call)]

    def is_handed_on(self, function: ast.AST) -> bool:
        """Whether a function may be called from anywhere, as a thread's target or a handler is."""
        if not isinstance(function, FUNCTIONS):
            return isinstance(function, ast.Lambda)
        owner = self.parent(function)
        if isinstance(owner, ast.ClassDef) and function.name == "run" and owner.bases:
            return True
        if any(last_name(each) not in ("staticmethod", "classmethod") for each in function.decorator_list):
            return True
        return any(function.name in tree.handed_on for tree in self.trees_with(function.name))

    def is_traced(self, node: ast.AST) -> bool:
        """Whether it is a function that TensorFlow calls to build a branch, a loop's body or a graph of its own."""
        if not isinstance(node, (*FUNCTIONS, ast.Lambda)):
            return False
        if any(last_name(each) in _TRACERS for each in getattr(node, "decorator_list", ())):
            return True
        return getattr(node, "name", node) in self._given_to_tracers

    @cached_property
    def _given_to_tracers(self) -> set[str | ast.AST]:
        calls = [call for name in _TRACERS for call in self.calls(name) if receiver(call)]
        given = (part for call in calls for each in arguments(call) for part in ast.walk(each))
        return {part if isinstance(part, ast.Lambda) else last_name(part) for part in given}

    def mentions(self, pattern: str) -> bool:
        if pattern not in self._matches:
            self._matches[pattern] = any(re.search(pattern, unit.source.code) for unit in self.program.units)
        return self._matches[pattern]

    # What the analysis saw.

    def value(self, node: ast.AST | None) -> Value:
        return sole(self.program.seen.get(node, UNKNOWN)) if node else UNKNOWN

    def library_name(self, node: ast.AST) -> str:
        """The canonical name of what a call calls, if that is a library's."""
        callee = self.value(node.func) if isinstance(node, ast.Call) else None
        return callee.name if isinstance(callee, External) else ""

    def function_called(self, node: ast.AST) -> Function | None:
        callee = self.value(node.func) if isinstance(node, ast.Call) else None
        callee = callee.callee if isinstance(callee, Bound) else callee
        if not isinstance(callee, Function):
            return None
        self.open(callee.unit)
        return callee

    @cached_property
    def events(self) -> list[Event]:
        return [event for root in self.program.roots for event in events_in(root.region)]

    @cached_property
    def ops(self) -> dict[ast.AST, Event]:
        return {event.site.node: event for event in self.events if event.kind == "op"}

    @cached_property
    def runs(self) -> dict[ast.AST, Event]:
        return {event.site.node: event for event in self.events if event.kind == "run"}

    def builds(self, node: ast.AST) -> bool:
        """Whether evaluating this very node adds to a graph."""
        if node in self.ops:
            return True
        if last_name(node) == "value" and isinstance(self.value(receiver(node)), Tensor):
            return True
        if self.function_called(node) is None:
            return False
        results = list(leaves(self.value(node)))
        return bool(results) and all(isinstance(each, Tensor) and each.built_by for each in results)

    def holds_op(self, node: ast.AST) -> bool:
        return any(map(self.builds, ast.walk(node)))
