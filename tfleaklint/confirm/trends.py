"""What stays of a loop's memory after warm-up, and whether that keeps rising. docs/confirm.md explains each figure."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, combinations, pairwise
from operator import attrgetter
from statistics import median
from typing import Literal, NamedTuple

from tfleaklint.confirm.process_record import Reading
from tfleaklint.confirm.thresholds import UNFLAGGED

Meter = Literal["heap", "resident", "device"]

NOISE_BYTES = 6 << 10
"""A turn's growth below this is lost in what allocators and TensorFlow's lazy set-up do."""
_UNEXPLAINED_BYTES = 12 << 10
_LEAST_RISE = {"heap": 128 << 10, "device": 128 << 10, "resident": 2 << 20}
_TRICKLE_BYTES, _TRICKLE_RISE = 1 << 10, 8 << 20
_HIDDEN_RISE, _SCATTERED_RISE = 8 << 20, 256 << 20
_TURNS_TO_SEE_THROUGH_SWINGS = 12
_WINDOWS = 4
_SLOWER, _A_LITTLE_SLOWER = 1.6, 1.15


class Point(NamedTuple):
    turn: int
    level: int


@dataclass(frozen=True, slots=True)
class Trend:
    readings: Sequence[Reading]
    meter: Meter
    warm_up: int
    """The last turn that is not judged."""
    rate: float = 0.0
    """Bytes that stay, a turn."""
    rise: int = 0
    """Bytes that stayed over all the judged turns."""
    is_steady: bool = False
    has_levelled: bool = False

    @property
    def turns(self) -> int:
        return self.readings[-1].turn

    @property
    def judged(self) -> Sequence[Reading]:
        return self.readings[bisect_left(self.readings, self.warm_up, key=attrgetter("turn")) :]

    def level(self, reading: Reading) -> int:
        return getattr(reading, self.meter) or 0

    def matters(self, rate: float, *, explained: bool) -> bool:
        """Whether this part of the rate is worth a word. A known cause makes less of it credible."""
        rise = self.rise * rate / self.rate if self.rate > 0 else 0
        if rate >= _TRICKLE_BYTES and rise >= _TRICKLE_RISE:
            return True
        least = _LEAST_RISE[self.meter] * (2 if self.turns < UNFLAGGED else 1)
        return rate >= (NOISE_BYTES if explained else _UNEXPLAINED_BYTES) and rise >= least

    @property
    def grows(self) -> bool:
        return self.is_steady and self.matters(self.rate, explained=True)

    @property
    def is_outside_the_heap(self) -> bool:
        first, last = self.readings[0].heap, self.readings[-1].heap
        return self.meter == "resident" and first is not None and last is not None and last - first < self.rise / 4

    @property
    def can_tell(self) -> bool:
        """That it is level. Over a few turns, a swing can hide a leak."""
        levels = [self.level(each) for each in self.judged]
        is_still = max(levels) - min(levels) <= 2 * _LEAST_RISE[self.meter]
        return len(levels) >= 3 and (is_still or self.turns >= _TURNS_TO_SEE_THROUGH_SWINGS)

    @property
    def is_level(self) -> bool:
        """What neither grows nor is level needs a longer run."""
        if self.is_steady and self.rate >= 2 * _UNEXPLAINED_BYTES:
            return False
        return self.has_levelled or not self.matters(self.rate, explained=self.is_steady)

    @property
    def seconds(self) -> float:
        """A turn's time."""
        return median(_per_turn(self.judged, "wall") or _per_turn(self.readings, "wall") or [0.0])

    @property
    def bytes_per_second(self) -> float:
        elapsed = self.judged[-1].wall - self.judged[0].wall
        return min(self.rise / elapsed, self.rate / (self.seconds or 1e-9)) if elapsed > 0 else 0.0

    @property
    def slows(self) -> bool:
        """Each quarter of the turns takes the processor longer than the one before, by more than other load does."""
        times = _per_turn(self.readings[1:], "cpu")
        part = len(times) // 4
        if part < 3:
            return False
        quarters = [sorted(times[start : start + part]) for start in (0, part, 2 * part, len(times) - part)]
        quickest = [quarter[part // 4] for quarter in quarters]
        is_rising = all(later > 1.1 * earlier for earlier, later in pairwise(quickest))
        return is_rising and quickest[-1] >= _SLOWER * median(quarters[0])

    @property
    def slows_a_little(self) -> bool:
        """Most turns take longer than those before them. Other load can do that too, so it needs a known cause."""
        times = _per_turn(self.readings[1:], "cpu")  # Warm-up is slow, so it can only hide a rise.
        third, pairs = len(times) // 3, list(combinations(times, 2))
        is_ordered = sum(later > earlier for earlier, later in pairs) >= 0.75 * len(pairs)
        return third >= 4 and is_ordered and median(times[-third:]) >= _A_LITTLE_SLOWER * median(times[:third])

    @property
    def is_even(self) -> bool:
        """It rises on most turns, and not only now and then, as in an inner loop whose outer one leaks."""
        pairs = [(a, b) for a, b in pairwise(self.readings) if b.turn == a.turn + 1]
        return sum(self.level(b) - self.level(a) > self.rate / 4 for a, b in pairs) >= 0.7 * len(pairs)

    def at(self, time: float) -> tuple[float, float, int]:
        """The turn, the program's own clock and the level at a moment."""
        index = min(max(bisect_left(self.readings, time, key=attrgetter("time")), 1), len(self.readings) - 1)
        a, b = self.readings[index - 1], self.readings[index]
        share = (time - a.time) / (b.time - a.time) if b.time > a.time else 0.0
        share = min(max(share, -1.0), 2.0)
        level = self.level(a) + (self.level(b) - self.level(a)) * min(max(share, 0.0), 1.0)
        return a.turn + (b.turn - a.turn) * share, a.wall + (b.wall - a.wall) * share, round(level)


def trend_of(readings: Sequence[Reading]) -> Trend:
    """By the meter that shows most. There must be a reading."""
    last = readings[-1]
    host = _by_meter(readings, "resident" if last.heap is None else "heap")
    if last.heap is not None and last.resident is not None:
        resident = _by_meter(readings, "resident")
        # Touching an array that was reserved before the loop raises resident memory too, but only to the array's end.
        taken = (last.reserved or last.heap) - (readings[0].reserved or readings[0].heap or 0)
        # With no more heap in use, it is freed memory that the allocator cannot reuse, which mostly levels off.
        is_in_use = host.grows or last.heap - (readings[0].heap or 0) >= resident.rise / 2
        is_hidden = (
            resident.rise >= (_HIDDEN_RISE if is_in_use else _SCATTERED_RISE)
            and resident.rate >= 2 * host.rate * host.is_steady
        )
        if resident.is_steady and is_hidden and taken >= resident.rise / 2:
            host = resident
    if last.device is not None and (device := _by_meter(readings, "device")).grows:
        return device if device.rate > host.rate or not host.grows else host
    return host


def _by_meter(readings: Sequence[Reading], meter: Meter) -> Trend:
    turns = readings[-1].turn
    trend = Trend(readings, meter, max(turns // 3, min(2, turns - 2), readings[0].turn))
    known = [reading for reading in trend.judged if getattr(reading, meter) is not None]
    clean = [reading for reading in known if reading.collected]
    seen = [Point(each.turn, trend.level(each)) for each in known]
    points = [Point(each.turn, trend.level(each)) for each in clean] if len(clean) >= 3 else seen
    if len(points) < 2:
        return trend
    floor = _floor(points)
    slopes = _slopes(floor)
    rate, rise = median(slopes) if len(slopes) > 2 else min(slopes), floor[-1].level - floor[0].level
    has_levelled = _has_levelled(floor, slopes)
    # What the collector has not seen may be garbage.
    is_steady = (
        len(clean) >= 3
        and len(slopes) >= 2
        and rate > 0
        and not has_levelled
        and _keeps_rising(seen, floor, slopes, rate)
    )
    rise = min(rise, round(1.5 * rate * (floor[-1].turn - floor[0].turn)))  # One large block is no growth.
    if known[0].stretch != known[-1].stretch:
        rate = min(rate, _counted_rate(known, trend))
    return replace(trend, rate=rate, rise=rise, is_steady=is_steady, has_levelled=has_levelled)


def _floor(points: Sequence[Point]) -> list[Point]:
    """What is never given back: the lowest level from each turn on."""
    levels = list(accumulate((point.level for point in reversed(points)), min))
    return [Point(point.turn, level) for point, level in zip(points, reversed(levels), strict=True)]


def _slopes(floor: Sequence[Point]) -> list[float]:
    first, last = floor[0].turn, floor[-1].turn
    marks = (first + (last - first) * window / _WINDOWS for window in range(_WINDOWS + 1))
    edges = sorted({min(floor, key=lambda point: abs(point.turn - mark)) for mark in marks})
    return [(b.level - a.level) / (b.turn - a.turn) for a, b in pairwise(edges)]


def _keeps_rising(points: Sequence[Point], floor: Sequence[Point], slopes: Sequence[float], rate: float) -> bool:
    # The end of a sawtooth rises too, but by no more than its teeth are high.
    swings = sorted(point.level - low.level for point, low in zip(points, _floor(points), strict=True))
    if floor[-1].level - floor[0].level <= 2 * swings[len(swings) * 17 // 20]:
        return False
    # A cache that fills misses ever more rarely.
    half = len(slopes) // 2
    is_fading = len(slopes) == _WINDOWS and all(later < 0.85 * earlier for earlier, later in pairwise(slopes))
    if is_fading or max(slopes[-half:]) < min(slopes[:half]) / 2:
        return False
    return slopes[-1] >= rate / 4 and sum(slope < rate / 4 for slope in slopes) <= (len(slopes) == _WINDOWS)


def _has_levelled(floor: Sequence[Point], slopes: Sequence[float]) -> bool:
    """It rose, and then stood for longer than it ever had."""
    pace = median(slopes) / 10
    rises = [b.turn for a, b in pairwise(floor) if b.level - a.level > pace * (b.turn - a.turn)]
    gaps = [later - earlier for earlier, later in pairwise([floor[0].turn, *rises])]
    return bool(rises) and floor[-1].turn - rises[-1] > 2 * max(gaps) + 2


def _counted_rate(readings: Sequence[Reading], trend: Trend) -> float:
    pairs = [(a, b) for a, b in pairwise(readings) if a.stretch == b.stretch]
    turns = sum(b.turn - a.turn for a, b in pairs)
    return max(sum(trend.level(b) - trend.level(a) for a, b in pairs) / turns, 0.0) if turns else float("inf")


def _per_turn(readings: Sequence[Reading], clock: str) -> list[float]:
    pairs = ((a, b) for a, b in pairwise(readings) if a.stretch == b.stretch)
    return [(getattr(b, clock) - getattr(a, clock)) / (b.turn - a.turn) for a, b in pairs]
