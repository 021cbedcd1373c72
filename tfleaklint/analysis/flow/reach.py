"""All the code that may run while some statements do: their own, and that of whatever they may call."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from functools import cached_property

from tfleaklint import knowledge
from tfleaklint.analysis.flow import purity
from tfleaklint.analysis.flow.callgraph import call_graph
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import definition_chain
from tfleaklint.analysis.flow.tree import (
    COMPREHENSIONS,
    FUNCTIONS,
    arguments,
    last_name,
    position,
    receiver,
)
from tfleaklint.analysis.shapes import own_nodes
from tfleaklint.analysis.trace import Call, Loop
from tfleaklint.analysis.values import Class, External, Instance
from tfleaklint.knowledge import trait

_REFLECTION = trait("reflection")
_VIEWS = trait("namespace-views")
_QUIET_TENSORFLOW = tuple(trait("quiet-prefixes"))


class Reach:
    def __init__(self, code: Code, roots: Iterable[ast.AST]) -> None:
        self.code = code
        self._roots = list(roots)

    @cached_property
    def nodes(self) -> dict[ast.AST, None]:
        """Most fixes are refused before they ask, and in a library this is most of the code."""
        return call_graph(self.code).reachable(self._roots)

    @cached_property
    def calls(self) -> list[ast.Call]:
        return [node for node in self.nodes if isinstance(node, ast.Call)]

    def call_named(self, *names: str) -> ast.Call | None:
        """A call of something with one of these last names, under any alias."""
        return next((self._by_name[name] for name in sorted(names) if name in self._by_name), None)

    @cached_property
    def _by_name(self) -> dict[str, ast.Call]:
        return {self.code.name_of(call): call for call in reversed(self.calls)}

    @cached_property
    def unseen_call(self) -> ast.Call | None:
        """A call of code that is not in sight, and that may do anything to a graph."""
        return next((call for call in self.calls if not self._is_understood(call)), None)

    def _is_understood(self, call: ast.Call) -> bool:
        code = self.code
        if code.function_called(call) or call in code.runs or call in code.ops or code.is_library_method(call.func):
            return True
        name = code.library_name(call)
        if name.startswith(("tf.", "keras.")):
            is_listed = (entry := knowledge.lookup(name)) is not None and "clears" not in entry.flags
            return is_listed or name.startswith(_QUIET_TENSORFLOW) or "Session" in name
        return isinstance(code.value(call.func), Class) or purity.builds_nothing(code, call)

    @cached_property
    def _reflections(self) -> frozenset[str]:
        found = _REFLECTION.intersection(map(last_name, self.nodes))
        if any(isinstance(node, ast.alias) and node.name == "*" for node in self.nodes):
            found |= {"import *"}
        if not self.code.uses(*_VIEWS):
            return found
        made = (origin for target in self.changed for origin in definition_chain(self.code, target))
        return found | _VIEWS.intersection(map(last_name, made))

    def reflection(self, *names: str) -> str:
        """The first that is used of some ways to change a name, an attribute or a tensor without naming it."""
        return next((name for name in names if name in self._reflections), "")

    @cached_property
    def changed(self) -> list[ast.expr]:
        """The expressions whose objects may be changed in place."""
        found: list[ast.expr] = []
        for node in self.nodes:
            # Reading from a `defaultdict` may add to it.
            if isinstance(node, ast.Subscript) and (
                not isinstance(node.ctx, ast.Load) or getattr(self.code.value(node.value), "factory", None)
            ):
                found.append(node.value)
            elif isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
                found += [] if isinstance(self.code.value(node.value), Instance) else [node.value]
            elif isinstance(node, ast.AugAssign):
                found.append(node.target)
            elif isinstance(node, ast.Call):
                found += self._changed_by(node)
        return found

    def _changed_by(self, call: ast.Call) -> list[ast.expr]:
        code = self.code
        if code.function_called(call) or isinstance(code.value(call.func), Class) or purity.is_pure(code, call):
            return []
        changed = [] if purity.leaves_arguments_alone(code, call) else arguments(call)
        callee = code.value(call.func)
        if call in code.runs or call in code.ops or isinstance(callee, External):
            return changed
        # `grow = terms.append` hides which list a later `grow(x)` changes.
        return [*changed, receiver(call) or call.func]


def reach_from(code: Code, *roots: ast.AST) -> Reach:
    return code.once(Reach, roots)


def reach_of(code: Code, loop: ast.AST) -> Reach:
    """What may run between a loop's first turn and its last."""
    return code.once(_reach_of, loop)


def _reach_of(code: Code, loop: ast.AST) -> Reach:
    between = _consumers(code, loop) if pauses(loop) else []
    return reach_from(code, loop, *between, *_called_first(code, loop))


def repeated_code(code: Code, loop: Loop) -> ast.AST:
    """The loop, or the function that a framework repeats."""
    called = (each.function for each in loop.children if isinstance(each, Call) and loop.hidden_calls)
    function = next(called, None)
    code.open(function.unit if function else loop.site.unit)
    return function.node if function else loop.site.node


def reach_onward(code: Code, loop: ast.AST) -> Reach:
    """What may run once a loop has begun."""
    return code.once(_reach_onward, loop)


def _reach_onward(code: Code, loop: ast.AST) -> Reach:
    return reach_from(code, loop, *statements_after(code, loop))


def _called_first(code: Code, loop: ast.AST) -> list[ast.AST]:
    """What leaves a comprehension goes above its statement, and so above the statement's earlier calls."""
    nodes = ast.walk(code.statement(loop)) if isinstance(loop, COMPREHENSIONS) else ()
    calls = (each for each in nodes if isinstance(each, ast.Call) and position(each) < position(loop))
    return [call for call in calls if not code.within(loop, call)]


def pauses(loop: ast.AST) -> bool:
    """Whether the callers' code runs between the loop's turns."""
    return any(isinstance(each, (ast.Yield, ast.YieldFrom, ast.Await)) for each in own_nodes(loop))


def _consumers(code: Code, loop: ast.AST) -> list[ast.AST]:
    calls = code.calls(getattr(code.namespace(loop), "name", "lambda"))
    return [each for call in calls for each in (code.statement(call), *statements_after(code, call))]


def statements_after(code: Code, node: ast.AST) -> list[ast.AST]:
    """What may run after a node: the rest of its function, and of each function that calls it."""
    found: list[ast.AST] = []
    pending, done = [node], set()
    while pending:
        current = pending.pop()
        namespace = code.namespace(current)
        found += code.loops_around(current)[-1:]
        for child, parent in code.steps(current, namespace):
            block: list[ast.AST] = list(code.block(child))
            found += block[block.index(child) + 1 :] if block else []
            found += [*parent.handlers, *parent.orelse, *parent.finalbody] if isinstance(parent, ast.Try) else []
        if isinstance(namespace, FUNCTIONS) and namespace not in done:
            done.add(namespace)
            # A function that is handed on may be called again, unless it is the program's own entry.
            found += (
                namespace.body
                if code.is_handed_on(namespace) and namespace.name != "main" and not namespace.decorator_list
                else []
            )
            calls = code.call_sites(namespace)
            pending += calls
            found += [code.statement(call) for call in calls if len(calls) > 1 or pauses(namespace)]
    return [each for each in found if not isinstance(each, (*FUNCTIONS, ast.ClassDef))] + code.once(_run_at_exit)


def _run_at_exit(code: Code) -> list[ast.AST]:
    hooks = trait("exit-hooks")
    uses = code.uses(*(name.rpartition(".")[2] for name in hooks))
    return [code.statement(each) for each in uses if code.external(each) in hooks]
