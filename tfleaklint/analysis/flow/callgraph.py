"""The call graph: which code may run which. It is filled in as questions lead into it, and errs on the side of more."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from functools import cached_property

import networkx

from tfleaklint.analysis.flow import purity
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import definition_chain
from tfleaklint.analysis.flow.tree import FUNCTIONS, Definition, Tree, arguments, last_name, receiver
from tfleaklint.analysis.resources import Resource
from tfleaklint.analysis.shapes import own_nodes
from tfleaklint.analysis.values import Class, External, Generator, Instance, Module
from tfleaklint.knowledge import trait

CONSTRUCTORS = ("__init__", "__new__", "__post_init__")


class CallGraph:
    """A node is a function, a lazy expression, or a statement that was asked about.

    An edge marked `runs` says that its start may lead to its end. One marked `calls` is a call by name, and is found
    from the function that is called, so that callers are known without reading the whole program.
    """

    def __init__(self, code: Code) -> None:
        self.code = code
        self._graph: networkx.DiGraph[ast.AST] = networkx.DiGraph()
        self._own: dict[ast.AST, dict[ast.AST, None]] = {}
        self._with_callers: set[ast.AST] = set()
        self._leading_to: dict[ast.AST, frozenset[ast.AST]] = {}
        self._handed_on: dict[Tree, list[ast.AST]] = {}
        self._driven: dict[ast.AST, bool] = {}

    def reachable(self, roots: Iterable[ast.AST]) -> dict[ast.AST, None]:
        """Every node of syntax that may be evaluated while the roots are."""
        start = ast.Pass()
        self._graph.add_edges_from(((start, each) for each in roots), runs=True)
        self._graph.add_node(start)
        pending = list(self._graph.succ[start])
        while pending:
            if (body := pending.pop()) not in self._own:
                pending += self._read(body)
        nodes: dict[ast.AST, None] = {}
        for _, body in networkx.bfs_edges(self._marked("runs"), start):
            nodes.update(self._own[body])
        self._graph.remove_node(start)
        return nodes

    def leading_to(self, function: ast.AST) -> frozenset[ast.AST]:
        """The function, and each function or module from which calls by name lead to it."""
        if function not in self._leading_to:
            self._graph.add_node(function)
            pending = [function]
            while pending:
                if (callee := pending.pop()) not in self._with_callers:
                    self._with_callers.add(callee)
                    callers = list(map(self.code.namespace, self.code.call_sites(callee)))
                    self._graph.add_edges_from(((each, callee) for each in callers), calls=True)
                    pending += callers
            self._leading_to[function] = frozenset([function, *networkx.ancestors(self._marked("calls"), function)])
        return self._leading_to[function]

    def _marked(self, mark: str) -> networkx.DiGraph[ast.AST]:
        edges = self._graph.succ
        view: networkx.DiGraph[ast.AST] = networkx.subgraph_view(
            self._graph, filter_edge=lambda start, end: mark in edges[start][end]
        )
        return view

    def _read(self, body: ast.AST) -> list[ast.AST]:
        """Each function is read once, however many loops reach it."""
        own = self._own[body] = dict.fromkeys(ast.walk(body))
        named = [node for node in own if isinstance(node, (ast.Name, ast.Attribute, ast.Call))]
        ends = [each for node in named for each in self._run_by(node)]
        if any(isinstance(node, ast.Call) and self.is_indirect(node.func) for node in named):
            # A function that leads here, as `main` does, is not started again from inside.
            running = self.leading_to(body if isinstance(body, FUNCTIONS) else self.code.namespace(body))
            ends += [each for each in self._callbacks(self.code.tree(body)) if each not in running]
        self._graph.add_edges_from(((body, each) for each in ends), runs=True)
        return ends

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
        if not isinstance(node, ast.Call) and not isinstance(value, External) and not code.is_library_method(node):
            for definition in named_by(code, node):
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
        return [given for call in self.code.calls(*trait("python-callers")) for given in arguments(call)[:1]]

    def is_indirect(self, callee: ast.expr) -> bool:
        """Whether what is called is a value that was stored or passed, and so may be any of several functions."""
        code = self.code
        if isinstance(code.value(callee), (External, Resource)):
            return False
        if isinstance(callee, ast.Name):
            return any(isinstance(each, (ast.Name, ast.arg)) for each in code.variable(callee).bindings)
        return not isinstance(callee, ast.Attribute) or bool(code.attribute_stores(callee.attr))

    def _callbacks(self, tree: Tree) -> list[ast.AST]:
        if tree not in self._handed_on:
            functions = (each for each in tree.parents if isinstance(each, (*FUNCTIONS, ast.Lambda)))
            self._handed_on[tree] = list(filter(self.code.is_handed_on, functions))
        return self._handed_on[tree]

    def _special_methods(self, cls: Class, *, constructs: bool) -> Iterator[ast.AST]:
        for ancestor in cls.lineage:
            self.code.open(ancestor.site.unit)
            for member in getattr(ancestor.site.node, "body", ()):
                special = isinstance(member, FUNCTIONS) and (member.name.startswith("__") or member.name == "next")
                if special and (constructs or member.name != "__init__"):
                    yield member

    def is_driven(self, function: ast.AST) -> bool:
        """Whether it may run with no call that names it: as a thread, a callback, an operator or a lazy iterator."""
        if function not in self._driven:
            self._driven[function] = self.code.is_handed_on(function) or self._is_implicit(function)
        return self._driven[function]

    def _is_implicit(self, function: ast.AST) -> bool:
        code, owner = self.code, self.code.parent(function)
        if not isinstance(function, FUNCTIONS) or function.name in CONSTRUCTORS:
            return False
        calls = [call for call in code.calls(function.name) if last_name(receiver(call)) != "super"]
        if any(isinstance(each, (ast.Yield, ast.YieldFrom, ast.Await)) for each in own_nodes(function)):
            # A generator that is stored or wrapped goes on whenever its holder is read.
            return not calls or any(getattr(code.parent(call), "iter", None) is not call for call in calls)
        if not isinstance(owner, ast.ClassDef):
            return False
        if function.name in trait("stream-methods") or code.once(_is_lent, owner):
            return True
        is_hook = not calls or function.name.startswith(tuple(trait("hook-prefixes")))
        return (function.name.startswith("__") and function.name.endswith("__")) or (
            is_hook and extends_library(code, owner)
        )


def call_graph(code: Code) -> CallGraph:
    return code.once(CallGraph)


def is_recursive(code: Code, function: ast.AST) -> bool:
    """Whether calls that the analysis resolved lead from a function back to it."""
    pending, done = [function], set()
    while pending:
        callee = pending.pop()
        for call in code.call_sites(callee):
            called, caller = code.function_called(call), code.namespace(call)
            if called and called.node is callee and caller not in done:
                done.add(caller)
                pending.append(caller)
    return function in done


def named_by(code: Code, node: ast.Name | ast.Attribute) -> list[Definition]:
    """The definitions that a name or an attribute may stand for."""
    found = code.definitions(code.name_of(node))
    root = node.value if isinstance(node, ast.Attribute) else node
    bindings = code.variable(root).bindings if isinstance(root, ast.Name) else [root]
    if not bindings or isinstance(code.value(root), Module) or any(isinstance(b, ast.alias) for b in bindings):
        return found
    if isinstance(node, ast.Name):
        return [each for each in found if each in bindings]
    return [each for each in found if isinstance(code.parent(each), ast.ClassDef)]


def extends_library(code: Code, cls: ast.ClassDef, depth: int = 5) -> bool:
    for name in {code.name_of(base) for base in cls.bases} - {"object", "ABC"}:
        own = [each for each in code.definitions(name) if isinstance(each, ast.ClassDef) and each is not cls]
        if not own or not depth or any(extends_library(code, each, depth - 1) for each in own):
            return True
    return False


def _is_lent(code: Code, cls: ast.ClassDef) -> bool:
    """Whether a library is given an object of the class, and so may call any of its methods."""
    for made in code.calls(cls.name):
        places: list[ast.AST] = [made]
        for target in getattr(code.parent(made), "targets", ()):
            if isinstance(target, ast.Attribute) and code.external(target.value):
                return True
            places += code.variable(target).reads if isinstance(target, ast.Name) else ()
            places += code.attribute_reads(target.attr) if isinstance(target, ast.Attribute) else ()
        if any(_is_given_to_library(code, each) for each in places):
            return True
    return False


def _is_given_to_library(code: Code, node: ast.AST) -> bool:
    wrappers = (ast.keyword, ast.List, ast.Tuple, ast.Dict)
    user = next(parent for _, parent in code.steps(node) if not isinstance(parent, wrappers))
    name = code.library_name(user)
    # Python's own functions and the copiers call only special methods, and a thread only its target.
    passive = trait("object-copiers") | trait("thread-starters") | {"builtins"}
    return bool(name) and passive.isdisjoint(name.split("."))
