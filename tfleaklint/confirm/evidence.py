"""Turns the turns of a leak into figures: growth per turn, samples to plot, and a projection."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations
from statistics import median
from typing import Any, NamedTuple

from tfleaklint.confirm.count_growth import Measure
from tfleaklint.confirm.graph_record import Site, Turn
from tfleaklint.confirm.recording import Count
from tfleaklint.confirm.thresholds import is_decisive

PROJECTED_TURNS = 10_000
MOST_SAMPLES = 32


class Sample(NamedTuple):
    turn: int
    time: float
    memory: int | None
    amount: int
    """How many there are after this turn."""


@dataclass(frozen=True, slots=True)
class Growth:
    measure: Measure
    samples: Sequence[Sample]
    refusal: str | None = None
    ran_between: bool = True

    @property
    def turns(self) -> int:
        return self.samples[-1].turn

    @property
    def per_turn(self) -> float:
        # The first turn may hold some set-up, and the last may have been cut short.
        first, last = self.samples[0], self.samples[-2 if len(self.samples) > 2 else -1]
        rate = round((last.amount - first.amount) / max(last.turn - first.turn, 1), 2)
        return int(rate) if rate == int(rate) else rate

    def is_decisive(self, rarity: int = 1) -> bool:
        """`rarity` asks for so many times the usual number of turns."""
        first, last = self.samples[min(1, len(self.samples) - 1)], self.samples[-1]
        return is_decisive(self.turns // rarity, last.time - first.time, (last.memory or 0) - (first.memory or 0))


def node_samples(turns: Sequence[Turn], sites: Sequence[Site]) -> list[Sample]:
    """The nodes that `sites` had built by the end of each of `turns`."""
    starts = [turn.time for turn in turns]
    added = [0] * len(turns)
    for site in sites:
        # A site may come before the one that marks the turns.
        shift = 1 if site.turns[0].time < starts[0] else 0
        for turn in site.turns:
            added[min(bisect_right(starts, turn.time) - 1 + shift, len(turns) - 1)] += len(turn.ops)
    totals = zip(turns, accumulate(added), strict=True)
    return [Sample(number, turn.time, turn.memory, total) for number, (turn, total) in enumerate(totals, 1)]


def count_samples(counts: Sequence[Count], kind: str) -> list[Sample]:
    """Each element that enters a cache is a turn, though not each is reported."""
    return [
        Sample(count.value if kind == "elements" else number, count.time, count.memory, count.value)
        for number, count in enumerate(counts, 1)
    ]


def evidence_of(growth: Growth) -> dict[str, Any]:
    rows = _rows(growth.samples)
    last = growth.samples[-1]
    steady = rows[1:] if len(rows) > 3 else rows  # The first turn warms everything up.
    memory_slope, time_slope = _slope(steady, "memory_bytes"), _slope(steady, "seconds")
    remaining = PROJECTED_TURNS - growth.turns
    seconds = median(row["seconds"] for row in rows[-3:])
    return {
        "turns": growth.turns,
        f"{growth.measure.kind}_per_turn": growth.per_turn,
        "counted": growth.measure.kind,
        "count": last.amount,
        "bytes_per_turn": None if memory_slope is None else round(memory_slope),
        "ran_between_turns": growth.ran_between,
        "error": growth.refusal,
        "samples": rows,
        "projection": {
            "turns": PROJECTED_TURNS,
            "count": round(last.amount + growth.per_turn * remaining),
            "added_memory_bytes": None if memory_slope is None else round(memory_slope * PROJECTED_TURNS),
            "seconds_per_turn": round(max(seconds + (time_slope or 0) * remaining, 0), 6),
        },
    }


def _rows(samples: Sequence[Sample]) -> list[dict[str, Any]]:
    """Evenly spaced samples. A turn's time runs to the start of the next, so the last turn repeats the one before."""
    count = min(len(samples), MOST_SAMPLES)
    rows = []
    for position in range(count):
        index = round(position * (len(samples) - 1) / max(count - 1, 1))
        sample, following = samples[index], min(index + 1, len(samples) - 1)
        start, end = samples[following - 1], samples[following]
        seconds = round((end.time - start.time) / max(end.turn - start.turn, 1), 6)
        rows.append({"turn": sample.turn, "count": sample.amount, "memory_bytes": sample.memory, "seconds": seconds})
    return rows


def _slope(rows: list[dict[str, Any]], column: str) -> float | None:
    """The median of the slopes between all pairs, which one pause or one large allocation does not move."""
    known = [row for row in rows if row[column] is not None]
    slopes = [(b[column] - a[column]) / (b["turn"] - a["turn"]) for a, b in combinations(known, 2)]
    return max(float(median(slopes)), 0.0) if slopes else None
