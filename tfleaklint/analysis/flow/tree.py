"""An index of one file's syntax: parents, scopes, and where each name is bound and read."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakKeyDictionary

from tfleaklint.analysis.mentions import imported_as
from tfleaklint.analysis.units import Unit
from tfleaklint.knowledge import trait
from tfleaklint.source import Source
from tfleaklint.syntax.identifiers import identifiers

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
LOOPS = (ast.For, ast.AsyncFor, ast.While)
Assignment = ast.Assign | ast.AugAssign | ast.AnnAssign
OpNode = ast.expr | ast.AugAssign
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


@dataclass(eq=False)
class Variable:
    name: str
    scope: ast.AST
    bindings: list[ast.AST] = field(default_factory=list)
    """Each store, `del`, parameter, import and definition."""
    reads: list[ast.Name] = field(default_factory=list)


class Tree:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.parents: dict[ast.AST, ast.AST | None] = {source.tree: None}
        self.scopes: dict[ast.AST, ast.AST] = {}
        self.variables: dict[tuple[ast.AST, str], Variable] = {}
        self.variable_of: dict[ast.AST, Variable] = {}
        self.attribute_stores: defaultdict[str, list[ast.Attribute]] = defaultdict(list)
        self.attribute_reads: defaultdict[str, list[ast.Attribute]] = defaultdict(list)
        self.definitions: defaultdict[str, list[Definition]] = defaultdict(list)
        self.calls: defaultdict[str, list[ast.Call]] = defaultdict(list)
        self.handed_on: set[str] = set()
        """Names and attributes that are read other than to be called."""
        self.mentions: defaultdict[str, list[ast.Name | ast.Attribute]] = defaultdict(list)
        """Each read of a name or an attribute. What is imported under another name is also found by its own."""
        self.keywords: defaultdict[str, list[ast.keyword]] = defaultdict(list)
        self.imports: list[ast.alias] = []
        self.pauses: list[ast.AST] = []
        self._declared: dict[tuple[ast.AST, str], type[ast.AST]] = {}
        self._resolve(list(self._walk()))
        for alias in self.imports:
            for read in self.variable_of[alias].reads if alias.asname not in (None, alias.name) else ():
                self._note_read(read, alias.name)

    def _walk(self) -> Iterator[tuple[ast.AST, str]]:
        """Fill the indexes, and yield each node that binds or reads a name."""
        pending: list[tuple[ast.AST, ast.AST]] = [(self.source.tree, self.source.tree)]
        outside: dict[ast.AST, ast.AST] = {}
        while pending:
            node, scope = pending.pop()
            scope = self.scopes[node] = outside.pop(node, scope)
            self._index(node, scope)
            if name := _name_in(node):
                yield node, name
            opens = isinstance(node, (*FUNCTIONS, *COMPREHENSIONS, ast.Lambda, ast.ClassDef))
            if opens:
                outside.update(dict.fromkeys(_evaluated_outside(node), scope))
            elif isinstance(node, ast.NamedExpr):
                outside[node.target] = self.namespace(scope)
            for child in reversed(list(ast.iter_child_nodes(node))):
                if child._fields or isinstance(child, ast.stmt):  # Operators and contexts are shared objects.
                    self.parents[child] = node
                    pending.append((child, node if opens else scope))

    def _index(self, node: ast.AST, scope: ast.AST) -> None:
        if isinstance(node, (ast.Name, ast.Attribute)):
            is_read = isinstance(node.ctx, ast.Load)
            if isinstance(node, ast.Attribute):
                (self.attribute_reads if is_read else self.attribute_stores)[node.attr].append(node)
            if is_read:
                self._note_read(node, last_name(node))
        elif isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            self.definitions[node.name].append(node)
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            self._declared.update({(scope, name): type(node) for name in node.names})
        elif isinstance(node, ast.keyword) and node.arg:
            self.keywords[node.arg].append(node)
        elif isinstance(node, ast.alias):
            self.imports.append(node)
        elif isinstance(node, (ast.Yield, ast.YieldFrom)):
            self.pauses.append(node)

    def _note_read(self, node: ast.Name | ast.Attribute, name: str) -> None:
        self.mentions[name].append(node)
        if isinstance(parent := self.parents[node], ast.Call) and parent.func is node:
            self.calls[name].append(parent)
        else:
            self.handed_on.add(name)

    def meaning(self, alias: ast.alias) -> str:
        """The dotted name of what an import binds."""
        statement = self.parents[alias]
        if isinstance(statement, ast.ImportFrom):
            return f"{'.' * statement.level}{statement.module}.{alias.name}"
        return alias.name if alias.asname else alias.name.partition(".")[0]

    @cached_property
    def places(self) -> dict[ast.AST, tuple[list[ast.stmt], int]]:
        """Each statement's block, and its index there."""
        blocks = (getattr(node, name, None) for node in self.parents for name in ("body", "orelse", "finalbody"))
        return {each: (block, index) for block in blocks if isinstance(block, list) for index, each in enumerate(block)}

    @cached_property
    def class_variables(self) -> dict[str, list[Variable]]:
        found: dict[str, list[Variable]] = {}
        for (scope, name), variable in self.variables.items():
            if isinstance(scope, ast.ClassDef):
                found.setdefault(name, []).append(variable)
        return found

    @cached_property
    def texts(self) -> list[ast.Constant]:
        """The strings that the code uses, which leaves out docstrings."""
        strings = (each for each in self.parents if isinstance(each, ast.Constant) and isinstance(each.value, str))
        return [each for each in strings if not isinstance(self.parents[each], ast.Expr)]

    @cached_property
    def identifiers(self) -> set[str]:
        return identifiers(self.source)

    def _resolve(self, named: list[tuple[ast.AST, str]]) -> None:
        for node, name in named:
            key = self.scopes[node], name
            if not _is_read(node) and key not in self._declared and key not in self.variables:
                self.variables[key] = Variable(name, key[0])
        for node, name in named:
            variable = self.variable_of[node] = self.look_up(name, self.scopes[node])
            if isinstance(node, ast.Name) and _is_read(node):
                variable.reads.append(node)
            else:
                variable.bindings.append(node)

    def look_up(self, name: str, start: ast.AST) -> Variable:
        module, scope = self.source.tree, start
        while scope is not module and self._declared.get((scope, name)) is not ast.Global:
            if (scope, name) in self.variables and (scope is start or not isinstance(scope, ast.ClassDef)):
                return self.variables[scope, name]
            scope = self.scopes[scope]
        return self.variables.setdefault((module, name), Variable(name, module))

    def namespace(self, scope: ast.AST) -> ast.AST:
        """The function, class or module that a scope is, or that holds a comprehension."""
        while isinstance(scope, COMPREHENSIONS):
            scope = self.scopes[scope]
        return scope


