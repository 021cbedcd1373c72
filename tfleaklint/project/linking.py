"""Which files an import statement can mean, in any of the programs that run it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tfleaklint.project import locating, roots
from tfleaklint.project.locating import Place, WatchedFolders
from tfleaklint.project.mentions import Mentions
from tfleaklint.project.statements import Import, Statements
from tfleaklint.project.survey import ALL_MENTIONS, Survey


@dataclass(slots=True)
class _Importer:
    path: str
    folder: str
    python2: bool = False
    """Python 2 only looks beside the importer sooner, and every import is looked for there first as well."""


def module_name(path: str) -> str:
    """A word that every statement which imports or runs this file has."""
    folder, name = os.path.split(path)
    stem = os.path.basename(folder) if name == "__init__.py" else os.path.splitext(name)[0]
    return stem if stem.isidentifier() else max(re.findall(r"\w+", stem), key=len, default=stem)


class Linker:
    """The interpreter knows one program's `sys.path`. This allows for each folder that any program may have on it."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._folders = WatchedFolders(survey.disk, survey.root, {})
        self._targets: dict[tuple[str, Import], frozenset[str]] = {}
        self._put_on_path: dict[str, bool] = {}
        self._run_from: dict[str, set[str]] = {}

    @property
    def looked_at(self) -> set[str]:
        return self._folders.looked_at

    @cached_property
    def mentions(self) -> dict[str, Mentions]:
        self.looked_at.add(ALL_MENTIONS)
        return {path: self._survey.mentions(path) for path in self._survey.files}

    def statements(self, path: str) -> Statements:
        self.looked_at.add(path)
        return self._survey.statements(path)

    def targets(self, path: str, statement: Import) -> frozenset[str]:
        if (path, statement) not in self._targets:
            self._targets[path, statement] = frozenset(self._all_targets(path, statement)) - {path}
        return self._targets[path, statement]

    def _all_targets(self, path: str, statement: Import) -> set[str]:
        here = os.path.dirname(path)
        usual = self._located(path, statement, [here])
        found = set(usual)
        for home in () if statement.level else self._homes.get(statement.module.partition(".")[0], ()):
            if not found.issuperset(extended := self._located(path, statement, [here, home])):
                # The folder may come from anywhere, such as a module of settings.
                extends_itself = not usual and self.statements(path).folders
                found |= extended if extends_itself or self._is_put_on_path(home) else set()
            if not found.issuperset(beside_script := self._located(path, statement, [home])):
                found |= beside_script if path in self._files_run_from(home) else set()
        return found

    def _located(self, path: str, statement: Import, search_path: Sequence[str]) -> set[str]:
        importer = _Importer(path, os.path.dirname(path))
        if statement.level:
            first = last = locating.relative(self._folders, importer, statement.level, statement.module)
        else:
            first, last = locating.absolute(self._folders, importer, statement.module, search_path) or (None, None)
        if first is None or last is None:
            return set()
        if statement.names:
            places = [last, *(self._inside(last, name) for name in statement.names)]
        else:
            places = list(self._on_the_way(first, statement.module.split(".")[1:]))
        return {place.path for place in places if place and place.path}

    def _inside(self, package: Place, name: str) -> Place | None:
        return locating.in_folder(self._folders, package.folder, name) if package.folder else None

    def _on_the_way(self, place: Place | None, names: list[str]) -> Iterator[Place | None]:
        """`import a.b.c` gives the use of all three."""
        yield place
        for name in names:
            place = place and self._inside(place, name)
            yield place

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        by_folder: dict[str, list[str]] = {}
        for path in self._survey.files:
            by_folder.setdefault(path.rpartition(os.sep)[0], []).append(path)
        return by_folder

    @cached_property
    def _homes(self) -> dict[str, set[str]]:
        """For each name, the folders that have a module or a package of that name."""
        homes: dict[str, set[str]] = {}
        for folder, paths in self._by_folder.items():
            for path in paths:
                if path.endswith(".py"):
                    homes.setdefault(path[len(folder) + 1 : -3], set()).add(folder)
            while len(folder) > len(self._survey.root):
                folder, _, name = folder.rpartition(os.sep)
                homes.setdefault(name, set()).add(folder)
        return homes

    @cached_property
    def _extenders(self) -> dict[str, str]:
        return {path: mentions.folders for path, mentions in self.mentions.items() if mentions.folders}

    def _is_put_on_path(self, folder: str) -> bool:
        """Whether a file that extends `sys.path` names the folder, or lies in it and so can get there by `..`."""
        if folder not in self._put_on_path:
            name = os.path.basename(folder)
            self._put_on_path[folder] = any(
                ("." if roots.holds(folder, path) else name) in self.statements(path).folders
                for path, parts in self._extenders.items()
                if roots.holds(folder, path) or f"/{name}/" in parts
            )
        return self._put_on_path[folder]

    def _files_run_from(self, folder: str) -> set[str]:
        """What the scripts of a folder import, however indirectly. Python has that folder first on their path."""
        if folder not in self._run_from:
            is_package = self._folders.exists(os.path.join(folder, "__init__.py"))
            pending = [] if is_package else list(self._by_folder.get(folder, ()))
            met = self._run_from[folder] = set(pending)
            for path in pending:
                for statement in self.statements(path).imports:
                    fresh = self._located(path, statement, [folder]) - met
                    met |= fresh
                    pending += fresh
        return self._run_from[folder]
