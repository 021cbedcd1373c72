"""All that can run between two turns of a loop: what it calls, and threads, callbacks and lazy iterators besides."""

from __future__ import annotations

import ast
from functools import cached_property

from tfleaklint.analysis.flow import purity
from tfleaklint.analysis.flow.callgraph import call_graph
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.origins import is_dynamic, is_in_sight, origins
from tfleaklint.analysis.flow.reach import pauses, reach_of
from tfleaklint.analysis.flow.sharing import Role, Sharing, sharing_of
from tfleaklint.analysis.flow.tree import FUNCTIONS, Variable
from tfleaklint.analysis.resources import Resource
from tfleaklint.analysis.values import Plain
from tfleaklint.knowledge import trait


def meanwhile(code: Code, loop: ast.AST) -> Meanwhile:
    return code.once(Meanwhile, loop)


class Meanwhile:
    def __init__(self, code: Code, loop: ast.AST) -> None:
        self.code, self.loop = code, loop
        self.reach = reach_of(code, loop)
        self._home = code.namespace(loop)
        self._changes: dict[Sharing, ast.AST | None] = {}

    @cached_property
    def _running(self) -> frozenset[ast.AST]:
        """The functions that are under way, and so are not started by anything meanwhile."""
        around = (each for each in self.code.lineage(self.loop) if isinstance(each, FUNCTIONS))
        return frozenset().union(*map(call_graph(self.code).leading_to, around))

    @cached_property
    def is_open(self) -> bool:
        """Whether its callers go on while it runs, as those of a generator or of a thread's function do."""
        is_started = any(map(call_graph(self.code).is_driven, self._running))
        return pauses(self.loop) or (is_started and bool(self.code.uses(*trait("thread-starters"))))

    @cached_property
    def unseen(self) -> ast.AST | None:
        """A place where code runs that is not in sight. That may change anything that it can reach."""
        code = self.code
        found: ast.AST | None
        if found := next((call for call in self.reach.calls if not is_in_sight(code, call)), None):
            return found
        # Reading from an iterator that is not in sight runs its code.
        opened = (getattr(each, "iter", None) or getattr(each, "context_expr", None) for each in self.reach.nodes)
        stepped = [
            each.args[0] for each in self.reach.calls if code.library_name(each) == "builtins.next" and each.args
        ]
        found = next((each for each in (*filter(None, opened), *stepped) if not self._is_whole(each)), None)
        is_orphan = pauses(self.loop) and not code.call_sites(self._home)
        return found or code.magic_in(self.loop) or (self.loop if is_orphan else None)

    def _is_whole(self, node: ast.AST) -> bool:
        return isinstance(self.code.value(node), (Resource, Plain)) or origins(self.code, node).is_whole

    @cached_property
    def dynamic(self) -> ast.AST | None:
        """A place that may run any function of the program, or rebind any name but a function's own."""
        code = self.code
        if found := next((call for call in self.reach.calls if is_dynamic(code, call)), code.magic_in(self.loop)):
            return found
        for use in code.uses(*trait("namespace-openers")):
            call = code.parent(use)
            is_called = isinstance(call, ast.Call) and call.func is use
            if isinstance(call, ast.Call) and is_called and code.name_of(use) == "vars" and call.args:
                continue
            if code.name_of(use) == "modules" and code.external(use) != "sys.modules":
                continue
            view = sharing_of(code, call if call and is_called else use)
            if place := next((each for each in view.changes if self._runs_by_name(each)), None):
                return place
        return None

    def may_run(self, node: ast.AST) -> bool:
        if self._runs_by_name(node):
            return True
        namespace = self.code.namespace(node)
        return isinstance(namespace, FUNCTIONS) and namespace not in self._running and self.dynamic is not None

    def _runs_by_name(self, node: ast.AST) -> bool:
        code, graph = self.code, call_graph(self.code)
        if node in self.reach.nodes:
            return True
        namespace = code.namespace(node)
        if self.is_open and namespace is not self._home:
            return True
        for _, holder in code.steps(node, namespace):
            if isinstance(holder, ast.GeneratorExp) and not purity.is_read_at_once(code, holder):
                return True
        return any(graph.is_driven(each) and each not in self._running for each in graph.leading_to(namespace))

    def use_of(self, *names: str) -> ast.AST | None:
        """Where something of a library's with one of these last names may be called, under any alias."""
        code = self.code
        # The analysis may have resolved a call that no name spells out, such as `renewers[0]()`.
        resolved = (each for each in self.reach.calls if code.library_name(each).rpartition(".")[2] in names)
        if call := next(resolved, None):
            return call
        uses = code.uses(*names)
        if found := next(filter(self.may_run, uses), None):
            return found
        if all(getattr(code.parent(each), "func", None) is each for each in uses):
            return None
        indirect = (call for call in self.reach.calls if call not in code.runs and call not in code.ops)
        return next(
            (
                call
                for call in indirect
                if code.name_of(call) in names or not origins(code, call.func).nodes.keys().isdisjoint(uses)
            ),
            None,
        )

    def rebinding_of(self, variable: Variable) -> ast.AST | None:
        """Code out of sight that may rebind a module's name."""
        if not isinstance(variable.scope, ast.Module):
            return None
        is_script = variable.scope is self.code.program.entry.source.tree and self._is_run_as_script
        return self.dynamic or (None if is_script else self.unseen or self.reach.call_named("setattr"))

    @cached_property
    def _is_run_as_script(self) -> bool:
        """Whether the entry's own top level leads to the loop. Nothing imports a script to change its names."""
        roots = (root for root in self.code.program.roots if root.function is None)
        return any(loop.site.node is self.loop for root in roots for loop in root.loops)

    def change_to(self, node: ast.AST, role: Role = Role.ITSELF) -> ast.AST | None:
        """A place that may change an object between turns. None is a proof that there is no such place."""
        shared = sharing_of(self.code, node, role)
        if shared not in self._changes:
            self._changes[shared] = self._change(shared, role)
        return self._changes[shared]

    def _change(self, shared: Sharing, role: Role) -> ast.AST | None:
        if found := next(filter(self.may_run, shared.changes), shared.restless):
            return found
        if found := next(filter(None, map(self.rebinding_of, shared.variables)), None):
            return found
        if shared.exposed is not None and self.unseen is not None:
            return self.unseen
        return self._changed_stranger if shared.unseen_origin is not None and role is Role.ITSELF else None

    @cached_property
    def _changed_stranger(self) -> ast.AST | None:
        """Two objects from out of sight may be one."""
        return next((each for each in self.reach.changed if not origins(self.code, each).is_whole), None)
