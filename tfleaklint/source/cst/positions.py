"""Gives `ast` nodes the positions of libcst's nodes, as CPython would count them."""

from __future__ import annotations

import ast
import re
from bisect import bisect_left
from typing import NamedTuple, TypeVar

import libcst as cst
from libcst.metadata import CodePosition, MetadataWrapper, PositionProvider

from tfleaklint.source.errors import UnreadableError
from tfleaklint.source.lines import character_column

Node = TypeVar("Node", bound=ast.AST)


class Point(NamedTuple):
    line: int
    byte_column: int


def place(node: Node, start: Point, end: Point) -> Node:
    vars(node).update(lineno=start.line, col_offset=start.byte_column)
    vars(node).update(end_lineno=end.line, end_col_offset=end.byte_column)
    return node


def end_of(node: ast.AST) -> Point:
    return Point(vars(node)["end_lineno"], vars(node)["end_col_offset"])


def build(kind: str, **fields: object) -> ast.AST:
    """A node of a class that the host has, without the fields that the host does not know."""
    node_class: type[ast.AST] = getattr(ast, kind)
    return node_class(**{name: value for name, value in fields.items() if name in node_class._fields})


class Positions:
    def __init__(self, module: cst.Module, code: str) -> None:
        self._ranges = MetadataWrapper(module, unsafe_skip_copy=True).resolve(PositionProvider)
        self._lines = (code + "\n").split("\n")
        # libcst counts in the text that it would print, which lacks some blanks. Then the other characters are counted.
        printed = module.code
        self._printed, self._written = ([], []) if printed == code + "\n" else (_visible(printed), _visible(code))
        if len(self._printed) != len(self._written):
            raise UnreadableError("libcst does not keep this statement's text, so its positions are unknown")

    def start(self, node: cst.CSTNode) -> Point:
        return self._point(self._ranges[node].start, is_end=False)

    def end(self, node: cst.CSTNode) -> Point:
        return self._point(self._ranges[node].end, is_end=True)

    def after(self, blanks: cst.CSTNode) -> Point:
        return self._point(self._ranges[blanks].end, is_end=False)

    def outer_end(self, node: cst.BaseExpression | cst.MatchPattern) -> Point:
        """With the parentheses around the node."""
        return self.end(node.rpar[-1] if node.rpar else node)

    def at(self, node: Node, original: cst.CSTNode) -> Node:
        return place(node, self.start(original), self.end(original))

    def text(self, start: Point, end: Point) -> str:
        lines = [line.encode() for line in self._lines[start.line - 1 : end.line]]
        lines[-1] = lines[-1][: end.byte_column]
        lines[0] = lines[0][start.byte_column :]
        return b"\n".join(lines).decode()

    def invalid(self, node: cst.CSTNode, cause: str) -> UnreadableError:
        line, byte_column = self.start(node)
        return UnreadableError(cause, line, character_column(self._lines[line - 1], byte_column))

    def _point(self, position: CodePosition, *, is_end: bool) -> Point:
        number, column = position.line, position.column
        if self._printed:
            index = bisect_left(self._printed, (number, column)) - is_end
            number, column = self._written[min(index, len(self._written) - 1)]
            column += is_end
        line = self._lines[number - 1]
        return Point(number, column if line.isascii() else len(line[:column].encode()))


def _visible(text: str) -> list[tuple[int, int]]:
    lines = enumerate(text.split("\n"), 1)
    return [(number, match.start()) for number, line in lines for match in re.finditer(r"[^ \t\f]", line)]
