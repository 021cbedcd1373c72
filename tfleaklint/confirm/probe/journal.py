"""Appends events to this process's file, for the runner. Each is written as it happens, so a kill loses none."""

import json
import os
import threading
import time
from typing import Any, Callable, List

MOST_DETAIL_BYTES = 8 << 20
"""Beyond this, ops, runs and counts are dropped, so that a watch of hours needs no more disk or memory."""

_FLAGS = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
_encode = json.JSONEncoder(separators=(",", ":")).encode
_folder = ""
_detail_bytes = 0
_writing = threading.RLock()  # Appending is two steps on Windows.

# Bound now, since a program may replace the clocks.
now = time.perf_counter
cpu_now = time.process_time

after_fork: List[Callable[[], object]] = []
"""What a forked child must do to begin an account of its own."""


def begin(folder: str) -> None:
    global _folder
    _folder = folder
    write("hello")


def end() -> None:
    global _folder
    write("exit")
    _folder = ""


def forked() -> None:
    global _writing, _detail_bytes
    _writing, _detail_bytes = threading.RLock(), 0
    if _folder:
        write("hello")
        for renew in after_fork:
            renew()


def write(kind: str, *fields: Any) -> int:
    line = (_encode((kind, now(), *fields)) + "\n").encode("ascii")
    try:
        with _writing:
            if _folder:
                # A descriptor that we kept could be closed by the program, and its number given to one of its files.
                descriptor = os.open(os.path.join(_folder, str(os.getpid())), _FLAGS)
                try:
                    os.write(descriptor, line)
                finally:
                    os.close(descriptor)
    except OSError:
        pass  # The watch is over; the program must not notice.
    return len(line)


def is_full() -> bool:
    return _detail_bytes >= MOST_DETAIL_BYTES


def write_detail(kind: str, *fields: Any) -> None:
    """For events of which there is no end."""
    global _detail_bytes
    if not is_full():
        _detail_bytes += write(kind, *fields)
        if is_full():
            write("full")