_TREES: WeakKeyDictionary[Unit, Tree] = WeakKeyDictionary()


def tree_of(unit: Unit) -> Tree:
    if unit not in _TREES:
        _TREES[unit] = Tree(unit.source)
    return _TREES[unit]


def last_name(node: ast.AST | None) -> str:
    """`c` for `a.b.c`, and for a call of it."""
    if isinstance(node, ast.Call):
        node = node.func
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def is_named_as_settings(node: ast.AST | None) -> bool:
    return last_name(node).lower().removeprefix("_") in trait("settings-names")


def is_dotted(node: ast.AST) -> bool:
    while isinstance(node, ast.Attribute):
        node = node.value
    return isinstance(node, ast.Name)


def receiver(node: ast.AST | None) -> ast.expr | None:
    """`a.b` for `a.b.c(...)`."""
    return node.func.value if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else None


def arguments(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def argument(call: ast.Call, index: int | None, name: str) -> ast.expr | None:
    if index is not None and index < len(call.args):
        return call.args[index]
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)


def spreads(call: ast.Call) -> bool:
    return any(isinstance(each, ast.Starred) for each in call.args) or any(not each.arg for each in call.keywords)


def is_none(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def position(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def sole_target(node: ast.AST | None) -> ast.Name | None:
    """`a` for `a = ...`."""
    if isinstance(node, ast.Assign) and len(node.targets) == 1 and isinstance(node.targets[0], ast.Name):
        return node.targets[0]
    return None


def names_assigned(node: ast.AST | None) -> list[ast.Name]:
    """The targets of an assignment, if all of them are plain names."""
    targets = node.targets if isinstance(node, ast.Assign) else []
    is_annotated = isinstance(node, ast.AnnAssign) and node.value is not None and is_dotted(node.annotation)
    if isinstance(node, (ast.AugAssign, ast.AnnAssign)) and (is_annotated or isinstance(node, ast.AugAssign)):
        targets = [node.target]
    parts = [part for each in targets for part in (each.elts if isinstance(each, (ast.Tuple, ast.List)) else [each])]
    names = [each for each in parts if isinstance(each, ast.Name)]
    return names if len(names) == len(parts) else []


def built_by(assignment: Assignment) -> OpNode:
    """In `total += term` the statement itself is the op."""
    if isinstance(assignment, ast.AnnAssign):
        return assignment.value or assignment.target
    return assignment.value if isinstance(assignment, ast.Assign) else assignment


def _is_read(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)


def _name_in(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.arg):
        return node.arg
    if isinstance(node, ast.alias):
        return imported_as(node)
    if isinstance(node, (*FUNCTIONS, ast.ClassDef, ast.ExceptHandler, ast.MatchAs, ast.MatchStar)):
        return node.name
    return node.rest if isinstance(node, ast.MatchMapping) else None


def _evaluated_outside(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, COMPREHENSIONS):
        return [node.generators[0].iter]
    parts = [*getattr(node, "decorator_list", ()), *getattr(node, "bases", ())]
    if isinstance(node, (*FUNCTIONS, ast.Lambda)):
        parts += [*node.args.defaults, *filter(None, node.args.kw_defaults)]
    return parts
