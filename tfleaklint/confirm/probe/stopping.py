"""Ends the process on the runner's order: between two turns, and while no file is half written.

It leaves as a kill would, with no exception and no signal, on which many programs save over their checkpoint.
"""

import builtins
import contextlib
import gc
import io
import os
import stat
import sys
import time
from threading import get_ident
from typing import Any, Callable, Dict, List, Optional, Set, Tuple

from . import journal
from .patching import assign

EXIT_STATUS = 143
_DESCRIPTORS = range(3, 1024)
_LOG_SECONDS, _LOG_TURNS = 1.5, 3
"""A file that stays open for so long, through so many turns of the outermost loop, is a log."""
_STILL_SECONDS = 4.0
"""Anywhere else, a file is taken for a log only if it has not changed for so long."""
_INNER_SECONDS = 1.0
"""How long the outermost loop is waited for, before a turn of an inner one will do."""
_IDLE_SECONDS = 0.5
_LONG_TURN_SECONDS = 5.0
_LONGEST_WAIT_SECONDS = 10.0
_MOST_WRITTEN = 1000

requested = False
before_exit: List[Callable[[], None]] = []

_order = ""
_asked_at = _looked_at = _wrote_at = 0.0
_opening: Set[object] = set()
_leaving: Set[int] = set()
_sleep = time.sleep
_cpu_at: Tuple[float, float] = (0.0, 0.0)
_open: Dict[Tuple[int, int], "_OpenFile"] = {}
_outer_turns = 0
_written: Set[str] = set()


def obey(order: str) -> None:
    """`order` is the file that the runner makes when the program is to stop."""
    global _order
    _order = order
    if os.path.exists(order):
        os._exit(EXIT_STATUS)  # A pool or a launcher is replacing a process that has stopped.
    opener = _NotingOpen(io.open)
    assign(builtins, "open", opener)
    assign(io, "open", opener)


class _NotingOpen:
    """Tells the runner which files are opened for writing. Like a built-in function, it does not bind as a method."""

    def __init__(self, original: Any) -> None:
        self.__wrapped__, self.__doc__ = original, original.__doc__
        self.__name__ = self.__qualname__ = "open"
        self.autograph_info__ = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        global _wrote_at
        token = object()
        while not _enter(token):
            _sleep(0.01)
        try:
            file = self.__wrapped__(*args, **kwargs)
        finally:
            _opening.discard(token)
        name = getattr(file, "name", None)
        if isinstance(name, int) or not file.writable():
            return file
        _wrote_at = journal.now()
        for key in [key for key in list(_open) if key[0] == file.fileno()]:  # What had this number was closed.
            _open.pop(key, None)
        if len(_written) < _MOST_WRITTEN:
            with contextlib.suppress(OSError, TypeError):
                path = os.path.abspath(os.fsdecode(name))  # type: ignore[arg-type]
                if path not in _written:
                    _written.add(path)
                    journal.write("wrote", path)
        return file

    def __reduce__(self) -> Any:
        return eval, ("open",)


def _enter(token: object) -> bool:
    """Opening a file empties it, so no thread may do that while another is about to leave."""
    _opening.add(token)
    if _leaving and get_ident() not in _leaving:
        _opening.discard(token)
        return False
    return True


def listen() -> None:
    """For the sentry. A process that waits, or is deep in one long turn, will not come by `between_turns`."""
    global requested, _asked_at, _cpu_at
    now = journal.now()
    if not requested:
        if _order and (os.path.exists(_order) or not os.path.exists(os.path.dirname(_order))):
            requested, _asked_at, _cpu_at = True, now, (now, journal.cpu_now())
        return
    if now - _cpu_at[0] < _IDLE_SECONDS:
        return
    is_idle = journal.cpu_now() - _cpu_at[1] < 0.05 * _IDLE_SECONDS and now - _looked_at > _IDLE_SECONDS
    _cpu_at = now, journal.cpu_now()
    is_overdue = now - max(_asked_at, _looked_at) > _LONG_TURN_SECONDS
    if (is_idle and now - _wrote_at > _INNER_SECONDS) or is_overdue:
        _leave_unless_writing("idle" if is_idle else "mid-turn", False)


def between_turns(is_inner: bool) -> None:
    """An inner loop may be the one that writes a checkpoint, piece by piece or file by file."""
    global _looked_at, _outer_turns
    now = journal.now()
    _outer_turns += not is_inner
    if _open and now - _looked_at < 0.01 and (is_inner or _outer_turns > _LOG_TURNS):
        return
    _looked_at = now
    is_late = now - _asked_at > _LONGEST_WAIT_SECONDS  # To wait on for the outermost loop would end in a kill.
    if not is_inner or is_late or now - max(_asked_at, _wrote_at) > _INNER_SECONDS:
        _leave_unless_writing("between turns", not is_inner or is_late)


class _OpenFile:
    def __init__(self, size: int) -> None:
        self.size, self.turns = size, _outer_turns
        self.opened_at = self.changed_at = journal.now()

    def is_log(self, size: int, may_grow: bool) -> bool:
        now = journal.now()
        if size != self.size:
            self.opened_at = now if size < self.size else self.opened_at
            self.size, self.changed_at = size, now
        if not may_grow:
            return now - self.changed_at >= _STILL_SECONDS
        is_lasting = now - self.opened_at >= _LOG_SECONDS and _outer_turns - self.turns >= _LOG_TURNS
        return is_lasting or now - self.opened_at >= _LONG_TURN_SECONDS


def _leave_unless_writing(how: str, logs_may_grow: bool) -> None:
    global _open
    sizes = _files_being_written()
    _open = files = {key: _open.get(key) or _OpenFile(size) for key, size in sizes.items()}
    are_logs = [files[key].is_log(size, logs_may_grow) for key, size in sizes.items()]
    if not all(are_logs):
        return
    _leaving.add(get_ident())
    try:
        _flush()
        for callback in before_exit:
            callback()
        if not _opening and _files_being_written().keys() <= files.keys():  # Another thread may have begun.
            journal.write("stopped", how, len(files))
            os._exit(EXIT_STATUS)
    finally:
        _leaving.discard(get_ident())


def _files_being_written() -> Dict[Tuple[int, int], int]:
    """The sizes of the files that are open to be written, and not just appended to."""
    sizes = {}
    for descriptor in _DESCRIPTORS:
        try:
            status = os.fstat(descriptor)
            if stat.S_ISREG(status.st_mode) and status.st_nlink and _is_for_writing(descriptor):
                sizes[descriptor, status.st_ino] = status.st_size
        except OSError:
            continue
    return sizes


def _is_for_writing(descriptor: int) -> bool:
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        information = (ctypes.c_ulong * 14)()
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))
        ctypes.WinDLL("ntdll").NtQueryObject(handle, 0, information, ctypes.sizeof(information), None)
        return bool(information[1] & 2)  # FILE_WRITE_DATA, among the handle's rights
    import fcntl

    flags = fcntl.fcntl(descriptor, fcntl.F_GETFL)
    return bool(flags & (os.O_WRONLY | os.O_RDWR)) and not flags & os.O_APPEND


def _flush() -> None:
    """What the program has written to its logs must reach them."""
    if hasattr(gc, "unfreeze") and _written:
        gc.unfreeze()
    kinds = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
    files: List[Optional[Any]] = [each for each in gc.get_objects() if type(each) in kinds] if _written else []
    for file in (*files, sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            file.flush()  # type: ignore[union-attr]
