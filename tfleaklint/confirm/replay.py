"""Gives each of several runs the same standard input."""

from __future__ import annotations

import contextlib
import os
import stat
import tempfile
import threading
import weakref
from collections.abc import Iterator

MOST_BYTES = 1 << 30
_CHUNK_BYTES = 65536


class Replay:
    """A file is wound back. A pipe may be slow or endless, so it is recorded as it is passed on, and not beforehand."""

    def __init__(self) -> None:
        self._start: int | None = None
        self._recording: _Recording | None = None
        with contextlib.suppress(OSError):  # It is closed.
            mode = os.fstat(0).st_mode
            if stat.S_ISREG(mode):
                self._start = os.lseek(0, 0, os.SEEK_CUR)
            elif stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):
                self._recording = _Recording(os.dup(0))

    @property
    def is_cut_short(self) -> bool:
        """There was more than could be recorded, so a later run gets only the beginning."""
        return self._recording is not None and self._recording.is_full

    @contextlib.contextmanager
    def from_the_start(self) -> Iterator[None]:
        """For a process that is started within, and inherits standard input."""
        if self._start is not None:
            os.lseek(0, self._start, os.SEEK_SET)
        if self._recording is None:
            yield
            return
        # Not the recording's own descriptor: Windows locks that for as long as the feeder waits on it.
        original, (reader, writer) = os.dup(0), os.pipe()
        os.dup2(reader, 0)
        os.close(reader)
        threading.Thread(target=self._recording.feed, args=(writer,), daemon=True).start()
        try:
            yield
        finally:
            os.dup2(original, 0)
            os.close(original)


class _Recording:
    def __init__(self, source: int) -> None:
        self._source = source
        self.is_full = False
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._kept = self._read = 0
        # The first run's feeder may still wait for the source while the second's reads the file.
        self._using_file, self._using_source = threading.Lock(), threading.Lock()
        weakref.finalize(self, self._file.close)

    def feed(self, pipe: int) -> None:
        offset = 0
        with contextlib.suppress(OSError), open(pipe, "wb") as file:  # The run ends before its input does.
            while chunk := self._kept_at(offset) or self._fresh_at(offset):
                file.write(chunk)
                file.flush()
                offset += len(chunk)

    def _kept_at(self, offset: int) -> bytes:
        with self._using_file:
            self._file.seek(offset)
            return self._file.read(_CHUNK_BYTES)

    def _fresh_at(self, offset: int) -> bytes:
        with self._using_source:
            if offset < self._read:
                return self._kept_at(offset)
            chunk = os.read(self._source, _CHUNK_BYTES)
            self._read += len(chunk)
            with self._using_file:
                if not self.is_full:
                    self._file.seek(self._kept)
                    with contextlib.suppress(OSError):  # A full disk must not end the input of this run.
                        self._kept += self._file.write(chunk[: MOST_BYTES - self._kept])
                self.is_full = self._kept < self._read
            return chunk
