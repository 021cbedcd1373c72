"""All the code that may run while some statements do: their own, and that of whatever they may call."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from tfleaklint import knowledge
from tfleaklint.analysis.flow import purity
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import definition_chain
from tfleaklint.analysis.flow.tree import (
    COMPREHENSIONS,
    FUNCTIONS,
    Definition,
    Tree,
    arguments,
    last_name,
    position,
    receiver,
)
from tfleaklint.analysis.resources import Resource
from tfleaklint.analysis.shapes import own_nodes
from tfleaklint.analysis.values import Class, External, Generator, Instance, Method, Module, Unknown, Wrapped

_REFLECTION = purity.words("setattr delattr exec globals vars __dict__ __setattr__ set_shape reload")
_VIEWS = purity.words("globals vars __dict__")
_CALL_BACK_INTO_PYTHON = ("py_func", "py_function", "numpy_function", "from_generator")
_QUIET_TENSORFLOW = ("tf.summary.", "tf.Summary", "tf.logging.", "tf.gfile.", "tf.io.gfile.", "tf.Run", "tf.errors.")


class Step(NamedTuple):
    own: dict[ast.AST, None]
    leads_to: list[ast.AST]
    indirect_calls: list[ast.Call]


class Reach:
    def __init__(self, code: Code, roots: Iterable[ast.AST]) -> None:
        self.code = code
        self._roots = list(roots)
        self._searched: set[Tree] = set()

    @cached_property
    def nodes(self) -> dict[ast.AST, None]:
        """Most fixes are refused before they ask, and in a library this is most of the code."""
        nodes: dict[ast.AST, None] = {}
        pending = self._roots[::-1]
        while pending:
            root = pending.pop()
            if root not in nodes:
                step = self._step_from(root)
                nodes.update(step.own)
                pending += step.leads_to
                pending += (function for call in step.indirect_calls for function in self._callbacks(call))
        return nodes

    def _step_from(self, root: ast.AST) -> Step:
        """Each function is read once, however many loops reach it."""
        if root not in self.code.steps_from:
            own = dict.fromkeys(ast.walk(root))
            named = [node for node in own if isinstance(node, (ast.Name, ast.Attribute, ast.Call))]
            leads_to = dict.fromkeys(each for node in reversed(named) for each in self._run_by(node))
            indirect = [node for node in named if isinstance(node, ast.Call) and self._is_indirect(node.func)]
            self.code.steps_from[root] = Step(own, list(leads_to)[::-1], indirect)
        return self.code.steps_from[root]

    def _run_by(self, node: ast.Name | ast.Attribute | ast.Call) -> Iterator[ast.AST]:
        code, value = self.code, self.code.value(node)
        if function := code.function_called(node):
            yield function.node
        if node in code.runs:
            yield from self._called_by_graphs
        if isinstance(value, Generator):
            yield from code.definitions(value.name)
        elif isinstance(value, Instance) and value.cls is not None:
            yield from self._special_methods(value.cls, constructs=False)
        elif isinstance(value, Class):
            yield from self._special_methods(value, constructs=True)
        if not isinstance(node, ast.Call) and self._is_stepped(node):
            yield from (each for each in definition_chain(code, node) if self._is_lazy(each))
        if not isinstance(node, ast.Call) and not isinstance(value, External) and not self._is_librarys(node):
            for definition in self._named_by(node):
                if isinstance(definition, FUNCTIONS):
                    yield definition
                elif not isinstance(value, Class):
                    yield from definition.body

    def _is_stepped(self, node: ast.AST) -> bool:
        parent = self.code.parent(node)
        if parent is None or getattr(parent, "func", None) is node:
            return False
        is_looped_over = getattr(parent, "iter", None) is node
        return is_looped_over or last_name(parent) in ("next", "__next__") or self._is_lazy(parent)

    def _is_lazy(self, node: ast.AST) -> bool:
        """Whether what it holds runs later, as its items are read."""
        name = self.code.library_name(node)
        return isinstance(node, ast.GeneratorExp) or name in purity.ONE_PASS or name.startswith(("itertools.", "tqdm."))

    @cached_property
    def _called_by_graphs(self) -> list[ast.AST]:
        calls = [call for name in _CALL_BACK_INTO_PYTHON for call in self.code.calls(name)]
        return [given for call in calls for given in arguments(call)[:1]]

    def _named_by(self, node: ast.Name | ast.Attribute) -> list[Definition]:
        code = self.code
        found = code.definitions(last_name(node))
        root = node.value if isinstance(node, ast.Attribute) else node
        bindings = code.variable(root).bindings if isinstance(root, ast.Name) else [root]
        if not bindings or isinstance(code.value(root), Module) or any(isinstance(b, ast.alias) for b in bindings):
            return found
        if isinstance(node, ast.Name):
            return [each for each in found if each in bindings]
        return [each for each in found if isinstance(code.parent(each), ast.ClassDef)]

    def _is_indirect(self, callee: ast.expr) -> bool:
        """Whether what is called is a value that was stored or passed, and so may be any of several functions."""
        code = self.code
        if isinstance(code.value(callee), (External, Resource)):
            return False
        if isinstance(callee, ast.Name):
            return any(isinstance(each, (ast.Name, ast.arg)) for each in code.variable(callee).bindings)
        return not isinstance(callee, ast.Attribute) or bool(code.attribute_stores(callee.attr))

    def _callbacks(self, call: ast.Call) -> Iterator[ast.AST]:
        code, tree = self.code, self.code.tree(call)
        if tree not in self._searched:
            self._searched.add(tree)
            functions = (each for each in tree.parents if isinstance(each, (*FUNCTIONS, ast.Lambda)))
            yield from (each for each in functions if code.is_handed_on(each) and not code.within(call, each))

    def _is_librarys(self, node: ast.AST) -> bool:
        value = self.code.value(node)
        return isinstance(value, Method) and not isinstance(value.receiver, (Unknown, Wrapped))

    def _special_methods(self, cls: Class, *, constructs: bool) -> Iterator[ast.AST]:
        for ancestor in cls.lineage:
            self.code.open(ancestor.site.unit)
            for member in getattr(ancestor.site.node, "body", ()):
                special = isinstance(member, FUNCTIONS) and (member.name.startswith("__") or member.name == "next")
                if special and (constructs or member.name != "__init__"):
                    yield member

    @cached_property
    def calls(self) -> list[ast.Call]:
        return [node for node in self.nodes if isinstance(node, ast.Call)]

    def call_named(self, *names: str) -> ast.Call | None:
        if not any(map(self.code.calls, names)):
            return None
        return next((call for call in self.calls if last_name(call) in names), None)

    @cached_property
    def unseen_call(self) -> ast.Call | None:
        """A call of code that is not in sight, and that may do anything to a graph."""
        return next((call for call in self.calls if not self._is_understood(call)), None)

    def _is_understood(self, call: ast.Call) -> bool:
        code = self.code
        if code.function_called(call) or call in code.runs or call in code.ops or self._is_librarys(call.func):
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
        if not self.code.mentions(r"\b(globals|vars)\(|__dict__"):
            return found
        made = (origin for target in self.changed for origin in definition_chain(self.code, target))
        return found | _VIEWS.intersection(map(last_name, made))

    def reflection(self, *names: str) -> str:
        """The first that is used of some ways to change a name, an attribute or a tensor without naming it."""
        return next((name for name in names if name in self._reflections), "")

    @cached_property
    def driven(self) -> list[ast.expr]:
        """What is called, or read item by item. A library's object may keep count of that."""
        calls = (call for call in self.calls if not purity.is_pure(self.code, call))
        found = [each for call in calls for each in (call.func, receiver(call))]
        headers = (node.iter for node in self.nodes if isinstance(node, (ast.For, ast.comprehension)))
        found += [each for header in headers for each in (header, *getattr(header, "args", ()))]
        return [each for each in found if each is not None]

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
    if roots not in code.reaches:
        code.reaches[roots] = Reach(code, roots)
    return code.reaches[roots]


def reach_of(code: Code, loop: ast.AST) -> Reach:
    """What may run between a loop's first turn and its last."""
    between = _consumers(code, loop) if pauses(loop) else []
    return reach_from(code, loop, *between, *_called_first(code, loop))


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
            owner = code.parent(namespace)
            calls = code.calls(
                owner.name if namespace.name == "__init__" and isinstance(owner, ast.ClassDef) else namespace.name
            )
            calls = [call for call in calls if call not in code.runs and not code.library_name(call)]
            pending += calls
            found += [code.statement(call) for call in calls if len(calls) > 1]
    return [each for each in found if not isinstance(each, (*FUNCTIONS, ast.ClassDef))]
