"""The Python API. It reads the same settings and gives the same findings as the command, and writes no source file."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import AnyStr

from tfleaklint.discovery import discover
from tfleaklint.errors import InternalError, UsageError
from tfleaklint.findings import Finding
from tfleaklint.linter import Linter, Result
from tfleaklint.paths import canonical, working_folder
from tfleaklint.settings import SettingsFinder, read_layer

StrPath = str | os.PathLike[str]
Rules = str | Sequence[str] | None

_UNNAMED = "__string__.py"


def check(
    paths: StrPath | Iterable[StrPath] = ".",
    *,
    select: Rules = None,
    extend_select: Rules = None,
    ignore: Rules = None,
    tf_version: str | None = None,
    isolated: bool = False,
    cache: bool = True,
    jobs: int | None = 1,
) -> list[Finding]:
    """The sorted findings of files, folders and notebooks.

    The keywords act as the command's flags do; `jobs=None` uses every core. Raises `UsageError` for a bad path or
    setting, and `InternalError` if the analysis failed. A file that cannot be read is a TFL901 finding.
    """
    finder = _finder(isolated, select=select, extend_select=extend_select, ignore=ignore, tf_version=tf_version)
    named = [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    return _findings(Linter(finder, cache=cache, jobs=jobs, reach="helpers").lint(discover(named, finder, _refuse)))


def check_source(
    source: str | bytes,
    filename: StrPath = _UNNAMED,
    *,
    select: Rules = None,
    extend_select: Rules = None,
    ignore: Rules = None,
    tf_version: str | None = None,
    isolated: bool = False,
) -> list[Finding]:
    """The findings of a text, as if `filename` held it.

    The name decides which settings apply, where imports lead, and whether the text is a notebook's JSON.
    """
    finder = _finder(isolated, select=select, extend_select=extend_select, ignore=ignore, tf_version=tf_version)
    path = canonical(os.fspath(filename))
    return _findings(Linter(finder, cache=False, jobs=1).lint([path], {path: source}))


def fix_source(
    source: AnyStr,
    filename: StrPath = _UNNAMED,
    *,
    unsafe: bool = False,
    select: Rules = None,
    extend_select: Rules = None,
    ignore: Rules = None,
    tf_version: str | None = None,
    isolated: bool = False,
) -> AnyStr:
    """The text with its safe fixes applied, or its unsafe ones too. Everything else in it stays as it is."""
    from tfleaklint.source import read_source

    finder = _finder(isolated, select=select, extend_select=extend_select, ignore=ignore, tf_version=tf_version)
    path = canonical(os.fspath(filename))
    outcome, result = Linter(finder, cache=False, jobs=1).fix([path], {path: source}, unsafe=unsafe)
    _findings(result)
    if not outcome.changes:
        return source
    [change] = outcome.changes
    if isinstance(source, bytes):
        return change.after
    return ("\ufeff" if source.startswith("\ufeff") else "") + read_source(path, change.after).decoded.text


def _finder(isolated: bool, **keywords: object) -> SettingsFinder:
    settings = {name.replace("_", "-"): value for name, value in keywords.items() if value is not None}
    return SettingsFinder(read_layer(settings, working_folder(), lambda key: key.replace("-", "_")), isolated=isolated)


def _refuse(problem: str) -> None:
    raise UsageError(problem)


def _findings(result: Result) -> list[Finding]:
    if result.errors:
        raise InternalError("\n".join(result.errors))
    return result.findings
