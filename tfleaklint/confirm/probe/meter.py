"""The program's memory and time, without the probe's own, and how much time the probe may take."""

import contextlib
import gc
from typing import Callable, Iterator, Tuple

from . import journal, memory

_ALLOWANCE_SECONDS = 0.15
_QUICK_COLLECTION_SECONDS = 0.25
_SHARE = 0.02
_DISCOUNT_WHILE_GROWING = 0.1

_started, _started_cpu = journal.now(), journal.cpu_now()
_own_heap = _own_resident = 0
_own_seconds = _own_cpu = _charged = 0.0
collection_seconds = 0.0
"""What the last full collection took."""


def read() -> memory.Reading:
    heap, resident, reserved, device = memory.read()
    return memory.Reading(heap and heap - _own_heap, resident and resident - _own_resident, reserved, device)


def level(reading: memory.Reading) -> int:
    """One figure, by which the probe decides when to look closer."""
    return ((reading.resident or 0) if reading.heap is None else reading.heap) + (reading.device or 0)


def clocks() -> Tuple[float, float]:
    """Wall and CPU time."""
    return journal.now() - _own_seconds, journal.cpu_now() - _own_cpu


@contextlib.contextmanager
def own_time(growing: bool) -> Iterator[None]:
    """A program that leaks is worth slowing down for."""
    global _own_seconds, _own_cpu, _charged
    wall, cpu = journal.now(), journal.cpu_now()
    try:
        yield
    finally:
        wall = journal.now() - wall
        cpu = min(journal.cpu_now() - cpu, wall)  # The program's other threads may have run meanwhile.
        _own_seconds += wall
        _own_cpu += cpu
        _charged += cpu * (_DISCOUNT_WHILE_GROWING if growing else 1)


@contextlib.contextmanager
def own_memory(is_tidy: bool = False) -> Iterator[None]:
    """`is_tidy` says that the collector has just run.

    A census fills Python's free lists. If a later collection emptied them, the program would seem to give memory back.
    So there is one at the end, which must find no garbage of the program's.
    """
    global _own_heap, _own_resident
    is_quick = collection_seconds < _QUICK_COLLECTION_SECONDS
    if is_quick and not is_tidy:
        collect()
    before, collecting = memory.read(), gc.isenabled()
    gc.disable()  # The program's garbage, freed meanwhile, would be booked as ours.
    try:
        yield
    finally:
        if collecting:
            gc.enable()
        if is_quick:
            collect()
        after = memory.read()
        _own_heap += after.heap - before.heap if after.heap and before.heap else 0
        _own_resident += after.resident - before.resident if after.resident and before.resident else 0


def work() -> float:
    """The time that budgets are a share of. Waiting for the processor earns none, and many threads no more than one."""
    return min(journal.now() - _started, journal.cpu_now() - _started_cpu)


def can_afford(seconds: float = 0.0) -> bool:
    return _charged + seconds < _ALLOWANCE_SECONDS + _SHARE * work()


def collect() -> None:
    """What only awaits the garbage collector must not pass for what stays, unless the program has switched it off."""
    global collection_seconds
    if gc.isenabled():
        start = journal.cpu_now()
        gc.collect()
        collection_seconds = journal.cpu_now() - start


def set_aside_imports() -> None:
    """TensorFlow's half a million objects would make each collection take a fifth of a second."""
    if hasattr(gc, "freeze"):
        gc.freeze()


def set_aside_for_now() -> Callable[[], None]:
    """For a watch inside a program that lives on. Gives the way back."""
    if gc.get_freeze_count():  # The program has frozen objects of its own, which must stay so.
        return lambda: None
    gc.freeze()
    return gc.unfreeze


def _forked() -> None:
    """A child's processor time begins at nought."""
    global _started, _started_cpu, _charged
    _started, _started_cpu, _charged = journal.now(), journal.cpu_now(), 0.0


journal.after_fork.append(_forked)
