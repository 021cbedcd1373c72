"""A file as the analysis sees it, and the way back to the file as its author sees it."""

from __future__ import annotations

import ast
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from operator import attrgetter, itemgetter
from typing import TYPE_CHECKING, Any

from tfleaklint.findings import Edit, Finding, Span
from tfleaklint.source.decoding import Decoded, spliced_bytes
from tfleaklint.source.errors import EditError
from tfleaklint.source.lines import character_column, line_starts, with_plain_line_ends
from tfleaklint.source.rewriting import Replacement, Rewrite, original_column

if TYPE_CHECKING:
    from tfleaklint.source.exported import Unfolding
    from tfleaklint.source.noqa import Silences

UNFIXABLE_EXPORT = "this script was exported from a notebook, and holds code in strings; fix the notebook"


@dataclass
class Cell:
    """A notebook's code cell, or the whole of a script."""

    number: int | None
    text: str
    code: str | None = None
    """The Python 3 text that was parsed, line for line; None if the cell is broken or is not Python."""
    first_line: int = 1
    """The line of the tree on which the cell starts."""
    rewrites: tuple[Rewrite, ...] = ()
    dialects: frozenset[str] = frozenset()
    """What it took to read the cell, beyond the host's parser."""

    @cached_property
    def starts(self) -> list[int]:
        return line_starts(self.text)

    def line_text(self, line: int) -> str:
        if not 1 <= line <= len(self.starts):
            return ""
        end = self.starts[line] if line < len(self.starts) else None
        return self.text[self.starts[line - 1] : end].rstrip("\r\n")

    def offset(self, line: int, column: int) -> int:
        """The start of the line after the last one stands for the end of the text."""
        if (line, column) == (len(self.starts) + 1, 1):
            return len(self.text)
        if not (1 <= line <= len(self.starts) and 1 <= column <= len(self.line_text(line)) + 1):
            raise EditError(f"there is no line {line}, column {column}")
        return self.starts[line - 1] + column - 1


