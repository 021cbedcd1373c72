"""Parsed files, kept for as long as they are unchanged and there is room."""

from __future__ import annotations

import os
from collections import OrderedDict

from tfleaklint.analysis.units import IMPORT_EFFECTS, Unit
from tfleaklint.engine.disk import Disk, digest_of
from tfleaklint.source import read_source

MOST_CODE_KEPT = 6_000_000
"""Characters. Their trees take about a hundred times as many bytes."""


class Workspace:
    def __init__(self, disk: Disk) -> None:
        self.disk = disk
        self._units: OrderedDict[str, tuple[str, Unit]] = OrderedDict()
        self._effects: dict[str, tuple[str, bool]] = {}
        self._size = 0

    def unit(self, path: str) -> tuple[str, Unit]:
        """A file's parsed form, with the digest of what was parsed."""
        known = self._units.get(path)
        if known is not None and known[0] == self.disk.digest(path):
            self._units.move_to_end(path)
            return known
        content = self.disk.read(path)
        if known is not None:
            self._size -= len(self._units.pop(path)[1].source.code)
        fresh = self._units[path] = digest_of(content), Unit(read_source(path, content))
        self._size += len(fresh[1].source.code)
        while self._size > MOST_CODE_KEPT and len(self._units) > 1:
            self._size -= len(self._units.popitem(last=False)[1][1].source.code)
        return fresh

    def import_has_effects(self, path: str) -> bool:
        digest = self.disk.digest(path)
        if path not in self._effects or self._effects[path][0] != digest:
            data = self.disk.bytes_of(path)
            self._effects[path] = digest, any(word.encode() in data for word in IMPORT_EFFECTS)
        return self._effects[path][1]


class WatchedFiles:
    """One program's view of the workspace, which notes all that the program looks at."""

    def __init__(self, workspace: Workspace, root: str) -> None:
        self.root = root
        self.rests_on: dict[str, str] = {}
        self._workspace = workspace
        self._units: dict[str, Unit] = {}

    def _listing(self, folder: str) -> tuple[frozenset[str], frozenset[str]]:
        key = folder + os.sep
        if key not in self.rests_on:
            self.rests_on[key] = self._workspace.disk.digest(key)
        return self._workspace.disk.listing(folder)

    def exists(self, path: str) -> bool:
        folder, _, name = path.rpartition(os.sep)
        return name in self._listing(folder or os.sep)[0]

    def is_folder(self, path: str) -> bool:
        folder, _, name = path.rpartition(os.sep)
        return name in self._listing(folder or os.sep)[1]

    def unit(self, path: str) -> Unit:
        if path not in self._units:
            try:
                self.rests_on[path], self._units[path] = self._workspace.unit(path)
            except OSError:
                # It is reported when it is itself checked.
                self.rests_on[path] = self._workspace.disk.digest(path)
                self._units[path] = Unit(read_source(path, b""))
        return self._units[path]

    def import_has_effects(self, path: str) -> bool:
        self.rests_on.setdefault(path, self._workspace.disk.digest(path))
        return self._workspace.import_has_effects(path)
