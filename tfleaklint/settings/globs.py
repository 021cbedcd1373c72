"""The path patterns of `exclude` and `per-file-ignores`, which behave as Ruff's do."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch

from tfleaklint.textfile import as_written, comparable

_ALTERNATIVES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_WILDCARD = re.compile(r"[*?[]")


class Globs:
    """A pattern with no slash matches a name at any depth; one with a slash matches a path from `base`."""

    def __init__(self, patterns: Iterable[str], base: str) -> None:
        self.base = base
        self._names: set[str] = set()
        self._name_globs: list[str] = []
        self._path_globs: list[str] = []
        for pattern in patterns:
            for plain in _expand(_spelling(pattern).replace("\\", "/")):
                self._add(plain.rstrip("/"))

    def _add(self, pattern: str) -> None:
        if "/" in pattern:
            literal_base = _WILDCARD.sub(r"[\g<0>]", _spelling(self.base))
            self._path_globs.append(os.path.normpath(os.path.join(literal_base, pattern)))
        elif _WILDCARD.search(pattern):
            self._name_globs.append(pattern)
        else:
            self._names.add(pattern)

    def match(self, path: str, name: str) -> bool:
        """Whether this very file or folder is matched."""
        if not path.isascii():
            path, name = _spelling(path), _spelling(name)
        return (
            name in self._names
            or any(fnmatch(name, pattern) for pattern in self._name_globs)
            or any(fnmatch(path, pattern) for pattern in self._path_globs)
        )

    def cover(self, path: str) -> bool:
        """Whether the path is matched, or a folder between it and `base`."""
        while True:
            parent, name = os.path.split(path)
            if not name or os.path.join(self.base, "").startswith(os.path.join(path, "")):
                return False
            if self.match(path, name):
                return True
            path = parent


def _spelling(path: str) -> str:
    return comparable(as_written(path))


def _expand(pattern: str) -> Iterator[str]:
    """Spell out what `fnmatch` lacks: `{a,b}`, and a `**/` that stands for no folder."""
    if braces := _ALTERNATIVES.search(pattern):
        for choice in braces[1].split(","):
            yield from _expand(pattern[: braces.start()] + choice + pattern[braces.end() :])
    elif "**/" in pattern:
        yield from _expand(pattern.replace("**/", "*/", 1))
        yield from _expand(pattern.replace("**/", "./", 1))
    else:
        yield pattern
