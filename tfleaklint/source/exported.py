"""An exported notebook holds the Python under each magic in a string. This unfolds it, and maps positions back."""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from tfleaklint.source.errors import UnreadableError
from tfleaklint.source.lines import character_column, line_starts
from tfleaklint.source.magics import RUNS_ITS_ARGUMENT, cell_language
from tfleaklint.source.parsing import Parsed, parse
from tfleaklint.source.rewriting import original_column

Position = tuple[int, int]
"""A line from 1, and a column from 0, in characters."""

_OPENING = re.compile(r"""[uU]?(\"\"\"|'''|"|')""")
_CHARACTER = re.compile(r"""\\(?:x..|u.{4}|U.{8}|N\{[^}]*\}|[0-7]{1,3}|[\\'"abfnrtv])|(\\\n)|.""", re.DOTALL)


class Magic(NamedTuple):
    name: str
    arguments: str
    code: ast.Constant
    """The string that would hold its Python."""
    is_cell: bool


def magic_call(statement: ast.AST) -> Magic | None:
    """The magic that a statement such as `get_ipython().run_line_magic("time", "f()")` stands for."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython")), method), strings)):
            match method, strings:
                case "run_cell_magic", [ast.Constant(str(name)), ast.Constant(str(line)), ast.Constant(str()) as body]:
                    return Magic(name, line, body, is_cell=True)
                case "run_line_magic", [ast.Constant(str(name)), ast.Constant(str(line)) as rest]:
                    return Magic(name, line, rest, is_cell=False)
                case "magic", [ast.Constant(str(line)) as whole]:
                    name, _, rest_of_line = line.partition(" ")
                    return Magic(name, rest_of_line, whole, is_cell=False)
    return None


class _Fold(NamedTuple):
    """One magic's Python."""

    statement: ast.stmt
    literal: ast.Constant
    lead: str
    """What goes before the string's text to make a cell of it."""
    parsed: Parsed
    margin: str


class Unfolding:
    """A script's Python 3 text, with each folded statement replaced by the lines that it runs."""

    def __init__(self, script: Parsed) -> None:
        self.problems: list[UnreadableError] = []
        self._lines = script.code.split("\n")
        self._starts = line_starts(script.code)
        self._script = script
        self._origins: list[tuple[int, _Fold | None]] = []
        """For each line of `code`: a line of the script, or one of a fold's."""
        self._offsets: dict[ast.AST, list[int]] = {}
        lines: list[str] = []
        folds = {fold.statement.lineno: fold for fold in self._folds()}
        number = 1
        while number <= len(self._lines):
            fold = folds.get(number)
            new = [fold.margin + line for line in fold.parsed.code.split("\n")] if fold else [self._lines[number - 1]]
            self._origins += [(index, fold) for index in range(1, len(new) + 1)] if fold else [(number, None)]
            lines += new
            number = ((fold and fold.statement.end_lineno) or number) + 1
        self.code = "\n".join(lines) if folds else None

    def folded(self, line: int, column: int, *, is_end: bool = False) -> Position:
        """Where a position of `code` is in the script's Python 3 text."""
        line, fold = self._origins[min(line, len(self._origins)) - 1]
        if fold is None:
            return line, column
        column = original_column(fold.parsed.rewrites, line, max(column - len(fold.margin), 0), is_end=is_end)
        return self._in_literal(fold.literal, fold.lead, line, column)

    def _folds(self) -> Iterator[_Fold]:
        for statement in ast.walk(self._script.tree):
            magic = magic_call(statement)
            if magic is None or not isinstance(statement, ast.stmt):
                continue
            margin = self._lines[statement.lineno - 1][: statement.col_offset]
            rest = self._lines[(statement.end_lineno or 1) - 1].encode()[statement.end_col_offset :].strip()
            if margin.strip() or rest[:1] not in (b"", b"#"):
                continue
            if magic.is_cell:
                lead = f"%%{magic.name} {magic.arguments}\n"
                holds_python = cell_language(lead) != "other"
            else:
                lead = f"%{magic.name} " if magic.code.value == magic.arguments else "%"
                holds_python = bool(RUNS_ITS_ARGUMENT.match(f"{lead}{magic.code.value!s}"))
            try:
                parsed = parse(f"{lead}{magic.code.value!s}", is_cell=True) if holds_python else None
            except UnreadableError as error:
                error.line, error.column = self._in_literal(magic.code, lead, error.line, error.column)
                self.problems.append(error)
                continue
            if parsed and parsed.tree.body:
                yield _Fold(statement, magic.code, lead, parsed, margin)

    def _in_literal(self, literal: ast.Constant, lead: str, line: int, column: int) -> Position:
        if literal not in self._offsets:
            self._offsets[literal] = self._character_offsets(literal)
        offsets, starts = self._offsets[literal], line_starts(f"{lead}{literal.value!s}")
        index = starts[min(line, len(starts)) - 1] + column - len(lead)
        offset = offsets[min(max(index, 0), len(offsets) - 1)]
        line = bisect_right(self._starts, offset)
        return line, offset - self._starts[line - 1]

    def _character_offsets(self, literal: ast.Constant) -> list[int]:
        """Of each character of its value, and of its end. Only its start, if it is raw or is joined from several."""
        start = self._offset(literal.lineno, literal.col_offset)
        end = self._offset(literal.end_lineno or 1, literal.end_col_offset or 0)
        if opening := _OPENING.match(self._script.code, start):
            closing = end - len(opening[1])
            written = _CHARACTER.finditer(self._script.code, opening.end(), closing)
            offsets = [each.start() for each in written if not each[1]]
            if len(offsets) == len(str(literal.value)):
                return [*offsets, closing]
        return [start]

    def _offset(self, line: int, byte_column: int) -> int:
        return self._starts[line - 1] + character_column(self._lines[line - 1], byte_column)
