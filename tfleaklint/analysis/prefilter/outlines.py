"""A module's definitions and imports, read without running anything."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from tfleaklint.analysis.units import Unit

Inputs = int
"""A set of files and folders, as bits that `Relevance` hands out."""

_COMMENT = re.compile(r"#[^\n'\"]*$", re.MULTILINE)
_INNER_IMPORT = re.compile(r"\n[ \t]+(?:import \w|from [\w.]+ import)")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass(eq=False, slots=True)
class Piece:
    """A function, a method, a class, or a statement at a module's top level."""

    outline: Outline
    node: ast.stmt
    owner: Piece | None = None
    members: dict[str, list[Piece]] | None = None
    """For a class: its methods by name, and by the name of each attribute that they set."""
    acts: bool | None = None
    """Whether it, or anything that it mentions, runs a graph or makes a model, a session or a cache."""
    matters: bool = False
    """Whether running it by itself may give a finding."""
    rests_on: Inputs = 0


@dataclass(eq=False, slots=True)
class Outline:
    unit: Unit
    pieces: dict[ast.AST, Piece] = field(default_factory=dict)
    names: dict[str, list[Piece]] = field(default_factory=dict)
    imports: dict[str, tuple[int, str, str | None]] = field(default_factory=dict)
    """For each name that an import binds: the level, the module, and the name taken from it."""
    stars: list[tuple[int, str]] = field(default_factory=list)
    resolved: dict[str, tuple[list[Piece] | None, Inputs]] = field(default_factory=dict)

    def release(self) -> None:
        for piece in self.pieces.values():
            piece.members = None
        self.pieces, self.names, self.resolved = {}, {}, {}


def dotted(node: ast.expr) -> str:
    return f"{dotted(node.value)}.{node.attr}" if isinstance(node, ast.Attribute) else getattr(node, "id", "?")


def text_of(piece: Piece) -> str:
    """A piece's code, less its docstring and comments; for a class, its header."""
    node, lines = piece.node, piece.outline.unit.lines
    start, end = node.lineno - 1, node.end_lineno
    if not isinstance(node, _DEFINITIONS):
        return "\n".join(lines[start:end])
    first = node.body[0]
    start = node.decorator_list[0].lineno - 1 if node.decorator_list else start
    if isinstance(node, ast.ClassDef):
        return "\n".join(lines[start : max(first.lineno - 1, node.lineno)])
    if isinstance(first, ast.Expr) and isinstance(first.value, ast.Constant) and first.lineno > node.lineno:
        text = "\n".join(lines[start : first.lineno - 1] + lines[first.end_lineno : end])
    else:
        text = "\n".join(lines[start:end])
    return _COMMENT.sub("", text).replace(f"def {node.name}(", "def (", 1)


def outline_of(unit: Unit) -> Outline:
    outline = Outline(unit)
    for node in unit.source.tree.body:
        _add(outline, node, None)
    # Imports inside functions and blocks count for the whole module.
    if _INNER_IMPORT.search(unit.source.code):
        for node in statements_in(unit.source.tree.body):
            _add_import(outline, node)
    return outline


def _add(outline: Outline, node: ast.stmt, owner: Piece | None) -> None:
    if _add_import(outline, node) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        return
    piece = outline.pieces[node] = Piece(outline, node, owner)
    if isinstance(node, ast.ClassDef):
        for member in node.body:
            _add(outline, member, piece)
    for statement in () if owner else [node] if isinstance(node, _DEFINITIONS) else statements_in([node]):
        bound = [statement] if isinstance(statement, _DEFINITIONS) else _targets(statement)
        for name in filter(None, (getattr(each, "name", "") or getattr(each, "id", "") for each in bound)):
            outline.names.setdefault(name, []).append(piece)


def _targets(statement: ast.stmt) -> Iterator[ast.AST]:
    for target in getattr(statement, "targets", None) or [getattr(statement, "target", statement)]:
        yield from target.elts if isinstance(target, ast.Tuple) else [target]


def _add_import(outline: Outline, node: ast.stmt) -> bool:
    if isinstance(node, ast.Import):
        for alias in node.names:
            top = alias.name.partition(".")[0]
            outline.imports[alias.asname or top] = 0, alias.name if alias.asname else top, None
    elif isinstance(node, ast.ImportFrom):
        for alias in node.names:
            if alias.name == "*":
                outline.stars.append((node.level, node.module or ""))
            else:
                outline.imports[alias.asname or alias.name] = node.level, node.module or "", alias.name
    return isinstance(node, (ast.Import, ast.ImportFrom))


def statements_in(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    pending = list(block)
    while pending:
        node = pending.pop()
        yield node
        if hasattr(node, "body"):
            for part in ("body", "orelse", "handlers", "finalbody"):
                pending += getattr(node, part, ())
