"""Judges the leaks that are counted and not seen in a graph: models, sessions, traces, stages and cached elements."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

from tfleaklint.confirm.recording import Count, Tally
from tfleaklint.confirm.thresholds import FLAGGED, RELENTLESS, has_stopped


def rises(counts: Sequence[Count]) -> list[Count]:
    """The counts that were higher than all before. A pool that is full has no more of them."""
    highs: list[Count] = []
    for count in counts:
        if not highs or count.value > highs[-1].value:
            highs.append(count)
    return highs


def flagged_growth(tally: Tally, hits: Sequence[float]) -> list[Count]:
    """One count for each execution of the flagged statement that set a new high; none if it has levelled off."""
    highs = rises(tally.counts)
    if not hits:
        return highs if len(highs) >= FLAGGED else []
    by_hit = {bisect_right(hits, count.time): count for count in highs}
    gaps = [later - earlier for earlier, later in pairwise(by_hit)]
    if len(by_hit) < FLAGGED or has_stopped(gaps, len(hits) - max(by_hit)):
        return []
    return list(by_hit.values())


def unflagged_growth(tally: Tally, end: float) -> list[Count]:
    """Growth that no cache, ensemble or pipeline under construction explains, and that was still going on at `end`."""
    highs = rises(tally.counts)
    if tally.kind == "stages":  # A pipeline is built stage by stage too, but is not read in between.
        highs = list({count.detail: count for count in highs}.values())
    if len(highs) < RELENTLESS or tally.kind in ("functions", "elements"):
        return []
    if tally.kind == "models" and highs[-1].detail < len(highs) / 2:  # They are kept, so they may be wanted.
        return []
    if has_stopped([later.time - earlier.time for earlier, later in pairwise(highs)], end - highs[-1].time):
        return []
    return highs if len(highs) >= len(tally.counts) / 2 else []
