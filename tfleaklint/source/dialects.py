"""Reads what the host's parser refuses: IPython's syntax, Python 2, and Python 3 of another age."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from tfleaklint.source import limits
from tfleaklint.source.errors import UnreadableError
from tfleaklint.source.host_parser import parse_with_host
from tfleaklint.source.magics import magic_replacements, prompt_replacements
from tfleaklint.source.parsing import IPYTHON, OTHER_PYTHON3, PYTHON2, Parsed
from tfleaklint.source.python2 import Python2Translation, tab_replacements
from tfleaklint.source.rewriting import Replacement, Rewrite, original_column

_PYTHON3_NODES = (ast.JoinedStr, ast.AnnAssign, ast.NamedExpr, ast.AsyncFunctionDef, ast.Match)
# Every piece of grammar since Python 3.10 leaves one of these marks. Without one, importing libcst is time lost.
_NEWER_SYNTAX = re.compile(
    r"""\b(?i:[ft]r?|r[ft])["']|\b(?:type|lazy)\s+\w|\b(?:def|class)\s+\w+\s*\[|\bexcept\s*\*|[\[:,({]\s*\*"""
)
_MERGE_CONFLICT = re.compile(r"^<{7} .*\n(?=[\s\S]*?^>{7} )", re.MULTILINE)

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
    # The reading that got furthest is the one that the author meant.
    errors = [python3] if python2 is None else [python3, python2]
    error = max(errors, key=lambda error: (error.line, error.column))
    if conflict := _MERGE_CONFLICT.search(code):
        raise UnreadableError.at_offset("it holds a merge conflict", code, conflict.start())
    if error is python3 and _NEWER_SYNTAX.search(reading.code):
        return _as_newer_python(reading, error)
    raise error


def _as_python2(reading: _Reading, python3: Outcome) -> Outcome | None:
    """None if the text is not Python 2, nor Python 3 from before `async` was a keyword."""
    if isinstance(python3, Parsed) and ">>" not in reading.code:
        return None
    try:
        limits.check_chains(reading.code, limits.MAX_CHAIN)
    except UnreadableError:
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


def _as_newer_python(reading: _Reading, host_error: UnreadableError) -> Parsed:
    raise host_error