@dataclass(eq=False, repr=False)
class Source:
    path: str
    decoded: Decoded
    is_notebook: bool
    tree: ast.Module = field(default_factory=lambda: ast.Module(body=[], type_ignores=[]))
    """Python 3; a notebook's readable cells are joined, with distinct and rising line numbers."""
    code: str = ""
    """The text behind `tree`, with "\\n" line ends."""
    cells: dict[int | None, Cell] = field(default_factory=dict)
    python2: bool = False
    tf_version: str | None = None
    python_version: str = ""
    """That a notebook was last run on."""
    shown_release: str = ""
    """The TensorFlow that a notebook's outputs show, for `with_guess`."""
    problems: tuple[Finding, ...] = ()
    is_opaque: bool = False
    """A problem hides even which modules the file imports."""
    unfolded: tuple[Cell, Unfolding] | None = None
    """For an exported notebook with Python in strings: the text that `tree` has, which the user's file does not."""
    code_of_name: Mapping[str, str] = field(default_factory=dict)
    """The rule names that a `noqa` comment may give in place of codes."""

    @property
    def content(self) -> bytes:
        return self.decoded.content

    def span(self, node: ast.AST) -> Span:
        """A node's true position in the user's file or cell, in characters."""
        first, last = _outermost_positioned(node)
        if first is None:
            return Span(self.path, self._readable[0].number if self._readable else None, 1, 1, 1, 1)
        cell = self._readable[bisect_right(self._readable, first.lineno, key=attrgetter("first_line")) - 1]
        start = self._position(cell, first.lineno, first.col_offset, is_end=False)
        end = self._position(cell, last.end_lineno, last.end_col_offset, is_end=True)
        return Span(self.path, cell.number, *start, *max(start, end))

    def text(self, node: ast.AST) -> str:
        """The user's own text of a node."""
        span = self.span(node)
        if span.cell not in self.cells:
            return ""
        cell = self.cells[span.cell]
        start, end = cell.starts[span.line - 1] + span.column, cell.starts[span.end_line - 1] + span.end_column
        return cell.text[start - 1 : end - 1]

    def cell_text(self, cell: int | None) -> str:
        """The user's text with its own line ends, and no byte order mark."""
        return self.cells[cell].text if cell in self.cells else ""

    def line_text(self, cell: int | None, line: int) -> str:
        """One line of the user's text, without its line end."""
        return self.cells[cell].line_text(line) if cell in self.cells else ""

    def silenced(self, code: str, cell: int | None, line: int) -> bool:
        """Whether a noqa comment covers the file, or the statement or block header that holds this line."""
        if not self._mentions_noqa:
            return False
        nearby = self.silences[cell].on_line.get(line, ()) if cell in self.cells else ()
        return code.startswith((*self._silenced_in_file, *nearby))

    def edited(self, edits: Sequence[Edit]) -> bytes:
        """The original bytes with the edits spliced in. Insertions at one point keep their order."""
        if self.unfolded and edits:
            raise EditError(UNFIXABLE_EXPORT)
        by_cell: dict[int | None, list[Replacement]] = {}
        for edit in edits:
            by_cell.setdefault(edit.span.cell, []).append(self._replacement(edit))
        for replacements in by_cell.values():
            replacements.sort(key=itemgetter(0, 1))
            if any(earlier.end > later.start for earlier, later in pairwise(replacements)):
                raise EditError("two edits overlap")
        if not by_cell:
            return self.content
        if self.is_notebook:
            from tfleaklint.source.notebook_edits import json_replacements

            return spliced_bytes(self.decoded, json_replacements(self.decoded.text, by_cell))
        return spliced_bytes(self.decoded, by_cell[None])

    def _replacement(self, edit: Edit) -> Replacement:
        span = edit.span
        if span.cell not in self.cells:
            raise EditError("the file has no text there" if span.cell is None else f"there is no code cell {span.cell}")
        cell = self.cells[span.cell]
        start, end = cell.offset(span.line, span.column), cell.offset(span.end_line, span.end_column)
        if span.line > len(cell.starts) and cell.line_text(len(cell.starts)):
            raise EditError(f"there is no line {span.line}")  # The text would run on from the last line.
        if end < start:
            raise EditError("an edit ends before it starts")
        return Replacement(start, end, edit.text)

    def _position(self, cell: Cell, tree_line: int, byte_column: int, *, is_end: bool) -> tuple[int, int]:
        line = min(tree_line - cell.first_line + 1, len(cell.starts))
        column = character_column(self._code_lines[cell.first_line + line - 2], byte_column)
        column = original_column(cell.rewrites, line, column, is_end=is_end)
        if self.unfolded:
            line, column = self.unfolded[1].folded(line, column, is_end=is_end)
            column = original_column(self.cells[None].rewrites, line, column, is_end=is_end)
        return line, column + 1

    @cached_property
    def _readable(self) -> list[Cell]:
        return [self.unfolded[0]] if self.unfolded else [cell for cell in self.cells.values() if cell.code is not None]

    @cached_property
    def _code_lines(self) -> list[str]:
        return self.code.split("\n")

    @cached_property
    def _mentions_noqa(self) -> bool:
        return any("noqa" in cell.text.lower() for cell in self.cells.values())

    @cached_property
    def silences(self) -> dict[int | None, Silences]:
        from tfleaklint.source.noqa import Silences

        silences = {
            number: Silences(with_plain_line_ends(cell.text), self.code_of_name, is_readable=False)
            if cell.code is None
            else Silences(cell.code, self.code_of_name)
            for number, cell in self.cells.items()
        }
        if self.unfolded:
            cell, unfolding = self.unfolded
            inside = Silences(cell.text, self.code_of_name)
            silences[None].in_file |= inside.in_file
            for line, prefixes in inside.on_line.items():
                folded = unfolding.folded(line, 0)[0]
                silences[None].on_line[folded] = prefixes.union(silences[None].on_line.get(folded, ()))
        return silences

    @cached_property
    def _silenced_in_file(self) -> set[str]:
        return {prefix for silences in self.silences.values() for prefix in silences.in_file}


def _outermost_positioned(node: ast.AST) -> tuple[Any, Any]:
    """The nodes on which a node starts and ends: itself, unless it has no position, as a `withitem` has none."""
    if hasattr(node, "lineno"):
        return node, node
    inner = [child for child in ast.walk(node) if hasattr(child, "lineno")]
    return (
        min(inner, key=attrgetter("lineno", "col_offset"), default=None),
        max(inner, key=attrgetter("end_lineno", "end_col_offset"), default=None),
    )
