"""Counts the turns of each loop, and reads memory and time between them."""

import itertools
import threading
from types import FrameType
from typing import Any, Callable, Dict, List, Optional, Tuple

from . import inspection, journal, meter, nesting, stacks, stopping
from .patching import report_failure

_DENSE, _SPARSE = 32, 14
"""A reading is due once the turns have grown by one part in so many, which bounds the journal."""
_GARBAGE_BYTES, _GARBAGE_BYTES_A_TURN = 2048, 256
_GARBAGE_SHARE = 0.1
_COLLECTION_SPACING = 1.45
_TURNS_AFTER_A_GAP = 256
_RISE_BYTES, _RISE_BYTES_A_TURN = 4096, 3072
_LARGE_RISE_BYTES, _TRICKLE_BYTES_A_TURN = 1 << 20, 192
"""An inspection costs as much as a hundred quick turns, so it waits for half the least growth that is ever reported."""

all_loops: List["Loop"] = []
latest_level = 0
"""As read between two turns, where a step's passing tensors do not count."""
_numbers = itertools.count()
_busy = threading.Lock()
_lowest = 0  # since the last collection


class Loop:
    """`kind` is "loop" for the user's own, "calls" for a function that a library repeats, or what a library counts.

    `unseen_at` gives the last time at which turns may have gone by uncounted.
    """

    def __init__(self, kind: str, lines: Tuple[int, int] = (0, 0), unseen_at: Callable[[], float] = float) -> None:
        self.kind, self.lines, self._unseen_at = kind, lines, unseen_at
        self.renew()
        all_loops.append(self)

    def renew(self) -> None:
        self.number = next(_numbers)
        self.turns = 0
        self.rising = self._hurries = self._is_tidy = False
        self.inspector = inspection.Inspector(self.number)
        self._due = 1
        self._read_at = 0.0
        self._stretch = self._collected_on = 0
        self._levels: List[Tuple[int, int, int]] = []

    def tick(self, frame: FrameType, *roots: Any) -> None:
        """A turn has ended. `roots` are objects of the user's that no variable may name."""
        self.turns += 1
        if (self.turns >= self._due or stopping.requested) and _busy.acquire(False):
            try:
                if stopping.requested:
                    stopping.between_turns(nesting.is_inner(frame, self.kind))
                else:
                    with meter.own_time(self.rising):
                        self._attend(frame, roots)
            except Exception as error:
                report_failure("loops", error)
            finally:
                _busy.release()

    def _attend(self, frame: FrameType, roots: Tuple[Any, ...]) -> None:
        clocks, was_unseen = meter.clocks(), self._unseen_at() > self._read_at
        if not self._levels:
            journal.write("loop", self.number, self.kind, stacks.name_of(stacks.place_of(frame)), *self.lines)
        elif was_unseen:
            self._stretch += 1
            self.inspector.abandon()
        self.inspector.leave_turn()
        reading, collected = self._read()
        journal.write("reading", self.number, self.turns, self._stretch, collected, *clocks, *reading)
        self._read_at, self.inspector.is_tidy = journal.now(), self._collected_on == self.turns
        self._note_level(meter.level(reading), reading.resident or 0)
        wanted = self.inspector.between_turns(self.turns, self.rising, frame, roots)
        stride = max(1, self.turns // (_DENSE if meter.can_afford() else _SPARSE))
        # Only two readings with no gap between them tell what a turn costs.
        self._hurries = was_unseen and not self._hurries
        stride = min(stride, _TURNS_AFTER_A_GAP) if self._hurries else stride
        self._due = min(self.turns + stride, wanted or self.turns + stride)

    def _read(self) -> Tuple[Any, bool]:
        """A reading, and whether it is free of garbage."""
        global _lowest
        reading = meter.read()
        turns = self.turns - (self._levels[-1][0] if self._levels else 0)
        _lowest = min(_lowest, meter.level(reading))
        if meter.level(reading) - _lowest <= _GARBAGE_BYTES + _GARBAGE_BYTES_A_TURN * turns:
            return reading, True
        if self._is_tidy and self.turns < self._collected_on * _COLLECTION_SPACING:
            return reading, True
        if not meter.can_afford(meter.collection_seconds) and not self._is_owed_collection():
            return reading, False
        before = meter.level(reading)
        meter.collect()
        reading = meter.read()
        # A loop that made no garbage so far is spared the next few collections.
        self._is_tidy = before - meter.level(reading) < _GARBAGE_SHARE * (before - _lowest)
        self._collected_on, _lowest = self.turns, meter.level(reading)
        return reading, True

    def _is_owed_collection(self) -> bool:
        if journal.now() - self._read_at > 3 * meter.collection_seconds and self._levels:
            return True
        # With millions of objects, no loop of quick turns is worth a collection.
        return self.turns >= max(2, self._collected_on * _COLLECTION_SPACING) and meter.collection_seconds < 1

    def _note_level(self, level: int, resident: int) -> None:
        global latest_level
        latest_level = level
        self._levels.append((self.turns, level, resident))
        while len(self._levels) > 2 and self._levels[1][0] <= self.turns * 0.6:
            del self._levels[0]
        turn, earlier, _ = self._levels[0]
        resident_rise = _steady_rise([each for _, _, each in self._levels])
        quick = _RISE_BYTES + _RISE_BYTES_A_TURN * (self.turns - turn)
        large = _LARGE_RISE_BYTES + _TRICKLE_BYTES_A_TURN * (self.turns - turn)
        self.rising = level - earlier > min(quick, large) or resident_rise > large


def _steady_rise(levels: List[int]) -> int:
    """Resident memory swings, and takes single steps, as the allocator gives pages back and takes others."""
    third = len(levels) // 3
    if third < 2:
        return levels[-1] - levels[0]
    middle = levels[len(levels) // 2]
    return 3 * min(middle - max(levels[:third]), min(levels[-third:]) - middle)


def report_totals() -> None:
    journal.write("turns", [(loop.number, loop.turns) for loop in all_loops if loop.turns])


def _forked() -> None:
    global _busy
    _busy = threading.Lock()
    for loop in all_loops:
        loop.renew()


journal.after_fork.append(_forked)


class LibraryLoops:
    """A loop inside a library, which is a different one for each line of the user's that starts it."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._loops: Dict[Optional[Tuple[str, int]], Loop] = {}

    def tick(self, frame: FrameType, index: int, *roots: Any) -> None:
        caller = stacks.nearest_user_frame(frame)
        key = caller and (caller.f_code.co_filename, caller.f_lineno)
        if key not in self._loops:
            if not index:  # A call on one batch is no loop.
                return
            self._loops[key] = Loop(self._kind)
            self._loops[key].turns = 1
        self._loops[key].tick(frame, *roots)
