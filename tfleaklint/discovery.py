"""Finds the scripts and notebooks under the paths that the user named."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from tfleaklint.errors import UsageError
from tfleaklint.paths import canonical
from tfleaklint.project.walking import walk
from tfleaklint.settings import SettingsFinder


def discover(paths: Sequence[str], finder: SettingsFinder, on_problem: Callable[[str], None]) -> list[str]:
    """The files to check, absolute and sorted. A named file is taken whatever its suffix."""
    files: set[str] = set()
    for path in paths:
        if not os.path.exists(path):
            raise UsageError(f"{path}: no such file or folder")
        absolute = canonical(path)
        if is_force_excluded(absolute, finder):
            continue
        if os.path.isdir(absolute):
            files.update(walk(absolute, finder.for_folder, on_problem))
        else:
            files.add(absolute)
    return _without_aliases(files)


def is_excluded(path: str, finder: SettingsFinder) -> bool:
    """Whether `exclude` or `extend-exclude` covers the path."""
    return any(globs.cover(path) for globs in finder.for_file(path).excludes)


def is_force_excluded(path: str, finder: SettingsFinder) -> bool:
    return finder.for_file(path).force_exclude and is_excluded(path, finder)


def _without_aliases(files: set[str]) -> list[str]:
    """Drop links to files that are there already, which would be reported and fixed twice."""
    links = sorted(filter(os.path.islink, files))
    if not links:
        return sorted(files)
    by_target = {os.path.realpath(path): path for path in sorted(files.difference(links))}
    for link in links:
        by_target.setdefault(os.path.realpath(link), link)
    return sorted(by_target.values())
