"""Checks the open files, with the editor's text in place of the disk's."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence

from tfleaklint.discovery import is_excluded
from tfleaklint.errors import UsageError
from tfleaklint.findings import UNREADABLE, Finding
from tfleaklint.linter import Linter, Result
from tfleaklint.lsp.documents import OpenFile
from tfleaklint.lsp.folders import EditorSettings, FinderByFolder, folder_of
from tfleaklint.project.roots import working_in
from tfleaklint.settings import SettingsFinder, read_layer
from tfleaklint.settings.selection import CODE_OF_NAME
from tfleaklint.source import Source, read_source


class Analysis:
    def __init__(self, complain: Callable[[str], None]) -> None:
        self.editor_settings = EditorSettings()
        self._complain = complain
        self._folders: Sequence[str] = ()
        # One process: forking beside the thread that reads standard input can deadlock.
        self._linter = Linter(FinderByFolder([os.sep]), jobs=1)
        self._broken: dict[str, Finding] = {}
        self._last_good: dict[str, str] = {}

    def findings(self, files: Mapping[str, OpenFile], folders: Sequence[str], *, fixes: bool) -> list[Finding]:
        """A half-typed script gets one finding. The other files see it as it last parsed, and so do not flicker."""
        self._folders = folders
        self._load_settings(files, folders)
        self._broken = {path: found for path in files if path in self._broken and (found := _problem_of(files[path]))}
        result = self._analyse(files, fixes)
        # A notebook is never broken as a whole: its other cells are still checked.
        if newly := {f.span.path: f for f in result.findings if f.code == UNREADABLE and not _is_notebook(f.span.path)}:
            self._broken |= newly
            result = self._analyse(files, fixes)
        self._last_good = self._contents(files)
        for error in result.errors:
            self._complain(error)
        return self._linter.apply_settings([*result.findings, *self._broken.values()]).findings

    def is_broken(self, path: str) -> bool:
        return path in self._broken

    def fixed(self, path: str) -> Source | None:
        """The file after all its fixes, as of the last `findings`; None if they change nothing."""
        if self.is_broken(path):
            return None
        with working_in(self._folders):
            outcome, result = self._linter.fix([path], self._last_good, unsafe=self.fixes_unsafely(path))
        for problem in (*outcome.problems, *result.errors):
            self._complain(problem)
        return next((read_source(path, change.after) for change in outcome.changes), None)

    def fixes_unsafely(self, path: str) -> bool:
        return self._linter.finder.for_file(path).unsafe_fixes

    def _analyse(self, files: Mapping[str, OpenFile], fixes: bool) -> Result:
        wanted = [path for path in files if not self.is_broken(path) and not is_excluded(path, self._linter.finder)]
        with working_in(self._folders):
            return self._linter.analyse(wanted, self._contents(files), fixes=fixes)

    def _contents(self, files: Mapping[str, OpenFile]) -> dict[str, str]:
        older = {path: self._last_good[path] for path in self._broken if path in self._last_good}
        return older | {path: file.content for path, file in files.items() if not self.is_broken(path)}

    def _load_settings(self, files: Mapping[str, OpenFile], folders: Sequence[str]) -> None:
        """Reading them anew each time costs little, and needs no file watcher, which not every editor has."""
        finder = FinderByFolder(folders)
        self._linter.reconfigure(finder)
        for folder in folders:
            try:
                overrides = read_layer(self.editor_settings.of(folder), folder, lambda key: f"editor setting `{key}`")
                finder.finders[folder] = SettingsFinder(overrides)
                self._linter.load_settings(path for path in files if folder_of(path, folders) == folder)
            except UsageError as error:
                self._complain(f"{error} (using the default settings until this is mended)")
                finder.finders.pop(folder, None)


def _problem_of(file: OpenFile) -> Finding | None:
    source = read_source(file.path, file.content, CODE_OF_NAME)
    return next((found for found in source.problems if not source.silenced(found.code, None, found.span.line)), None)


def _is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")
