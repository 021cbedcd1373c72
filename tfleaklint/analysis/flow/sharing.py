"""Every expression through which an object can be got at, and so every place that may change it.

A use counts as a change unless it is known to leave the object alone. What cannot be followed is reported, never
dropped.
"""

from __future__ import annotations

import ast
from enum import Enum

from tfleaklint.analysis.flow import purity
from tfleaklint.analysis.flow.callgraph import named_by
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import definition_chain, is_immutable_value, is_setting
from tfleaklint.analysis.flow.origins import (
    is_field,
    is_fresh,
    is_in_sight,
    is_known,
    is_listed,
    module_variables,
    own_targets,
    put_into,
    sources,
)
from tfleaklint.analysis.flow.tree import COMPREHENSIONS, FUNCTIONS, Variable, arguments, last_name, receiver
from tfleaklint.analysis.resources import Resource
from tfleaklint.analysis.values import (
    UNKNOWN,
    Bound,
    Class,
    Container,
    External,
    Function,
    Module,
    Plain,
    Value,
    alternatives,
    leaves,
)
from tfleaklint.knowledge import is_tensorflow, trait

MOST_STEPS = 20_000
_STATE_IN_THE_GRAPH = ("dataset", "iterator", "queue", "reader", "table")
_CONTAINER_METHODS = trait("collecting-methods") | trait("container-changers")


class Role(Enum):
    ITSELF = "the object, or a part of it"
    HOLDER = "a container, or a library's object, that holds it"
    OWNER = "an object whose attribute is in question, or a container of such; stores to that are found by name"

    @property
    def held(self) -> Role:
        return self if self is Role.OWNER else Role.HOLDER

    @property
    def taken(self) -> Role:
        return self if self is Role.OWNER else Role.ITSELF


def sharing_of(code: Code, node: ast.AST, role: Role = Role.ITSELF) -> Sharing:
    first = code.variable(node).reads[:1] if isinstance(node, ast.Name) else []
    is_same = first and code.external(first[0]) == code.external(node) and not is_fixed(code, first[0])
    return code.once(Sharing, first[0] if is_same else node, role)


def is_fixed(code: Code, node: ast.AST) -> bool:
    """Whether everything that it may be has been seen, and is a value that nothing can change."""
    return code.once(_is_fixed, node)


def _is_fixed(code: Code, node: ast.AST) -> bool:
    chain = (each for each in definition_chain(code, node) if not isinstance(each, ast.Constant))
    return all(_is_fixed_value(value) for each in chain for value in alternatives(code.program.seen.get(each, UNKNOWN)))


def _is_fixed_value(value: Value) -> bool:
    if isinstance(value, External):
        is_constant = is_tensorflow(value.name) or value.name.startswith(("numpy.", "math.", "builtins."))
        return is_constant and not is_listed(value.name, "namespaces")
    if isinstance(value, Resource) and value.kind in _STATE_IN_THE_GRAPH:
        return True
    is_alive = any(isinstance(each, (Resource, Module, Class)) or getattr(each, "nested", 0) for each in leaves(value))
    return is_immutable_value(value) and not is_alive


