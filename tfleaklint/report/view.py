"""What a format needs beside the findings: how to name files, their text, and colour."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from tfleaklint.findings import Span
from tfleaklint.report.escape import inert

if TYPE_CHECKING:
    from tfleaklint.source import Source

_STYLES = {"bold": "1", "dim": "2", "error": "1;31", "warning": "1;33", "note": "1;36", "good": "32", "gutter": "34"}


class View:
    def __init__(
        self,
        root: str,
        *,
        color: bool = False,
        contents: Mapping[str, bytes | str] | None = None,
        names: Mapping[str, str] | None = None,
    ) -> None:
        """Paths are shown from `root`, or by their `names`. `contents` stand in for what the disk holds."""
        self.root = root
        self.color = color
        self._contents = contents or {}
        self._names = dict(names or {})
        self._sources: dict[str, Source] = {}

    def path(self, path: str) -> str:
        if path not in self._names:
            try:
                self._names[path] = os.path.relpath(path, self.root)
            except ValueError:  # On another Windows drive.
                self._names[path] = path
        return self._names[path]

    def place(self, span: Span) -> str:
        cell = "" if span.cell is None else f"cell {span.cell}:"
        return inert(f"{self.path(span.path)}:{cell}{span.line}:{span.column}")

    def content(self, path: str) -> bytes | str:
        return self._contents[path] if path in self._contents else _read(path)

    def source(self, path: str) -> Source:
        from tfleaklint.source import read_source

        if path not in self._sources:
            self._sources[path] = read_source(path, self.content(path))
        return self._sources[path]

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self.color and text else text


def _read(path: str) -> bytes:
    """Empty if the file cannot be read; a finding is still worth showing without its source."""
    if not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""
