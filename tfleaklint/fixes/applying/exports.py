"""Keeping a fix's new names from replacing those of the files that take the fixed one's with `import *`."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import count

from tfleaklint.discovery import project_files
from tfleaklint.engine import project
from tfleaklint.engine.disk import Disk
from tfleaklint.findings import Edit, Fix
from tfleaklint.source import EditError, Source, read_source

_STAR_IMPORT = re.compile(rb"from[\s\\]+([^\s\\]+)[\s\\]+import[\s\\]*\*")
_WORD = re.compile(r"[^\W\d]\w*")


class Exports:
    """The analysis of a file sees what it imports, and not what imports it, so this is settled when it is edited."""

    def __init__(self, contents: Mapping[str, bytes | str]) -> None:
        self._disk = Disk()
        self._disk.refresh(contents)
        self._takers: dict[str, dict[str, list[str]]] = {}
        self._roots: dict[str, str] = {}
        self._texts: dict[str, str] = {}

    def fitted(self, fix: Fix, source: Source) -> Fix:
        """The fix with other names where need be. Raises `EditError` if a name cannot be changed."""
        edits = [each for each in fix.edits if each.span.path == source.path]
        importers = self._importers(source.path)
        if not importers or not (new := _new_globals(source, edits)):
            return fix
        own = set(_WORD.findall(source.cell_text(None)))
        texts = {path: self._text(path) for path in importers}
        words = {path: set(_WORD.findall(text)) for path, text in texts.items()}
        taken = own.union(*words.values(), *(_WORD.findall(each.text) for each in edits))
        for name, statement in new.items():
            line = ast.unparse(statement) if isinstance(statement, (ast.Import, ast.ImportFrom)) else None
            users = (path for path in importers if name in words[path] and line not in texts[path].splitlines())
            if (user := next(users, None)) is None:
                continue
            if name in own or (line and not line.endswith(f" as {name}")):
                raise EditError(f"`import *` would carry the new `{name}` into {user}, which uses that name")
            other = next(each for number in count(2) if (each := f"{name}_{number}") not in taken)
            renamed = (_renamed(each, name, other) if each.span.path == source.path else each for each in fix.edits)
            fix = replace(fix, edits=tuple(renamed))
        return fix

    def _importers(self, path: str) -> list[str]:
        """Going by the last word of a module's name, and through any number of star imports."""
        if not path.endswith(".py"):
            return []
        takers, found, pending = self._takers_near(path), {path}, [path]
        while pending:
            fresh = set(takers.get(_module_word(pending.pop()), ())) - found
            found |= fresh
            pending += fresh
        return sorted(found - {path})

    def _takers_near(self, path: str) -> dict[str, list[str]]:
        if path not in self._roots:
            (self._roots[path],) = project.roots_of([path])
        root = self._roots[path]
        if root not in self._takers:
            takers = self._takers[root] = {}
            beside = (os.path.join(root, name) for name in self._disk.listing(root)[0])
            for other in {*(project_files(root) if project.is_searchable(root) else beside), *self._disk.contents}:
                for module in _STAR_IMPORT.findall(self._disk.bytes_of(other)):
                    takers.setdefault(_imported_word(module.decode(errors="replace"), other), []).append(other)
        return self._takers[root]

    def _text(self, path: str) -> str:
        if path not in self._texts:
            cells = read_source(path, self._disk.bytes_of(path)).cells.values()
            self._texts[path] = "\n".join(cell.text for cell in cells)
        return self._texts[path]


def _module_word(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.basename(folder) if name == "__init__.py" else os.path.splitext(name)[0]


def _imported_word(module: str, importer: str) -> str:
    if module.strip("."):
        return module.rpartition(".")[2]
    return os.path.basename(os.path.normpath(os.path.join(importer, *[os.pardir] * len(module))))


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


def _renamed(edit: Edit, name: str, other: str) -> Edit:
    return replace(edit, text=re.sub(rf"(?<![\w.]){name}\b", other, edit.text))
