"""Lowers string literals and f-strings."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

import libcst as cst

from tfleaklint.source.cst.positions import Positions, end_of, place
from tfleaklint.source.errors import UnreadableError
from tfleaklint.source.host_parser import parse_with_host

_IN_TEMPLATE_TEXT = re.compile(r"""\\N\{[^}]*\}|\\[^{}]|\{\{|\}\}|["\\]""")
_AS_IN_PLAIN_STRING = {"{{": "{", "}}": "}", '"': '\\"', "\\": "\\\\"}


def literal(positions: Positions, text: str, original: cst.CSTNode) -> ast.Constant:
    try:
        statement = parse_with_host(text).body[0]
    except UnreadableError as error:
        raise positions.invalid(original, error.cause) from None
    return positions.at(cast(ast.Constant, cast(ast.Expr, statement).value), original)


class StringLowering:
    def __init__(self, positions: Positions, expression: Callable[[cst.BaseExpression], ast.expr]) -> None:
        self._positions = positions
        self._expression = expression

    def string(self, node: cst.BaseString) -> ast.expr:
        pieces: list[Any] = [node]
        while isinstance(pieces[-1], cst.ConcatenatedString):
            pieces[-1:] = pieces[-1].left, pieces[-1].right
        if all(isinstance(piece, cst.SimpleString) for piece in pieces):
            return literal(self._positions, " ".join(piece.value for piece in pieces), node)
        values = _merged([value for piece in pieces for value in self._piece(piece)])
        return self._positions.at(ast.JoinedStr(values), node)

    def _piece(self, piece: cst.SimpleString | cst.FormattedString) -> Iterator[ast.expr]:
        if isinstance(piece, cst.FormattedString):
            yield from self._parts(piece.parts, is_raw="r" in piece.prefix)
        elif "b" in piece.prefix:
            raise self._positions.invalid(piece, "invalid syntax: cannot mix bytes and nonbytes literals")
        else:
            yield literal(self._positions, piece.value, piece)

    def _parts(self, parts: Sequence[cst.CSTNode], *, is_raw: bool) -> Iterator[ast.expr]:
        for part in parts:
            if isinstance(part, cst.FormattedStringText):
                yield self._text(part, is_raw)
            elif isinstance(part, cst.FormattedStringExpression):
                yield from self._field(part, is_raw)

    def _text(self, part: cst.FormattedStringText, is_raw: bool) -> ast.Constant:
        if is_raw:
            return self._positions.at(ast.Constant(part.value.replace("{{", "{").replace("}}", "}")), part)
        body = _IN_TEMPLATE_TEXT.sub(lambda match: _AS_IN_PLAIN_STRING.get(match[0], match[0]), part.value)
        return literal(self._positions, f'"""{body}"""', part)

    def _field(self, part: cst.FormattedStringExpression, is_raw: bool) -> Iterator[ast.expr]:
        positions = self._positions
        if part.conversion not in (None, "r", "s", "a"):
            raise positions.invalid(part, "invalid syntax: a conversion must be `!r`, `!s` or `!a`")
        conversion = part.conversion or ("r" if part.equal and part.format_spec is None else "")
        if part.equal:
            start = positions.start(part)
            start = start._replace(byte_column=start.byte_column + 1)
            expression_text = positions.text(start, positions.outer_end(part.expression))
            shown = cst.Module([]).code_for_node
            equal = shown(part.whitespace_after_expression) + shown(part.equal)
            yield place(ast.Constant(expression_text + equal), start, positions.end(part.equal))
        specification = None
        if part.format_spec is not None:
            values = _merged(list(self._parts(part.format_spec, is_raw=is_raw)))
            specification = positions.at(ast.JoinedStr(values), part)
        field = ast.FormattedValue(
            self._expression(part.expression), ord(conversion) if conversion else -1, specification
        )
        yield positions.at(field, part)


def _merged(values: Sequence[ast.expr]) -> list[ast.expr]:
    merged: list[ast.expr] = []
    for value in values:
        if isinstance(value, ast.Constant) and merged and isinstance(previous := merged[-1], ast.Constant):
            previous.value = f"{previous.value!s}{value.value!s}"
            previous.end_lineno, previous.end_col_offset = end_of(value)
        elif not (isinstance(value, ast.Constant) and value.value == ""):
            merged.append(value)
    return merged
