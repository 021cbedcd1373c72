"""Reads this process's memory on Linux, macOS and Windows.

No one figure is enough. Resident memory hides a small leak behind freed pages, and the heap hides what TensorFlow's
own allocator hands out of a region that it took earlier.
"""

import mmap
import os
import sys
from typing import Any, Callable, List, NamedTuple, Optional, Tuple


class Reading(NamedTuple):
    heap: Optional[int]
    resident: Optional[int]
    reserved: Optional[int]
    device: Optional[int]


"""`reserved` is memory that was asked for, touched or not."""

_SMALL_OBJECT_BYTES = 64  # Python keeps these outside the heap, and tells only their number.
_TRIAL_BYTES = 1 << 20
_STATM = "/proc/self/statm"

Resident = Tuple[Optional[int], Optional[int]]
device_meters: List[Callable[[], Optional[int]]] = []


def _glibc_heap(ctypes: Any) -> Callable[[], int]:
    libc = ctypes.PyDLL(None)
    wide = hasattr(libc, "mallinfo2")
    function = libc.mallinfo2 if wide else libc.mallinfo
    field = ctypes.c_size_t if wide else ctypes.c_uint
    function.restype = type("Mallinfo", (ctypes.Structure,), {"_fields_": [("fields", field * 10)]})
    last = [0]

    def in_use() -> int:
        fields = function().fields
        total: int = fields[4] + fields[7]  # in mapped blocks, and in arenas
        if not wide:  # Before glibc 2.33 the figures wrap at 4 GiB.
            total = last[0] = last[0] + (total - last[0] + 2**31) % 2**32 - 2**31
        return total

    return in_use


def _darwin_heap(ctypes: Any) -> Callable[[], int]:
    statistics = ctypes.PyDLL(None).malloc_zone_statistics

    def in_use() -> int:
        fields = (ctypes.c_size_t * 4)()
        statistics(None, fields)
        return int(fields[1])  # size_in_use

    return in_use


def _linux_resident(_: Any) -> Callable[[], Resident]:
    def read() -> Resident:
        descriptor = os.open(_STATM, os.O_RDONLY)
        try:
            _, resident, of_files, _, _, data, _ = map(int, os.read(descriptor, 200).split())
        finally:
            os.close(descriptor)
        return (resident - of_files) * mmap.PAGESIZE, data * mmap.PAGESIZE

    return read


def _darwin_resident(ctypes: Any) -> Callable[[], Resident]:
    usage = ctypes.PyDLL(None).proc_pid_rusage

    def read() -> Resident:
        fields = (ctypes.c_uint64 * 12)()
        if usage(os.getpid(), 0, fields):
            raise OSError("proc_pid_rusage failed")
        return fields[9], None  # ri_phys_footprint, which counts compressed pages too

    return read


def _windows_resident(ctypes: Any) -> Callable[[], Resident]:
    information = ctypes.WinDLL("kernel32").K32GetProcessMemoryInfo

    layout = [("head", ctypes.c_uint32 * 2), ("sizes", ctypes.c_size_t * 8)]
    make_counters = type("Counters", (ctypes.Structure,), {"_fields_": layout})

    def read() -> Resident:
        counters = make_counters()
        if not information(ctypes.c_void_p(-1), ctypes.byref(counters), ctypes.sizeof(counters)):
            raise OSError("GetProcessMemoryInfo failed")
        committed = counters.sizes[6]  # PagefileUsage. Windows trims the working set as it likes.
        return committed, committed

    return read


def _peak_resident(_: Any) -> Callable[[], Resident]:
    if sys.platform == "win32":
        raise OSError("Windows has no getrusage")
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return lambda: (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit, None)


def _sees_allocations(in_use: Callable[[], int]) -> bool:
    """It does not if the program runs on another allocator, such as tcmalloc."""
    before = in_use()
    block = bytearray(_TRIAL_BYTES)
    return in_use() - before >= len(block) / 2


def _first_working(makers: Any, works: Callable[[Any], Any]) -> Any:
    try:
        import ctypes
    except ImportError:
        ctypes = None  # type: ignore[assignment]
    for make in makers:
        try:
            meter = make(ctypes)
            if works(meter):
                return meter
        except (AttributeError, OSError, TypeError):  # It is another system's.
            continue
    return None


_heap = _first_working((_glibc_heap, _darwin_heap), _sees_allocations)
# Windows comes first: under Wine, /proc/self can be read, and is another process.
_resident = _first_working((_windows_resident, _linux_resident, _darwin_resident, _peak_resident), lambda read: read())


def resident() -> Resident:
    try:
        return _resident() if _resident else (None, None)
    except OSError:  # The program has used up its descriptors.
        return None, None


def read() -> Reading:
    heap = _heap() + sys.getallocatedblocks() * _SMALL_OBJECT_BYTES if _heap else None
    return Reading(heap, *resident(), device_meters[0]() if device_meters else None)
