"""Finding the smallest run of whole lines that holds some nodes, and that can be parsed on its own."""

from __future__ import annotations

import ast
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from tfleaklint.source import Source, lexer
from tfleaklint.source.lines import character_column, line_starts
from tfleaklint.source.model import Cell
from tfleaklint.syntax import FragmentError

_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_HAVE_A_HEADER = (
    *(ast.For, ast.AsyncFor, ast.While, ast.If, ast.With, ast.AsyncWith),
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef),
)
_REST_OF_LINE = re.compile(r"(?:[ \t\f;]|\\\n)*(?:#.*)?\n?")


class Extent(NamedTuple):
    statements: tuple[ast.stmt, ...]
    start: int
    end: int
    """Offsets into the cell's Python 3 text, from the comments above the first statement to the last line end."""
    margin: str
    step: str
    """One level of indentation, as it is around the statements."""
    body_margin: str | None
    """The indentation of the body, if that is left out."""
    is_elif: bool


class CellText:
    """A cell's Python 3 text, addressed by the positions of the source's tree."""

    def __init__(self, source: Source, node: ast.AST) -> None:
        self.cell: Cell = source.unfolded[0] if source.unfolded else source.cells[source.span(node).cell]
        self.code = self.cell.code or ""
        self.starts = _line_starts(self.code)

    def line_start(self, line: int) -> int:
        index = line - self.cell.first_line
        return self.starts[index] if index < len(self.starts) else len(self.code)

    def line(self, line: int) -> str:
        return self.code[self.line_start(line) : self.line_start(line + 1)]

    def start(self, node: Any) -> int:
        return self.line_start(node.lineno) + character_column(self.line(node.lineno), node.col_offset)

    def end(self, node: Any) -> int:
        return self.line_start(node.end_lineno) + character_column(self.line(node.end_lineno), node.end_col_offset)

    def first_line(self, statement: ast.stmt) -> int:
        line = _first_line(statement)
        while getattr(statement, "decorator_list", None) and not self.line(line).lstrip().startswith("@"):
            line -= 1
        return line

    def margin(self, statement: ast.stmt) -> str:
        return margin_of(self.line(self.first_line(statement)))

    def starts_line(self, block: Sequence[ast.stmt], index: int) -> bool:
        statement = block[index]
        if index:
            return self.line_end(block[index - 1]) <= self.start(statement)
        above = self.line(statement.lineno - 1) if statement.lineno > self.cell.first_line else ""
        is_continued = above.endswith("\\\n") and not above.lstrip().startswith("#")
        return not is_continued and not self.code[self.line_start(statement.lineno) : self.start(statement)].strip()

    def line_end(self, statement: ast.stmt) -> int:
        """Where the next line starts, or past the start of a statement that follows a semicolon."""
        rest = _REST_OF_LINE.match(self.code, self.end(statement))
        assert rest is not None
        return rest.end() + (not rest[0].endswith("\n") or (rest[0].endswith("\\\n") and "#" not in rest[0]))


def margin_of(line: str) -> str:
    """Python counts indentation from the last form feed."""
    return line[: len(line) - len(line.lstrip(" \t\f"))].rpartition("\f")[2]


def extent_of(source: Source, nodes: Sequence[ast.AST], *, header: bool) -> Extent:
    if len({source.span(node).cell for node in nodes}) > 1:
        raise FragmentError("the code lies in more than one cell")
    text = CellText(source, nodes[0])
    lines = [line for node in nodes for line in _lines_of(node, header=header)]
    first, last = min(lines), max(lines)
    holder: ast.AST = source.tree
    block, step = source.tree.body, "    "
    while True:
        low, high = _run(text, block, first, last)
        statement = block[low]
        inner = next((each for each in _blocks(statement) if _holds(text, each, first, last)), None)
        if low != high or inner is None or (statement in nodes and not header):
            break
        outer_margin, inner_margin = text.margin(statement), text.margin(inner[0])
        if inner_margin != outer_margin and inner_margin.startswith(outer_margin):
            step = inner_margin[len(outer_margin) :]
        holder, block = statement, inner
    end, body_margin = min(text.line_end(block[high]), len(text.code)), None
    body = statement.body if isinstance(statement, _HAVE_A_HEADER) else []
    if body and last < _first_line(body[0]) and text.starts_line(body, 0):
        end = lexer.logical_line(text.code, text.start(statement))[-1].end
        body_margin = text.margin(body[0])
    is_elif = isinstance(statement, ast.If) and text.code.startswith("elif", text.start(statement))
    start = _top(text, statement, _line_before(holder, block, low))
    return Extent(tuple(block[low : high + 1]), start, end, text.margin(statement), step, body_margin, is_elif)


@lru_cache(maxsize=16)
def _line_starts(code: str) -> list[int]:
    return line_starts(code)


def _first_line(statement: ast.AST) -> int:
    decorators = getattr(statement, "decorator_list", None)
    return int(getattr(decorators[0] if decorators else statement, "lineno"))  # noqa: B009


def _lines_of(node: Any, *, header: bool) -> list[int]:
    if not hasattr(node, "lineno"):
        return [line for child in ast.iter_child_nodes(node) for line in _lines_of(child, header=False)]
    return [node.lineno] if header and isinstance(node, _HAVE_A_HEADER) else [node.lineno, node.end_lineno]


def _blocks(statement: ast.AST) -> Iterator[list[ast.stmt]]:
    for name in _BLOCKS:
        block = getattr(statement, name, [])
        if block and isinstance(block[0], ast.stmt):
            yield block
        else:
            yield from (clause.body for clause in block)


def _holds(text: CellText, block: list[ast.stmt], first: int, last: int) -> bool:
    return _first_line(block[0]) <= first and last <= (block[-1].end_lineno or 0) and text.starts_line(block, 0)


def _run(text: CellText, block: list[ast.stmt], first: int, last: int) -> tuple[int, int]:
    """The first and last of the statements on some lines, and of those that share a logical line with them."""
    low = bisect_left(block, first, key=attrgetter("end_lineno"))
    high = bisect_right(block, last, key=_first_line) - 1
    while low and block[low - 1].lineno >= text.cell.first_line and not text.starts_line(block, low):
        low -= 1
    while high + 1 < len(block) and text.line_start(block[high + 1].lineno) < len(text.code):
        if text.starts_line(block, high + 1):
            break
        high += 1
    return low, high


def _line_before(holder: ast.AST, block: list[ast.stmt], index: int) -> int:
    """The last line of code above a statement. Up to it, what looks like a comment may be part of a string."""
    if index:
        return block[index - 1].end_lineno or 0
    line, pending, found = _first_line(block[0]), [holder], 0
    while pending:
        for child in ast.iter_child_nodes(pending.pop()):
            end = getattr(child, "end_lineno", None)
            if end is not None and end < line:
                found = max(found, end)
            elif child is block[0]:
                continue
            elif not isinstance(child, ast.stmt):
                pending.append(child)
    return found


def _top(text: CellText, statement: ast.stmt, floor: int) -> int:
    line = text.first_line(statement)
    while line - 1 > max(floor, text.cell.first_line - 1) and text.line(line - 1).lstrip()[:1] in ("", "#"):
        line -= 1
    return text.line_start(line)
