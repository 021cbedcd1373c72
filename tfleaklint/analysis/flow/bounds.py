"""Whether a value is drawn from a bounded set, however many turns a loop has. A cache with any other key only grows."""

from __future__ import annotations

import ast

from tfleaklint.analysis.flow import purity
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import definition_chain, is_self, is_setting
from tfleaklint.analysis.flow.meanwhile import meanwhile
from tfleaklint.analysis.flow.origins import is_field, is_known, sources
from tfleaklint.analysis.flow.reach import repeated_code
from tfleaklint.analysis.flow.sharing import Role, is_fixed, sharing_of
from tfleaklint.analysis.flow.tree import FUNCTIONS, arguments, receiver
from tfleaklint.analysis.resources import Resource
from tfleaklint.analysis.trace import Loop
from tfleaklint.analysis.values import Bound, Class, Container, Function, Generator, Instance, Module, Tensor
from tfleaklint.knowledge import trait

MOST_STEPS = 300


def is_bounded(code: Code, node: ast.AST, loop: Loop) -> bool:
    return _Bounds(code, repeated_code(code, loop)).holds(node)


class _Bounds:
    def __init__(self, code: Code, loop: ast.AST) -> None:
        self.code, self.loop, self.between = code, loop, meanwhile(code, loop)
        self._known: dict[ast.AST, bool] = {}

    def holds(self, node: ast.AST) -> bool:
        if node not in self._known:
            # A value that rests on its own last value, as a counter does, finds this.
            self._known[node] = False
            self._known[node] = len(self._known) < MOST_STEPS and self._judge(node)
        return self._known[node]

    def _judge(self, node: ast.AST) -> bool:
        code, value = self.code, self.code.value(node)
        if isinstance(node, (ast.Constant, ast.Compare)) or getattr(value, "kind", "") == "bool":
            return True
        if not self.between.may_run(node) or isinstance(value, (Tensor, Resource, Class, Module)):
            return True
        if node in code.runs or node is getattr(self.loop, "iter", None):
            return False
        if isinstance(node, (ast.Name, ast.Attribute)):
            return self._is_kept_bounded(node)
        if isinstance(node, ast.Call) and not code.function_called(node):
            is_pure = purity.is_pure(code, node) or code.library_name(node) in ("builtins.getattr", "builtins.hasattr")
            owner = None if code.library_name(node) else receiver(node)
            is_named = code.library_name(node) == "builtins.getattr"
            return is_pure and not is_named and all(map(self.holds, filter(None, [owner, *arguments(node)])))
        parts = sources(code, node) if isinstance(node, (ast.Call, *FUNCTIONS)) else ast.iter_child_nodes(node)
        return all(each is not None and self.holds(each) for each in parts if each is None or each._fields)

    def _is_kept_bounded(self, node: ast.Name | ast.Attribute) -> bool:
        code, may_run = self.code, self.between.may_run
        stores: list[ast.AST] = [
            *(code.variable(node).bindings if isinstance(node, ast.Name) else code.attribute_stores(node.attr))
        ]
        if any(is_self(code, each) for each in stores if isinstance(each, ast.arg)) or isinstance(
            code.value(node), Instance
        ):
            return True
        if any(isinstance(code.parent(each), ast.AugAssign) and may_run(each) for each in stores):
            return False
        if any(self._is_given_unseen(each, node) for each in stores if isinstance(each, ast.arg)):
            return False
        if isinstance(node, ast.Attribute) and is_field(code, node):
            changes = filter(may_run, sharing_of(code, node.value, Role.OWNER).changes)
            if any(not stores or code.name_of(each) in trait("reflection") for each in changes):
                return False
        elif (
            not is_fixed(code, node)
            and not code.external(node)
            and any(map(self._is_change, sharing_of(code, node).changes))
        ):
            return False
        made = [each for each in definition_chain(code, node) if not may_run(each)]
        if any(
            isinstance(each, ast.GeneratorExp) or isinstance(code.value(each), Generator) or _is_lazy(code, each)
            for each in made
        ):
            return False  # It goes on from where the last turn left it.
        if code.external(node):
            # A framework's own object, such as its `request`, is new on every turn.
            is_steady = is_known(code.external(node)) or is_setting(code, node)
            return is_steady and not any(map(may_run, stores))
        # What is out of sight comes anew on each turn only as an argument of the function that a framework repeats.
        is_repeated = any(isinstance(each, ast.arg) and code.namespace(each) is self.loop for each in stores)
        return not is_repeated and all(self.holds(each) for each in sources(code, node) if each is not None)

    def _is_given_unseen(self, parameter: ast.arg, read: ast.AST) -> bool:
        """A function that is handed on gets arguments that no call shows: new ones, or a list that others change."""
        code, function = self.code, self.code.namespace(parameter)
        name = getattr(function, "name", "")
        mentions = (each for tree in (code.trees_with(name) if name else ()) for each in tree.mentions.get(name, ()))
        handed = [
            each
            for each in mentions
            if getattr(code.parent(each), "func", None) is not each and isinstance(code.value(each), (Function, Bound))
        ]
        is_shared = isinstance(code.value(read), Container) or getattr(code.value(read), "kind", "") == "array"
        return any(is_shared or self.between.may_run(each) for each in handed)

    def _is_change(self, place: ast.AST) -> bool:
        is_handed_on = isinstance(place, ast.Call) and not self.code.is_library_method(place.func)
        return not is_handed_on and self.between.may_run(place)


def _is_lazy(code: Code, node: ast.AST) -> bool:
    name = code.library_name(node)
    return name in purity.ONE_PASS or (name.startswith("itertools.") and name != "itertools.cycle")
