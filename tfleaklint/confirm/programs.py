"""Decides what to run."""

from __future__ import annotations

import ast
import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tfleaklint.confirm.places import Places
from tfleaklint.confirm.results import CannotRun, Program
from tfleaklint.findings import Finding
from tfleaklint.source import Source

if TYPE_CHECKING:
    from networkx import DiGraph

_NEVER_CHOSEN = ("setup.py", "conftest.py", "__init__.py")
_TENSORFLOW = frozenset({"tensorflow", "keras", "tf_keras"})
_WORK = (ast.While, ast.For, ast.With, ast.ListComp)


def named_program(run: str) -> Program:
    """The program that --run names."""
    try:
        words = shlex.split(run.replace("\\", "\\\\") if os.name == "nt" else run)
    except ValueError as error:
        raise CannotRun(f"--run {run!r} cannot be split into words: {error}") from None
    if words[:1] == ["-m"] and len(words) > 1:
        stem = os.path.abspath(words[1].replace(".", os.sep))
        path = next(filter(os.path.isfile, (f"{stem}.py", os.path.join(stem, "__main__.py"))), None)
        return Program(("-m", words[1]), tuple(words[2:]), os.getcwd(), path)
    if not words or words[0].startswith("-"):
        raise CannotRun(f"--run takes 'SCRIPT ARG...' or '-m MODULE ARG...', not {run!r}")
    script, path = words[0], os.path.abspath(words[0])
    if os.path.basename(script).startswith("python") and not script.endswith((".py", ".ipynb")):
        raise CannotRun(f"--run takes a script, not the interpreter {script}; name that with --python")
    if not os.path.exists(path):
        raise CannotRun(f"--run names {script}, which does not exist")
    folder = os.path.dirname(path) if script.endswith(".ipynb") else os.getcwd()
    return Program((script,), tuple(words[1:]), folder, path)


class EntryPoints:
    """Picks scripts and notebooks from among the checked files."""

    def __init__(self, files: Sequence[str], places: Places) -> None:
        self._files = files
        self._places = places
        self._imports: DiGraph[str] | None = None
        self._by_module: dict[str, list[str]] = {}
        for path in files:
            for name in {Path(path).stem, Path(path).parent.name}:
                self._by_module.setdefault(name, []).append(path)

    def for_finding(self, finding: Finding) -> Program | None:
        """The first script on the finding's trail, or else the only script that imports its module."""
        trail = [step.span.path for step in finding.related[:1]] + [finding.span.path]
        for path in trail:
            if self.is_entry(path):
                return self._program(path)
        return self._only([path for path in self._files if trail[0] in self._reach(path)])

    def without_findings(self) -> Program | None:
        """The only file, or the only script that uses TensorFlow."""
        if len(self._files) == 1:
            return self._only(self._files)
        return self._only([path for path in self._files if _TENSORFLOW & self._reach(path)])

    def is_entry(self, path: str) -> bool:
        source = self._places.source(path)
        if source.is_notebook:
            return bool(source.tree.body)
        if os.path.basename(path) in _NEVER_CHOSEN:
            return False
        nodes = list(_top_level(source.tree))
        if any(isinstance(node, ast.Constant) and node.value == "__main__" for node in nodes):
            return True
        own = self._own_names(nodes)
        return any(isinstance(node, _WORK) or _called_name(node) in own for node in nodes)

    def _own_names(self, nodes: list[ast.AST]) -> set[str]:
        """Names that do not come straight from a library, whose calls at the top are mostly settings."""
        names = set()
        for node in nodes:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                names.add(node.name)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                names.add(node.id)
            elif isinstance(node, ast.Import | ast.ImportFrom) and self._by_module.keys() & _imported(node):
                names.update(alias.asname or alias.name.partition(".")[0] for alias in node.names)
        return names - {"flags", "FLAGS", "parser", "logger"}

    def _only(self, paths: Sequence[str]) -> Program | None:
        entries = [path for path in paths if self.is_entry(path)]
        return self._program(entries[0]) if len(entries) == 1 else None

    def _reach(self, path: str) -> set[str]:
        """The names that a file imports, directly or not, and the checked files that may be behind them."""
        import networkx  # Slow to import, and most runs name their script.

        if self._imports is None:
            self._imports = networkx.DiGraph()
            self._imports.add_nodes_from(self._files)
            self._imports.add_edges_from((name, file) for name, files in self._by_module.items() for file in files)
            for file in self._files:
                nodes = ast.walk(self._places.source(file).tree)
                self._imports.add_edges_from((file, name) for node in nodes for name in _imported(node))
        return {path, *networkx.descendants(self._imports, path)}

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


def notebook_script(source: Source) -> str:
    """A notebook's cells as one script, line for line. A `__future__` import is legal only at a script's top."""
    lines = source.code.split("\n")
    for node in source.tree.body:
        if isinstance(node, ast.ImportFrom) and node.module == "__future__":
            for line in range(node.lineno, (node.end_lineno or node.lineno) + 1):
                lines[line - 1] = ""
    # A comment on the first two lines could be taken for an encoding.
    return "\n".join("" if number < 2 and line.lstrip().startswith("#") else line for number, line in enumerate(lines))
