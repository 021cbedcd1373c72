"""Which files a run created or changed."""

from __future__ import annotations

import os
import stat
from collections import deque
from collections.abc import Iterable, Iterator

from tfleaklint.confirm.wording import shown

_MOST_ENTRIES = 20_000
_MOST_IN_A_FOLDER = 2_000
_MOST_NAMED = 8
_PASSED_OVER = frozenset({"__pycache__", ".git", "node_modules", "site-packages"})

Stamp = tuple[int, int]


class Snapshot:
    """Of a folder, as far down as is quick. TensorFlow writes from native code, where the probe does not see it."""

    def __init__(self, folder: str) -> None:
        self._folder = os.path.realpath(folder)
        self._stamps: dict[str, Stamp] = {}
        self._listed: set[str] = set()
        """The folders of which every entry is known."""
        self._subfolders: set[str] = set()
        waiting = deque([self._folder])
        while waiting and len(self._stamps) + len(self._subfolders) < _MOST_ENTRIES:
            waiting += self._list(waiting.popleft())

    def _list(self, folder: str) -> list[str]:
        below = []
        try:
            with os.scandir(folder) as entries:
                for number, entry in enumerate(entries):
                    if number >= _MOST_IN_A_FOLDER and folder != self._folder:  # A data set.
                        return []
                    if entry.is_dir(follow_symlinks=False):
                        self._subfolders.add(entry.path)
                        below += [entry.path] if entry.name not in _PASSED_OVER else []
                    elif stamp := _stamp(entry.path):
                        self._stamps[entry.path] = stamp
        except OSError:
            return []
        self._listed.add(folder)
        return below

    def changes(self, opened: Iterable[str], ours: str) -> Iterator[str]:
        """Lines for the report. `opened` are the files that Python opened for writing, anywhere."""
        now, output = Snapshot(self._folder), _our_output()
        stamps = {path: stamp for path, stamp in now._stamps.items() if not path.startswith(ours)}
        created = {path for path in stamps if path not in self._stamps and self._would_have_seen(path)}
        changed = {path for path, stamp in stamps.items() if self._stamps.get(path, stamp) != stamp}
        deleted = {path for path in self._stamps if not os.path.lexists(path)}
        others = {path for path in map(os.path.realpath, opened) if _stamp(path) and not path.startswith(ours)}
        others -= created | self._stamps.keys()
        changed = {path for path in changed if _identity(path) not in output}
        for verb, paths in (("created", created), ("changed", changed), ("deleted", deleted), ("wrote", others)):
            if paths:
                names = sorted(map(shown, paths))
                more = f", and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
                yield f"It {verb} {', '.join(names[:_MOST_NAMED])}{more}."

    def _would_have_seen(self, path: str) -> bool:
        folder = os.path.dirname(path)
        while folder != self._folder and folder not in self._subfolders:
            folder = os.path.dirname(folder)
        return folder in self._listed


def _stamp(path: str) -> Stamp | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return (status.st_mtime_ns, status.st_size) if stat.S_ISREG(status.st_mode) else None


def _identity(file: str | int) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _our_output() -> set[tuple[int, int] | None]:
    return {_identity(1), _identity(2)}
