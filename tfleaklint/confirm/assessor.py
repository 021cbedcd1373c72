"""Holds each finding against a recording. A count confirms nothing unless bytes or time grow with it."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from statistics import median

from tfleaklint.confirm import cache_verdicts, graph_growth
from tfleaklint.confirm.assessment import Assessment
from tfleaklint.confirm.causes import Cause
from tfleaklint.confirm.claims import Claim
from tfleaklint.confirm.count_growth import flagged_growth, rises
from tfleaklint.confirm.evidence import Growth, Sample, byte_growth, count_samples, node_samples
from tfleaklint.confirm.graph_record import Site, Visit
from tfleaklint.confirm.measures import BYTES, ENDLESS_CACHE, NODES, TIME, WHOLE_CACHE
from tfleaklint.confirm.places import Lines
from tfleaklint.confirm.probe.lines import MOST_HITS
from tfleaklint.confirm.process_record import Process, Reading, Stack
from tfleaklint.confirm.recording import Count, Recording, Tally
from tfleaklint.confirm.studies import Studies, Study, fittest, in_step
from tfleaklint.confirm.thresholds import FLAGGED, RARITY_WITHOUT_PROOF, is_decisive, is_replaced
from tfleaklint.confirm.trends import trend_of
from tfleaklint.confirm.wording import counted, duration, per, size
from tfleaklint.rules.observed_growth import ObservedGrowth

_REPLACED = "its graph is replaced after a few turns"
_LEAST_SECONDS, _LEAST_SHARE = 0.002, 0.05
_BYTES_OF_A_CALL = 24 << 10
"""What Keras may keep of a call that costs mostly time."""
_TIMED_COUNTS = ("functions", "traces")


class Assessor:
    def __init__(
        self, claims: Sequence[Claim], recording: Recording, studies: Studies, statements: Sequence[Lines]
    ) -> None:
        self._claims, self._recording, self._studies = claims, recording, studies
        self._numbers = {lines: number for number, lines in enumerate(statements)}
        self._owners: dict[Stack, list[Claim]] = {}

    def owners(self, stack: Stack) -> list[Claim]:
        if stack not in self._owners:
            self._owners[stack] = [claim for claim in self._claims if claim.owns(stack)]
        return self._owners[stack]

    def bears_out(self, claim: Claim, study: Study, cause: Cause) -> bool:
        """Whether this growth is the finding's, and not another leak that shares a line with it."""
        if claim.measure is NODES or claim.measure.kind == ENDLESS_CACHE.kind:
            return cause.kind == ("nodes" if claim.measure is NODES else "cache") and any(map(claim.owns, cause.stacks))
        if claim.costs_time and claim.measure in (TIME, BYTES):
            return cause.holder is None and claim.owns(cause.stack) and cause.rate < _BYTES_OF_A_CALL
        if any(map(claim.owns, cause.stacks)):
            is_model = cause.kind == "cleared models" or (cause.holder is not None and cause.holder.models)
            if claim.measure is BYTES or (is_model and claim.measure.kind == "models"):
                return True
            return any(len(rises(tally.counts)) >= FLAGGED for tally in self._tallies(claim))
        if claim.measure is not BYTES or cause.holder is not None:
            return False
        # A finding on a loop's header is about all that its turns leave.
        return claim.statement.holds(study.head) or self._encloses(claim, study)

    def is_claimed(self, study: Study, cause: Cause) -> bool:
        return any(self.bears_out(claim, study, cause) for claim in self._claims)

    def assess(self, claim: Claim) -> Assessment:
        if claim.measure is NODES:
            return self._assess_nodes(claim)
        if claim.measure is ENDLESS_CACHE or claim.measure is WHOLE_CACHE:
            return self._assess_cache(claim)
        if claim.costs_time and claim.measure in (TIME, BYTES):
            return self._assess_time(claim)
        by_memory = self._assess_bytes(claim) if claim.measure is BYTES else self._assess_counts(claim)
        if claim.costs_time and by_memory.verdict != "confirmed":
            return self._assess_time(claim)
        return by_memory

    def _hits(self, lines: Lines, process: Process) -> Sequence[float]:
        return process.hits.get(self._numbers[lines], ()) if lines in self._numbers else ()

    def _executions(self, lines: Lines) -> int:
        return self._recording.executions(self._numbers[lines]) if lines in self._numbers else 0

    def _tallies(self, claim: Claim) -> list[Tally]:
        tallies = self._recording.tallies.values()
        return [each for each in tallies if each.kind == claim.measure.kind and claim in self.owners(each.stack)]

    def _assess_nodes(self, claim: Claim) -> Assessment:
        sites = [site for site in self._recording.sites if claim in self.owners(site.stack)]
        executions = self._executions(claim.statement)
        graphs = Counter(site.stack_name for site in sites)
        leaks, reason = {}, graph_growth.FEW
        for site in sites:
            judgement = graph_growth.judge(site, flagged=True)
            if is_replaced(graphs[site.stack_name], len(site.rounds)) and judgement.ran_between:
                reason = _REPLACED
            elif judgement.turns and (judgement.ran_between or not 0 < executions < FLAGGED):
                leaks[site] = judgement
            elif judgement.reason != graph_growth.FEW:
                reason = judgement.reason
        if leaks:
            growth = self.node_growth(leaks, claim.statement)
            settled = growth.is_decisive(1 if growth.ran_between else RARITY_WITHOUT_PROOF)
            return Assessment("confirmed", growth, settled=settled)
        if not sites:
            reason = "it added no node to a graph"
        repeats = [(site.graph.process, site.turns[-1].time) for site in sites if len(site.turns) > 1]
        seen = max((len(site.rounds) for site in sites), default=0)
        return self._without_growth(claim, reason, seen, repeats)

    def node_growth(self, leaks: Mapping[Site, graph_growth.Judgement], statement: Lines | None = None) -> Growth:
        """The growth of the graph that these sites added most turns to."""
        lead = max(leaks, key=lambda site: len(leaks[site].turns))
        sites, process = [site for site in leaks if site.graph is lead.graph], lead.graph.process
        turns = _by_execution(leaks[lead].turns, self._hits(statement, process) if statement else ())
        refusal = next(filter(None, (self._recording.refusals.get(site.stack) for site in sites)), None)
        holder = ObservedGrowth.holder("nodes")
        growth = Growth(NODES, node_samples(turns, sites), refusal, leaks[lead].ran_between, holder=holder)
        study = self._loop_of(growth, lead.stack, process)
        if study is None:
            return growth
        return growth.within(study, study.trend.rate - sum(each.rate for each in study.causes if each.holder))

    def _loop_of(self, growth: Growth, stack: Stack, process: Process) -> Study | None:
        """The loop around a line whose turns come nearest to being those of its growth."""
        first, last = growth.samples[0], growth.samples[-1]
        return in_step(self._studies.around(stack, process), first.time, last.time, last.turn - first.turn)

    def _owned(self, claim: Claim) -> tuple[Study, list[Cause]] | None:
        found = [(each, cause) for each in self._studies for cause in each.causes if self.bears_out(claim, each, cause)]
        found = [(study, cause) for study, cause in found if not study.is_bounded(cause)]
        own = [study for study in self._studies if study.head == claim.loop]
        if own and all(map(_is_level, own)):
            return None
        best = fittest([entry for entry in found if entry[0].head == claim.loop] or found)
        return best and (best[0], [cause for study, cause in found if study is best[0]])

    def _assess_bytes(self, claim: Claim) -> Assessment:
        if owned := self._owned(claim):
            study, causes = owned
            growth = byte_growth(study, causes, holder_name(causes[0]))
            return Assessment("confirmed", growth, settled=study.is_decisive)
        line = Stack((claim.statement.start,))
        around = self._studies.around(Stack((claim.loop,))) if claim.loop else []
        own = [each for each in around if each.head == claim.loop] or self._studies.around(line) or around
        loop = max(own, key=lambda each: each.trend.turns, default=None)
        executions = self._executions(claim.statement)
        if loop is None and executions >= FLAGGED:
            loop = self._studies.main()  # It is called from a loop that the analysis did not know.
        if loop is None or not executions or (executions < FLAGGED and not self._encloses(claim, loop)):
            return _too_rare(min(executions, FLAGGED - 1))
        return _without_cost(loop, "", executions)

    def _encloses(self, claim: Claim, study: Study) -> bool:
        """What stands around a loop, as a tape does, runs once and is on no line of its turns."""
        is_outside = not study.extent.holds(claim.statement.start) and 0 < self._executions(claim.statement) < FLAGGED
        return study.head == claim.loop and is_outside

    def _assess_counts(self, claim: Claim) -> Assessment:
        tallies = self._tallies(claim)
        grown = [(flagged_growth(tally, self._usable_hits(claim, tally.process)), tally) for tally in tallies]
        counts, tally = max(grown, key=lambda entry: len(entry[0]), default=([], None))
        if counts and tally:
            return self.cost_of(Growth(claim.measure, count_samples(counts, tally.kind)), tally, claim)
        if tallies and self._owned(claim):  # Keras has forgotten them, and their memory stays.
            return self._assess_bytes(claim)
        highs = [(each.process, max(each.counts, key=lambda count: count.value)) for each in tallies]
        most = max((count.value for _, count in highs), default=0)
        reason = f"the count never passed {counted(most, claim.measure.unit)}"
        assessment = self._without_growth(claim, reason, 0, [(p, count.time) for p, count in highs if count.value > 1])
        if assessment.verdict == "not-confirmed" and tallies:
            by_bytes = self._assess_bytes(claim)
            return assessment._replace(settled=assessment.settled and by_bytes.settled)
        return assessment

    def cost_of(self, growth: Growth, tally: Tally, claim: Claim | None = None) -> Assessment:
        """Whether a count that rises takes bytes or time with it."""
        subject = f"it added {counted(growth.per_turn, growth.measure.unit)} a turn"
        growth = replace(growth, holder=ObservedGrowth.holder(tally.kind))
        found = [
            (each, cause)
            for each in self._studies
            if each.loop.process is tally.process
            for cause in each.causes
            if tally.stack in cause.stacks or (claim and self.bears_out(claim, each, cause))
        ]
        study = self._loop_of(growth, tally.stack, tally.process)
        if study and _is_level(study):  # A loop around it may grow for reasons of its own.
            found = []
        if best := fittest([entry for entry in found if entry[0] is study] or found):
            study, causes = best[0], [cause for each, cause in found if each is best[0]]
            growth = replace(growth, holder=holder_name(causes[0]) or growth.holder)
            growth = growth.within(study, sum(cause.rate for cause in causes))
            return Assessment("confirmed", growth, settled=growth.is_decisive() and study.is_decisive)
        # Every element goes through every stage.
        is_slower = study and (study.trend.slows or (tally.kind == "stages" and study.trend.slows_a_little))
        if study and is_slower and not study.causes:
            growth = growth.within(study, study.trend.rate)
            return Assessment("confirmed", growth, settled=growth.is_decisive() and study.is_decisive)
        if study:
            free = _without_cost(study, f"{subject}, but ", growth.turns)
            # It takes many turns to see that each is a little slower.
            return free._replace(settled=free.settled and is_decisive(growth.turns, 0))
        # Recursion, or a thread of TensorFlow's own, has turns that the probe does not see.
        trend = trend_of([_reading(sample) for sample in growth.samples])
        if trend.grows:
            return Assessment("confirmed", replace(growth, bytes_per_turn=trend.rate), settled=growth.is_decisive())
        reason = f"{subject}, in no loop whose memory could be followed"
        return Assessment("not-reached", reason=reason, executions=growth.turns)

    def _assess_time(self, claim: Claim) -> Assessment:
        process, starts, spent = max(self._timings(claim), key=lambda each: len(each[2]), default=(None, [], []))
        executions = self._executions(claim.statement)
        if process is None or len(spent) < FLAGGED:
            if executions < FLAGGED:
                return _too_rare(executions)
            return self._without_growth(claim, f"it did not go on adding {claim.measure.unit}s", 0, ())
        late = len(spent) // 3 or 1
        seconds = median(spent[late:])
        turn = median(later - earlier for earlier, later in pairwise(starts[late - 1 : len(spent)]))
        totals = accumulate([seconds, *spent[1:]])  # The first time pays for the set-up.
        samples = [
            Sample(n, start, None, total) for n, (start, total) in enumerate(zip(starts, totals, strict=False), 1)
        ]
        growth = Growth(TIME, samples, bytes_per_turn=0, extra={"seconds_per_turn": round(seconds, 6)})
        settled = growth.is_decisive()
        if study := self._loop_of(growth, Stack((claim.statement.start,)), process):
            others = sum(cause.rate for cause in study.causes if not self.bears_out(claim, study, cause))
            growth = growth.within(study, study.trend.rate - others)
            turn = median(b.time - a.time for a, b in pairwise(growth.samples[late - 1 :]))
        if seconds >= _LEAST_SECONDS and seconds >= _LEAST_SHARE * turn:
            share = min(seconds / turn, 1.0) if turn > 0 else 1.0
            growth = replace(growth, extra={**growth.extra, "share_of_turn": round(share, 2)})
            return Assessment("confirmed", growth, settled=settled)
        reason = f"it takes {duration(seconds)} of a turn's {duration(turn)}"
        figures = {"seconds_per_turn": round(seconds, 6)}
        return Assessment("not-confirmed", reason=reason, executions=executions, settled=settled, figures=figures)

    def _timings(self, claim: Claim) -> Iterable[tuple[Process, Sequence[float], Sequence[float]]]:
        """When each turn of a finding began, and what it took. A trace's time is spent on another line."""
        if claim.measure.kind in _TIMED_COUNTS:
            for tally in self._tallies(claim):
                counts = flagged_growth(tally, self._usable_hits(claim, tally.process))
                yield tally.process, [count.time for count in counts], [count.detail for count in counts]
            return
        repeated = claim.measure in (TIME, BYTES) or any(len(each.counts) >= FLAGGED for each in self._tallies(claim))
        number = self._numbers[claim.statement]
        for process in self._recording.processes if repeated or self._is_remade(claim) else ():
            starts, spent = process.starts.get(number, []), process.timings.get(number, [])
            yield process, starts, spent[: len(starts)]

    def _is_remade(self, claim: Claim) -> bool:
        """Each time after Keras's state was cleared, so that no one tally has them all."""
        return len(self._tallies(claim)) >= max(FLAGGED, self._executions(claim.statement) / 2)

    def _usable_hits(self, claim: Claim, process: Process) -> Sequence[float]:
        """The executions that mark the loop's turns. Those of an inner loop serve while the outer one is young."""
        hits = self._hits(claim.statement, process)
        if len(hits) < FLAGGED:
            hits = max(hits, self._hits(claim.leaf, process), key=len)
        return hits if len(hits) < MOST_HITS else ()

    def _assess_cache(self, claim: Claim) -> Assessment:
        caches = [cache for cache in self._recording.caches.values() if claim in self.owners(cache.stack)]
        judge = cache_verdicts.judge_endless if claim.measure is ENDLESS_CACHE else cache_verdicts.judge_size
        executions = self._executions(claim.statement)
        verdicts = []
        for cache in caches:
            tallies = (t for t in self._tallies(claim) if (t.process, t.stack) == (cache.process, cache.stack))
            counts: list[Count] = max((rises(tally.counts) for tally in tallies), key=len, default=[])
            verdicts.append(judge(cache, counts, executions))
        order = ("not-reached", "not-confirmed", "confirmed")
        return max(verdicts, key=lambda each: order.index(each.verdict), default=judge(None, [], executions))

    def _without_growth(
        self, claim: Claim, reason: str, seen: int, grew_at: Iterable[tuple[Process, float]]
    ) -> Assessment:
        """`seen` turns serve if the lines could not be counted, as under a debugger."""
        counted_lines = [claim.statement, claim.leaf, *([claim.turn] if self._executions(claim.turn) else [])]
        executions = min(map(self._executions, counted_lines)) if self._executions(claim.statement) else seen
        if executions < FLAGGED:
            return _too_rare(executions)
        last_growth = dict(sorted(grew_at, key=lambda entry: entry[1]))
        number = self._numbers[min(counted_lines, key=self._started)]
        total = quiet = 0
        seconds = 0.0
        for process in self._recording.processes:
            starts = process.starts.get(number, [])
            since = starts[bisect_right(starts, last_growth[process]) :] if process in last_growth else starts
            total, quiet, seconds = (
                total + len(starts),
                quiet + len(since),
                seconds + (since[-1] - since[0] if since else 0),
            )
        # An argument such as `step // 1000` changes at a pace that no executed line gives away.
        settled = quiet >= total / 2 and is_decisive(quiet, seconds) and claim.measure.kind != "traces"
        return Assessment("not-confirmed", reason=reason, executions=executions, settled=settled)

    def _started(self, lines: Lines) -> int:
        return sum(len(process.starts.get(self._numbers[lines], ())) for process in self._recording.processes)


