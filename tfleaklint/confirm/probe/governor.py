"""Decides when following the program's code costs too much, and the probe must rest.

A followed loop can take twice as long, and ten times if it is plain Python. Once it has shown that it is level, it is
followed only for a share of the time, and again at once when memory rises. The turns in between are not counted.
"""

from collections import deque
from typing import NamedTuple

SEASONED_TURNS = 128
"""Set-up and young loops are followed whatever it costs: the loop that matters may be short."""
_SHARE = 0.02
_MOST_DEBT_SECONDS = 0.02
_GRACE_WHILE_GROWING_SECONDS, _DISCOUNT_WHILE_GROWING = 0.2, 0.025
_LEAST_TURNS = 4
"""Fewer between two rests would not tell what a turn costs."""
_RISE_BYTES = 1 << 20
_BEATS_OF_A_FLOOR = 4
_PAUSES_KEPT = 8


class Beat(NamedTuple):
    """`work` is the program's processor time, so that other load on the machine changes no decision."""

    work: float
    cost: float
    seasoned_turns: int
    heap: int
    resident: int
    is_needed: bool


class Governor:
    def __init__(self, first: Beat) -> None:
        self.rests = False
        self._last = first
        self._heap, self._resident, self._rose_at = first.heap, first.resident, first.work
        self._pauses = deque([0.0, 0.0], _PAUSES_KEPT)
        self._debt = 0.0
        self._residents = deque([first.resident], _BEATS_OF_A_FLOOR)
        self._woke_on_turn = 0
        self._wakes_on_rise = False

    def hear(self, beat: Beat) -> None:
        last, self._last = self._last, beat
        growing = self._is_growing(beat)
        if beat.seasoned_turns > last.seasoned_turns and not self.rests and not beat.is_needed:
            self._debt += (beat.cost - last.cost) * (_DISCOUNT_WHILE_GROWING if growing else 1)
        self._debt = max(0.0, self._debt - _SHARE * (beat.work - last.work))
        grace = _GRACE_WHILE_GROWING_SECONDS if growing else 0.0
        if not self.rests:
            has_seen_enough = beat.seasoned_turns >= self._woke_on_turn + _LEAST_TURNS
            self.rests = self._debt > grace + _MOST_DEBT_SECONDS and has_seen_enough and not beat.is_needed
            self._wakes_on_rise = not growing
        elif growing and self._wakes_on_rise:
            self.rests, self._debt = False, 0.0
        elif beat.is_needed or self._debt <= grace:
            self.rests, self._woke_on_turn = False, beat.seasoned_turns

    def _is_growing(self, beat: Beat) -> bool:
        self._residents.append(beat.resident)
        resident = min(self._residents)  # A beat falls anywhere in a step, whose tensors come and go.
        if beat.heap > self._heap + _RISE_BYTES or resident > self._resident + _RISE_BYTES:
            self._heap, self._resident = max(self._heap, beat.heap), max(self._resident, resident)
            self._pauses.append(beat.work - self._rose_at if beat.seasoned_turns else 0.0)  # Set-up has no epochs.
            self._rose_at = beat.work
        # A leak that comes once an epoch has had such a pause before. A single step up has not.
        return beat.work - self._rose_at < max(0.1, 2.5 * sorted(self._pauses)[-2])
