"""Keeping a fix's new names from replacing those of the files that take the fixed one's with `import *`."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count

from tfleaklint.findings import Edit, Fix
from tfleaklint.fixes.applying.batch import renamed
from tfleaklint.project.graph import ImportGraphs
from tfleaklint.source import EditError, Source, read_source
from tfleaklint.syntax.identifiers import identifiers

_WORD = re.compile(r"[^\W\d]\w*")


class Exports:
    """The analysis of a file sees what it imports, and not what imports it, so this is settled when it is edited."""

    def __init__(self, contents: Mapping[str, bytes | str]) -> None:
        self._graphs = ImportGraphs([], contents)
        self._sources: dict[str, Source] = {}
        self._importers: dict[str, list[str]] = {}

    def fitted(self, fix: Fix, source: Source) -> Fix:
        """The fix with other names where need be. Raises `EditError` if a name cannot be changed."""
        edits = [each for each in fix.edits if each.span.path == source.path]
        if source.path not in self._importers:
            self._importers[source.path] = sorted(
                self._graphs.around(source.path).importers_of([source.path], star=True)
            )
        importers = self._importers[source.path]
        if not importers or not (new := _new_globals(source, edits)):
            return fix
        own = identifiers(source)
        words = {path: identifiers(self._source(path)) for path in importers}
        taken = own.union(*words.values(), *(_WORD.findall(each.text) for each in edits))
        for name, statement in new.items():
            line = ast.unparse(statement) if isinstance(statement, (ast.Import, ast.ImportFrom)) else None
            users = (path for path in importers if name in words[path] and line not in self._imports(path))
            if (user := next(users, None)) is None:
                continue
            if name in own or (line and not line.endswith(f" as {name}")):
                raise EditError(f"`import *` would carry the new `{name}` into {user}, which uses that name")
            other = next(each for number in count(2) if (each := f"{name}_{number}") not in taken)
            fix = renamed(fix, source.path, name, other)
        return fix

    def _source(self, path: str) -> Source:
        if path not in self._sources:
            self._sources[path] = read_source(path, self._graphs.disk.text(path))
        return self._sources[path]

    def _imports(self, path: str) -> list[str]:
        body = self._source(path).tree.body
        return [ast.unparse(each) for each in body if isinstance(each, (ast.Import, ast.ImportFrom))]


def _new_globals(source: Source, edits: list[Edit]) -> dict[str, ast.AST]:
    """Each public name that the edits give the module, with what binds it."""
    with suppress(EditError):  # Applying the edits reports it.
        before = dict(_globals(source.tree))
        after = _globals(read_source(source.path, source.edited(edits)).tree)
        return {name: node for name, node in after if name not in before and not name.startswith("_")}
    return {}


def _globals(module: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    pending = [module]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id, node
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            yield from ((each.asname or each.name.partition(".")[0], node) for each in node.names)
        elif not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.comprehension)):
            pending += ast.iter_child_nodes(node)
