"""A project's files, and what is known of each. It is kept between checks and between runs."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from typing import Any

from tfleaklint.project import roots
from tfleaklint.project.disk import Disk, digest_of
from tfleaklint.project.mentions import Mentions, mentions_in
from tfleaklint.project.statements import Import, Statements, statements_of
from tfleaklint.project.walking import project_files
from tfleaklint.textfile import is_notebook

ALL_MENTIONS = "*"


class Survey:
    def __init__(self, disk: Disk, root: str) -> None:
        self.disk = disk
        self.root = root
        self.files: list[str] = []
        self.changed = False
        """Whether it has learnt something since it was restored or stored."""
        self._listed: list[str] = []
        self._mentions: dict[str, tuple[str, Mentions]] = {}
        self._statements: dict[str, tuple[str, Statements]] = {}
        self._up_to_date: set[str] = set()

    def refresh(self, named: Iterable[str], *, buffers_only: bool = False) -> None:
        """List the files anew, with these among them. `buffers_only` takes the saved files to be as they were."""
        named = set(named)
        if not buffers_only:
            self._up_to_date = set()
            self._listed = project_files(self.root) if roots.is_searchable(self.root) else self._beside(named)
        unsaved = {path for path in self.disk.contents if roots.holds(self.root, path)}
        self._up_to_date -= unsaved
        self.files = sorted([*self._listed, *(named | unsaved).difference(self._listed)])

    def _beside(self, named: set[str]) -> list[str]:
        folders = {os.path.dirname(path) for path in named}
        return [os.path.join(folder, name) for folder in folders for name in self.disk.listing(folder)[0]]

    def mentions(self, path: str) -> Mentions:
        if path not in self._up_to_date:
            version = self.disk.stamp(path) or self.disk.digest(path)
            if path not in self._mentions or self._mentions[path][0] != version:
                self._mentions[path] = version, mentions_in(self._code(path), is_notebook=is_notebook(path))
                self.changed = True
            self._up_to_date.add(path)
        return self._mentions[path][1]

    def statements(self, path: str) -> Statements:
        digest = self.disk.digest(path)
        if path not in self._statements or self._statements[path][0] != digest:
            self._up_to_date.discard(path)
            self._statements[path] = digest, statements_of(path, self.disk.text(path), self.mentions(path))
            self.changed = True
        return self._statements[path][1]

    def _code(self, path: str) -> str:
        text = self.disk.text(path)
        if is_notebook(path):
            from tfleaklint.source.notebook import code_in

            text = code_in(text)
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

    def fingerprint(self, looked_at: Iterable[str]) -> str:
        """Changes with whatever a graph that looked at these could answer, and not with other edits."""
        parts = list(self.files)
        for each in looked_at:
            if each == ALL_MENTIONS:
                parts += [part for path in self.files for part in self.mentions(path)]
            else:
                parts.append(self.disk.digest(each) if each.endswith(os.sep) else json.dumps(self.statements(each)))
        return digest_of("\n".join(parts))

    def stored(self) -> dict[str, Any]:
        self.changed = False
        listed = set(self.files)
        return {
            "mentions": {path: each for path, each in self._mentions.items() if path in listed or os.path.exists(path)},
            "statements": {path: each for path, each in self._statements.items() if os.path.exists(path)},
        }

    def restore(self, data: dict[str, Any]) -> None:
        self._mentions = {path: (version, Mentions(*each)) for path, (version, each) in data["mentions"].items()}
        for path, (digest, (listed, folders)) in data["statements"].items():
            imports = tuple(Import(level, module, tuple(names)) for level, module, names in listed)
            self._statements[path] = digest, Statements(imports, tuple(folders))
