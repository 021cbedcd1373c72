"""Turns the turns of a leak into figures: growth per turn, samples to plot, and a projection."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, combinations
from statistics import median
from typing import Any, NamedTuple

from tfleaklint.confirm.causes import Cause
from tfleaklint.confirm.graph_record import Site, Visit
from tfleaklint.confirm.measures import BYTES, TIME, Measure
from tfleaklint.confirm.recording import Count
from tfleaklint.confirm.studies import Study
from tfleaklint.confirm.thresholds import is_decisive

PROJECTED_TURNS = 10_000
MOST_SAMPLES = 32


class Sample(NamedTuple):
    turn: int
    time: float
    memory: int | None
    amount: float
    """How many there are after this turn."""


@dataclass(frozen=True, slots=True)
class Growth:
    measure: Measure
    samples: Sequence[Sample]
    refusal: str | None = None
    ran_between: bool = True
    study: Study | None = None
    """The loop in which it was seen."""
    bytes_per_turn: float | None = None
    holder: str | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)

    @property
    def turns(self) -> int:
        return self.samples[-1].turn

    @property
    def per_turn(self) -> float:
        if self.measure is BYTES:
            return round(self.bytes_per_turn or 0)
        # The first turn may hold some set-up, and the last may have been cut short.
        first, last = self.samples[0], self.samples[-2 if len(self.samples) > 2 else -1]
        rate = round((last.amount - first.amount) / max(last.turn - first.turn, 1), 6 if self.measure is TIME else 2)
        return int(rate) if rate == int(rate) else rate

    def is_decisive(self, rarity: int = 1) -> bool:
        """`rarity` asks for so many times the usual number of turns."""
        first, last = self.samples[min(1, len(self.samples) - 1)], self.samples[-1]
        return is_decisive(self.turns // rarity, last.time - first.time, (last.memory or 0) - (first.memory or 0))

    def within(self, study: Study, rate: float) -> Growth:
        """With the memory and the clock of its loop, of whose growth `rate` is its own."""
        marks = [study.trend.at(sample.time) for sample in self.samples]
        turns_each = (marks[-1][0] - marks[0][0]) / max(self.turns - self.samples[0].turn, 1)
        if abs(turns_each - 1) < 0.15 or turns_each <= 0:
            turns_each = 1
        samples = [s._replace(time=wall, memory=level) for s, (_, wall, level) in zip(self.samples, marks, strict=True)]
        return replace(self, samples=samples, study=study, bytes_per_turn=max(rate, 0) * turns_each)


def byte_growth(study: Study, causes: Sequence[Cause], holder: str | None) -> Growth:
    trend, rate = study.trend, sum(cause.rate for cause in causes)
    samples = [Sample(each.turn, each.wall, trend.level(each), round(rate * each.turn)) for each in trend.readings]
    return Growth(BYTES, samples, study=study, bytes_per_turn=rate, holder=holder)


def node_samples(turns: Sequence[Visit], sites: Sequence[Site]) -> list[Sample]:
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
    last, trend = growth.samples[-1], growth.study.trend if growth.study else None
    steady = rows[len(rows) // 3 :] if len(rows) > 3 else rows  # Warm-up looks like growth.
    rate = _slope(steady, "memory_bytes") if growth.bytes_per_turn is None else growth.bytes_per_turn
    seconds = median(row["seconds"] for row in rows[-3:])
    # A line through the noise of a few turns would promise minutes a turn.
    slowing = (_slope(steady, "seconds") or 0) if trend is None or trend.slows else 0
    remaining = PROJECTED_TURNS - growth.turns
    return {
        "turns": growth.turns,
        f"{growth.measure.kind}_per_turn": growth.per_turn,
        "counted": growth.measure.kind,
        "count": last.amount,
        "bytes_per_turn": None if rate is None else round(rate),
        "holder": growth.holder,
        "memory": trend.meter if trend else "resident",
        "loop": growth.study.name if growth.study else None,
        "ran_between_turns": growth.ran_between,
        "error": growth.refusal,
        "samples": rows,
        "projection": {
            "turns": PROJECTED_TURNS,
            "count": round(last.amount + growth.per_turn * remaining),
            "added_memory_bytes": None if rate is None else round(rate * PROJECTED_TURNS),
            "seconds_per_turn": round(max(seconds + slowing * remaining, 0), 6),
        },
        **growth.extra,
    }


def _rows(samples: Sequence[Sample]) -> list[dict[str, Any]]:
    """Evenly spaced samples. A turn's time runs to the start of the next, so the last turn repeats the one before."""
    count = min(len(samples), MOST_SAMPLES)
    turns, rows = [sample.turn for sample in samples], []
    marks = (turns[0] + position * (turns[-1] - turns[0]) / max(count - 1, 1) for position in range(count))
    for index in sorted({max(bisect_right(turns, mark + 0.5) - 1, 0) for mark in marks}):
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
