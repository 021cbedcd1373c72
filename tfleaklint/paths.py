"""One spelling for each file, on systems that accept many."""

from __future__ import annotations

import os
import sys
from functools import lru_cache

from tfleaklint.errors import UsageError
from tfleaklint.textfile import comparable

_IGNORES_CASE = sys.platform in ("win32", "darwin")


def working_folder() -> str:
    try:
        return canonical(os.getcwd())
    except FileNotFoundError:
        raise UsageError("the working directory has been deleted; change to one that exists") from None


def canonical(path: str) -> str:
    """The absolute path as a listing of its folders spells it, with a capital drive letter. Links stay.

    Files are known by their paths, and on Windows and macOS `c:\\src\\Train.py` may be `C:\\Src\\train.py`.
    """
    absolute = os.path.abspath(path)
    return _as_listed(absolute) if _IGNORES_CASE else absolute


@lru_cache(maxsize=4096)
def _as_listed(path: str) -> str:
    parent, name = os.path.split(path)
    if not name:
        return path.upper() if path[1:2] == ":" else path
    parent = _as_listed(parent)
    path = os.path.join(parent, name)
    try:
        # A folder may heed case even on these systems, and then the wrong spelling does not exist.
        names = os.listdir(parent) if os.path.lexists(path) else [name]
    except OSError:
        return path
    if name in names:
        return path
    return os.path.join(parent, next((listed for listed in names if _folded(listed) == _folded(name)), name))


def _folded(name: str) -> str:
    return comparable(name).lower()
