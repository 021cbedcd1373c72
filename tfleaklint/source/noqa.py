"""Which findings the comments of a script or cell silence."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from tfleaklint.source.lexer import logical_lines, significant

EVERYTHING = ""
"""The prefix of every code, a plug-in's too."""

_DIRECTIVE = re.compile(
    r"#\s*(?P<file>(?:flake8|tfleaklint)\s*[:=]\s*)?noqa(?![\w-])(?:\s*(?P<colon>[:=]))?(?P<rest>[^#]*)", re.IGNORECASE
)
_CODE = re.compile(r"[A-Z]+[0-9]+|TFL")


class Silences:
    """Code prefixes that are silenced for the whole file, and on each line."""

    def __init__(self, code: str, code_of_name: Mapping[str, str], *, is_readable: bool = True) -> None:
        self.in_file: set[str] = set()
        self.on_line: dict[int, set[str]] = {}
        if "noqa" not in code.lower():
            return
        for first, last, comments in _statements(code):
            in_statement: set[str] = set()
            for line, comment in comments:
                for match in _DIRECTIVE.finditer(comment):
                    # In broken code an open bracket makes one statement of all that follows.
                    nearby = in_statement if is_readable else self.on_line.setdefault(line, set())
                    (self.in_file if match["file"] else nearby).update(_prefixes(match, code_of_name))
            if in_statement:
                self.on_line.update(dict.fromkeys(range(first, last + 1), in_statement))


def _statements(code: str) -> Iterator[tuple[int, int, list[tuple[int, str]]]]:
    """The first line, last line and comments of each statement or header. Decorators belong to their header."""
    first = line = 1
    position = 0
    comments: list[tuple[int, str]] = []
    in_decorators = False
    for logical in logical_lines(code):
        for token in logical:
            if token.kind == "comment" or token is logical[-1]:
                line += code.count("\n", position, token.end - 1)
                position = token.end - 1
            if token.kind == "comment":
                comments.append((line, token.text))
        if words := significant(logical):
            in_decorators = words[0].text == "@"
        if not in_decorators:
            yield first, line, comments
            first, comments = line + 1, []
    yield first, line, comments


def _prefixes(directive: re.Match[str], code_of_name: Mapping[str, str]) -> list[str]:
    words = re.findall(r"[\w-]+|[^\s,;]", directive["rest"].upper())
    codes = []
    for word in words:
        code = code_of_name.get(word.lower(), word)
        if not _CODE.fullmatch(code):
            break
        codes.append(code)
    is_blanket = not words or not (codes or directive["colon"])
    return [EVERYTHING] if is_blanket else codes
