"""Tells a site that leaks ops from one that fills a cache, builds a model or walks through its parts.

All of them build again and again. A leak differs in that it builds on the same ops each time, nothing comes back to
what it built, and it lasts as long as its loop.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

from tfleaklint.confirm.graph_record import Burst, Op, Site, Visit
from tfleaklint.confirm.thresholds import FLAGGED, RELENTLESS, SPREAD_RUNS, UNFLAGGED, UNFLAGGED_SPREAD, has_stopped

_NEVER = float("inf")
_UNRUN_FLAGGED = 8
_UNRUN_ENDLESS = 2000

CACHE = "what it built was kept and run again, as from a cache"
STOPPED = "it stopped building, and its loop went on"
MODEL = "each turn built on another part of the model, so the model's size bounds it"
BUILDING = "it built a graph that was then used, with no run between its turns"
FEW = "it did not add to one graph on three turns"


@dataclass(frozen=True, slots=True)
class Judgement:
    turns: tuple[Visit, ...] = ()
    """The turns of a leak; none if it is no leak."""
    reason: str = FEW
    ran_between: bool = True


def judge(site: Site, *, flagged: bool) -> Judgement:
    enough_rounds = len(site.rounds) >= (FLAGGED if flagged else UNFLAGGED_SPREAD)
    judgement = _judge_rounds(site, flagged) if enough_rounds else Judgement()
    if judgement == Judgement() and len(site.turns) >= max(_UNRUN_FLAGGED, 2 * len(site.rounds)):
        return _judge_unrun(site, flagged)
    return judgement


def _judge_rounds(site: Site, flagged: bool) -> Judgement:
    rounds = _Rounds(site)
    relentless = len(site.rounds) >= RELENTLESS and rounds.is_steady and rounds.lasts_to_the_end
    if rounds.fill_a_cache and not relentless:
        return Judgement(reason=CACHE)
    if rounds.stopped and not (flagged and rounds.may_be_pausing):
        return Judgement(reason=STOPPED)
    repeats = rounds.repeats(FLAGGED if flagged else UNFLAGGED_SPREAD, count_new_parts=not relentless)
    if repeats >= (FLAGGED if flagged else UNFLAGGED) or (repeats >= UNFLAGGED_SPREAD and rounds.are_periodic_waste):
        return Judgement(tuple(turns[0] for turns in site.rounds))
    return Judgement(reason=MODEL if repeats < FLAGGED else FEW)


class _Rounds:
    """The turns of a site, with runs between them."""

    def __init__(self, site: Site) -> None:
        self._graph = site.graph
        self._starts = [turns[0] for turns in site.rounds]
        self._ops = [[op for turn in turns for op in turn.ops] for turns in site.rounds]
        self._next_starts = [*(turn.first_op for turn in self._starts[1:]), _NEVER]

    @cached_property
    def _gaps(self) -> list[int]:
        """How often the site's loop ran the graph after each round; the last entry is since the last round."""
        runs, threads = self._graph.runs, {turn.thread for turn in self._starts}
        during = runs[self._starts[0].runs_before : self._starts[-1].runs_before]
        places = {run.place for run in during if run.thread in threads} or {run.place for run in during}
        totals = [0, *accumulate(run.times if run.place in places else 0 for run in runs)]
        marks = [*(totals[turn.runs_before] for turn in self._starts), totals[-1]]
        return [later - earlier for earlier, later in pairwise(marks)]

    @property
    def stopped(self) -> bool:
        return has_stopped(self._gaps[:-1], self._gaps[-1])

    @property
    def may_be_pausing(self) -> bool:
        """It built through most of its loop, as under `if loss < best`."""
        return len(self._starts) >= UNFLAGGED and self._gaps[-1] < sum(self._gaps[:-1])

    @property
    def is_steady(self) -> bool:
        """A cache misses ever more rarely."""
        half = (len(self._gaps) - 1) // 2
        return sum(self._gaps[half : 2 * half]) <= 1.25 * sum(self._gaps[:half])

    @property
    def lasts_to_the_end(self) -> bool:
        since = sum(run.times for run in self._graph.runs[self._starts[-1].runs_before :])
        return not has_stopped(self._gaps[:-1], since)

    @property
    def fill_a_cache(self) -> bool:
        # The first round shares its burst with the model, which is run again whatever the site does.
        later = zip(self._ops[1:], self._next_starts[1:], strict=True)
        hits = sum(any(op.uses > 1 and op.burst.fetched_again_at >= end for op in ops) for ops, end in later)
        return hits >= max(1, len(self._ops) / 4)

    @property
    def are_periodic_waste(self) -> bool:
        """Now and then, through most of the program's runs, it builds something, runs it once and drops it."""
        spanned = sum(self._gaps[:-1])
        if spanned < max(SPREAD_RUNS, sum(run.times for run in self._graph.runs) / 2) or not self.lasts_to_the_end:
            return False
        rounds = zip(self._ops, self._next_starts, strict=True)
        return not any(op.is_variable or op.uses > 2 or op.built_on_at >= end for ops, end in rounds for op in ops)

    def repeats(self, visits: int, *, count_new_parts: bool) -> int:
        """How many rounds worked on nothing new. 0 unless some part of the graph was visited this often."""
        seen: Counter[Hashable] = Counter()
        depths = []
        for index in range(len(self._starts)):
            parts = set(self._parts(index, count_new_parts))
            depths.append(min((seen[part] for part in parts), default=index))
            seen.update(parts)
        return 1 + sum(depth > 0 for depth in depths) if max(depths) + 1 >= visits else 0

    def _parts(self, index: int, count_new_parts: bool) -> Iterator[Hashable]:
        """What a round builds on: ops older than the site, and newer variables that stay in use after the round."""
        bursts, inputs = self._work(index)
        for source in inputs:
            if source < self._starts[0].first_op or source not in self._graph.ops:
                yield source
            else:
                bursts.add(self._graph.ops[source].burst)
        if count_new_parts:
            yield from (burst for burst in bursts if self._graph.newest_heir(burst) >= self._next_starts[index])

    def _work(self, index: int) -> tuple[set[Burst], set[int]]:
        """The bursts of a whole turn of the loop and their inputs, since a leak is often spread over several lines."""
        ops = self._ops[index]
        inputs = {source for op in ops for source in op.inputs}
        if not ops or index + 1 == len(self._ops) or not self._ops[index + 1]:
            return set(), inputs
        first, following = ops[0].burst, self._ops[index + 1][0].burst
        bursts = {first}
        burst = first.following
        while burst and burst is not following and burst.ops[0].id < self._next_starts[index]:
            bursts.add(burst)
            burst = burst.following
        if index == 0:  # Its burst begins with the model, so what it took from there does not show as an input.
            inputs.update(source for op in first.ops if op.id >= ops[0].id for source in op.inputs)
        return bursts, inputs.union(*(burst.inputs for burst in bursts))


