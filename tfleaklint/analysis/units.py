"""A parsed file, with the syntactic facts that every program using it shares."""

from __future__ import annotations

import ast
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from tfleaklint.analysis import unit_tests
from tfleaklint.analysis.mentions import ASSIGNING, Mentions, children_of, statements_in, targets_of
from tfleaklint.analysis.shapes import LoopShape, own_nodes, shape_of
from tfleaklint.findings import Span
from tfleaklint.knowledge import Knowledge, tensorflow_packages, trait
from tfleaklint.project.locating import Folders
from tfleaklint.source import Source

if TYPE_CHECKING:
    from tfleaklint.analysis.interpreter.deferring import Plan
    from tfleaklint.analysis.values import Value

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class Unit:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.path = source.path
        self.folder = os.path.dirname(source.path)
        self.python2 = source.python2
        self._loop_shapes: dict[ast.AST, LoopShape] = {}
        self._mentions: dict[ast.AST, Mentions] = {}
        self._mentioned: dict[frozenset[str], bool] = {}
        self._generators: dict[ast.AST, bool] = {}
        self._own_stores: dict[ast.AST, Counter[str]] = {}
        self.constants: dict[ast.AST, Value] = {}
        self.constant_defaults: dict[ast.AST, dict[str, Value]] = {}

    @cached_property
    def statements(self) -> list[ast.stmt]:
        return statements_in(self.source.tree.body)

    def _statements_of(self, *kinds: type) -> list[Any]:
        return list(compress(self.statements, map(frozenset(kinds).__contains__, map(type, self.statements))))

    @cached_property
    def import_statements(self) -> list[ast.Import | ast.ImportFrom]:
        return self._statements_of(ast.Import, ast.ImportFrom)[::-1]

    @cached_property
    def imported(self) -> frozenset[str]:
        """Each part of each name in its import statements."""
        nodes = self.import_statements
        names = [alias.name for node in nodes for alias in node.names] + [getattr(n, "module", "") or "" for n in nodes]
        return frozenset(".".join(names).split("."))

    @cached_property
    def attribute_stores(self) -> Counter[str]:
        """How many places assign each attribute name.

        `name+` counts those that increment it, and `name.` those of the plain form `self.name = ...`.
        """
        stores: list[str] = []
        for statement, target in _attribute_targets(self._statements_of(*ASSIGNING)):
            stores.append(target.attr)
            if isinstance(statement, ast.AugAssign):
                stores.append(target.attr + "+")
            elif _is_on_self(target):
                stores.append(target.attr + ".")
        return Counter(stores)

    def own_stores(self, cls: ast.AST) -> Counter[str]:
        """How many places in a class have `self.name = ...`. Its constructor, which runs once, counts as one."""
        if cls not in self._own_stores:
            stores = self._own_stores[cls] = Counter()
            for member in cls.body if isinstance(cls, ast.ClassDef) else ():
                inside = statements_in([member])
                plain = [each for each in inside if type(each) in ASSIGNING and type(each) is not ast.AugAssign]
                names = [target.attr for _, target in _attribute_targets(plain) if _is_on_self(target)]
                has_inner_function = ast.FunctionDef in map(type, inside[1:])
                stores.update(
                    set(names) if getattr(member, "name", "") == "__init__" and not has_inner_function else names
                )
        return self._own_stores[cls]

    @cached_property
    def shared_names(self) -> frozenset[str]:
        """Names that some function rebinds through `global` or `nonlocal`."""
        return frozenset(name for node in self._statements_of(ast.Global, ast.Nonlocal) for name in node.names)

    @cached_property
    def large_numbers(self) -> dict[str, int]:
        """For each name that is assigned a whole number of over `FEW_EXAMPLES`, in any scope, the largest."""
        found: dict[str, int] = {}
        for node in self._statements_of(ast.Assign):
            if type(node.value) is ast.Constant and type(node.value.value) is int:
                name = getattr(node.targets[0], "id", "")
                if node.value.value > found.get(name, unit_tests.FEW_EXAMPLES):
                    found[name] = node.value.value
        return found

    @cached_property
    def sole_definitions(self) -> list[ast.FunctionDef | ast.ClassDef]:
        """The top-level functions and classes that can wait, since nothing else binds their names or rests on them."""
        body = self.source.tree.body
        definitions = [node for node in body if isinstance(node, (ast.FunctionDef, ast.ClassDef))]
        imported = (alias for node in body if isinstance(node, ast.ImportFrom) for alias in node.names)
        bound = Counter([*(node.name for node in definitions), *(alias.asname or alias.name for alias in imported)])
        hooks = (member for node in definitions if isinstance(node, ast.ClassDef) for member in node.body)
        has_hook = any(getattr(member, "name", "") == "__init_subclass__" for member in hooks)

        def may_register(node: ast.stmt) -> bool:
            """A class is entered in a registry as it is defined."""
            return isinstance(node, ast.ClassDef) and bool((has_hook and node.bases) or node.decorator_list)

        return [node for node in definitions if bound[node.name] == 1 and not may_register(node)]

    @cached_property
    def uses_tensorflow(self) -> bool:
        """Whether it imports or names TensorFlow, or imports an add-on such as `keras_tuner`."""
        packages = tensorflow_packages()
        return any(package in part for part in self.imported for package in packages) or self.mentions_any(packages)

    @cached_property
    def is_for_another_framework(self) -> bool:
        return not self.imported.isdisjoint(trait("other-back-ends")) and not self.uses_tensorflow

    @cached_property
    def is_written_for_graphs(self) -> bool:
        is_old = "tensorflow" in self.imported and not self.imported.isdisjoint(trait("graph-modules"))
        return is_old or self.mentions_any(trait("graph-words"))

    @cached_property
    def is_test(self) -> bool:
        return unit_tests.is_test(self)

    def mentions(self, node: ast.AST) -> Mentions:
        """For a class, this is its header alone."""
        known = self._mentions.get(node)
        if known is None:
            roots = [*node.decorator_list, *node.bases] if isinstance(node, ast.ClassDef) else [node]
            known = self._mentions[node] = Mentions(roots)
        return known

    @cached_property
    def _parts(self) -> list[ast.stmt]:
        """The statements of the top level, and of its classes."""
        parts = list(self.source.tree.body)
        for node in parts:
            parts += node.body if isinstance(node, ast.ClassDef) else ()
        return parts

    def all_mentions(self) -> Iterator[Mentions]:
        return map(self.mentions, self._parts)

    def nodes_near(self, words: frozenset[str]) -> Iterator[ast.AST]:
        """Those of each function and other statement that has one of these words. A node comes before its children."""
        for part in self._parts if self.mentions_any(words) else ():
            if not isinstance(part, ast.ClassDef) and not self.mentions(part).words.isdisjoint(words):
                nodes: list[ast.AST] = [part]
                for node in nodes:
                    nodes += children_of(node)
                yield from nodes

    @cached_property
    def called(self) -> frozenset[str]:
        """The last part of each name that it calls."""
        return frozenset().union(*(each.called for each in self.all_mentions()))

    def mentions_any(self, words: frozenset[str]) -> bool:
        """Whether one of these is among the `Mentions.words` of the whole file."""
        if words not in self._mentioned:
            # Most files lack even the letters, which saves a walk of the tree.
            present = [word for word in words if word in self.source.code]
            self._mentioned[words] = bool(present) and any(
                not each.words.isdisjoint(present) for each in self.all_mentions()
            )
        return self._mentioned[words]

    def is_generator(self, function: FunctionNode) -> bool:
        known = self._generators.get(function)
        if known is None:
            known = self._generators[function] = self.mentions(function).yields and any(
                isinstance(node, (ast.Yield, ast.YieldFrom)) for node in own_nodes(function)
            )
        return known

    def loop_shape(self, loop: ast.For | ast.AsyncFor | ast.While) -> LoopShape:
        shape = self._loop_shapes.get(loop)
        if shape is None:
            shape = self._loop_shapes[loop] = shape_of(loop)
        return shape

    def scope_name(self, node: ast.AST) -> str:
        """The dotted name of the definitions that hold a node."""
        line, names = getattr(node, "lineno", 0), []
        holder: ast.AST | None = self.source.tree
        while holder is not None:
            inside = (n for n in ast.iter_child_nodes(holder) if isinstance(n, (ast.stmt, ast.ExceptHandler)))
            holder = next((n for n in inside if n.lineno <= line <= (n.end_lineno or 0) and n is not node), None)
            if isinstance(holder, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
                names.append(holder.name)
        return ".".join(names)


def _attribute_targets(statements: Iterable[ast.stmt]) -> Iterator[tuple[ast.stmt, ast.Attribute]]:
    for statement in statements:
        # A lone name is by far the most common target.
        if (
            type(statement) is not ast.Assign
            or len(statement.targets) > 1
            or type(statement.targets[0]) is not ast.Name
        ):
            for target in targets_of(statement):
                if isinstance(target, ast.Attribute):
                    yield statement, target


def _is_on_self(target: ast.Attribute) -> bool:
    return isinstance(target.value, ast.Name) and target.value.id == "self"


def position(node: ast.AST) -> str:
    return f"{getattr(node, 'lineno', 0)}:{getattr(node, 'col_offset', 0)}"


class Site(NamedTuple):
    """A node, with the file that holds it."""

    unit: Unit
    node: ast.AST

    @property
    def span(self) -> Span:
        return self.unit.source.span(self.node)


class Files(Folders, Protocol):
    """The analysis's only view of the disk, so that whoever caches its results knows what they rest on."""

    knowledge: Knowledge
    plans: dict[tuple[object, ...], Plan]
    """How earlier programs loaded their modules. It is emptied when any file may have changed."""

    def has_any(self, folder: str, names: frozenset[str]) -> bool:
        """Whether a folder has a module or a package of one of these names."""

    def unit(self, path: str) -> Unit:
        """What rests on it alone does not rest on the file's functions and classes. See `changes`."""

    def note_use(self, path: str, name: str) -> None:
        """Say that a module was asked for this name, whether or not it has it; or for `EVERYTHING`."""

    def methods_named(self, unit: Unit, name: str) -> list[tuple[Unit, ast.ClassDef, FunctionNode]]:
        """Those of the classes that are defined near a file. See `neighbours`."""

    def is_packaged(self, unit: Unit) -> bool:
        """Whether a file is a module of a package that its project distributes."""

    def import_has_effects(self, path: str) -> bool: ...

    def is_inert(self, unit: Unit, definition: ast.AST) -> bool | None:
        """Whether a definition does nothing but build ops; None for a nested one. See `prefilter`."""

    def may_hold_a_finding(self, unit: Unit, definition: ast.AST) -> bool:
        """Whether a finding can stand in this very code, whatever it calls."""

    def matters(self, unit: Unit, definition: ast.AST) -> bool:
        """Whether running a definition by itself may give a finding."""