def holder_name(cause: Cause) -> str | None:
    return cause.holder.name if cause.holder else ObservedGrowth.holder(cause.kind)


def _is_level(study: Study) -> bool:
    return study.trend.is_level and study.trend.can_tell


def _too_rare(executions: int) -> Assessment:
    reason = f"it {('never ran', 'had one turn', 'had two turns')[executions]}, and a verdict needs three"
    return Assessment("not-reached", reason=reason, executions=executions)


def _without_cost(study: Study, lead: str, executions: int) -> Assessment:
    trend = study.trend
    extent = f"over {counted(trend.turns, study.noun)} of {study.name}"
    if trend.grows:
        bounded = next((cause.holder for cause in study.causes if study.is_bounded(cause)), None)
        reason = (
            f"`{bounded.name}` has a capacity, at which it stops" if bounded else "what stays comes from other lines"
        )
    elif not _is_level(study):
        reason = f"{lead}it is too early to tell warm-up from growth {extent}"
        return Assessment("not-reached", reason=reason, executions=executions)
    else:
        kept = 0 if trend.has_levelled else trend.rate
        reason = f"memory was level {extent}" + (f" ({size(kept, 1)} {per(study.noun)})" if kept >= 500 else "")
    figures = {"bytes_per_turn": 0 if trend.grows or trend.has_levelled else round(max(trend.rate, 0))}
    return Assessment("not-confirmed", None, lead + reason, executions, study.is_decisive, figures)


def _reading(sample: Sample) -> Reading:
    return Reading(sample.time, sample.turn, 0, True, sample.time, sample.time, None, sample.memory, None, None)


def _by_execution(turns: Sequence[Visit], hits: Sequence[float]) -> Sequence[Visit]:
    """A helper that builds and runs once for each variable makes one turn of the flagged loop, not many."""
    firsts: dict[tuple[int, int], Visit] = {}
    for turn in turns:
        firsts.setdefault((bisect_right(hits, turn.time), turn.thread), turn)
    executions = {execution for execution, _ in firsts}
    return list(firsts.values()) if len(executions) >= FLAGGED and len(hits) < MOST_HITS else turns
