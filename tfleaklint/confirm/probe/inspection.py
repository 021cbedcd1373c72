"""A closer look at a loop whose memory is rising: on which lines it rises, and what holds it.

An inspection takes a census of the program's objects, reads memory after every line for some turns, and takes a second
census. It then follows the holders that grew, to see which line adds to them. Inspections come ever more rarely.
"""

import sys
import threading
from types import FrameType
from typing import Any, Callable, Dict, List, Optional, Tuple

from . import holders, journal, meter, stacks

_MOST_READINGS_OF_A_LINE = 200
_MOST_LINES = 40
_LONGEST_SECONDS = 1.0
_COLLECT_ABOVE_BYTES = 16384
_BYTES_OF_A_SIGN = 16384
_ALWAYS_FROM_TURN = 8
_SPACING = 1.5
_WIDE_SPACING, _WIDE_FROM_BYTES = 16, 12288

Place = Tuple[stacks.Location, ...]

counters: Dict[str, Callable[[], int]] = {"threads": threading.active_count}
"""Figures that rise while something other than the user's objects holds memory."""
conditions: Dict[str, Callable[[], bool]] = {}
"""States in which TensorFlow records all that a turn does."""
active: List["Inspector"] = []
on_begin: List[Callable[[], None]] = []

_thread = threading.local()
_busy = threading.Lock()
_last: Dict[str, int] = {}
_next_wide_search = [8]


class Inspector:
    """The inspections of one loop."""

    def __init__(self, loop: int) -> None:
        self._loop = loop
        self._next = 2
        self.is_tidy = False
        """The collector has just run."""
        self._wide: holders.Wide = ()
        self._reset()

    def _reset(self) -> None:
        self._census: Optional[holders.Census] = None
        self._counts: Dict[str, int] = {}
        self._ledger: Optional[Dict[Place, Dict[str, int]]] = None
        self._readings: Dict[Tuple[str, int], int] = {}
        self._followed: List[holders.Followed] = []
        self._first = self._metered_from = 0
        self._began = self._heard = self._pause = 0.0

    def abandon(self) -> None:
        if self in active:
            active.remove(self)
            self._followed = []  # What this frees is the program's.
            with meter.own_memory():
                self._reset()

    def is_forsaken(self) -> bool:
        """Its loop seems to have ended."""
        return journal.now() - self._heard > 2 + 5 * self._pause

    def leave_turn(self) -> None:
        if active:
            _settle(None)

    def between_turns(self, turn: int, rising: bool, frame: FrameType, roots: Tuple[Any, ...]) -> Optional[int]:
        """Gives the turn on which it must be called again, if there is one."""
        self._pause, self._heard = journal.now() - self._heard if self._heard else 5.0, journal.now()
        for other in [other for other in active if other.is_forsaken()]:
            other.abandon()
        wanted = None
        if self not in active:
            if (
                rising
                and turn >= self._next
                and (turn >= _ALWAYS_FROM_TURN or self._pause > 0.05 or meter.can_afford())
            ):
                wanted = self._begin(turn, frame, roots)
        elif self._census is None:
            self.abandon()
        elif self._ledger is None:
            # Reading a function's variables keeps their values for one more turn, which would count against a line.
            self._ledger, self._metered_from = {}, turn
            wanted = turn + 1
        elif turn >= self._first * _SPACING or journal.now() - self._began > _LONGEST_SECONDS:
            wanted = self._finish(turn, frame, roots)
        if active:
            _restart()
        return wanted

    def _begin(self, turn: int, frame: FrameType, roots: Tuple[Any, ...]) -> int:
        holders.let_go(frame)
        with meter.own_memory(self.is_tidy):
            self._census = holders.take_census(frame, roots, self._wide)
        self._counts = {name: count() for name, count in counters.items()}
        self._first, self._began = turn, journal.now()
        self._next = int(turn * _SPACING) + 1
        active.append(self)
        for callback in on_begin:
            callback()
        return turn + 1

    def _finish(self, turn: int, frame: FrameType, roots: Tuple[Any, ...]) -> Optional[int]:
        holders.let_go(frame)
        with meter.own_memory(self.is_tidy):
            self._report(turn, frame, roots)
            self._census = self._ledger = None
        turns = turn - self._first
        self._next = int(turn * _SPACING)
        if self._followed:
            return turn + turns
        self.abandon()
        return None

    def _report(self, turn: int, frame: FrameType, roots: Tuple[Any, ...]) -> None:
        grown, self._followed = holders.compare(self._census or {}, frame, roots, self._wide)
        signs = {name: count() - self._counts.get(name, 0) for name, count in counters.items()}
        signs.update((name, turn - self._first) for name, holds in conditions.items() if holds())
        signs = {name: rise for name, rise in signs.items() if rise > 0}
        ledger = sorted((self._ledger or {}).items(), key=lambda entry: -_weight(entry[1]))
        lines = [(stacks.name_of(place), sums) for place, sums in ledger[:_MOST_LINES]]
        journal.write("inspection", self._loop, self._first, self._metered_from, turn, lines, signs, grown)
        large = [holder["name"] for holder in grown if holder["bytes"] >= 1024 * (turn - self._first)]
        if self._wide:  # From now on, only the libraries in which something grew.
            self._wide = tuple({name.partition(".")[0] for name in large if name.partition(".")[0] in sys.modules})
        elif not signs and not large and turn >= _next_wide_search[0] and _is_large(ledger, turn - self._metered_from):
            self._wide, _next_wide_search[0] = ("",), turn * _WIDE_SPACING

    def wants_reading(self, line: Tuple[str, int]) -> bool:
        if self._ledger is None:
            return False
        count = self._readings[line] = self._readings.get(line, 0) + 1
        return count <= _MOST_READINGS_OF_A_LINE

    def book(self, place: Place, changes: Dict[str, int]) -> None:
        if self._ledger is not None:
            sums = self._ledger.setdefault(place, {})
            for name, change in changes.items():
                sums[name] = sums.get(name, 0) + change

    def follow(self, place: Optional[Place]) -> None:
        self._followed = [followed for followed in self._followed if not followed.is_dropped()]
        for followed in [followed for followed in self._followed if followed.has_grown()]:
            if place:
                journal.write("added", self._loop, followed.name, stacks.name_of(place))
                self._followed.remove(followed)

    def wants_place(self, line: Tuple[str, int]) -> bool:
        return self.wants_reading(line) or bool(self._followed)


