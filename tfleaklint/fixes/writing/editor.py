"""Splices into one script or cell, in its own indentation and line ends."""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import lru_cache
from types import MappingProxyType

from tfleaklint.analysis.flow.code import Code
from tfleaklint.findings import Edit, Span
from tfleaklint.fixes.verdicts import Refusal
from tfleaklint.source import lexer

_LINE_END = re.compile(r"\r\n|\r|\n")
_MAGIC = re.compile(r"[ \t]*(?:[%!?]|>>>|\.\.\.[ :]|In \[\d+\]:|[\w, ]+=[ \t]*[%!])")
_SEMICOLON = re.compile(r"[ \t]*;[ \t]*(?=[^\s#\\])")
_FILE_COMMENT = re.compile(r"#(?:!|.*coding[:=]|\s*(?:%%|In\[|@title|flake8:|tfleaklint:|type:|pylint:))")
Substitutions = Mapping[ast.AST, str]
NOTHING: Substitutions = MappingProxyType({})


class Editor:
    """Text that is handed to it has "\\n" line ends."""

    def __init__(self, code: Code, near: ast.AST) -> None:
        self.code = code
        self.source = code.tree(near).source
        self._number = self.source.span(near).cell
        self._cell = self.source.cells[self._number]
        self.text = self._cell.text
        ending = _LINE_END.search(self.text, self.start(near)) or _LINE_END.search(self.text)
        self._newline = ending[0] if ending else "\n"
        self.edits: list[Edit] = []

    # Positions, as offsets into the text.

    def start(self, node: ast.AST) -> int:
        span = self._span(node)
        return self._cell.offset(span.line, span.column)

    def end(self, node: ast.AST) -> int:
        span = self._span(node)
        return self._cell.offset(span.end_line, span.end_column)

    def _span(self, node: ast.AST) -> Span:
        span = self.source.span(node)
        if span.cell != self._number:
            raise Refusal("the fix would have to reach into another cell")
        statement = self.source.span(self.code.statement(node))
        if _MAGIC.match(self._cell.line_text(statement.line)):
            raise Refusal("the line holds IPython syntax, which is left alone")
        return span

    def line_start(self, offset: int) -> int:
        return self._cell.starts[bisect_right(self._cell.starts, offset) - 1]

    def line_end(self, offset: int) -> int:
        ending = _LINE_END.search(self.text, offset)
        return ending.start() if ending else len(self.text)

    def next_line(self, offset: int) -> int:
        ending = _LINE_END.search(self.text, offset)
        return ending.end() if ending else len(self.text)

    def margin(self, node: ast.AST) -> str:
        """The indentation of the line on which a node starts."""
        return _margin(self.text[self.line_start(self.start(node)) : self.start(node)])

    def own_margin(self, statement: ast.AST) -> str:
        """The indentation that a statement has, or would have on a line of its own."""
        first = self.code.block(statement)[0]
        if self.starts_line(statement) or self.starts_line(first):
            return self.margin(statement if self.starts_line(statement) else first)
        holder = self.code.parent(statement) or statement
        return self.margin(holder) + self.step(holder)

    def step(self, node: ast.AST) -> str:
        """One level of indentation, as it is around a node."""
        for child, parent in self.code.steps(node):
            if isinstance(child, ast.stmt) and isinstance(parent, ast.stmt):
                inner, outer = self.margin(child), self.margin(parent)
                if inner != outer and inner.startswith(outer):
                    return inner[len(outer) :]
        return "    "

    def starts_line(self, statement: ast.AST) -> bool:
        start = self.start(statement)
        before = self.line_start(start)
        continued = self.text[:before].rstrip("\r\n").endswith("\\") and not self._comment_above(before)
        return not self.text[before:start].strip() and not continued and not self.text.startswith("elif", start)

    def stands_alone(self, statement: ast.AST) -> bool:
        rest = self.text[self.end(statement) : self.line_end(self.end(statement))].strip()
        return self.starts_line(statement) and (not rest or rest.startswith("#"))

    def can_leave(self, statement: ast.AST) -> bool:
        return self.stands_alone(statement) or self._next_on_line(statement) is not None

    def _next_on_line(self, statement: ast.AST) -> int | None:
        """Where the statement starts that follows this one after a semicolon."""
        separator = _SEMICOLON.match(self.text, self.end(statement))
        return separator.end() if separator else None

    def top(self, statement: ast.AST) -> int:
        """The start of a statement's first line, or of the comments just above it."""
        decorators = getattr(statement, "decorator_list", ())
        offset = own = self.line_start(self.start(decorators[0] if decorators else statement))
        while (above := self._comment_above(offset)) and _margin(above) == self.margin(statement):
            offset -= len(above)
        # Comments that open a cell are its title.
        return offset or own

    def _comment_above(self, offset: int) -> str:
        line = self.text[self.line_start(offset - 1) : offset] if offset else ""
        is_comment = line.lstrip().startswith("#") and not _FILE_COMMENT.match(line.lstrip())
        may_end_string = is_comment and ('"' in line or "'" in line)
        if may_end_string and any(start < offset - len(line) < end for start, end in _long_strings(self.text)):
            return ""
        return line if is_comment else ""

    def extent(self, node: ast.AST) -> tuple[int, int]:
        """Where an expression stands, with the parentheses that a name in its place would not need."""
        start, end, parent = self.start(node), self.end(node), self.code.parent(node)
        floor = self.start(self.code.statement(node))
        if isinstance(parent, ast.Call) and node is not parent.func:
            floor = self.text.index("(", self.end(parent.func)) + 1
        before, after = self.text[floor:start].rstrip(), self.text[end : end + 200].lstrip()
        if before.endswith("(") and after.startswith(")") and not re.search(r"\w\($|#", before):
            closing = self.text.index(")", end) + 1
            if not re.match(r"\w", self.text[closing : closing + 1]):
                return floor + len(before) - 1, closing
        return start, end

    def _place_for(self, node: ast.AST, text: str) -> tuple[int, int]:
        return self.extent(node) if text.isidentifier() else (self.start(node), self.end(node))

    # Text that moves.

    def copy(self, node: ast.AST, substitutions: Substitutions = NOTHING) -> str:
        return substitutions.get(node) or self._between(self.start(node), self.end(node), substitutions)

    def one_line(self, node: ast.expr, substitutions: Substitutions = NOTHING) -> str:
        text = self.copy(node, substitutions)
        if "\n" in text and ("#" in text or '"""' in text or "'''" in text):
            raise Refusal("the fix would lose a comment")
        return " ".join(line.strip().removesuffix("\\").strip() for line in text.split("\n"))

    def _between(self, start: int, end: int, substitutions: Substitutions) -> str:
        pieces = []
        places = [(*self._place_for(node, text), text) for node, text in substitutions.items()]
        for first, last, text in sorted(places, key=lambda place: (place[0], -place[1])):
            if start <= first and last <= end:
                self._require_no_comment(first, last, text)
                pieces += [self.text[start:first], text]
                start = last
        return _LINE_END.sub("\n", "".join([*pieces, self.text[start:end]]))

    def _require_no_comment(self, start: int, end: int, kept: str) -> None:
        for token in lexer.tokens(_LINE_END.sub("\n", self.text[start:end])):
            if token.kind == "comment" and token.text not in kept:
                raise Refusal("the fix would lose a comment")

    def assignment(self, name: str, node: ast.AST, margin: str, substitutions: Substitutions = NOTHING) -> str:
        """`name = node`, as a line at another indentation."""
        text, head = self.copy(node, substitutions), f"{margin}{name} = "
        if _breaks_outside_brackets(text):
            text, head = text + ")", head + "("
        old = self.text[self.line_start(self.start(node)) : self.start(node)]
        hangs = re.match(r".*[(\[{]\s*(#.*)?\n", text)
        if hangs or "\t" in old + margin:
            return head + reindented(text, _margin(old), margin)
        return head + reindented(text, " " * len(old), " " * len(head), margin + " " * 4)

    def lines(
        self, statement: ast.AST, margin: str, substitutions: Substitutions = NOTHING, through: ast.AST | None = None
    ) -> str:
        """A statement that can leave, with its comments, at another indentation."""
        if self._next_on_line(statement):
            return margin + self.copy(statement, substitutions)
        text = self._between(self.top(statement), self.line_end(self.end(through or statement)), substitutions)
        return reindented("\n" + text, self.margin(statement), margin)[1:]

    def with_argument(self, call: ast.Call, argument: str) -> str:
        offset, text = self.addition(call, argument)
        return self._between(self.start(call), offset, NOTHING) + text + self._between(offset, self.end(call), NOTHING)

    def addition(self, holder: ast.Call | ast.Dict | ast.List, item: str) -> tuple[int, str]:
        """Where to insert what, for a call to have one more argument or a dictionary one more entry."""
        closing = self.end(holder) - 1
        inside = _LINE_END.sub(lambda ending: "\n".rjust(len(ending[0])), self.text[self.start(holder) : closing])
        last = lexer.significant(list(lexer.tokens(inside)))[-1]
        offset = self.start(holder) + last.end
        if last.text in lexer.OPENERS:
            return offset, item
        if last.text != ",":
            return offset, f", {item}"
        if self.line_end(offset) > closing:
            return offset, f" {item},"
        return self.line_end(offset), f"\n{_margin(self.text[self.line_start(offset) : offset])}{item},"

    # Edits.

    def splice(self, start: int, end: int, text: str) -> None:
        span = Span(self.source.path, self._number, *self._place(start), *self._place(end))
        self.edits.append(Edit(span, text.replace("\n", self._newline)))

    def _place(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._cell.starts, offset)
        return line, offset - self._cell.starts[line - 1] + 1

    def replace(self, node: ast.AST, text: str, *, moved: bool = False) -> None:
        """`moved` says that the old text, and so its comments, live on elsewhere."""
        self.require_editable(node, text)
        start, end = self._place_for(node, text)
        if not moved:
            self._require_no_comment(start, end, text)
        self.splice(start, end, text)

    def require_editable(self, node: ast.AST, text: str) -> None:
        """Before Python 3.12 the parser only estimates positions inside an f-string."""
        field = next((each for each in self.code.lineage(node) if isinstance(each, ast.FormattedValue)), None)
        if field is None:
            return
        try:
            exact = ast.dump(ast.parse(self.copy(node), mode="eval").body) == ast.dump(node)
        except SyntaxError:
            exact = False
        echoes = re.match(r"[\s)]*=", self.text[self.end(field.value) :])
        if not exact or echoes or re.search(r"""["'\\\n]""", text):
            raise Refusal("it stands in an f-string that cannot be edited safely")

    def add_to(self, holder: ast.Call | ast.Dict | ast.List, item: str) -> None:
        offset, text = self.addition(holder, item)
        self.splice(offset, offset, text)

    def insert_above(self, statement: ast.AST, lines: Sequence[str], *, over_comments: bool = True) -> None:
        if not self.starts_line(statement):
            raise Refusal("there is no room for a statement before it")
        offset = self.top(statement) if over_comments else self.line_start(self.start(statement))
        self.splice(offset, offset, "".join(line + "\n" for line in lines))

    def lead_in(self, statement: ast.AST, lines: Sequence[str]) -> None:
        """Put lines at `own_margin` right before a statement, breaking a line that it shares."""
        if self.starts_line(statement):
            self.insert_above(statement, lines, over_comments=False)
            return
        first, margin = self.code.block(statement)[0], self.own_margin(statement)
        if first is not statement and not self.starts_line(first):
            self._break_before(first, "\n" + margin)
        self._break_before(statement, "\n".join(["", *lines, margin]))

    def _break_before(self, statement: ast.AST, text: str) -> None:
        start = self.start(statement)
        before = self.text[self.line_start(start) : start].rstrip()
        if not before.endswith((":", ";")):
            raise Refusal("there is no room for a statement before it")
        self.splice(self.line_start(start) + len(before.removesuffix(";").rstrip()), start, text)

    def insert_below(self, statement: ast.AST, lines: Sequence[str]) -> None:
        if not self.stands_alone(statement):
            raise Refusal("there is no room for a statement after it")
        offset = self.line_end(self.end(statement))
        self.splice(offset, offset, "".join("\n" + line for line in lines))

    def remove(self, statement: ast.AST, *, moved: bool = False) -> None:
        """Take out a statement that can leave. Its comments stay, unless they were `moved` with it."""
        start, end = self.start(statement), self.end(statement)
        if moved and (following := self._next_on_line(statement)):
            self.splice(start, following, "")
            return
        if not moved:
            self._require_no_comment(start, end, "")
            if comment := self.text[end : self.line_end(end)].strip():
                self.splice(start, self.line_end(end), comment)
                return
        self.splice(self.top(statement) if moved else self.line_start(start), self.next_line(end), "")


