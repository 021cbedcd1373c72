"""Rewrites Python 2's syntax as the nearest Python 3, token by token, with every line left in its place."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterator, Sequence

from tfleaklint.source.lexer import CLOSERS, OPENERS, Token, logical_lines, significant
from tfleaklint.source.rewriting import Replacement

_BLOCK_WORDS = frozenset({"if", "elif", "else", "for", "while", "try", "except", "finally", "with", "def", "class"})
_LATER_KEYWORDS = frozenset({"async", "await", "nonlocal"})
_BAD_TEXT_ESCAPE = re.compile(r"\\\\|(\\)(?:u(?![\da-fA-F]{4})|U(?!00(?:0[\da-fA-F]|10)[\da-fA-F]{4})|N(?!\{))")
_LOOK_AHEAD = 1_000  # In tokens. Without a bound, nested constructs take quadratic time.
_VARIABLE = re.compile(r"[a-z_]\w*|[A-Z]{1,3}")


class Python2Translation:
    """The replacements for a text, and whether any of them is for syntax that only Python 2 has."""

    def __init__(self, code: str) -> None:
        self.replacements: list[Replacement] = []
        self.is_python2 = False
        for line in logical_lines(code):
            words = significant(line)
            # Statements go last, so that the bracket which closes a `print` follows all that it holds.
            self._tokens(words)
            for statement in _statements(words):
                self._statement(statement)

    def _replace(self, token: Token, text: str, *, is_proof: bool = True) -> None:
        self._put(token.start, token.end, text, is_proof=is_proof)

    def _insert(self, offset: int, text: str, *, is_proof: bool = True) -> None:
        self._put(offset, offset, text, is_proof=is_proof)

    def _put(self, start: int, end: int, text: str, *, is_proof: bool = True) -> None:
        self.replacements.append(Replacement(start, end, text))
        self.is_python2 |= is_proof

    def _tokens(self, words: Sequence[Token]) -> None:
        open_backticks = 0
        after_operand = False
        for index, token in enumerate(words):
            if token.text == "`":
                after_operand = after_operand and open_backticks > 0
                open_backticks += -1 if after_operand else 1
                touches_word = index > 0 and words[index - 1].kind == "name" and words[index - 1].end == token.start
                self._replace(token, ")" if after_operand else " " * touches_word + "repr(")
                continue
            after_operand = token.text in CLOSERS or (token.kind != "operator" and not _is_keyword(token))
            if token.kind == "name":
                self._name(words, index)
            elif token.kind == "number":
                self._number(token)
            elif token.kind == "string":
                self._string(token, _neighbouring_strings(words, index))
            elif token.text == "<>":
                self._replace(token, "!=")

    def _name(self, words: Sequence[Token], index: int) -> None:
        token = words[index]
        if token.text in _LATER_KEYWORDS and _is_used_as_name(words, index):
            self._insert(token.end, "_", is_proof=token.text == "nonlocal")  # The other two were names until 3.7.
        elif token.text in ("True", "False", "None") and _is_bound(words, index):
            self._insert(token.end, "_")
        elif token.text == "lambda":
            self._parameters(_until(words[index : index + _LOOK_AHEAD], 1, {":"}))
        elif token.text == "def" and _text_at(words, index + 2) == "(":
            self._parameters(_until(words[index : index + _LOOK_AHEAD], 3, set()))
        elif token.text == "for" and _text_at(words, index - 1) not in ("", "async"):
            self._comprehension(words[index : index + _LOOK_AHEAD])

    def _number(self, token: Token) -> None:
        digits = token.text.rstrip("lL")
        if re.fullmatch(r"0[0-7]*[1-7][0-7]*", digits):
            digits = "0o" + digits[1:]
        if digits != token.text:
            self._replace(token, digits + " ")  # `7L.real` must not become a float.

    def _string(self, token: Token, neighbours: Sequence[Token]) -> None:
        prefix = _prefix(token)
        if prefix == "ur" or ("b" in prefix and not (token.text.isascii() and all(map(_is_plain_bytes, neighbours)))):
            letter = token.start + prefix.index("u" if prefix == "ur" else "b")
            self._put(letter, letter + 1, "")
        if prefix == "":
            for escape in _BAD_TEXT_ESCAPE.finditer(token.text):
                if escape[1]:
                    # "C:\Users" is as often a slip in Python 3.
                    self._insert(token.start + escape.start(), "\\", is_proof=False)

    def _comprehension(self, words: Sequence[Token]) -> None:
        """`[x for x in 1, 2]`"""
        start = len(_until(words, 1, {"in", "for"})) + 2
        iterable = _until(words, start, {"for", "if"})
        if _text_at(words, start + len(iterable)) in ("]", "for", "if") and len(_split(iterable, ",")) > 1:
            self._insert(iterable[0].start, "(")
            self._insert(iterable[-1].end, ")")

    def _parameters(self, words: Sequence[Token]) -> None:
        """`a, (b, c)` becomes `a, _1, *, b, c`: positions stay, and `b` and `c` stay locals of unknown value."""
        parameters = [parameter for parameter in _split(words, ",") if parameter]
        names: list[str] = []
        for number, parameter in enumerate(parameters):
            if parameter[0].text != "(":
                continue
            pattern = _split(parameter, "=")[0]
            if not all(token.kind == "name" or token.text in ("(", ",", ")") for token in pattern):
                return
            is_tuple = any(token.text == "," for token in pattern)
            for token in pattern:
                if is_tuple or token.kind != "name":
                    # Within a `def` the pattern may span lines; the brackets around all parameters keep it whole.
                    self._replace(token, f" _tuple{number}" if is_tuple and token is pattern[0] else " ")
            names += [token.text for token in pattern if is_tuple and token.kind == "name"]
        if names:
            has_star = any(parameter[0].text == "*" for parameter in parameters)
            last = [parameter for parameter in parameters if parameter[0].text != "**"][-1]
            self._insert(last[-1].end, ", " * has_star + ", *, " * (not has_star) + ", ".join(names))

    def _statement(self, words: Sequence[Token]) -> None:
        first = words[0].text
        if first in ("print", "exec") and len(words) > 1:
            self._print_or_exec(words)
        elif first == "raise":
            self._raise(words)
        elif first == "except":
            self._except(words)

    def _print_or_exec(self, words: Sequence[Token]) -> None:
        second = words[1]
        if second.kind == "operator" and second.text not in (*OPENERS, "`", "-", "+", "~", ">>"):
            return
        if second.text == "(":
            inside = _until(words, 2, set())
            if len(inside) + 3 >= len(words) or _has_call_syntax(inside):
                return
        if second.text in ("(", "[") and len(_split(words, "=")) > 1:
            return
        # What starts with a bracket or a sign parses as Python 3 too, and so proves nothing.
        self._insert(words[0].end, "(", is_proof=second.text not in ("(", "[", "-", "+"))
        self._insert(words[-1].end, ")", is_proof=False)
        if second.text == ">>":
            self._replace(second, "")

    def _raise(self, words: Sequence[Token]) -> None:
        exception = _until(words, 0, {","})
        if len(exception) < len(words):
            self._replace(words[len(exception)], "(")
            self._insert(words[-1].end, ")")

    def _except(self, words: Sequence[Token]) -> None:
        items = _split(words[1:], ",")
        if len(items) < 2 or not items[0]:
            return
        if len(items) == 2 and len(items[1]) == 1 and _VARIABLE.fullmatch(items[1][0].text):
            self._replace(words[-2], " as ")
        else:
            # Python 3.14 allows a list of classes here. A target that is not a plain name reads the same way.
            self._insert(words[1].start, "(", is_proof=_text_at(items[1], 0) == "(")
            self._insert(words[-1].end, ")", is_proof=False)


def tab_replacements(code: str) -> Iterator[Replacement]:
    """Python 2 lets tabs and spaces mix in an indent, with a tab stop every eight columns."""
    position = 0
    for line in logical_lines(code):
        indent = code[position : line[0].start]
        if "\t" in indent and "\n" not in indent:
            yield Replacement(position, line[0].start, indent.rpartition("\f")[2].expandtabs(8))
        position = line[-1].end


def _statements(words: Sequence[Token]) -> Iterator[Sequence[Token]]:
    """A line's block header, without its colon, and its simple statements."""
    if words and words[0].text in _BLOCK_WORDS:
        header = _until(words, 0, {":"})
        yield header
        words = words[len(header) + 1 :]
    yield from filter(None, _split(words, ";"))


