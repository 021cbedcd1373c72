"""The scripts and notebooks under a folder."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from typing import Protocol

from tfleaklint.project.gitignore import ignore_files_above, ignore_files_in, is_ignored

DEFAULT_EXCLUDE = (
    *(".direnv", ".eggs", ".ipynb_checkpoints", ".nox", ".pixi", ".pyenv", ".tox", ".venv", ".virtual_documents"),
    *("__pypackages__", "_build", "buck-out", "dist", "dist-packages", "node_modules", "site-packages", "venv"),
)
_SUFFIXES = (".py", ".pyw", ".ipynb")
_PYTHON_SHEBANG = re.compile(rb"(?:\xef\xbb\xbf)?#![^\r\n]*?(?:\b(?:i?python|pypy)[\d.]*w?|\buv run)(?!\S)")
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


class WalkSettings(Protocol):
    respect_gitignore: bool

    def passes_over(self, path: str, name: str) -> bool: ...


class _Defaults:
    respect_gitignore = True
    _names = frozenset(DEFAULT_EXCLUDE)

    def passes_over(self, path: str, name: str) -> bool:
        return name in self._names


def project_files(root: str) -> list[str]:
    """Every script and notebook under a folder that neither the default excludes nor `.gitignore` hide."""
    return sorted(walk(os.path.abspath(root), lambda folder: _Defaults(), lambda problem: None))


def walk(root: str, settings_of: Callable[[str], WalkSettings], on_problem: Callable[[str], None]) -> Iterator[str]:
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
            if settings.passes_over(entry.path, name):
                continue
            if settings.respect_gitignore and is_ignored(ignore_files, entry.path, name, is_folder):
                continue
            if is_folder:
                pending.append((entry.path, ignore_files))
            else:
                yield entry.path


def _is_source(entry: os.DirEntry[str]) -> bool:
    if "." not in entry.name:
        return _has_python_shebang(entry)
    if not entry.name.endswith(_SUFFIXES) or entry.name.startswith(_SIDECAR_PREFIXES):
        return False
    if entry.is_symlink():  # A broken link stays in, so that it is reported as unreadable.
        return os.path.isfile(entry.path) or not os.path.exists(entry.path)
    return entry.is_file()


def _has_python_shebang(entry: os.DirEntry[str]) -> bool:
    try:
        if not entry.is_file():  # Opening a pipe would wait for ever.
            return False
        with open(entry.path, "rb", buffering=0) as file:
            return bool(_PYTHON_SHEBANG.match(file.read(256)))
    except OSError:
        return False
