"""What a file imports, from its syntax tree."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from tfleaklint.project.mentions import RELATIVE, RUN, Mentions
from tfleaklint.textfile import is_notebook

if TYPE_CHECKING:
    from tfleaklint.source import Source

_TOP_LEVEL_STATEMENT = re.compile(r"\n(?!(?:elif|else|except|finally)\b)(?=[@\w])")
_BLOCKS = ("body", "orelse", "handlers", "finalbody", "cases")
_IMPORTING_CALLS = ("import_module", "__import__")


class Import(NamedTuple):
    level: int
    module: str
    names: tuple[str, ...] = ()
    """What `from` takes from the module; nothing for a plain `import`."""

    @property
    def is_star(self) -> bool:
        return "*" in self.names

    @property
    def words(self) -> list[str]:
        return [*re.findall(r"\w+", self.module), *self.names]


class Statements(NamedTuple):
    imports: tuple[Import, ...] = ()
    folders: tuple[str, ...] = ()
    """If it extends `sys.path`: "." and the parts of its strings, among which are the folders that it puts there."""


def statements_of(path: str, text: str, mentions: Mentions) -> Statements:
    if not mentions.names:
        return Statements()
    from tfleaklint.source import read_source

    source = None if mentions.folders or RUN in mentions.names else _head(path, text)
    source = source or read_source(path, text)
    imports = list(_import_statements(source.tree.body))
    if any(name in source.code for name in _IMPORTING_CALLS):
        imports += _importing_calls(source.tree)
    if source.problems:
        # What cannot be parsed may import anything that it mentions.
        imports += [Import(0, name) for name in mentions.names.split() if name not in (RELATIVE, RUN)]
    extends_path = mentions.folders and any(map(_extends_path, ast.walk(source.tree)))
    return Statements(tuple(dict.fromkeys(imports)), _parts_of_strings(source.tree) if extends_path else ())


def _head(path: str, text: str) -> Source | None:
    """A script up to its last mention of an import, which is mostly a small part. None if that does not parse."""
    from tfleaklint.source import read_source

    cut = None if is_notebook(path) else _TOP_LEVEL_STATEMENT.search(text, text.rfind("import"))
    head = read_source(path, text[: cut.end()]) if cut else None
    return None if head is None or head.problems else head


def _import_statements(body: Iterable[ast.AST]) -> Iterator[Import]:
    pending = list(body)
    for node in pending:
        if isinstance(node, ast.Import):
            yield from (Import(0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield Import(node.level, node.module or "", tuple(alias.name for alias in node.names))
        elif hasattr(node, "body") or isinstance(node, ast.Match):
            for block in _BLOCKS:
                pending += getattr(node, block, ())


def _importing_calls(tree: ast.Module) -> Iterator[Import]:
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name(id=name) | ast.Attribute(attr=name), [ast.Constant(str(module)), *_]):
                if name in _IMPORTING_CALLS and all(map(str.isidentifier, module.split("."))):
                    yield Import(0, module)


def _extends_path(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Attribute(ast.Name(id="path") | ast.Attribute(attr="path"), "append" | "insert" | "extend")):
            return True
        case ast.Call(ast.Name(id="addsitedir") | ast.Attribute(attr="addsitedir")):
            return True
    return False


def _parts_of_strings(tree: ast.Module) -> tuple[str, ...]:
    strings = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str))
    parts = {part for string in strings if "\n" not in string for part in string.replace("\\", "/").split("/")}
    return tuple(sorted(parts | {"."}))
