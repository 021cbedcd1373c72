"""A whole program's syntax, joined with what the analysis saw at each node."""

from __future__ import annotations

import ast
import builtins
import os
import re
import sys
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from itertools import takewhile
from typing import Any, TypeVar

from tfleaklint import knowledge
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
    spreads,
    tree_of,
)
from tfleaklint.analysis.resources import Traced
from tfleaklint.analysis.signatures import bind
from tfleaklint.analysis.trace import Event, events_in
from tfleaklint.analysis.units import FunctionNode, Unit
from tfleaklint.analysis.values import (
    UNKNOWN,
    Bound,
    Class,
    External,
    Function,
    Method,
    Tensor,
    Unknown,
    Value,
    Wrapped,
    leaves,
    sole,
)
from tfleaklint.knowledge import trait
from tfleaklint.syntax.identifiers import MAGIC_LINE
from tfleaklint.syntax.quoting import quote

T = TypeVar("T")
_DEFINITION = re.compile(r"\b(?:def|class)[\s\\]+(\w+)")

_TRACERS = trait("tracers")


class Code:
    """Files are indexed only when a question leads into them."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._units: dict[Tree, Unit] = {}
        self._mentioning: dict[str, list[Tree]] = {}
        self._answers: dict[tuple[object, ...], Any] = {}

    def once(self, ask: Callable[..., T], *about: Hashable) -> T:
        """`ask(self, *about)`, worked out once for all the fixes of a program."""
        key = (ask, *about)
        if key not in self._answers:
            self._answers[key] = ask(self, *about)
        answer: T = self._answers[key]
        return answer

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
        return self.tree(statement).places.get(statement, ([], 0))[0]

    def index(self, statement: ast.AST) -> int:
        """A statement's place in its block."""
        return self.tree(statement).places[statement][1]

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
        """The text only saves indexing files that lack the letters. What counts is what a tree holds."""
        if word not in self._mentioning:
            self._mentioning[word] = [self.open(unit) for unit in self.program.units if word in unit.source.code]
        return self._mentioning[word]

    @cached_property
    def trees(self) -> list[Tree]:
        return list(map(self.open, self.program.units))

    @cached_property
    def module_names(self) -> set[str]:
        """The last names of the program's own modules, and of the packages that hold them."""
        stems = {os.path.splitext(os.path.basename(unit.path))[0] for unit in self.program.units}
        return stems | {os.path.basename(unit.folder) for unit in self.program.units}

    def magic_in(self, loop: ast.AST) -> ast.AST | None:
        """The loop, if it holds IPython syntax, which the tree does not show."""
        source = self.tree(loop).source
        span = source.span(loop)
        lines = range(span.line, span.end_line + 1) if source.cells[span.cell].rewrites else ()
        return loop if any(MAGIC_LINE.match(source.line_text(span.cell, each)) for each in lines) else None

    @cached_property
    def defined_names(self) -> set[str]:
        return {name for unit in self.program.units for name in _DEFINITION.findall(unit.source.code)}

    def definitions(self, name: str) -> list[Definition]:
        trees = self.trees_with(name) if name in self.defined_names else []
        return [each for tree in trees for each in tree.definitions.get(name, ())]

    def calls(self, *names: str) -> list[ast.Call]:
        return [each for name in sorted(names) for tree in self.trees_with(name) for each in tree.calls.get(name, ())]

    def call_sites(self, function: ast.AST) -> list[ast.Call]:
        """The calls that may be of a function, by its name or, for a constructor, by its class's."""
        if not isinstance(function, FUNCTIONS):
            return []
        owner, calls = self.parent(function), self.calls(function.name)
        if isinstance(owner, ast.ClassDef):
            calls = [each for each in calls if receiver(each)]
            calls += self.calls(owner.name) if function.name == "__init__" else []
        return [call for call in calls if call not in self.runs and not self.library_name(call)]

    def uses(self, *names: str) -> list[ast.Name | ast.Attribute]:
        """Where the program reads something of a library's, or of Python's, that has one of these last names."""
        found = (
            each for name in sorted(names) for tree in self.trees_with(name) for each in tree.mentions.get(name, ())
        )
        return [each for each in found if not self._is_users(each)]

    def _is_users(self, node: ast.Name | ast.Attribute) -> bool:
        if isinstance(self.value(node), (Function, Bound, Class)):
            return True
        bindings = self.variable(node).bindings if isinstance(node, ast.Name) else []
        return bool(bindings) and not any(isinstance(each, ast.alias) for each in bindings)

    def keywords(self, name: str) -> list[ast.keyword]:
        return [each for tree in self.trees_with(name) for each in tree.keywords.get(name, ())]

    def attribute_stores(self, name: str) -> list[ast.Attribute]:
        return [each for tree in self.trees_with(name) for each in tree.attribute_stores.get(name, ())]

    def attribute_reads(self, name: str) -> list[ast.Attribute]:
        return [each for tree in self.trees_with(name) for each in tree.attribute_reads.get(name, ())]

    def holders(self, node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
        """As `steps`, going on through every call that may lead to the node."""
        pending, done = [node], set()
        while pending:
            for child, parent in self.steps(pending.pop()):
                yield child, parent
                if isinstance(parent, FUNCTIONS) and parent not in done:
                    done.add(parent)
                    pending += self.call_sites(parent)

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
        calls = [call for call in self.calls(*_TRACERS) if receiver(call)]
        given = (part for call in calls for each in arguments(call) for part in ast.walk(each))
        return {part if isinstance(part, ast.Lambda) else last_name(part) for part in given}

    # What the analysis saw.

    def value(self, node: ast.AST | None) -> Value:
        return sole(self.program.seen.get(node, UNKNOWN)) if node else UNKNOWN

    def library_name(self, node: ast.AST) -> str:
        """The canonical name of what a call calls, if that is a library's."""
        return self.external(node.func) if isinstance(node, ast.Call) else ""

    def external(self, node: ast.AST) -> str:
        """The canonical name of something of a library's. Imports tell where the analysis did not go."""
        if node in self.program.seen:
            value = self.value(node)
            return value.name if isinstance(value, External) else ""
        return knowledge.canonical(self._imported(node))

    def _imported(self, node: ast.AST) -> str:
        if isinstance(node, ast.Attribute):
            owner = self._imported(node.value)
            return owner and f"{owner}.{node.attr}"
        if not isinstance(node, ast.Name):
            return ""
        bindings = self.variable(node).bindings
        if not bindings:
            return f"builtins.{node.id}" if hasattr(builtins, node.id) else ""
        name = self.tree(node).meaning(bindings[0]) if isinstance(bindings[0], ast.alias) else ""
        is_known = is_quiet_package(name) or knowledge.is_tensorflow(name)
        return name if is_known and all(isinstance(each, ast.alias) for each in bindings) else ""

    def name_of(self, node: ast.AST | None) -> str:
        """The last name of a thing, or of what a call calls, whatever it was imported or assigned as."""
        node = node.func if isinstance(node, ast.Call) else node
        if not isinstance(node, ast.Name):
            return last_name(node)
        aliases = (each.name for each in self.variable(node).bindings if isinstance(each, ast.alias))
        return (self.external(node) or next(aliases, node.id)).rpartition(".")[2]

    def is_library_method(self, node: ast.AST) -> bool:
        value = self.value(node)
        return isinstance(value, Method) and not isinstance(value.receiver, (Unknown, Wrapped))

    def bound(self, call: ast.Call, function: FunctionNode) -> dict[ast.arg, ast.expr | None]:
        """The argument that a call gives each parameter of a function. Those from a `*` on are left out."""
        positional: list[ast.expr | None] = [*takewhile(lambda each: not isinstance(each, ast.Starred), call.args)]
        if isinstance(self.parent(function), ast.ClassDef):
            decorators = set(map(last_name, getattr(function, "decorator_list", ())))
            is_unbound = isinstance(self.value(receiver(call)), Class) and "classmethod" not in decorators
            if not is_unbound and "staticmethod" not in decorators:
                positional.insert(0, receiver(call) if last_name(call) == getattr(function, "name", "") else None)
        keywords: dict[str, ast.expr | None] = {each.arg: each.value for each in call.keywords if each.arg}
        return dict(bind(function.args, positional, keywords)[0])

    def parameter_for(self, given: ast.AST, call: ast.Call) -> ast.arg | None:
        """The parameter to which the analysis saw an argument go, through any `partial` or `tf.function`."""
        callee = self.value(call.func)
        earlier: list[ast.expr | None] = []
        while isinstance(callee, (Bound, Traced)):
            earlier += [None] * len(callee.arguments.positional) if isinstance(callee, Bound) else []
            callee = callee.callee if isinstance(callee, Bound) else sole(callee.inner or UNKNOWN)
        if not isinstance(callee, Function) or spreads(call):
            return None
        keywords: dict[str, ast.expr | None] = {each.arg: each.value for each in call.keywords if each.arg}
        pairs = bind(callee.node.args, [*earlier, *call.args], keywords)[0]
        return next((parameter for parameter, each in pairs if each is given), None)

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


def is_quiet_package(name: str) -> bool:
    """Whether a dotted name is of a library that knows nothing of TensorFlow, or of the modules that import it."""
    package = name.partition(".")[0]
    return package in sys.stdlib_module_names or package in trait("quiet-packages")