def _until(words: Sequence[Token], start: int, stops: set[str]) -> Sequence[Token]:
    """The tokens up to a stop outside brackets and lambda parameters, or to the bracket that closes around them."""
    depth = lambdas = 0
    for index in range(start, len(words)):
        text = words[index].text
        depth += (text in OPENERS) - (text in CLOSERS)
        if depth < 0 or (depth == 0 and lambdas == 0 and text in stops):
            return words[start:index]
        if depth == 0:
            lambdas += (text == "lambda") - (text == ":" and lambdas > 0)
    return words[start:]


def _split(words: Sequence[Token], separator: str) -> list[Sequence[Token]]:
    parts = []
    start = 0
    while start <= len(words):
        parts.append(_until(words, start, {separator}))
        start += len(parts[-1]) + 1
    return parts


def _text_at(words: Sequence[Token], index: int) -> str:
    return words[index].text if 0 <= index < len(words) else ""


def _is_keyword(token: Token) -> bool:
    return keyword.iskeyword(token.text) and token.text not in (*_LATER_KEYWORDS, "True", "False", "None")


def _has_call_syntax(arguments: Sequence[Token]) -> bool:
    return any(_text_at(item, 0) in ("*", "**") or _text_at(item, 1) == "=" for item in _split(arguments, ","))


def _is_used_as_name(words: Sequence[Token], index: int) -> bool:
    if _text_at(words, index - 1) in (".", "def", "class") or index + 1 == len(words):
        return True
    following = words[index + 1]
    if words[index].text == "async":
        return following.text not in ("def", "for", "with")
    if words[index].text == "await" and following.text in OPENERS:
        return False
    return following.kind == "operator" or (_is_keyword(following) and following.text != "lambda")


def _is_bound(words: Sequence[Token], index: int) -> bool:
    """`True = 1`, `True, False = 1, 0` and `module.True`"""
    following = [token.text for token in words[index + 1 : index + 4]]
    is_pair = _text_at(words, index - 1) in ("", ";", ":") and following[::2] == [",", "="]
    is_target = following[:1] == ["="] and _text_at(words, index - 1) not in (":", "|", "(")
    return _text_at(words, index - 1) == "." or (words[index].text != "None" and (is_pair or is_target))


def _prefix(string: Token) -> str:
    return string.text[: len(string.text) - len(string.text.lstrip("bBfFrRtTuU"))].lower()


def _is_plain_bytes(string: Token) -> bool:
    return "b" in _prefix(string) and string.text.isascii()


def _neighbouring_strings(words: Sequence[Token], index: int) -> Sequence[Token]:
    """Python 2 joins bytes to text. Only bytes need their neighbours."""
    if "b" not in _prefix(words[index]):
        return ()
    first = last = index
    while first > max(0, index - 100) and words[first - 1].kind == "string":
        first -= 1
    while last + 1 < min(len(words), index + 100) and words[last + 1].kind == "string":
        last += 1
    return words[first : last + 1]
