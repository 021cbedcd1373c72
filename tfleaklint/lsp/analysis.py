"""Checks the open files, with the editor's text in place of the disk's."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from tfleaklint.discovery import is_excluded
from tfleaklint.errors import UsageError
from tfleaklint.findings import Finding
from tfleaklint.linter import Linter
from tfleaklint.lsp.documents import OpenFile
from tfleaklint.settings import Layer, SettingsFinder, read_layer
from tfleaklint.source import Source, read_source


class _Reading(NamedTuple):
    content: str
    is_broken: bool
    """A notebook never is: the cells that parse are still checked."""
    problems: list[Finding]
    last_good: str | None


class Analysis:
    def __init__(self, root: str, complain: Callable[[str], None]) -> None:
        self.root = root
        self.editor_settings: Mapping[str, object] = {}
        self._complain = complain
        # One process: forking beside the thread that reads standard input can deadlock.
        self._linter = Linter(SettingsFinder(isolated=True), jobs=1)
        self._readings: dict[str, _Reading] = {}

    def findings(self, files: Mapping[str, OpenFile], *, fixes: bool) -> list[Finding]:
        """A half-typed script gets one TFL901. The other files see it as it last parsed, and so do not flicker."""
        self._readings = {path: self._read(file) for path, file in files.items()}
        self._load_settings(files)
        wanted = [path for path in files if not is_excluded(path, self._linter.finder)]
        readable = [path for path in wanted if not self.is_broken(path)]
        result = self._linter.lint(readable, self._contents(), fixes=fixes)
        for error in result.errors:
            self._complain(error)
        problems = [problem for path in wanted for problem in self._readings[path].problems]
        return result.findings + self._linter.apply_settings(problems).findings

    def is_broken(self, path: str) -> bool:
        return path in self._readings and self._readings[path].is_broken

    def fixed(self, path: str) -> Source | None:
        """The file after all its fixes, as of the last `findings`; None if they change nothing."""
        if self.is_broken(path) or is_excluded(path, self._linter.finder):
            return None
        unsafe = self._linter.finder.for_file(path).unsafe_fixes
        outcome, result = self._linter.fix([path], self._contents(), unsafe=unsafe)
        for problem in (*outcome.problems, *result.errors):
            self._complain(problem)
        return next((read_source(path, change.after) for change in outcome.changes), None)

    def fixes_unsafely(self, path: str) -> bool:
        return self._linter.finder.for_file(path).unsafe_fixes

    def _contents(self) -> dict[str, str]:
        return {path: reading.last_good for path, reading in self._readings.items() if reading.last_good is not None}

    def _read(self, file: OpenFile) -> _Reading:
        previous = self._readings.get(file.path)
        if previous and previous.content == file.content:
            return previous
        source = None if file.path.endswith(".ipynb") else read_source(file.path, file.content)
        if source is None or not source.problems:
            return _Reading(file.content, False, [], file.content)
        problems = [p for p in source.problems if not source.silenced(p.code, None, p.span.line)]
        return _Reading(file.content, True, problems, previous.last_good if previous else None)

    def _load_settings(self, files: Mapping[str, OpenFile]) -> None:
        """Reading them anew each time costs little, and needs no file watcher, which not every editor has."""
        try:
            overrides = read_layer(self.editor_settings, self.root, lambda key: f"editor setting `{key}`")
            self._linter.reconfigure(SettingsFinder(overrides))
            self._linter.load_settings(files)
        except UsageError as error:
            self._complain(f"{error} (using the default settings until this is mended)")
            self._linter.reconfigure(SettingsFinder(Layer({}, self.root), isolated=True))
