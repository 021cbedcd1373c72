"""The names that a file's code has, as opposed to the words of its comments and docstrings."""

from __future__ import annotations

import ast
import re

from tfleaklint.source import Source

MAGIC_LINE = re.compile(r"(?m)^(?:[\w, ]+=)?[ \t]*[%!].*")
_WORD = re.compile(r"[^\W\d]\w*")
_FIELDS = ("id", "attr", "arg", "name", "asname", "rest")


def identifiers(source: Source) -> set[str]:
    """Names, attributes and parameters, and each string that could be given to `getattr`."""
    nodes = list(ast.walk(source.tree))
    prose = {each.value for each in nodes if isinstance(each, ast.Expr)}
    found = [getattr(node, field, None) for node in nodes for field in _FIELDS]
    found += [each.value for each in nodes if isinstance(each, ast.Constant) and each not in prose]
    return {each.partition(".")[0] for each in found if isinstance(each, str)} | unparsed_words(source)


def unparsed_words(source: Source) -> set[str]:
    """The tree lacks the names in magics, and in cells that do not parse."""
    found: set[str] = set()
    for cell in source.cells.values():
        if cell.code is None:
            found.update(_WORD.findall(cell.text))
        elif cell.rewrites:
            found.update(_WORD.findall(" ".join(MAGIC_LINE.findall(cell.text))))
    return found
