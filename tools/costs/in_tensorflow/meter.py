"""Counts out a program's turns, and reads memory and CPU time between them. Needs glibc 2.33 or later."""

import ctypes
import gc
import os
import resource
import statistics
import sys
import time

WINDOWS = 3
LEAST_WARM_UP = 2


class _Mallinfo2(ctypes.Structure):
    _names = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = [(name, ctypes.c_size_t) for name in _names.split()]


_libc = ctypes.CDLL("libc.so.6")
_libc.mallinfo2.restype = _Mallinfo2


def _memory():
    sys._clear_type_cache()
    gc.collect()
    _libc.malloc_trim(0)  # or free pages would hide growth, by being used again
    heap = _libc.mallinfo2()
    with open("/proc/self/statm") as statm:
        pages = int(statm.read().split()[1])
    return heap.uordblks + heap.hblkhd, pages * os.sysconf("SC_PAGE_SIZE")


def _cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure(run, window):
    """What one turn of `run` keeps and takes, after warm-up."""
    warm_up = max(window, LEAST_WARM_UP)
    heap, resident, seconds = [], [], []

    def turns():
        yield from range(warm_up)
        before = _memory()
        for start in range(warm_up, warm_up + WINDOWS * window, window):
            began = _cpu_seconds()
            yield from range(start, start + window)
            seconds.append(_cpu_seconds() - began)
            after = _memory()
            heap.append(after[0] - before[0])
            resident.append(after[1] - before[1])
            before = after

    run(turns())
    assert len(heap) == WINDOWS, "the program left its loop early"
    return {
        # The median passes over a table that happens to double. Resident memory jumps more often, so it gets the least.
        "heap": max(0, round(statistics.median(heap) / window)),
        "resident": max(0, round(min(resident) / window)),
        "seconds": float(f"{statistics.median(seconds) / window:.2g}"),
        "window": window,
    }