def on_line(frame: Optional[FrameType]) -> None:
    """The thread goes on with this frame's line, or leaves the user's code."""
    line = (frame.f_code.co_filename, frame.f_lineno) if frame else ("", 0)
    wanted = [inspector for inspector in active if inspector.wants_place(line)]
    if (wanted or getattr(_thread, "place", None)) and _busy.acquire(False):
        try:
            with meter.own_time(True):
                _settle(stacks.place_of(frame) if frame and wanted else None)
        finally:
            _busy.release()


def _settle(following: Optional[Place]) -> None:
    """Book what has changed to the line that the thread has just run."""
    global _last
    place, _thread.place = getattr(_thread, "place", None), following
    for inspector in list(active):
        inspector.follow(place)
    if not any(inspector._ledger is not None for inspector in active):
        return
    now = _levels()
    if now["level"] - _last.get("level", 0) > _COLLECT_ABOVE_BYTES and meter.can_afford(meter.collection_seconds):
        meter.collect()
        now = _levels()
    changes = {name: figure - _last[name] for name, figure in now.items() if figure != _last.get(name, figure)}
    for inspector in list(active):
        inspector.book(place or (), changes)
    _last = now


def _restart() -> None:
    global _last
    _last = _levels()


def _levels() -> Dict[str, int]:
    reading = meter.read()
    figures = {name: count() for name, count in counters.items()}
    return dict(figures, level=meter.level(reading), resident=reading.resident or 0)


def _is_large(ledger: List[Tuple[Place, Dict[str, int]]], turns: int) -> bool:
    """Whether so much stayed that a search of every library, which takes a second, is worth it."""
    return sum(sums.get("level", 0) for _, sums in ledger) >= _WIDE_FROM_BYTES * turns


def _weight(sums: Dict[str, int]) -> int:
    return sum(
        abs(amount) * (1 if name in ("level", "resident") else _BYTES_OF_A_SIGN) for name, amount in sums.items()
    )


def _forked() -> None:
    global _busy
    _busy = threading.Lock()
    active.clear()


journal.after_fork.append(_forked)
