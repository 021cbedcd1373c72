"""Picks what to run from among the checked files."""

from __future__ import annotations

import ast
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from tfleaklint.confirm.places import Places
from tfleaklint.confirm.results import Program
from tfleaklint.findings import Finding
from tfleaklint.project.graph import ImportGraphs
from tfleaklint.project.linking import module_name

_NEVER_CHOSEN = ("setup.py", "conftest.py", "__init__.py")
_WORK = (ast.While, ast.For, ast.With, ast.ListComp)


class EntryPoints:
    def __init__(self, files: Sequence[str], places: Places) -> None:
        self._files = files
        self._places = places

    @cached_property
    def _graphs(self) -> ImportGraphs:
        return ImportGraphs(self._files)

    def for_finding(self, finding: Finding) -> Program | None:
        """The script that holds the finding's loop or the finding, or else the only script that imports its module."""
        paths = [span.path for span in (finding.loop, finding.span) if span]
        for path in paths:
            if self.is_entry(path):
                return self._program(path)
        importers = self._graphs.around(paths[0]).importers_of(paths[:1])
        return self._only([path for path in self._files if path in importers])

    def without_findings(self) -> Program | None:
        """The only file, or the only script that uses TensorFlow."""
        if len(self._files) == 1:
            return self._only(self._files)
        return self._only([path for path in self._files if self.uses_tensorflow(path)])

    def uses_tensorflow(self, path: str) -> bool:
        return bool(self._graphs.around(path).reaching_tensorflow([path]))

    def imported_by(self, path: str) -> set[str]:
        return self._graphs.around(path).imported_by(path)

    def is_entry(self, path: str) -> bool:
        source = self._places.source(path)
        if source.is_notebook:
            return bool(source.tree.body)
        if os.path.basename(path) in _NEVER_CHOSEN:
            return False
        nodes = list(_top_level(source.tree))
        if any(isinstance(node, ast.Constant) and node.value == "__main__" for node in nodes):
            return True
        if any(isinstance(node, _WORK) for node in nodes):
            return True
        return not self._own_names(path, nodes).isdisjoint(map(_called_name, nodes))

    def _own_names(self, path: str, nodes: list[ast.AST]) -> set[str]:
        """Names that do not come straight from a library, whose calls at the top are mostly settings."""
        names, modules = set(), set(map(module_name, self.imported_by(path)))
        for node in nodes:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                names.add(node.name)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                names.add(node.id)
            elif isinstance(node, ast.Import | ast.ImportFrom) and modules & _imported(node):
                names.update(alias.asname or alias.name.partition(".")[0] for alias in node.names)
        return names - {"flags", "FLAGS", "parser", "logger"}

    def _only(self, paths: Sequence[str]) -> Program | None:
        entries = [path for path in paths if self.is_entry(path)]
        return self._program(entries[0]) if len(entries) == 1 else None

    def _program(self, path: str) -> Program:
        source = self._places.source(path)
        if source.is_notebook:
            return Program((path,), (), os.path.dirname(path), path)
        depth = max((node.level for node in ast.walk(source.tree) if isinstance(node, ast.ImportFrom)), default=0)
        if not depth:
            return Program((path,), (), os.getcwd(), path)
        # Relative imports work only in a module that is run from above its package.
        root = Path(path).parents[min(depth, len(Path(path).parents) - 1)]
        while (root / "__init__.py").is_file():
            root = root.parent
        return Program(("-m", ".".join(Path(path).with_suffix("").relative_to(root).parts)), (), str(root), path)


def _top_level(tree: ast.Module) -> Iterator[ast.AST]:
    """The nodes that an import would execute."""
    waiting: list[ast.AST] = [tree]
    while waiting:
        node = waiting.pop()
        yield node
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda):
            waiting += ast.iter_child_nodes(node)


def _called_name(node: ast.AST) -> str | None:
    if not isinstance(node, ast.Call):
        return None
    root = node.func
    while isinstance(root, ast.Attribute):
        root = root.value
    return root.id if isinstance(root, ast.Name) else None


def _imported(node: ast.AST) -> set[str]:
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return set()
    dotted = [getattr(node, "module", None) or "", *(alias.name for alias in node.names)]
    return {part for name in dotted for part in name.split(".") if part}