def _judge_unrun(site: Site, flagged: bool) -> Judgement:
    """A loop that builds with no run in between is most often a model's. Only what becomes of its ops can tell."""
    turns = [turn for turn in site.turns if turn.ops]
    if site.graph.has_unknown_fetches or not turns:
        return Judgement(reason=BUILDING)
    if len(site.rounds) == 1 and any(op.uses > 2 for turn in turns for op in turn.ops):
        return Judgement(reason=BUILDING)  # A table of ops, of which the program may need only a few.
    old_inputs = [frozenset(i for op in turn.ops for i in op.inputs if i < turns[0].first_op) for turn in turns]
    sightings = Counter(old_inputs)
    alike = [turn for turn, inputs in zip(turns, old_inputs, strict=True) if sightings[inputs] >= FLAGGED]
    never_run = [turn for turn in alike if not any(op.uses for op in turn.ops)]
    if flagged:
        barely_run = [turn for turn in alike if not any(op.uses > 2 for op in turn.ops)]
        leaks = len(never_run) >= max(_UNRUN_FLAGGED, len(turns) / 2) or len(barely_run) >= max(
            UNFLAGGED, len(turns) / 2
        )
    else:
        idle = [turn for turn in never_run if _stands_alone(turn.ops, turns[0].first_op)]
        leaks = len(idle) >= RELENTLESS or (len(never_run) >= _UNRUN_ENDLESS and _is_still_building(site))
    return Judgement(tuple(turns), ran_between=False) if leaks else Judgement(reason=BUILDING)


def _stands_alone(ops: list[Op], first_op: int) -> bool:
    """It is no link of a chain, no variable and no mere source, such as a placeholder that a model leaves unused."""
    own = range(ops[0].id, ops[-1].id + 1)
    return any(op.inputs for op in ops) and all(
        not op.is_variable and op.built_on_at < own.stop and all(i < first_op or i in own for i in op.inputs)
        for op in ops
    )


def _is_still_building(site: Site) -> bool:
    last, before = site.turns[-1].first_op, site.turns[-2].first_op
    return max(site.graph.ops) - last <= 2 * (last - before) and site.turns[-1].runs_before == len(site.graph.runs)
