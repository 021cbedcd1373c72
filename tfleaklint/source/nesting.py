"""Estimates from tokens alone how deep a tree would be, so that a parser is never handed what would crash it."""

from __future__ import annotations

from tfleaklint.source.errors import PastLimitError
from tfleaklint.source.lexer import CLOSERS, MAX_TEMPLATE_NESTING, OPENERS, Token, fields, logical_lines, tokens
from tfleaklint.source.limits import MAX_BRACKETS, MAX_DEPTH, TOO_DEEP

_NESTING_WORDS = frozenset({"and", "or", "not", "if", "for", "lambda", "await", "yield"})


def check_expressions(code: str, limit: int) -> None:
    """Refuse a statement whose operators and brackets could nest deeper than the limit."""
    _Gauge(code, limit).depth(0, len(code), 0)


def check_branches(code: str) -> None:
    """Refuse too long a chain of `elif`s, each of which nests in the one before."""
    open_chains: list[int] = []  # The indent of each block and branch that encloses the line.
    position = 0
    for line in logical_lines(code):
        first, indent, position = line[0], line[0].start - position, line[-1].end
        if first.kind in ("comment", "newline"):
            continue
        continues_chain = first.text in ("elif", "else")
        while open_chains and open_chains[-1] >= indent + continues_chain:
            open_chains.pop()
        open_chains.append(indent)
        if len(open_chains) > MAX_DEPTH:
            raise PastLimitError.at_offset(TOO_DEEP, code, first.start)


class _Gauge:
    def __init__(self, code: str, limit: int) -> None:
        self._code = code
        self._limit = limit

    def depth(self, start: int, end: int, nesting: int) -> int:
        outer: list[tuple[int, int, int, int]] = []
        # Within the current bracket: operators since the last comma, the deepest bracket among them, the deepest
        # finished item, and the lambdas whose parameters are still open, among which a comma ends nothing.
        chain = below = deepest = lambdas = 0
        for token in tokens(self._code, start):
            kind, text = token.kind, token.text
            if token.start >= end:
                break
            if text in OPENERS:
                outer.append((chain + 1, below, deepest, lambdas))
                chain = below = deepest = lambdas = 0
            elif text in CLOSERS and outer:
                inside = max(deepest, chain + below)
                chain, below, deepest, lambdas = outer.pop()
                below = max(below, inside)
            elif (text in (",", ";") and not lambdas) or (kind == "newline" and not outer and not nesting):
                chain, below, deepest, lambdas = 0, 0, max(deepest, chain + below), 0
            elif kind == "string":
                below = max(below, self._string_depth(token, nesting))
            elif (kind == "operator" and text != ",") or text in _NESTING_WORDS:
                chain += 1
                lambdas += (text == "lambda") - (text == ":" and lambdas > 0)
            if chain + below > self._limit:
                raise PastLimitError.at_offset(TOO_DEEP, self._code, token.start)
            if len(outer) > MAX_BRACKETS:
                cause = f"more than {MAX_BRACKETS} brackets are open at once"
                raise PastLimitError.at_offset(cause, self._code, token.start)
        return max(deepest, chain + below)

    def _string_depth(self, string: Token, nesting: int) -> int:
        deepest = 0
        for field in fields(self._code, string):
            if nesting + field.depth + 1 >= MAX_TEMPLATE_NESTING:
                cause = f"f-strings are nested {MAX_TEMPLATE_NESTING} deep"
                raise PastLimitError.at_offset(cause, self._code, field.start)
            deepest = max(deepest, 1 + self.depth(field.start, field.end, nesting + 1))
        return deepest
