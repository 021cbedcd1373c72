"""Carrying a result over an edit to a module, where the edit is to definitions that its program never asked for."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from tfleaklint.engine import cache
from tfleaklint.engine.results import Result
from tfleaklint.knowledge import Additions, with_additions
from tfleaklint.project.disk import Disk, digest_of

if TYPE_CHECKING:
    from tfleaklint.analysis.changes import Change


class Carrier:
    """Of one project. It keeps the texts that results rest on, to tell later what an edit has changed."""

    def __init__(self, disk: Disk, root: str, additions: Additions, *, uses_cache: bool) -> None:
        self._disk, self._root, self._additions, self._uses_cache = disk, root, additions, uses_cache
        self.texts: dict[str, bytes | str] = {}
        """By digest. Those of earlier runs are in the cache."""
        self._changes: dict[tuple[str, str], Change | None] = {}

    def carried(self, result: Result) -> Result | None:
        """The result as it is for today's files, unless its program has to be analysed again."""
        digest = self._disk.digest
        edited = [path for path, known in result.rests_on.items() if digest(path) != known]
        if not all(path in result.uses for path in edited):
            return None
        for path in edited:
            change = self._change(path, result.rests_on[path])
            if change is None or not change.names.isdisjoint(result.uses[path].split()):
                return None
            places = [change.moved.get(place, "") for place in result.seen.get(path, ())]
            seen = result.seen | {path: places} if places else result.seen
            result = replace(result, rests_on=result.rests_on | {path: digest(path)}, seen=seen)
        return result

    def keep_texts_of(self, results: Iterable[Result]) -> None:
        wanted = {result.rests_on[path]: path for result in results for path in result.uses}
        self.texts = {digest: text for digest, text in self.texts.items() if digest in wanted}
        for digest in wanted.keys() - self.texts.keys():
            if (text := self._current(wanted[digest], digest)) is not None:
                self.texts[digest] = text
        self._changes = {}

    def _current(self, path: str, digest: str) -> bytes | str | None:
        try:
            text = self._disk.read(path)
        except (OSError, ValueError):
            return None
        return text if digest_of(text) == digest else None

    def _change(self, path: str, old_digest: str) -> Change | None:
        if (path, old_digest) not in self._changes:
            old = self.texts.get(old_digest)
            if old is None and self._uses_cache:
                old = cache.load_text(self._root, old_digest)
            new = self._current(path, self._disk.digest(path))
            self._changes[path, old_digest] = None if old is None or new is None else self._compare(path, old, new)
        return self._changes[path, old_digest]

    def _compare(self, path: str, old: bytes | str, new: bytes | str) -> Change | None:
        from tfleaklint.analysis import changes
        from tfleaklint.analysis.units import Unit
        from tfleaklint.source import read_source

        try:
            before, after = Unit(read_source(path, old)), Unit(read_source(path, new))
            return changes.between(before, after, with_additions(self._additions))
        except RecursionError:
            return None
