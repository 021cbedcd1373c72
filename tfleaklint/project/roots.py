"""A file's project: the folder within which its imports and its importers are looked for."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from tfleaklint.paths import canonical, working_folder

_VERSION_CONTROL = (".git", ".hg")
_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_working_folders: ContextVar[Sequence[str]] = ContextVar("working_folders", default=())


@contextmanager
def working_in(folders: Sequence[str]) -> Iterator[None]:
    """These stand in for the working directory as the projects that need no marker: an editor has several."""
    token = _working_folders.set(folders)
    try:
        yield
    finally:
        _working_folders.reset(token)


def roots_of(files: Sequence[str]) -> dict[str, list[str]]:
    """Group files by the folder within which to look for the modules that they import, and that import them."""
    marked: dict[str, str | None] = {}
    groups: dict[str, list[str]] = {}
    loose = []
    working = [each for each in _working_folders.get() or [working_folder()] if not _is_too_wide(each)]
    working.sort(key=len)
    for path in files:
        folder = os.path.dirname(path)
        if folder not in marked:
            marked[folder] = _marked_root(folder) or next((each for each in working if holds(each, folder)), None)
        if root := marked[folder]:
            groups.setdefault(root, []).append(path)
        else:
            loose.append(path)
    folders = sorted({_above_packages(os.path.dirname(path)) for path in loose}, key=len)
    if len(folders) > 1 and len({os.path.splitdrive(folder)[0] for folder in folders}) == 1:
        common = os.path.commonpath(folders)
        folders = folders if _is_too_wide(common) else [common]
    for path in loose:
        groups.setdefault(next(folder for folder in folders if holds(folder, path)), []).append(path)
    return groups


def holds(folder: str, path: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def _is_too_wide(folder: str) -> bool:
    """A home folder, or anything at the top of a disk such as /tmp, is nobody's project."""
    above = os.path.dirname(folder)
    return holds(folder, canonical(os.path.expanduser("~"))) or (
        os.path.dirname(above) == above and os.path.basename(folder) in ("", "tmp", "usr", "var")
    )


def _ancestors(folder: str) -> Iterable[str]:
    while True:
        yield folder
        folder, below = os.path.dirname(folder), folder
        if folder == below:
            return


def _marked_root(folder: str) -> str | None:
    candidates = []
    for ancestor in _ancestors(folder):
        if _is_too_wide(ancestor):
            break
        if os.path.basename(ancestor) in ("site-packages", "dist-packages"):
            return None
        candidates.append(ancestor)
    for markers in (_VERSION_CONTROL, _BUILD_FILES):
        for ancestor in candidates:
            if any(os.path.exists(os.path.join(ancestor, marker)) for marker in markers):
                return _above_packages(ancestor) if markers is _BUILD_FILES else ancestor
    return None


def _above_packages(folder: str) -> str:
    return next((each for each in _ancestors(folder) if not os.path.exists(os.path.join(each, "__init__.py"))), folder)


def is_searchable(root: str) -> bool:
    return not _is_too_wide(root) and os.path.basename(root) not in ("site-packages", "dist-packages")
