"""Rewrites IPython's syntax as Python: magics, shell lines, help, prompts and an indented first line."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfleaklint.source.errors import UnreadableError
from tfleaklint.source.host_parser import parse_with_host
from tfleaklint.source.lexer import logical_line
from tfleaklint.source.rewriting import Replacement

_CELL_MAGIC = re.compile(r"(?:[ \t]*(?:#.*|%%(?:time|capture)\b.*)?\n)*[ \t]*%%[ \t]*(\w+|!)")
_RUNS_ITS_BODY = frozenset(
    {"time", "timeit", "capture", "prun", "debug", "memit", "mprun", "lprun", "px", "snakeviz", "tfleaklint"}
)
# On Databricks and Zeppelin, one percent sign sets the language of a whole cell.
_LANGUAGE_LINE = re.compile(r"\s*%(?:md|md-sandbox|sql|sh|fs|scala|r|spark\.sql)(?!\S)")
_OTHER_LANGUAGE = re.compile(
    r"!|bash|sh|sx|shell|system|cmd|script|writefile|file|html|javascript|js|latex|markdown|svg|perl|ruby|sql|bigquery"
    r"|R|cython\w*|python[23]?|pypy",
    re.IGNORECASE,
)

_INDENT = re.compile(r"[ \t\f]*")
_REST_OF_LINE = re.compile(r".{0,200}")
_REST_OF_COMMAND = re.compile(r"(?:.*\\\n)*.*")
_TARGETS = re.compile(r"(?:[\w \t,.*()]|\[[^]\n]*\])+=[ \t]*(?=!|%[ \t]*[A-Za-z])")
# The magics whose argument is a Python statement, each with its options.
RUNS_ITS_ARGUMENT = re.compile(
    r"""%[ \t]*(?:time|python)(?:[ \t]+--[\w-]+)*[ \t]+
      | %%?[ \t]*timeit(?:[ \t]+(?:-[tcqo]*[nrpv][ \t]*\w+|-[tcqo]+))*[ \t]+
      | %[ \t]*(?:prun|lprun|mprun|memit)(?:[ \t]+(?:-[lsTDfmuti][ \t]*\S+|-r(?:[ \t]*\d+)?|-[qco]))*[ \t]+""",
    re.VERBOSE,
)
_RUN = re.compile(r"(?:%[ \t]*)?run[ \t]+(.*)")
# Databricks lets the path stand on a later line.
_RUN_ABOVE_PATH = re.compile(r"\s*(%run)[ \t]*\n\s*(\S.*)")
_COMMAND_IN_SCRIPT = re.compile(r"![ \t]?[a-z./]|%%?[a-z]")
_COMMAND_IN_CELL = re.compile(
    r"!|\?|%%?[ \t]*[A-Za-z_]|[/,;][A-Za-z_]|[\w.*\[\]()]+[ \t]*\?\??[ \t]*(?:#.*)?$", re.MULTILINE
)
# IPython's line magics and shell aliases, and those of common extensions. None needs its percent sign.
_AUTOMAGIC = re.compile(
    r"""(?:aimport|alias|alias_magic|autoawait|autocall|autoindent|automagic|autoreload|autosave|bookmark|cat|cd|clear
    |cls|code_wrap|colors|conda|config|connect_info|copy|cp|ddir|debug|dhist|dirs|doctest_mode|echo|ed|edit|env
    |gui|hist|history|killbgscripts|ldir|less|lf|lk|ll|load|load_ext|loadpy|logoff|logon|logstart|logstate
    |logstop|lprun|ls|lsmagic|lx|macro|magic|mamba|man|matplotlib|memit|micromamba|mkdir|more|mprun|mv|notebook
    |page|pastebin|pdb|pdef|pdoc|pfile|pinfo|pinfo2|pip|pip3|popd|pprint|precision|prun|psearch|psource|pushd|pwd
    |pycat|pylab|qtconsole|quickref|recall|rehashx|reload_ext|ren|rep|rerun|reset|reset_selective|rm|rmdir|run
    |save|sc|set_env|store|sx|system|tb|tensorboard|tensorflow_version|time|timeit|unalias|unload_ext|uv|who
    |who_ls|whos|xdel|xmode
    )[ \t]+(?![-+*/|&]*=|[,(\#\s])""",
    re.VERBOSE,
)
_PROMPT = re.compile(r"^[ \t]*(?:>>>|\.\.\.:?|In \[\d+\]:)(?: |$)", re.MULTILINE)


def cell_language(code: str) -> str:
    """What a cell magic makes of the cell's body: "python", "other" or "unknown"."""
    if _LANGUAGE_LINE.match(code):
        return "unknown"  # Under Jupyter, it is a line magic with Python after it.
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
    margin = None if is_cell else ""
    position = 0
    if is_cell and (run := _RUN_ABOVE_PATH.match(code)):
        yield from (Replacement(*run.span(1), _run_call(run[2])), Replacement(*run.span(2), ""))
        position = run.end() + 1
    while position < len(code):
        start = _end_of(_INDENT, code, position)
        if code[start : start + 1] not in ("#", "\n", ""):
            if margin is None and code.startswith("%%", start):
                yield Replacement(position, start, "")
            elif margin is None:
                margin = code[position:start]
            if margin and code.startswith(margin, position):
                yield Replacement(position, position + len(margin), "")
        replacements, position = _statement(code, start, is_cell)
        yield from replacements


def _statement(code: str, start: int, is_cell: bool) -> tuple[list[Replacement], int]:
    """The replacements for the statement at `start`, and where the next line starts."""
    replacements = []
    stand_in = "pass"
    while True:
        if targets := _TARGETS.match(code, start):
            start, stand_in = targets.end(), "get_ipython()"
        is_automagic = is_cell and _is_automagic(code, start)
        sign = "%" * is_automagic
        wrapper = RUNS_ITS_ARGUMENT.match(sign + code[start : _end_of(_REST_OF_LINE, code, start)])
        end = start + wrapper.end() - len(sign) if wrapper else len(code)
        if code[end : end + 1] in ("", "\n", "#", "-", "\\"):
            break
        replacements.append(Replacement(start, end, ""))
        start = end
    if not is_automagic and not (_COMMAND_IN_CELL if is_cell else _COMMAND_IN_SCRIPT).match(code, start):
        line = logical_line(code, start)
        return replacements, line[-1].end if line else len(code)
    end = _end_of(_REST_OF_COMMAND, code, start)
    if stand_in == "pass" and (run := _RUN.match(code[start:end].replace("\\\n", " "))):
        stand_in = _run_call(run[1])
    for physical in code[start:end].split("\n"):
        replacements.append(Replacement(start, start + len(physical), stand_in))
        start, stand_in = start + len(physical) + 1, ""
    return replacements, end + 1


def _is_automagic(code: str, start: int) -> bool:
    """Whether a line starts with a magic's name, and is not Python, as `ls * 2` is."""
    if not _AUTOMAGIC.match(code, start):
        return False
    try:
        parse_with_host(code[start : logical_line(code, start)[-1].end])
    except UnreadableError:
        return True
    return False


def _run_call(arguments: str) -> str:
    """As IPython itself rewrites it."""
    return f"get_ipython().run_line_magic('run', {arguments!r})"


def _end_of(pattern: re.Pattern[str], code: str, position: int) -> int:
    match = pattern.match(code, position)
    return match.end() if match else position
