"""The plain answer with which every run ends: level, or so much a turn, or too short to tell."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal

from tfleaklint.confirm.machine import machine_memory
from tfleaklint.confirm.recording import Recording
from tfleaklint.confirm.results import Answer, ChartPoint, LoopSummary
from tfleaklint.confirm.studies import Studies, Study, fittest
from tfleaklint.confirm.thresholds import UNFLAGGED
from tfleaklint.confirm.wording import counted, duration, per, size

_TOO_SHORT = "The run was too short to tell"
_LEAST_LEVEL_TURNS = 8


def summary_of(study: Study) -> LoopSummary:
    trend = study.trend
    first = trend.readings[0]
    points = [ChartPoint(first.turn, trend.level(first), None)]
    for a, b in pairwise(trend.readings):
        seconds = (b.wall - a.wall) / (b.turn - a.turn) if a.stretch == b.stretch else None
        points.append(ChartPoint(b.turn, trend.level(b), seconds))
    state: Literal["level", "grows", "unclear"] = "level" if trend.is_level and trend.can_tell else "unclear"
    return LoopSummary(
        study.keys,
        study.name,
        study.noun,
        study.loop.turns,
        "grows" if trend.grows else state,
        trend.rate,
        trend.seconds,
        trend.meter,
        trend.warm_up,
        tuple(points),
    )


def answer_of(studies: Studies, recording: Recording, leaking: Sequence[Study]) -> Answer:
    """`leaking` are the loops of the confirmed findings."""
    if leaking:
        study = max(leaking, key=lambda each: (each.trend.grows, each.trend.bytes_per_second))
        if not study.trend.is_level or study.trend.is_steady:
            return Answer("grows", (*_growth(study),), summary_of(study))
    main = studies.main()
    if main is None:
        return Answer("unclear", (_without_loop(recording),), None)
    filled = tuple(dict.fromkeys(_filled_on_purpose(studies, main)))
    lasting = [each for each in studies if each.loop.seconds >= main.loop.seconds / 2]
    if best := fittest((each, cause) for each in lasting for cause in each.causes if not each.is_wanted(cause)):
        study, cause = best
        if cause.holder and study.is_bounded(cause):
            holder = cause.holder
            full = size((holder.capacity or 0) * holder.bytes / holder.elements, 2)
            line = f"Memory rises by {_pace(study)} while `{holder.name}` fills, and will level off"
            return Answer(
                "level", (f"{line} at its {holder.capacity:,} elements, about {full}.", *filled), summary_of(study)
            )
        if study.is_long_enough and cause.is_worth_a_finding(study.trend):
            return Answer("grows", (*_growth(study), *filled), summary_of(study))
        if study.is_long_enough:
            line = f"Memory creeps up by {_pace(study)}, which only a longer run can tell from warm-up. {_time(study)}"
            return Answer("unclear", (line, *filled), summary_of(study))
    rising = [each for each in lasting if not each.trend.is_level and not each.is_set_up]
    if rising:
        study = min(rising, key=lambda each: (not each.trend.is_steady, each.trend.turns))
        how = "" if study.trend.is_steady else " unevenly"
        line = f"{_TOO_SHORT} a leak from warm-up or a buffer that fills: memory rose{how} by {_pace(study)}"
        return Answer("unclear", (f"{line}, over {_extent(study)}.", *filled), summary_of(study))
    if main.trend.turns < _LEAST_LEVEL_TURNS or not main.trend.can_tell:
        line = f"{_TOO_SHORT}: {main.name} had {_extent(main)}, and it takes about {UNFLAGGED}."
        return Answer("unclear", (line,), summary_of(main))
    return Answer("level", (_level(main), *filled), summary_of(main))


def _extent(study: Study) -> str:
    return counted(study.loop.turns, study.noun)


def _pace(study: Study) -> str:
    return f"{size(study.trend.rate)} {per(study.noun)} of {study.name}"


def _time(study: Study) -> str:
    more = ", and ever longer" if study.trend.slows else ""
    return f"{per(study.noun).capitalize()} takes {duration(study.trend.seconds)}{more}."


def _growth(study: Study) -> tuple[str, ...]:
    trend = study.trend
    line = f"{'GPU memory' if trend.meter == 'device' else 'Memory'} grows by {_pace(study)}. {_time(study)}"
    if trend.meter == "device" or trend.bytes_per_second <= 0 or trend.rate <= 0:
        return (line,)
    free = machine_memory().free
    turns = counted(float(f"{free / trend.rate:.2g}"), study.noun)
    time = duration(free / trend.bytes_per_second)
    return line, f"At that rate, the {size(free, 2)} of free memory would run out in {time}, or {turns}."


def _level(study: Study) -> str:
    trend = study.trend
    if trend.grows:
        return f"Memory rose only while {study.name} gathered its results. {_time(study)}"
    kept = f" ({size(trend.rate, 1)} {per(study.noun)} stay)" if trend.is_steady and trend.rate >= 500 else ""
    how = "levelled off" if trend.has_levelled and trend.matters(trend.rate, explained=True) else "is level"
    return f"Memory {how} over {_extent(study)} of {study.name}{kept}. {_time(study)}"


def _filled_on_purpose(studies: Studies, main: Study) -> Iterator[str]:
    for study in studies:
        for cause in study.causes:
            if cause.holder and study is not main and study.is_long_enough and study.is_wanted(cause):
                total = size(cause.rate * study.loop.turns, 2)
                yield f"{study.name[0].upper()}{study.name[1:]} put {total} into `{cause.holder.name}`, and ended."


def _without_loop(recording: Recording) -> str:
    line = f"{_TOO_SHORT}: no loop turned, and no function was called again and again."
    pulses = max(
        (process.pulses for process in recording.processes), key=lambda each: each[-1][1] if each else 0, default=[]
    )
    if len(pulses) < 8:
        return line
    middle = next(pulse for pulse in pulses if pulse[0] >= (pulses[0][0] + pulses[-1][0]) / 2)
    (start, before), (end, after) = middle, pulses[-1]
    return f"{line} Over the last {duration(end - start)}, resident memory went from {size(before)} to {size(after)}."
