"""Reads the probe's journals as they grow. Each process has a file, named by its id."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any


class Journals:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._offsets: dict[int, int] = {}

    def news(self) -> Iterator[tuple[int, list[Any]]]:
        """The events since the last call, with their process ids."""
        for pid in sorted(int(path.name) for path in self._folder.iterdir()):
            path, offset = self._folder / str(pid), self._offsets.get(pid, 0)
            if path.stat().st_size > offset:
                with path.open("rb") as file:
                    file.seek(offset)
                    news = file.read()
                whole = news[: news.rfind(b"\n") + 1]
                self._offsets[pid] = offset + len(whole)
                for line in whole.splitlines():
                    with contextlib.suppress(ValueError):  # A process was killed, or the disk filled, in mid-line.
                        yield pid, json.loads(line)

    def discard(self, pid: int) -> None:
        """For a process that has ended, and whose events have all been read."""
        with contextlib.suppress(OSError):
            (self._folder / str(pid)).unlink()
            self._offsets.pop(pid, None)
