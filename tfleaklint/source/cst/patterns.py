"""Lowers the patterns of `match` statements."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

import libcst as cst

from tfleaklint.source.cst.expressions import ExpressionLowering, identifier
from tfleaklint.source.cst.positions import Point, place


class PatternLowering(ExpressionLowering):
    def pattern(self, node: cst.MatchPattern | cst.MatchStar) -> ast.pattern:
        return place(self._pattern(node), *self._extent(node))

    def _extent(self, node: cst.MatchPattern | cst.MatchStar) -> tuple[Point, Point]:
        positions = self.positions
        match node:
            case cst.MatchValue() | cst.MatchSingleton():
                return positions.start(node.value), positions.end(node.value)
            case cst.MatchTuple():
                return positions.start(node.lpar[-1]), positions.end(node.rpar[0])
            case cst.MatchList(lbracket=None):
                last = node.patterns[-1]
                if isinstance(last.comma, cst.Comma):
                    return positions.start(node), positions.end(last.comma)
                end = self._extent(last)[1] if isinstance(last, cst.MatchStar) else positions.outer_end(last.value)
                return positions.start(node), end
            case cst.MatchStar():
                start = positions.start(node)
                name = positions.after(node.whitespace_before_name)
                return start, positions.end(node.name) if node.name else Point(name.line, name.byte_column + 1)
        return positions.start(node), positions.end(node)

    def _pattern(self, node: cst.MatchPattern | cst.MatchStar) -> ast.pattern:
        match node:
            case cst.MatchValue():
                return ast.MatchValue(self.expression(node.value))
            case cst.MatchSingleton():
                return ast.MatchSingleton({"True": True, "False": False}.get(node.value.value))
            case cst.MatchList() | cst.MatchTuple():
                return ast.MatchSequence(self._items(node.patterns))
            case cst.MatchStar():
                return ast.MatchStar(_name(node.name))
            case cst.MatchMapping():
                keys = [self.expression(element.key) for element in node.elements]
                return ast.MatchMapping(keys, [self.pattern(each.pattern) for each in node.elements], _name(node.rest))
            case cst.MatchClass():
                names = [identifier(keyword.key) for keyword in node.kwds]
                values = [self.pattern(keyword.pattern) for keyword in node.kwds]
                return ast.MatchClass(self.expression(node.cls), self._items(node.patterns), names, values)
            case cst.MatchAs():
                return ast.MatchAs(self.pattern(node.pattern) if node.pattern else None, _name(node.name))
            case cst.MatchOr():
                return ast.MatchOr([self.pattern(each.pattern) for each in node.patterns])
        raise self.positions.invalid(node, f"unsupported syntax ({type(node).__name__})")

    def _items(self, items: Sequence[Any]) -> list[ast.pattern]:
        return [self._item(item) for item in items]

    def _item(self, item: cst.MatchSequenceElement | cst.MatchStar) -> ast.pattern:
        return self.pattern(item if isinstance(item, cst.MatchStar) else item.value)


def _name(node: cst.Name | None) -> str | None:
    return None if node is None or node.value == "_" else identifier(node)
