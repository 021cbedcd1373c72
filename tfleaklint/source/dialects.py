"""Reads what the host's parser refuses: IPython's syntax, Python 2, and Python 3 of another age."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from tfleaklint.source.errors import PastLimitError, UnreadableError
from tfleaklint.source.host_parser import parse_with_host
from tfleaklint.source.magics import magic_replacements, prompt_replacements
from tfleaklint.source.newer_python import NEWER_SYNTAX, parse_newer_python
from tfleaklint.source.parsing import IPYTHON, OTHER_PYTHON3, PYTHON2, Parsed
from tfleaklint.source.python2 import Python2Translation, tab_replacements
from tfleaklint.source.rewriting import Replacement, Rewrite, original_column

_PYTHON3_NODES = (ast.JoinedStr, ast.AnnAssign, ast.NamedExpr, ast.AsyncFunctionDef, ast.Match)
_MERGE_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)

Outcome = Parsed | UnreadableError


@dataclass(frozen=True)
class _Reading:
    """One way to take the text."""

    code: str
    rewrites: tuple[Rewrite, ...] = ()
    dialects: frozenset[str] = frozenset()

    def rewritten(self, replacements: Iterable[Replacement], dialect: str) -> _Reading:
        listed = list(replacements)
        if not listed:
            return self
        rewrite = Rewrite(self.code, listed)
        return _Reading(rewrite.text, (*self.rewrites, rewrite), self.dialects | {dialect})

    def parsed_by(self, parser: Callable[[str], ast.Module]) -> Outcome:
        try:
            return Parsed(parser(self.code), self.code, self.rewrites, self.dialects)
        except UnreadableError as error:
            error.column = original_column(self.rewrites, error.line, error.column)
            if isinstance(error, PastLimitError):
                raise
            return error


def needs_python3(tree: ast.Module) -> bool:
    return any(isinstance(node, _PYTHON3_NODES) for node in ast.walk(tree))


def parse_dialect(code: str, plain: Outcome, *, is_cell: bool) -> Parsed:
    """`plain` is what the host's parser made of the text as it stands."""
    reading = _Reading(code)
    if isinstance(plain, UnreadableError):
        reading = reading.rewritten(prompt_replacements(code) if is_cell else (), IPYTHON)
        reading = reading.rewritten(magic_replacements(reading.code, is_cell=is_cell), IPYTHON)
    python3 = reading.parsed_by(parse_with_host) if reading.rewrites else plain
    python2 = _as_python2(reading, python3)
    if isinstance(python2, Parsed):
        return python2
    if isinstance(python3, Parsed):
        return python3
    if conflict := _MERGE_CONFLICT.search(code):
        raise UnreadableError.at_offset("it holds a merge conflict", code, conflict.start())
    # The reading that got furthest is the one that the author meant.
    if python2 is not None and (python2.line, python2.column) > (python3.line, python3.column):
        raise python2
    if not NEWER_SYNTAX.search(reading.code):
        raise python3
    newer = replace(reading, dialects=reading.dialects | {OTHER_PYTHON3}).parsed_by(parse_newer_python)
    if isinstance(newer, UnreadableError):
        raise newer
    return newer


def _as_python2(reading: _Reading, python3: Outcome) -> Outcome | None:
    """None if the text is not Python 2, nor Python 3 from before `async` was a keyword."""
    if isinstance(python3, Parsed) and ">>" not in reading.code:
        return None
    translation = Python2Translation(reading.code)
    if isinstance(python3, Parsed) and not translation.is_python2:
        return None
    translated = reading.rewritten(translation.replacements, PYTHON2 if translation.is_python2 else OTHER_PYTHON3)
    outcome = python3 if translated is reading else translated.parsed_by(parse_with_host)
    if isinstance(outcome, UnreadableError) and "inconsistent use of tabs" in outcome.cause:
        outcome = translated.rewritten(tab_replacements(translated.code), PYTHON2).parsed_by(parse_with_host)
    if isinstance(outcome, Parsed) and PYTHON2 in outcome.dialects and needs_python3(outcome.tree):
        return None
    return outcome
