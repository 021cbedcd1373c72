"""A forgiving tokenizer for Python 2 and 3 alike. The standard one follows its host's grammar and stops at errors."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

OPENERS = frozenset("([{")
CLOSERS = frozenset(")]}")

_TOKEN = re.compile(
    r"""(?:[ \t\f]+|\\\n)*(?:
      (?P<string>(?i:[bfrt]|ur?|[bft]r|r[bft])?(?P<quote>\"\"\"|'''|"|'))
    | (?P<name>[^\W\d]\w*)
    | (?P<newline>\n)
    | (?P<comment>\#[^\n]*)
    | (?P<number>0[xX][\da-fA-F_]+[lL]?|0[oObB][\d_]+[lL]?|(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][-+]?\d+)?[jJlL]?)
    | (?P<operator><>|->|(?:\*\*|//|<<|>>|[-+*/%&|^@<>=!:])=?|.)
    | (?P<end>\Z))""",
    re.VERBOSE,
)
_STRING_STOP = {
    quote: re.compile(rf"\\[\s\S]|{quote}" + r"|\n" * (len(quote) == 1)) for quote in ("'", '"', "'''", '"""')
}
_TEMPLATE_START = re.compile(r"""(?i:r?[ft]r?)(\"\"\"|'''|"|')""")
_TEMPLATE_STOP = re.compile(r"""\\[^{}]|\{\{|["'{}\n]""")
MAX_TEMPLATE_NESTING = 30


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


class Field(NamedTuple):
    """The extent of an expression in an f-string, and how many format specifications lie around it."""

    start: int
    end: int
    depth: int


def tokens(code: str, position: int = 0, nesting: int = 0) -> Iterator[Token]:
    while (match := _TOKEN.match(code, position)) and (kind := match.lastgroup or "end") != "end":
        start, position = match.span(kind)
        if kind == "string":
            if nesting >= MAX_TEMPLATE_NESTING:
                position = len(code)  # Past the limit: one token, so that the rest costs nothing.
            elif _TEMPLATE_START.match(match[kind]):
                position = _scan_template(code, position, match["quote"], nesting)[0]
            else:
                position = _string_end(code, position, match["quote"])
        yield Token(kind, code[start:position], start, position)


def fields(code: str, string: Token) -> list[Field]:
    """The fields of an f-string or t-string. Other strings have none."""
    opening = _TEMPLATE_START.match(code, string.start)
    return _scan_template(code, opening.end(), opening[1], 0)[1] if opening else []


def logical_line(code: str, position: int) -> list[Token]:
    """The tokens from a position up to and with the line end that closes the statement."""
    line = []
    depth = 0
    for token in tokens(code, position):
        line.append(token)
        if token.kind == "operator":
            depth += (token.text in OPENERS) - (token.text in CLOSERS)
        elif token.kind == "newline" and depth <= 0:
            break
    return line


def logical_lines(code: str) -> Iterator[list[Token]]:
    position = 0
    while line := logical_line(code, position):
        yield line
        position = line[-1].end


def significant(line: list[Token]) -> list[Token]:
    return [token for token in line if token.kind not in ("comment", "newline")]


def _string_end(code: str, position: int, quote: str) -> int:
    for stop in _STRING_STOP[quote].finditer(code, position):
        if stop[0] == quote:
            return stop.end()
        if stop[0] == "\n":
            return stop.start()
    return len(code)


def _scan_template(code: str, position: int, quote: str, nesting: int) -> tuple[int, list[Field]]:
    """The end and the fields of an f-string or t-string. Since Python 3.12 a field may hold the string's own quote."""
    found: list[Field] = []
    open_specifications = 0
    while stop := _TEMPLATE_STOP.search(code, position):
        position = stop.end()
        if code.startswith(quote, stop.start()):
            return stop.start() + len(quote), found
        if stop[0] == "\n" and len(quote) == 1 and not open_specifications:
            return stop.start(), found
        if stop[0] == "{" or (stop[0] == "{{" and open_specifications):
            end = _field_end(code, stop.start() + 1, nesting + 1)
            found.append(Field(stop.start() + 1, end, open_specifications))
            open_specifications += code.startswith(":", end)
            position = end + 1
        elif stop[0] == "}" and open_specifications:
            open_specifications -= 1
    return len(code), found


def _field_end(code: str, position: int, nesting: int) -> int:
    depth = 0
    for token in tokens(code, position, nesting):
        if token.kind == "operator":
            if depth <= 0 and token.text in ("}", ":", ":="):
                return token.start
            depth += (token.text in OPENERS) - (token.text in CLOSERS)
    return len(code)