def _margin(line: str) -> str:
    """Python counts indentation from the last form feed."""
    return line[: len(line) - len(line.lstrip(" \t\f"))].rpartition("\f")[2]


@lru_cache(maxsize=4)
def _long_strings(text: str) -> list[tuple[int, int]]:
    """Where the strings stand that span lines, and so may hold what looks like a comment."""
    tokens = lexer.tokens(_LINE_END.sub(lambda ending: "\n".ljust(len(ending[0])), text))
    return [(token.start, token.end) for token in tokens if token.kind == "string" and "\n" in token.text]


def _breaks_outside_brackets(text: str) -> bool:
    line = lexer.logical_line(text, 0)
    return bool(line) and line[-1].kind == "newline"


def reindented(text: str, old: str, new: str, least: str = "") -> str:
    """Shift each line but the first, other than those inside a string."""
    strings = [token for token in lexer.tokens(text) if token.kind == "string" and "\n" in token.text]

    def shifted(match: re.Match[str]) -> str:
        start, margin = match.groups()
        if any(token.start < match.start() < token.end for token in strings):
            return match[0]
        if margin.startswith(old):
            return start + new + margin[len(old) :]
        return start + (least or margin)

    return re.sub(r"(\n(?:[ \t]*\f)*)([ \t]*)(?=\S)", shifted, text)
