"""A parsed file, with the syntactic facts that every program using it shares."""

from __future__ import annotations

import ast
import os
import re
from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

from tfleaklint.analysis.shapes import LoopShape, own_nodes, shape_of
from tfleaklint.findings import Span
from tfleaklint.knowledge import Knowledge
from tfleaklint.project.locating import Folders
from tfleaklint.source import Source

if TYPE_CHECKING:
    from tfleaklint.analysis.values import Deferred, Value

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

# These scan text because a walk of the tree costs ten times as much. A spurious match only loses precision.
_ATTRIBUTE_STORE = re.compile(r"\.(\w+)[ \t]*(?::[\w\[\]., |]+|,[\w., ]+)?([-+*/|&]?)=(?!=)")
_OWN_STORE = re.compile(r"self\.(\w+)[ \t]*=(?!=)")
_GLOBAL_NAMES = re.compile(r"\b(?:global|nonlocal)[ \t]+([\w, ]+)")
_TEST_HELPER_SIGNS = re.compile(r"\bdef _?test|\.testing\.|pytest")
_TEST_SIGNS = re.compile(r"TestCase|unittest|pytest|test\.main\(|\ndef test\w*\(\):\n(?s:(?!.*__main__))")
GPU_SETTINGS = (
    "set_memory_growth",
    "_visible_devices",
    "_device_configuration",
    "CUDA_VISIBLE_DEVICES",
    "TF_FORCE_GPU_ALLOW_GROWTH",
    "allow_growth",
    "per_process_gpu_memory_fraction",
)
IMPORT_EFFECTS = (*GPU_SETTINGS, "able_eager_execution", "able_v2_behavior", "sys.path")
"""Words that show that importing a module can matter even to a program that uses none of its names."""


class Unit:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.path = source.path
        self.folder = os.path.dirname(source.path)
        self.python2 = source.python2
        self._loop_shapes: dict[ast.AST, LoopShape] = {}
        self._generators: dict[ast.AST, bool] = {}
        self._own_stores: dict[ast.AST, Counter[str]] = {}
        self.constant_defaults: dict[ast.AST, dict[str, Value]] = {}
        self.deferred: dict[str, Deferred] | None = None

    @cached_property
    def lines(self) -> list[str]:
        return self.source.code.split("\n")

    @cached_property
    def attribute_stores(self) -> Counter[str]:
        """How many places assign each attribute name.

        `name+` counts those that increment it, and `name.` those of the plain form `self.name = ...`.
        """
        stores: Counter[str] = Counter()
        for name, operator in _ATTRIBUTE_STORE.findall(self.source.code):
            stores[name] += 1
            if operator:
                stores[name + "+"] += 1
        stores.update(name + "." for name in _OWN_STORE.findall(self.source.code))
        return stores

    def own_stores(self, cls: ast.AST) -> Counter[str]:
        """How many places in a class have `self.name = ...`. Its constructor, which runs once, counts as one."""
        if cls not in self._own_stores:
            stores = self._own_stores[cls] = Counter()
            for member in cls.body if isinstance(cls, ast.ClassDef) else ():
                text = self.lines_of(member)
                runs_once = getattr(member, "name", "") == "__init__" and text.count("def ") == 1
                stores.update(set(_OWN_STORE.findall(text)) if runs_once else _OWN_STORE.findall(text))
        return self._own_stores[cls]

    @cached_property
    def shared_names(self) -> frozenset[str]:
        """Names that some function rebinds through `global` or `nonlocal`."""
        code = self.source.code
        if "global " not in code and "nonlocal " not in code:
            return frozenset()
        return frozenset(name.strip() for names in _GLOBAL_NAMES.findall(code) for name in names.split(","))

    @cached_property
    def sole_definitions(self) -> list[ast.FunctionDef | ast.ClassDef]:
        """The top-level functions and classes whose names no other definition or import binds."""
        body = self.source.tree.body
        definitions = [node for node in body if isinstance(node, (ast.FunctionDef, ast.ClassDef))]
        imported = (alias for node in body if isinstance(node, ast.ImportFrom) for alias in node.names)
        bound = Counter([*(node.name for node in definitions), *(alias.asname or alias.name for alias in imported)])
        return [node for node in definitions if bound[node.name] == 1]

    @cached_property
    def other_statements(self) -> list[ast.stmt]:
        deferred = set(self.sole_definitions)
        return [node for node in self.source.tree.body if node not in deferred]

    @cached_property
    def uses_tensorflow(self) -> bool:
        return "tensorflow" in self.source.code or "keras" in self.source.code

    @cached_property
    def is_test(self) -> bool:
        """A unit test or its helper, as opposed to a `test_net.py` that evaluates a model."""
        name, code = os.path.basename(self.path), self.source.code
        is_in_suite = "tests" in self.folder.split(os.sep)[-4:] and ("assert" in code or name.startswith("test_"))
        if is_in_suite and _TEST_HELPER_SIGNS.search(code):
            return True
        return (name.startswith("test") or name.endswith(("_test.py", "_tests.py"))) and bool(_TEST_SIGNS.search(code))

    @cached_property
    def sets_gpu_options(self) -> bool:
        return any(word in self.source.code for word in GPU_SETTINGS)

    def lines_of(self, node: ast.stmt | ast.expr) -> str:
        return "\n".join(self.lines[node.lineno - 1 : node.end_lineno])

    def mentions(self, node: ast.stmt | ast.expr, word: str) -> bool:
        return word in self.lines_of(node)

    def is_generator(self, function: FunctionNode) -> bool:
        known = self._generators.get(function)
        if known is None:
            known = self._generators[function] = self.mentions(function, "yield") and any(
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

    def unit(self, path: str) -> Unit: ...

    def import_has_effects(self, path: str) -> bool: ...

    def is_inert(self, unit: Unit, definition: ast.AST) -> bool | None:
        """Whether a definition does nothing but build ops; None for a nested one. See `relevance`."""

    def matters(self, unit: Unit, definition: ast.AST) -> bool:
        """Whether running a definition by itself may give a finding."""
