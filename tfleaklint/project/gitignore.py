"""Decides what `.gitignore` files hide, for a walk that never enters a hidden folder."""

from __future__ import annotations

import os
import re
import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise

_NOT_LITERAL = re.compile(r"\[.*\]|[*?\\]")


class _Pattern:
    __slots__ = ("anchored", "folders_only", "glob", "hides", "literal")

    def __init__(self, line: str) -> None:
        self.hides = not line.startswith("!")
        glob = line.removeprefix("!")
        self.folders_only = glob.endswith("/")
        glob = glob.removesuffix("/")
        self.anchored = "/" in glob
        # Git's `a/**` hides what is in `a` and not `a` itself, so that a later line can bring some of it back.
        self.glob = "/" + (glob + "/*" if glob.endswith("/**") else glob).removeprefix("/")
        self.literal = max(_NOT_LITERAL.split(self.glob.rpartition("/")[2]), key=len)

    def matches(self, relative: str, name: str) -> bool:
        """Whether the path itself matches; pathspec alone would also match everything below a match."""
        if not self.anchored:
            return _matcher(self.glob)(name)
        depth_fits = "**" in self.glob or self.glob.count("/") == relative.count("/") + 1
        return depth_fits and _matcher("/**/" + self.glob.rpartition("/")[2])(name) and _matcher(self.glob)(relative)


@cache
def _matcher(glob: str) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines([glob]).match_file
    except (ValueError, re.error):  # Git passes over a malformed pattern too.
        return lambda path: False


class IgnoreFile:
    """The patterns of one file, which apply below `folder`."""

    def __init__(self, path: str, folder: str) -> None:
        self._prefix_length = len(os.path.join(folder, ""))
        try:
            with open(path, "rb") as file:
                content = file.read().removeprefix(BOM_UTF8)
        except OSError:  # With no patterns nothing is hidden, so nothing goes unchecked.
            content = b""
        # Git compares bytes, so the patterns are decoded just as the system decodes names.
        text = content.decode(sys.getfilesystemencoding(), "surrogateescape")
        lines = [re.sub(r"(?<!\\) +$", "", line.removesuffix("\r")) for line in text.split("\n")]
        self._last_first = [_Pattern(line) for line in reversed(lines) if line.strip("!/") and line[0] != "#"]

    def hides(self, path: str, name: str, is_folder: bool) -> bool | None:
        """None if no pattern speaks of the path."""
        for pattern in self._last_first:
            # Few of a typical file's patterns get past the substring test, so few are ever compiled.
            if pattern.literal in name and (is_folder or not pattern.folders_only):
                relative = path[self._prefix_length :].replace(os.sep, "/")
                if pattern.matches(relative, name):
                    return pattern.hides
        return None


def is_ignored(innermost_first: Sequence[IgnoreFile], path: str, name: str, is_folder: bool) -> bool:
    for file in innermost_first:
        if (hidden := file.hides(path, name, is_folder)) is not None:
            return hidden
    return False


def ignore_files_in(folder: str, outer: tuple[IgnoreFile, ...]) -> tuple[IgnoreFile, ...]:
    """What applies inside a folder, given what applies to the folder. A repository starts afresh."""
    if os.path.exists(os.path.join(folder, ".git")):
        outer = (IgnoreFile(os.path.join(folder, ".git", "info", "exclude"), folder),)
    own = os.path.join(folder, ".gitignore")
    return (IgnoreFile(own, folder), *outer) if os.path.isfile(own) else outer


def ignore_files_above(folder: str) -> tuple[IgnoreFile, ...]:
    """What the folders above contribute. Those that hide the folder itself do not count: the user named it."""
    chain = [folder]
    while not os.path.exists(os.path.join(chain[0], ".git")) and (parent := os.path.dirname(chain[0])) != chain[0]:
        chain.insert(0, parent)
    files: tuple[IgnoreFile, ...] = ()
    for parent, child in pairwise(chain):
        files = ignore_files_in(parent, files)
        if is_ignored(files, child, os.path.basename(child), True):
            files = ()
    return files