class Sharing:
    def __init__(self, code: Code, start: ast.AST, role: Role) -> None:
        self.code = code
        self.changes: dict[ast.AST, None] = {}
        """The places, anywhere in the program, that may change it."""
        self.unseen_origin: ast.AST | None = None
        """Where it comes from code that is not in sight."""
        self.exposed: ast.AST | None = None
        """Where such code may get at it."""
        self.variables: set[Variable] = set()
        self.restless: ast.AST | None = None
        """What may change it at any time, such as a thread that was given it."""
        self._done: set[tuple[object, Role, str]] = set()
        self._pending: list[tuple[ast.AST, Role, bool]] = [(start, role, True)]
        while self._pending and len(self._done) < MOST_STEPS:
            node, role, backwards = self._pending.pop()
            if backwards and self._is_new(node, role, "back"):
                self._back(node, role)
            if isinstance(node, ast.expr) and not self._is_code(node) and self._is_new(node, role, "on"):
                self._on(node, role)
        self.restless = start if self._pending else self.restless

    def _is_new(self, thing: object, role: Role, step: str) -> bool:
        is_new = (thing, role, step) not in self._done
        self._done.add((thing, role, step))
        return is_new

    def _is_code(self, node: ast.AST) -> bool:
        """A function that is named is looked at for its results, and is no holder of them."""
        is_called = getattr(self.code.parent(node), "func", None) is node
        is_named = isinstance(self.code.value(node), (Function, Bound, Class)) or bool(self.code.external(node))
        return is_called and is_named and not self.code.external(node).endswith("FLAGS")

    def _add(self, node: ast.AST, role: Role, *, backwards: bool = False) -> None:
        if isinstance(self.code.value(node), (Function, Bound)) or not is_fixed(self.code, node):
            self._pending.append((node, role, backwards))

    # Backwards, to all that it may have come from.

    def _back(self, node: ast.AST, role: Role) -> None:
        code = self.code
        if name := code.external(node):
            self._library(node, name, role)
            return
        if isinstance(node, ast.Name) and not self._is_code(node):
            self._variable(code.variable(node), role)
            if isinstance(code.value(node), Module):
                self._mentions(node, role)
        elif isinstance(node, ast.Attribute) and is_field(code, node) and not self._is_code(node):
            self._field(node.attr, role)
            self._add(node.value, Role.OWNER, backwards=True)
        elif isinstance(node, ast.ClassDef):
            self._class(node, role)
        elif isinstance(node, ast.Call) and code.library_name(node):
            self._made_by_library(node, role)
        for each in sources(code, node):
            if each is None:
                self.unseen_origin = self.exposed = node
            elif (
                isinstance(node, ast.Attribute) and each is node.value and getattr(code.parent(node), "func", 0) is node
            ):
                self._add(each, role, backwards=True)
            elif isinstance(node, ast.Call) and node.func is each and receiver(node):
                self._back(node.func, role)  # The method is not the object.
            else:
                self._add(each, role, backwards=True)

    def _made_by_library(self, call: ast.Call, role: Role) -> None:
        name = self.code.library_name(call)
        is_live = is_listed(name, "live-data") or any(each.arg in trait("live-data-keywords") for each in call.keywords)
        is_dead = is_tensorflow(name) or is_listed(name, "dead-data") or is_fresh(self.code, call)
        if not is_known(name) and not is_listed(name, "looks-up-by-name"):
            self.unseen_origin = self.exposed = call
        elif role is Role.ITSELF and (is_live or not is_dead):
            self.restless = call
        if is_listed(name, "graph-views") and role is Role.ITSELF:
            self.restless = call

    def _library(self, node: ast.AST, name: str, role: Role) -> None:
        if not self._is_code(node):
            self._mentions(node, role)
            if isinstance(node, ast.Attribute) and is_field(self.code, node):
                self._field(node.attr, role)
                self._add(node.value, Role.OWNER, backwards=True)
            if not is_known(name):
                self.unseen_origin = self.exposed = node

    def _mentions(self, node: ast.AST, role: Role) -> None:
        """A module, or a library's own object, is the same wherever it is named."""
        code, name = self.code, self.code.name_of(node)
        if self._is_new(name, role, "named"):
            for each in (each for tree in code.trees_with(name) for each in tree.mentions.get(name, ())):
                if code.external(each) == code.external(node):
                    self._add(each, role)

    def _class(self, cls: ast.ClassDef, role: Role) -> None:
        code = self.code
        if role is Role.ITSELF and not any(code.name_of(each).lower() == "namedtuple" for each in cls.bases):
            self.restless = cls
        if not self._is_new(cls, role, "class"):
            return
        mentions = [each for tree in code.trees_with(cls.name) for each in tree.mentions.get(cls.name, ())]
        if not mentions:
            self.unseen_origin = self.exposed = cls
        for each in mentions:
            parent = code.parent(each)
            if isinstance(parent, ast.ClassDef):
                self._class(parent, role)
            else:
                self._add(parent if isinstance(parent, ast.Call) and parent.func is each else each, role)
        for member in cls.body:
            self._self_of(member, role)

    # Onwards, to all that it may become.

    def _on(self, node: ast.expr, role: Role) -> None:
        code, parent = self.code, self.code.parent(node)
        parent = code.parent(parent) if isinstance(parent, ast.keyword) else parent
        for each in put_into(code, node) if role is Role.ITSELF else ():
            if each is not None:
                self._add(each, role, backwards=True)
        if isinstance(parent, ast.Attribute):
            self._attribute(parent, role)
        elif isinstance(parent, ast.Call):
            self._called(parent, role) if parent.func is node else self._passed(node, parent, role)
        elif isinstance(parent, ast.Subscript):
            self._item(parent, role) if parent.value is node else None
        elif isinstance(parent, (ast.Assign, ast.AnnAssign, ast.NamedExpr, ast.AugAssign)):
            self._assigned(parent, role)
        elif isinstance(parent, (ast.For, ast.AsyncFor, ast.comprehension, ast.withitem)):
            self._opened(node, parent, role)
        elif isinstance(parent, (ast.Return, ast.Yield, ast.YieldFrom)):
            self._returned(code.namespace(parent), role if isinstance(parent, ast.Return) else role.held)
        elif isinstance(parent, (ast.List, ast.Tuple, ast.Set, ast.Dict, ast.Lambda, *COMPREHENSIONS)):
            self._add(parent, role.held)
        elif isinstance(parent, (ast.IfExp, ast.BoolOp, ast.Await, ast.Starred, ast.BinOp)):
            is_passed_on = node is not getattr(parent, "test", None) and not is_fresh(code, parent)
            self._add(parent, role) if is_passed_on else None
        elif isinstance(parent, ast.Compare) and isinstance(parent.ops[-1], (ast.In, ast.NotIn)):
            if role is Role.ITSELF and node is parent.comparators[-1] and self._may_run_out(node):
                self.changes[parent] = None
        elif isinstance(parent, ast.arguments):
            for each in ast.iter_child_nodes(parent):
                self._bind(each, role) if isinstance(each, ast.arg) else None
        elif isinstance(parent, (ast.Match, ast.Raise)):
            self.restless = parent

    def _assigned(self, assignment: ast.Assign | ast.AnnAssign | ast.NamedExpr | ast.AugAssign, role: Role) -> None:
        if isinstance(assignment, ast.AugAssign) and not isinstance(self.code.value(assignment.value), Container):
            return
        for target in assignment.targets if isinstance(assignment, ast.Assign) else [assignment.target]:
            self._bind(target, role)
        if isinstance(assignment, ast.NamedExpr):
            self._add(assignment, role)

    def _opened(self, node: ast.expr, opener: ast.AST, role: Role) -> None:
        target = getattr(opener, "target", None) or getattr(opener, "optional_vars", None)
        if node in getattr(opener, "ifs", ()):
            return
        value = self.code.value(node)
        is_data = (isinstance(value, Container) and not self._may_run_out(node)) or (
            isinstance(value, Plain) and value.kind != "object"
        )
        if role is Role.ITSELF and not is_data and not (isinstance(node, ast.Call) and self._is_pure(node)):
            self.changes[node] = None  # A library's object may keep count.
        if target is not None:
            self._bind(target, role.taken)

    def _item(self, item: ast.Subscript, role: Role) -> None:
        code = self.code
        if isinstance(item.ctx, ast.Load):
            self._add(item, role.taken)
        is_changed = not isinstance(item.ctx, ast.Load) or getattr(code.value(item.value), "factory", None)
        if (role is Role.ITSELF and is_changed) or (role is Role.HOLDER and self._is_updated(item)):
            self.changes[item] = None
        elif role is Role.OWNER and is_changed and not isinstance(code.value(item.value), Container):
            self.changes[item] = None  # Its items may be its attributes.
        elif role is Role.OWNER and code.external(item.value):
            self._add(item, Role.ITSELF)

    def _is_updated(self, target: ast.AST) -> bool:
        return getattr(self.code.parent(target), "target", None) is target and isinstance(
            self.code.parent(target), ast.AugAssign
        )

    def _attribute(self, attribute: ast.Attribute, role: Role) -> None:
        code, call = self.code, self.code.parent(attribute)
        own = [] if code.is_library_method(attribute) else named_by(code, attribute)
        for each in own:
            self._self_of(each, role)
        if not isinstance(attribute.ctx, ast.Load):
            if (
                role is Role.ITSELF
                or (role is Role.HOLDER and self._is_updated(attribute))
                or attribute.attr.startswith("__")
            ):
                self.changes[attribute] = None
        elif isinstance(call, ast.Call) and call.func is attribute:
            if role is not Role.OWNER or not (own or code.attribute_stores(attribute.attr)):
                self._method(call, role)
        elif role is not Role.OWNER or attribute.attr.startswith("__"):
            self._add(attribute, Role.ITSELF) if attribute.attr not in trait("fixed-attributes") else None

    def _method(self, call: ast.Call, role: Role) -> None:
        code = self.code
        is_keras = getattr(code.value(receiver(call)), "kind", "") in ("model", "layer")
        if (call in code.ops or call in code.runs) and not is_keras:
            return
        only_holds = role is not Role.ITSELF and last_name(call) in _CONTAINER_METHODS
        if not only_holds and not self._is_pure(call) and not isinstance(code.value(receiver(call)), Module):
            self.changes[call] = None
        if not is_fresh(code, call):
            self._add(call, role.taken)

    def _is_pure(self, call: ast.Call) -> bool:
        is_data = isinstance(self.code.value(receiver(call)), (Container, Plain))
        return purity.is_pure(self.code, call) or (is_data and last_name(call) in trait("pure-methods"))

    def _called(self, call: ast.Call, role: Role) -> None:
        if role is not Role.OWNER or not own_targets(self.code, call):
            self.changes[call] = None
        self._add(call, role.taken)

    def _passed(self, node: ast.AST, call: ast.Call, role: Role) -> None:
        code, holder = self.code, receiver(call)
        name = code.library_name(call)
        is_gone_through = name in trait("iterating-functions") or (not name and last_name(call) == "join")
        is_compared = name in ("builtins.max", "builtins.min") and len(call.args) > 1
        if role is Role.ITSELF and is_gone_through and not is_compared and self._may_run_out(node):
            self.changes[call] = None
        for function in (targets := own_targets(code, call)):
            bound = code.bound(call, function)
            exact = [parameter for parameter, given in bound.items() if given is node]
            is_plain = (exact and not isinstance(code.value(call.func), Bound)) or (exact and holder)
            for each in exact if is_plain else ast.iter_child_nodes(function.args):
                if isinstance(each, ast.arg):
                    self._bind(each, role)
        if not is_in_sight(code, call):
            self.exposed = self.changes[call] = call  # type: ignore[assignment]
        elif isinstance(code.value(call.func), Class) and not targets:
            self._add(call, role.held)
        elif isinstance(code.value(call.func), (Function, Class)) or (targets and code.function_called(call)):
            return
        elif holder is not None and last_name(call) in _CONTAINER_METHODS and not code.library_name(call):
            self._add(holder, role.held, backwards=True)
            self._add(call, role)
        elif not purity.only_looks(code, call):
            self._given_to_library(node, call, role)

    def _may_run_out(self, node: ast.AST) -> bool:
        """Whether it may be an iterator or a file, which going through it uses up. A call gives a new one."""
        value = self.code.value(node)
        if isinstance(node, (ast.Call, *COMPREHENSIONS)):
            return False
        if isinstance(value, Container):
            made = map(self.code.library_name, definition_chain(self.code, node))
            return any(is_listed(each, "iterator-makers") for each in made)
        return not (isinstance(value, Plain) and value.kind != "object") and not is_setting(self.code, node)

    def _given_to_library(self, node: ast.AST, call: ast.Call, role: Role) -> None:
        code = self.code
        is_opened = is_listed(code.library_name(call), "looks-up-by-name")
        if not is_fresh(code, call):
            self._add(call, Role.ITSELF if is_opened else role.taken)
        if purity.is_pure(code, call) or is_opened:
            return
        self.changes[call] = None
        for other in filter(None, [None if code.library_name(call) else receiver(call), *arguments(call)]):
            if isinstance(other, ast.Lambda) or isinstance(code.value(other), (Function, Bound)):
                self.restless = call
            elif other is not node:
                self._add(other, role.held, backwards=True)

    def _returned(self, function: ast.AST, role: Role) -> None:
        code = self.code
        for call in code.call_sites(function):
            self._add(call, role)
        if isinstance(function, FUNCTIONS) and (function.name.startswith("__") or code.is_handed_on(function)):
            if any(last_name(each).endswith("property") for each in function.decorator_list):
                self._field(function.name, role)
            elif role is not Role.OWNER:
                self.restless = function

    def _self_of(self, method: ast.AST, role: Role) -> None:
        if isinstance(method, FUNCTIONS) and isinstance(self.code.parent(method), ast.ClassDef):
            for each in [*method.args.posonlyargs, *method.args.args][:1]:
                self._bind(each, role)

    def _bind(self, target: ast.AST, role: Role) -> None:
        code = self.code
        if isinstance(target, (ast.Name, ast.arg)):
            self._variable(code.variable(target), role)
        elif isinstance(target, ast.Attribute):
            self._field(target.attr, role)
            self._add(target.value, Role.OWNER if is_field(code, target) else role.held, backwards=True)
        elif isinstance(target, ast.Subscript):
            self._add(target.value, role.held, backwards=True)
        else:
            for each in ast.iter_child_nodes(target):
                self._bind(each, role.taken) if isinstance(each, ast.expr) else None

    def _variable(self, variable: Variable, role: Role) -> None:
        if not self._is_new(variable, role, "variable"):
            return
        self.variables.add(variable)
        for read in variable.reads:
            self._add(read, role)
        if role is Role.ITSELF:
            self.changes.update(dict.fromkeys(filter(self._is_updated, variable.bindings)))
        if isinstance(variable.scope, ast.ClassDef):
            self._field(variable.name, role)
        elif isinstance(variable.scope, ast.Module):
            self._global(variable, role)

    def _global(self, variable: Variable, role: Role) -> None:
        code = self.code
        for name in {variable.name, *(each.name for each in variable.bindings if isinstance(each, ast.alias))}:
            is_imported = not variable.bindings or any(isinstance(each, ast.alias) for each in variable.bindings)
            for other in module_variables(code, name):
                self._variable(other, role) if is_imported or not other.bindings else None
            for tree in code.trees_with(name):
                for alias in tree.imports:
                    self._variable(tree.variable_of[alias], role) if alias.name == name else None
            for each in (*code.attribute_reads(name), *code.attribute_stores(name)):
                if isinstance(code.value(each.value), Module):
                    self._field_use(each, role)

    def _field(self, name: str, role: Role) -> None:
        if self._is_new(name, role, "field"):
            for each in (*self.code.attribute_reads(name), *self.code.attribute_stores(name)):
                self._field_use(each, role)

    def _field_use(self, attribute: ast.Attribute, role: Role) -> None:
        if isinstance(attribute.ctx, ast.Load):
            self._add(attribute, role)
        elif role is Role.ITSELF and self._is_updated(attribute):
            self.changes[attribute] = None
