"""Finds the scripts and notebooks under the paths that the user named."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence

from tfleaklint.discovery.gitignore import ignore_files_above, ignore_files_in, is_ignored
from tfleaklint.errors import UsageError
from tfleaklint.settings import Settings, SettingsFinder

_SUFFIXES = (".py", ".ipynb")
_NEVER_SOURCE = frozenset(
    (
        ".bzr",
        ".git",
        ".hg",
        ".svn",
        ".mypy_cache",
        ".pytest_cache",
        ".ruff_cache",
        ".tfleaklint_cache",
        "__MACOSX",
        "__pycache__",
    )
)
_SIDECAR_PREFIXES = ("._", ".#")  # macOS resource forks and Emacs locks take the name of the file they belong to.
_ENVIRONMENT_MARKS = frozenset(("pyvenv.cfg", "conda-meta"))


def project_files(root: str) -> list[str]:
    """Every script and notebook under a folder that neither the default excludes nor `.gitignore` hide."""
    defaults = Settings([], root)
    return sorted(_walk(os.path.abspath(root), lambda folder: defaults, lambda problem: None))


def discover(paths: Sequence[str], finder: SettingsFinder, on_problem: Callable[[str], None]) -> list[str]:
    """The files to check, absolute and sorted. A named file is taken whatever its suffix."""
    files: set[str] = set()
    for path in paths:
        if not os.path.exists(path):
            raise UsageError(f"{path}: no such file or folder")
        absolute = os.path.abspath(path)
        if is_force_excluded(absolute, finder):
            continue
        if os.path.isdir(absolute):
            files.update(_walk(absolute, finder.for_folder, on_problem))
        else:
            files.add(absolute)
    return _without_aliases(files)


def is_excluded(path: str, finder: SettingsFinder) -> bool:
    """Whether `exclude` or `extend-exclude` covers the path."""
    return any(globs.cover(path) for globs in finder.for_file(path).excludes)


def is_force_excluded(path: str, finder: SettingsFinder) -> bool:
    return finder.for_file(path).force_exclude and is_excluded(path, finder)


def _walk(root: str, settings_of: Callable[[str], Settings], on_problem: Callable[[str], None]) -> Iterator[str]:
    """Links to folders are not followed: they make cycles, or lead to data sets."""
    pending = [(root, ignore_files_above(root))]
    while pending:
        folder, ignore_files = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError as error:
            on_problem(f"{folder}: cannot be listed: {error.strerror}")
            continue
        if folder != root and not _ENVIRONMENT_MARKS.isdisjoint(entries):
            continue
        settings = settings_of(folder)
        if ".gitignore" in entries or ".git" in entries:
            ignore_files = ignore_files_in(folder, ignore_files)
        for name, entry in entries.items():
            is_folder = entry.is_dir(follow_symlinks=False)
            if not (name not in _NEVER_SOURCE if is_folder else _is_source(entry)):
                continue
            if any(globs.match(entry.path, name) for globs in settings.excludes):
                continue
            if settings.respect_gitignore and is_ignored(ignore_files, entry.path, name, is_folder):
                continue
            if is_folder:
                pending.append((entry.path, ignore_files))
            else:
                yield entry.path


def _is_source(entry: os.DirEntry[str]) -> bool:
    if not entry.name.endswith(_SUFFIXES) or entry.name.startswith(_SIDECAR_PREFIXES):
        return False
    if entry.is_symlink():  # A broken link stays in, so that it is reported as unreadable.
        return os.path.isfile(entry.path) or not os.path.exists(entry.path)
    return entry.is_file()


def _without_aliases(files: set[str]) -> list[str]:
    """Drop links to files that are there already, which would be reported and fixed twice."""
    links = sorted(filter(os.path.islink, files))
    if not links:
        return sorted(files)
    by_target = {os.path.realpath(path): path for path in sorted(files.difference(links))}
    for link in links:
        by_target.setdefault(os.path.realpath(link), link)
    return sorted(by_target.values())
