"""Parsed files, kept for as long as they are unchanged and there is room."""

from __future__ import annotations

import ast
from collections import OrderedDict

from tfleaklint.analysis.prefilter.outlines import Inputs, Piece
from tfleaklint.analysis.prefilter.relevance import Relevance, is_framework_class, may_hold_a_finding
from tfleaklint.analysis.units import IMPORT_EFFECTS, Unit
from tfleaklint.knowledge import Additions, with_additions
from tfleaklint.project.disk import Disk, digest_of
from tfleaklint.project.locating import Located, WatchedFolders
from tfleaklint.settings.selection import CODE_OF_NAME
from tfleaklint.source import read_source

MOST_CODE_KEPT = 8_000_000
"""Characters. Their trees take about thirty times as many bytes."""


class Workspace:
    def __init__(self, disk: Disk) -> None:
        self.disk = disk
        self._units: OrderedDict[str, tuple[str, Unit]] = OrderedDict()
        self._effects: dict[str, tuple[str, bool]] = {}
        self._size = 0
        self._relevance: dict[tuple[str, Additions], Relevance] = {}
        self.located: dict[str, dict[tuple[object, ...], Located]] = {}

    def refresh(self) -> None:
        """Forget what rests on several files, since any may have changed."""
        for relevance in self._relevance.values():
            relevance.release()
        self._relevance, self.located = {}, {}

    def relevance(self, root: str, additions: Additions) -> Relevance:
        if (root, additions) not in self._relevance:
            self._relevance[root, additions] = Relevance(WatchedFiles(self, root, additions))
        return self._relevance[root, additions]

    def make_room(self) -> None:
        if self._size > MOST_CODE_KEPT:
            self.refresh()
            while self._size > MOST_CODE_KEPT // 2:
                self._size -= len(self._units.popitem(last=False)[1][1].source.code)

    def unit(self, path: str) -> tuple[str, Unit]:
        """A file's parsed form, with the digest of what was parsed."""
        known = self._units.get(path)
        if known is not None and known[0] == self.disk.digest(path):
            self._units.move_to_end(path)
            return known
        content = self.disk.read(path)
        if known is not None:
            self._size -= len(self._units.pop(path)[1].source.code)
        fresh = self._units[path] = digest_of(content), Unit(read_source(path, content, CODE_OF_NAME))
        self._size += len(fresh[1].source.code)
        return fresh

    def import_has_effects(self, path: str) -> bool:
        digest = self.disk.digest(path)
        if path not in self._effects or self._effects[path][0] != digest:
            text = self.disk.text(path)
            self._effects[path] = digest, any(word in text for word in IMPORT_EFFECTS)
        return self._effects[path][1]


class WatchedFiles(WatchedFolders):
    """A view of the workspace that notes all that is looked at."""

    def __init__(self, workspace: Workspace, root: str, additions: Additions) -> None:
        super().__init__(workspace.disk, root, workspace.located.setdefault(root, {}))
        self.knowledge = with_additions(additions)
        self._additions = additions
        self._implied: Inputs = 0
        self._workspace = workspace
        self._units: dict[str, tuple[str, Unit]] = {}

    def rests_on(self) -> dict[str, str]:
        paths = self.looked_at.union(self._workspace.relevance(self.root, self._additions).paths_in(self._implied))
        digests = {path: self._workspace.disk.digest(path) for path in paths}
        # A file may have changed since its digest was taken, and what counts is what was parsed.
        return digests | {path: digest for path, (digest, _) in self._units.items()}

    def unit(self, path: str) -> Unit:
        if path not in self._units:
            try:
                self._units[path] = self._workspace.unit(path)
            except OSError:
                # It is reported when it is itself checked.
                self._units[path] = self._workspace.disk.digest(path), Unit(read_source(path, b""))
        return self._units[path][1]

    def import_has_effects(self, path: str) -> bool:
        self.looked_at.add(path)
        return self._workspace.import_has_effects(path)

    def _piece(self, unit: Unit, definition: ast.AST) -> Piece | None:
        piece = self._workspace.relevance(self.root, self._additions).of(unit, definition)
        if piece is not None:
            self._implied |= piece.rests_on
        return piece

    def is_inert(self, unit: Unit, definition: ast.AST) -> bool | None:
        piece = self._piece(unit, definition)
        return None if piece is None else not piece.acts

    def matters(self, unit: Unit, definition: ast.AST) -> bool:
        piece = self._piece(unit, definition)
        return piece is None or piece.matters

    def _acts_at_once(self, unit: Unit, node: ast.AST) -> bool:
        """A script needs no loop to take all of a GPU."""
        return not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and self.is_inert(unit, node) is False

    def anything_matters(self, unit: Unit) -> bool:
        if unit.is_test and not may_hold_a_finding(unit.source.code):
            return False
        definitions = self._workspace.relevance(self.root, self._additions).definitions(unit)
        # A class matters through its methods, unless a framework is what calls them.
        return any(
            is_framework_class(node)
            if isinstance(node, ast.ClassDef)
            else isinstance(node, (ast.For, ast.While)) or self.matters(unit, node) or self._acts_at_once(unit, node)
            for node in definitions
        )
