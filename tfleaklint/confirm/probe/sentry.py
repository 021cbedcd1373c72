"""A thread beside the program. It hears the order to stop, and rests the probe where following the code costs too much.

A loop of plain Python can run ten times as slowly while it is followed. If memory is level too, the probe follows it
only now and then, and wakes at once when memory rises. The turns in between are not counted.
"""

import _thread
import sys
import time

from . import events, inspection, journal, lines, loops, memory, stopping
from .following import follower

_BEAT_SECONDS = 0.025
_SHARE = 0.04
_MOST_DEBT_SECONDS, _WAKING_DEBT_SECONDS = 0.2, 0.17
_DISCOUNT_WHILE_GROWING = 0.08
_SEASONED_TURNS = 128
_RISE_BYTES = 1 << 20

_sleep = time.sleep
_on_duty = False


class _Governor:
    def __init__(self) -> None:
        self._beat_at = self._high_at = journal.now()
        self._high = self._events = self._turns = 0
        self._between_highs = self._debt = 0.0
        self._is_resting = self._wakes_on_rise = False

    def beat(self) -> None:
        now = journal.now()
        growing = self._is_growing(now)
        # Set-up is followed whatever it costs: the loop that matters may be short, and come right after it.
        turns = sum(loop.turns for loop in loops.all_loops if loop.turns >= _SEASONED_TURNS)
        burden = (events.count - self._events) * follower.EVENT_SECONDS if turns > self._turns else 0
        self._debt += burden * (_DISCOUNT_WHILE_GROWING if growing else 1) - _SHARE * (now - self._beat_at)
        self._debt = max(0.0, min(self._debt, 2 * _MOST_DEBT_SECONDS))
        self._events, self._turns, self._beat_at = events.count, turns, now
        needed = stopping.requested or lines.unfinished or not all(each.is_forsaken() for each in inspection.active[:])
        if not self._is_resting:
            if self._debt > _MOST_DEBT_SECONDS and not needed:
                self._is_resting, self._wakes_on_rise = True, not growing
                follower.rest()
        elif needed or self._debt < _WAKING_DEBT_SECONDS or (growing and self._wakes_on_rise):
            self._is_resting = False
            self._debt = 0.0 if growing else self._debt
            follower.wake()

    def _is_growing(self, now: float) -> bool:
        resident = memory.resident()[0] or 0
        if resident > self._high + _RISE_BYTES:
            self._between_highs = now - self._high_at
            self._high, self._high_at = resident, now
        return now - self._high_at < max(0.1, 2.5 * self._between_highs)


def _patrol() -> None:
    governor = _Governor()
    began = reported = journal.now()
    while _on_duty and not sys.is_finalizing():
        _sleep(_BEAT_SECONDS)
        stopping.listen()
        governor.beat()
        follower.keep_watch()
        now = journal.now()
        if now - reported > max(0.25, (now - began) / 32):
            reported = now
            journal.write("pulse", journal.cpu_now(), memory.resident()[0])


def _guarded_patrol() -> None:
    try:
        _patrol()
    except Exception:  # The interpreter is being torn down.
        return


def start() -> None:
    global _on_duty
    _on_duty = True
    _thread.start_new_thread(_guarded_patrol, ())  # Unknown to `threading`, so that no one waits for it or counts it.


def stop() -> None:
    global _on_duty
    _on_duty = False
