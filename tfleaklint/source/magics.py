"""Rewrites IPython's syntax as Python: magics, shell lines, help, prompts and an indented first line."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfleaklint.source.lexer import logical_line
from tfleaklint.source.rewriting import Replacement

_CELL_MAGIC = re.compile(r"(?:[ \t]*(?:#.*|%%(?:time|capture)\b.*)?\n)*[ \t]*%%[ \t]*(\w+|!)")
_RUNS_ITS_BODY = frozenset({"time", "timeit", "capture", "prun", "debug", "memit", "mprun", "lprun", "px", "snakeviz"})
_OTHER_LANGUAGE = re.compile(
    r"!|bash|sh|sx|shell|system|cmd|script|writefile|file|html|javascript|js|latex|markdown|svg|perl|ruby|sql|bigquery"
    r"|R|cython\w*|python[23]?|pypy",
    re.IGNORECASE,
)

_INDENT = re.compile(r"[ \t\f]*")
_REST_OF_COMMAND = re.compile(r"(?:.*\\\n)*.*")
_TARGETS = re.compile(r"(?:[\w \t,.*()]|\[[^]\n]*\])+=[ \t]*(?=!|%[ \t]*[A-Za-z])")
# The magics whose argument is a Python statement, each with its options.
_RUNS_ITS_ARGUMENT = re.compile(
    r"""%[ \t]*time(?:[ \t]+--[\w-]+)*[ \t]+
      | %%?[ \t]*timeit(?:[ \t]+(?:-[tcqo]*[nrpv][ \t]*\w+|-[tcqo]+))*[ \t]+
      | %[ \t]*(?:prun|lprun|mprun|memit)(?:[ \t]+(?:-[lsTDfmuti][ \t]*\S+|-r(?:[ \t]*\d+)?|-[qco]))*[ \t]+""",
    re.VERBOSE,
)
_COMMAND_IN_SCRIPT = re.compile(r"![ \t]?[a-z./]|%%?[a-z]")
_COMMAND_IN_CELL = re.compile(
    r"""!|\?|%%?[ \t]*[A-Za-z_]
      | [\w.*\[\]()]+[ \t]*\?\??[ \t]*(?:\#.*)?$
      | (?:pip3?|conda|cd|ls|ll|cat|cp|mv|rm|rmdir|mkdir|run|env|load_ext|reload_ext|autoreload|matplotlib|pylab
         |tensorboard|tensorflow_version)[ \t]+(?![-/]+=)[-\w./~$'"]""",
    re.VERBOSE | re.MULTILINE,
)
_PROMPT = re.compile(r"^[ \t]*(?:>>>|\.\.\.:?|In \[\d+\]:)(?: |$)", re.MULTILINE)


def cell_language(code: str) -> str:
    """What a cell magic makes of the cell's body: "python", "other" or "unknown"."""
    match = _CELL_MAGIC.match(code)
    if match is None or match[1] in _RUNS_ITS_BODY:
        return "python"
    return "other" if _OTHER_LANGUAGE.fullmatch(match[1]) else "unknown"


def prompt_replacements(code: str) -> list[Replacement]:
    if not code.lstrip().startswith((">>> ", "In [")):
        return []
    return [Replacement(*prompt.span(), "") for prompt in _PROMPT.finditer(code)]


def magic_replacements(code: str, *, is_cell: bool) -> Iterator[Replacement]:
    """A script exported from a notebook keeps its `%magic` and `!shell` lines; the rest is for cells only."""
    command = _COMMAND_IN_CELL if is_cell else _COMMAND_IN_SCRIPT
    margin = None if is_cell else ""
    position = 0
    while position < len(code):
        start = _end_of(_INDENT, code, position)
        if code[start : start + 1] not in ("#", "\n", ""):
            if margin is None and code.startswith("%%", start):
                yield Replacement(position, start, "")
            elif margin is None:
                margin = code[position:start]
            if margin and code.startswith(margin, position):
                yield Replacement(position, position + len(margin), "")
        replacements, position = _statement(code, start, command)
        yield from replacements


def _statement(code: str, start: int, command: re.Pattern[str]) -> tuple[list[Replacement], int]:
    """The replacements for the statement at `start`, and where the next line starts."""
    replacements = []
    stand_in = "pass"
    while True:
        if targets := _TARGETS.match(code, start):
            start, stand_in = targets.end(), "get_ipython()"
        wrapper = _RUNS_ITS_ARGUMENT.match(code, start)
        if wrapper is None or code[wrapper.end() : wrapper.end() + 1] in ("", "\n", "#", "-", "\\"):
            break
        replacements.append(Replacement(start, wrapper.end(), ""))
        start = wrapper.end()
    if not command.match(code, start):
        line = logical_line(code, start)
        return replacements, line[-1].end if line else len(code)
    end = _end_of(_REST_OF_COMMAND, code, start)
    for physical in code[start:end].split("\n"):
        replacements.append(Replacement(start, start + len(physical), stand_in))
        start, stand_in = start + len(physical) + 1, ""
    return replacements, end + 1


def _end_of(pattern: re.Pattern[str], code: str, position: int) -> int:
    match = pattern.match(code, position)
    return match.end() if match else position
