"""Maps between findings, which have spans, and the running program, which has files and line numbers."""

from __future__ import annotations

import ast
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tfleaklint.confirm.wording import shown
from tfleaklint.findings import Span
from tfleaklint.settings.selection import CODE_OF_NAME
from tfleaklint.source import Source, read_source

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_LONGEST_QUOTE = 60


class Frame(NamedTuple):
    """A real path, and a line of that file's `Source.code`."""

    path: str
    line: int


class Lines(NamedTuple):
    """A statement's lines, since which of them a frame names depends on the version of Python."""

    path: str
    first: int
    last: int

    @property
    def start(self) -> Frame:
        return Frame(self.path, self.first)

    def holds(self, frame: Frame) -> bool:
        return frame.path == self.path and self.first <= frame.line <= self.last

    def is_on(self, frames: Iterable[Frame]) -> bool:
        return any(map(self.holds, frames))


class Places:
    def __init__(self, paths: Sequence[str]) -> None:
        self.texts: dict[str, str] = {}
        """Code that is in no file, such as a cell of a live kernel."""
        self.checked = {os.path.realpath(path): path for path in paths}
        self._sources: dict[str, Source] = {}
        self._nests: dict[Frame, list[ast.stmt]] = {}

    def source(self, path: str) -> Source:
        real = os.path.realpath(path)
        if real not in self._sources:
            try:
                content = self.texts[real].encode() if real in self.texts else Path(real).read_bytes()
            except OSError:  # A program may run code from a file that it then deletes.
                content = b""
            self._sources[real] = read_source(self.checked.get(real, real), content, CODE_OF_NAME)
        return self._sources[real]

    def frame(self, span: Span) -> Frame:
        source, path = self.source(span.path), os.path.realpath(span.path)
        if source.unfolded:  # One line of the file holds many of the code.
            nodes = (node for node in ast.walk(source.tree) if isinstance(node, ast.stmt))
            before = (node.lineno for node in nodes if source.span(node).order <= replace(span, path=source.path).order)
            return Frame(path, max(before, default=1))
        cell = source.cells.get(span.cell)
        return Frame(path, span.line + (cell.first_line - 1 if cell else 0))

    def name(self, frame: Frame) -> str:
        """A line as a message gives it."""
        span = self.span(frame)
        if frame.path in self.texts:
            return f"line {span.line} of its cell"
        return place_name(span)

    def statement(self, frame: Frame) -> Lines:
        """The statement that holds a line; for a block, its header."""
        nest = self._nest(frame)
        first, last = _header(nest[-1]) if nest else (frame.line, frame.line)
        return Lines(frame.path, min(first, frame.line), max(last, frame.line))

    def function(self, frame: Frame) -> Lines:
        """The innermost function around a line, or else its statement."""
        for node in reversed(self._nest(frame)[:-1]):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                return Lines(frame.path, node.lineno, node.end_lineno or node.lineno)
        return self.statement(frame)

    def scope(self, frame: Frame) -> str:
        return ".".join(node.name for node in self._nest(frame)[:-1] if isinstance(node, _DEFINITIONS))

    def span(self, frame: Frame) -> Span:
        nest = self._nest(frame)
        if not nest:
            return Span(self.source(frame.path).path, None, frame.line, 1, frame.line, 1)
        return self._header_span(frame.path, nest[-1])

    def loop(self, frame: Frame) -> Span | None:
        """The header of the innermost loop that holds a line, within its function."""
        for node in reversed(self._nest(frame)):
            if isinstance(node, _DEFINITIONS):
                break
            if isinstance(node, ast.For | ast.AsyncFor | ast.While):
                return self._header_span(frame.path, node)
        return None

    def loop_statement(self, lines: Lines) -> ast.For | ast.AsyncFor | ast.While | None:
        """The loop that jumps back over these lines; None for a comprehension."""
        for node in reversed(self._nest(Frame(lines.path, lines.first))):
            if isinstance(node, ast.For | ast.AsyncFor | ast.While) and _covers(node, lines.last):
                # A `while` may jump back to its body, and not to its test.
                at_body = isinstance(node, ast.While) and lines.first <= _header(node.body[0])[1]
                if lines.first <= _header(node)[1] or (at_body and not self._is_comprehension(lines)):
                    return node
        return None

    def _is_comprehension(self, lines: Lines) -> bool:
        statement = self._nest(Frame(lines.path, lines.first))[-1]
        kinds = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
        inside = (node for node in ast.walk(statement) if isinstance(node, kinds))
        return any(node.lineno <= lines.first and lines.last <= (node.end_lineno or 0) for node in inside)

    def definition(self, frame: Frame) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
        """The function that starts on this line."""
        nest = self._nest(frame)
        return nest[-1] if nest and isinstance(nest[-1], ast.FunctionDef | ast.AsyncFunctionDef) else None

    def quote(self, frame: Frame) -> str:
        span = self.span(frame)
        text = self.source(span.path).line_text(span.cell, span.line)
        quote = text[span.column - 1 : span.end_column - 1 if span.end_line == span.line else None].strip()
        is_cut = len(quote) > _LONGEST_QUOTE or span.end_line > span.line
        return f"`{quote[:_LONGEST_QUOTE]}{'...' * is_cut}`"

    def first_in_loop(self, frame: Frame) -> Lines | None:
        """The statement that begins each turn of the loop on this line. The header itself may compile to nothing."""
        nest = self._nest(frame)
        if not nest or not isinstance(nest[-1], ast.For | ast.AsyncFor | ast.While):
            return None
        return Lines(frame.path, *_header(nest[-1].body[0]))

    def _header_span(self, path: str, node: ast.stmt) -> Span:
        source = self.source(path)
        span = source.span(node)
        if not any(_inner_statements(node)):
            return span
        end = len(source.line_text(span.cell, span.line).rstrip()) + 1
        return replace(span, end_line=span.line, end_column=end)

    def _nest(self, frame: Frame) -> list[ast.stmt]:
        """The statements that hold a line, outermost first."""
        if frame not in self._nests:
            nest: list[ast.stmt] = []
            node: ast.AST = self.source(frame.path).tree
            while inner := next((child for child in _inner_statements(node) if _covers(child, frame.line)), None):
                nest.append(inner)
                node = inner
            self._nests[frame] = nest
        return self._nests[frame]


def place_name(span: Span) -> str:
    return f"{shown(span.path)}:{f'cell {span.cell}:' if span.cell else ''}{span.line}"


def _inner_statements(node: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        elif isinstance(child, ast.ExceptHandler | ast.match_case):
            yield from child.body


def _first_line(node: ast.stmt) -> int:
    return min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])


def _covers(node: ast.stmt, line: int) -> bool:
    return _first_line(node) <= line <= (node.end_lineno or node.lineno)


def _header(node: ast.stmt) -> tuple[int, int]:
    body = next(_inner_statements(node), None)
    last = max(_first_line(body) - 1, node.lineno) if body else node.end_lineno or node.lineno
    return _first_line(node), last
