"""Which libcst node stands for which `ast` node."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import libcst as cst

from tfleaklint.source.lines import character_column, line_starts
from tfleaklint.syntax.extents import CellText, Extent
from tfleaklint.syntax.printing import Printer

_Place = Callable[[Any], tuple[int, int]]
# Nodes whose extents differ in the two trees, each with the field that leads to it.
_AROUND: dict[type, tuple[str, tuple[type, ...]]] = {
    ast.keyword: ("value", (cst.Arg,)),
    ast.Starred: ("value", (cst.Arg, cst.StarredElement, cst.Index)),
    ast.GeneratorExp: ("elt", (cst.GeneratorExp,)),
    ast.comprehension: ("iter", (cst.CompFor,)),
    ast.withitem: ("context_expr", (cst.WithItem,)),
    ast.FormattedValue: ("value", (cst.FormattedStringExpression,)),
}
_BY_START: dict[type, tuple[type, ...]] = {
    ast.alias: (cst.ImportAlias, cst.ImportStar),
    ast.ExceptHandler: (cst.ExceptHandler, cst.ExceptStarHandler),
    ast.Slice: (cst.Slice,),
}


def inner_range(printer: Printer, node: cst.CSTNode) -> tuple[int, int]:
    """A node's tokens as `ast` counts them: without the space around them, or parentheses that only group."""
    first, last = printer.ranges[node]
    if isinstance(node, cst.BaseExpression) and node.lpar:
        opening, closing = node.lpar, node.rpar
        outside = printer.ranges[opening[-1]][0], printer.ranges[closing[0]][1]
        inside = printer.ranges[opening[-1]][1], printer.ranges[closing[0]][0]
        first, last = outside if isinstance(node, (cst.Tuple, cst.GeneratorExp)) else inside
    elif isinstance(separator := getattr(node, "comma", getattr(node, "semicolon", None)), cst.CSTNode):
        last = printer.ranges[separator][0]
    while first < last and printer.printed[first].is_layout:
        first += 1
    while first < last and printer.printed[last - 1].is_layout:
        last -= 1
    return first, last


class Pairing:
    def __init__(self, text: CellText, extent: Extent, printer: Printer, offsets: Sequence[int]) -> None:
        """`offsets` tells where in the cell's Python 3 text each token starts."""
        self.nodes: dict[ast.AST, cst.CSTNode] = {}
        self._text, self._printer, self._offsets = text, printer, offsets
        self._is_header = extent.body_margin is not None
        self._expressions: dict[tuple[int, int], cst.CSTNode] = {}
        self._others: dict[tuple[int, type], cst.CSTNode] = {}
        kinds = tuple(kind for each in _BY_START.values() for kind in each)
        statements = []
        for node in printer.ranges:
            if isinstance(node, (cst.BaseSmallStatement, cst.BaseCompoundStatement)):
                statements.append(node)
            elif isinstance(node, cst.BaseExpression) and not isinstance(node, cst.StarredElement):
                self._expressions[self._place(node)] = node
            elif isinstance(node, kinds):
                self._others[self._place(node)[0], type(node)] = node
            elif isinstance(node, cst.Param):
                self._others[self._place(node.name)[0], cst.Param] = node
        self._statements = iter(statements)
        for statement in extent.statements:
            self._pair(statement, lambda node: (text.start(node), text.end(node)))

    def _place(self, node: cst.CSTNode) -> tuple[int, int]:
        first, last = inner_range(self._printer, node)
        # Space that libcst drops counts towards the token before it.
        return self._offsets[first], self._offsets[last - 1] + len(self._printer.printed[last - 1].text)

    def _pair(self, node: ast.AST, place: _Place, twin: ast.AST | None = None) -> None:
        """`twin` is a copy of the node that `place` can place."""
        twin = twin or node
        found: cst.CSTNode | None = None
        if isinstance(node, ast.stmt):
            found = next(self._statements)
        elif isinstance(node, ast.arg):
            found = self._others.get((place(twin)[0], cst.Param))
        elif type(node) in _BY_START:
            found = next(filter(None, (self._others.get((place(twin)[0], k)) for k in _BY_START[type(node)])), None)
        elif isinstance(node, ast.expr) and type(node) not in _AROUND:
            found = self._expressions.get(place(twin))
        if isinstance(node, ast.JoinedStr):
            for field, other in zip(_fields(node), _cst_fields(found), strict=False):
                self._pair_field(field, other)
        else:
            for child, copy in zip(ast.iter_child_nodes(node), ast.iter_child_nodes(twin), strict=True):
                if not (self._is_header and isinstance(child, ast.stmt)):
                    self._pair(child, place, copy)
        if type(node) in _AROUND:
            name, kinds = _AROUND[type(node)]
            inner = self.nodes.get(getattr(node, name))
            found = self._printer.parents[inner] if inner is not None else None
            found = found if isinstance(found, kinds) else None
        # `a[b, c]` holds no tuple for libcst, and `a[*b]` would give the place of `b`.
        if found is not None and (not isinstance(node, ast.Tuple) or isinstance(found, cst.Tuple)):
            self.nodes[node] = found

    def _pair_field(self, field: ast.FormattedValue, other: cst.FormattedStringExpression) -> None:
        """Before Python 3.12 `ast` only estimates positions in an f-string, so the field is parsed on its own."""
        first, last = self._printer.ranges[other.expression]
        start = self._offsets[first]
        code = f"({self._text.code[start : self._offsets[last]]}\n)"
        starts, lines = line_starts(code), code.split("\n")

        def offset(line: int, column: int) -> int:
            return start - 1 + starts[line - 1] + character_column(lines[line - 1], column)

        try:
            twin = ast.parse(code, mode="eval").body
        except SyntaxError:  # Grammar newer than this Python's was read by libcst, with true positions.
            self._pair(field.value, lambda node: (self._text.start(node), self._text.end(node)))
        else:
            self._pair(
                field.value, lambda n: (offset(n.lineno, n.col_offset), offset(n.end_lineno, n.end_col_offset)), twin
            )
        self.nodes[field.value], self.nodes[field] = other.expression, other


def _fields(string: ast.AST | None) -> Iterator[ast.FormattedValue]:
    for part in getattr(string, "values", ()):
        if isinstance(part, ast.FormattedValue):
            yield part
            yield from _fields(part.format_spec)


def _cst_fields(node: cst.CSTNode | None) -> Iterator[cst.FormattedStringExpression]:
    parts: Sequence[cst.CSTNode] = ()
    if isinstance(node, cst.ConcatenatedString):
        parts = node.left, node.right
    elif isinstance(node, cst.FormattedString):
        parts = node.parts
    elif isinstance(node, cst.FormattedStringExpression):
        yield node
        parts = node.format_spec or ()
    for part in parts:
        yield from _cst_fields(part)
