"""Replaces a file's content so that a failure leaves the old content, and success changes nothing else."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
import tempfile
from io import FileIO


class WriteError(Exception):
    """A file could not be written, and is as it was. The message names the file and the cause."""

    def __init__(self, path: str, cause: str) -> None:
        super().__init__(f"cannot write {path}: {cause}")
        self.path = path
        self.cause = cause


def replace_content(path: str, before: bytes, after: bytes) -> None:
    target = os.path.realpath(path)
    try:
        status = os.stat(target)
        if not stat.S_ISREG(status.st_mode):
            raise WriteError(path, "it is not a regular file")
        # The mode bits count even for root, whom the system would let through.
        if not status.st_mode & 0o222 or not os.access(target, os.W_OK):
            raise WriteError(path, "the file is read-only")
        if status.st_nlink > 1 or not _swap_in_copy(path, target, status, before, after):
            _overwrite(path, target, before, after)
    except OSError as error:
        raise WriteError(path, error.strerror or str(error)) from error


def _check_unchanged(path: str, target: str, before: bytes) -> None:
    with open(target, "rb") as file:
        if file.read() != before:
            raise WriteError(path, "the file has changed since it was read")


def _swap_in_copy(path: str, target: str, status: os.stat_result, before: bytes, after: bytes) -> bool:
    """Rename a finished copy over the file. False if we may not make a copy beside it with the same owner."""
    try:
        descriptor, copy = tempfile.mkstemp(dir=os.path.dirname(target), prefix=".tfleaklint-", suffix=".tmp")
    except PermissionError:
        return False
    try:
        with FileIO(descriptor, "w") as file:
            _write_at(file, 0, after)
            created = os.fstat(descriptor)
        if (created.st_uid, created.st_gid) != (status.st_uid, status.st_gid):
            try:
                os.chown(copy, status.st_uid, status.st_gid)
            except OSError:
                return False
        shutil.copystat(target, copy)
        os.utime(copy)
        _check_unchanged(path, target, before)
        os.replace(copy, target)
        return True
    finally:
        with contextlib.suppress(OSError):
            os.unlink(copy)


def _overwrite(path: str, target: str, before: bytes, after: bytes) -> None:
    """Write into the file itself, which keeps its hard links and its owner."""
    _check_unchanged(path, target, before)
    with FileIO(target, "r+") as file:
        try:
            # Growing comes first, so that a full disk shows before any old byte is gone.
            _write_at(file, len(before), after[len(before) :])
            _write_at(file, 0, after[: len(before)])
            file.truncate(len(after))
        except BaseException:
            file.truncate(len(before))
            _write_at(file, 0, before)
            raise


def _write_at(file: FileIO, offset: int, content: bytes) -> None:
    file.seek(offset)
    rest = memoryview(content)
    while rest:
        rest = rest[file.write(rest) :]
    os.fsync(file.fileno())
