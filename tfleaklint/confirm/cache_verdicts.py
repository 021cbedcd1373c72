"""Verdicts on `Dataset.cache()`: whether its source ends, and whether it fits."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import mean

from tfleaklint.confirm.assessment import Assessment
from tfleaklint.confirm.evidence import PROJECTED_TURNS, Growth, Sample, count_samples
from tfleaklint.confirm.machine import machine_memory
from tfleaklint.confirm.measures import ENDLESS_CACHE, WHOLE_CACHE
from tfleaklint.confirm.recording import Cache, Count
from tfleaklint.confirm.thresholds import FLAGGED, RARITY_WITHOUT_PROOF, UNFLAGGED
from tfleaklint.confirm.wording import counted, size

_ENDLESS = -1
_HOLDER = "the dataset's cache"
_LARGE_SHARE = 0.1
_LEAST_BYTES = 16 << 20
_TOO_FEW = "too few elements entered the cache"


def judge_endless(cache: Cache | None, counts: Sequence[Count], executions: int) -> Assessment:
    if cache and (cache.is_exhausted or cache.length >= 0):
        return Assessment("not-confirmed", reason="its source has an end", executions=1, settled=True)
    is_proved = cache is not None and cache.length == _ENDLESS
    if not counts or counts[-1].value < (FLAGGED if is_proved else UNFLAGGED):
        return Assessment("not-reached", reason=_TOO_FEW, executions=executions)
    each = mean(count.detail for count in counts)
    growth = Growth(ENDLESS_CACHE, count_samples(counts, "elements"), bytes_per_turn=each, holder=_HOLDER)
    return Assessment("confirmed", growth, settled=growth.is_decisive(1 if is_proved else RARITY_WITHOUT_PROOF))


def judge_size(cache: Cache | None, counts: Sequence[Count], executions: int) -> Assessment:
    if cache is None or (cache.element_bytes is None and not counts) or (cache.length < 0 and not counts):
        return Assessment("not-reached", reason=_TOO_FEW if cache else "it never ran", executions=executions)
    each = round(mean(count.detail for count in counts) if cache.element_bytes is None else cache.element_bytes)
    seen = counts[-1].value if counts else 0
    length = cache.length if cache.length >= 0 else seen if cache.is_exhausted else None
    machine, total = machine_memory().total, each * (seen if length is None else length)
    figures = {
        "bytes_per_element": each,
        "length": length,
        "full_bytes": None if length is None else total,
        "machine_bytes": machine,
    }
    # A trial run often reads a sample of the data, so large elements count even if there are few.
    large = _LARGE_SHARE * machine
    if total >= large or (total >= _LEAST_BYTES and each * PROJECTED_TURNS >= large):
        samples = count_samples(counts, "elements") or [Sample(length or 0, 0.0, None, length or 0)]
        growth = Growth(WHOLE_CACHE, samples, bytes_per_turn=each, holder=_HOLDER, extra=figures)
        return Assessment("confirmed", growth, settled=length is not None or total >= large)
    reason = size_phrase(figures, seen)
    return Assessment("not-confirmed", reason=reason, executions=1, settled=length is not None, figures=figures)


def size_phrase(figures: dict[str, int | None], seen: int) -> str:
    each, length, machine = figures["bytes_per_element"] or 0, figures["length"], figures["machine_bytes"] or 1
    total = each * (seen if length is None else length)
    extent = f"the first {counted(seen, 'element')}, of an unknown number," if length is None else f"all {length:,}"
    share = total / machine
    part = f"{share:.2g} times" if share >= 2 else "less than 0.1% of" if share < 0.001 else f"{share:.1%} of"
    return f"{size(each)} an element; {extent} take {size(total)}, {part} this machine's {size(machine, 2)}"
