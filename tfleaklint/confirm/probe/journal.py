"""Appends events to the file that the runner reads, each as it happens, so that a kill loses none."""

import json
import os
import sys
import time
from typing import Any, Optional

_FLAGS = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)
_encode = json.JSONEncoder(separators=(",", ":")).encode
_path = ""

# Bound now, since a program may replace the clock.
now = time.monotonic


def begin(path: str) -> None:
    global _path
    _path = path


def write(kind: str, *fields: Any) -> None:
    line = _encode((kind, os.getpid(), now(), *fields)) + "\n"
    try:
        # A descriptor that we kept could be closed by the program, and its number given to one of its own files.
        descriptor = os.open(_path, _FLAGS)
        try:
            os.write(descriptor, line.encode("ascii"))
        finally:
            os.close(descriptor)
    except OSError:
        pass  # The watch is over; the program must not notice.


def resident_bytes() -> Optional[int]:
    """This process's memory: current on Linux, the peak on other Unixes, unknown elsewhere."""
    if sys.platform == "win32":
        return None
    try:
        with open("/proc/self/statm", "rb", buffering=0) as statm:
            return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except OSError:
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
