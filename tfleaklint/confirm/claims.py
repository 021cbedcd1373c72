"""Holds each finding against a recording."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tfleaklint.confirm import graph_growth
from tfleaklint.confirm.count_growth import MEASURES, NODES, Measure, flagged_growth
from tfleaklint.confirm.evidence import Growth, count_samples, node_samples
from tfleaklint.confirm.graph_record import Site, Stack, Turn
from tfleaklint.confirm.places import Lines, Places
from tfleaklint.confirm.probe.lines import MOST_HITS
from tfleaklint.confirm.recording import Recording, Tally
from tfleaklint.confirm.results import counted
from tfleaklint.confirm.thresholds import FLAGGED, is_decisive, is_replaced
from tfleaklint.findings import Finding, Verdict

_ON_CALLS = ("TFL103", "TFL201", "TFL202", "TFL203", "TFL303", "TFL401", "TFL402")
_REPLACED = "its graph is replaced after a few turns"
# Nothing shows that a graph is still being built, or that a generator will end, so these wait for more turns.
_RARITY_WITHOUT_PROOF = 16


@dataclass(frozen=True, slots=True)
class Claim:
    finding: Finding
    measure: Measure
    statement: Lines
    leaf: Lines
    """The statement that leaks, which is the finding's own unless that is a call."""
    helper: Lines
    """The function around the leaf."""
    turn: Lines
    """The statement that begins each turn of the loop, or else the finding's own."""
    script: str | None = None
    """The file that holds the loop, if that file can be run."""

    @property
    def watched(self) -> tuple[Lines, ...]:
        return self.statement, self.leaf, self.turn

    def owns(self, stack: Stack) -> bool:
        if self.statement.is_on(stack.frames):
            return True
        return stack.detached and self.leaf != self.statement and self.helper.is_on(stack.frames)


def claim_of(finding: Finding, places: Places) -> Claim | None:
    """None for a rule that a run cannot check."""
    if finding.code not in MEASURES:
        return None
    here = places.frame(finding.span)
    end = places.frame(finding.related[-1].span) if finding.code in _ON_CALLS and len(finding.related) > 1 else here
    if not places.is_in_function(end):  # No call leads there: the trail ends in a remark.
        end = here
    statement = places.statement(here)
    turn = places.first_in_loop(places.frame(finding.related[0].span)) if finding.related else None
    return Claim(
        finding, MEASURES[finding.code], statement, places.statement(end), places.function(end), turn or statement
    )


class Assessment(NamedTuple):
    verdict: Verdict
    growth: Growth | None = None
    reason: str = ""
    executions: int = 0
    settled: bool = False
    """More watching would not change the verdict."""


class Assessor:
    def __init__(self, claims: Sequence[Claim], recording: Recording, statements: Sequence[Lines]) -> None:
        self._claims = claims
        self._recording = recording
        self._numbers = {lines: number for number, lines in enumerate(statements)}
        self._owners: dict[Stack, list[Claim]] = {}

    def owners(self, stack: Stack) -> list[Claim]:
        if stack not in self._owners:
            self._owners[stack] = [claim for claim in self._claims if claim.owns(stack)]
        return self._owners[stack]

    def assess(self, claim: Claim) -> Assessment:
        return self._assess_nodes(claim) if claim.measure is NODES else self._assess_counts(claim)

    def _hits(self, lines: Lines) -> list[float]:
        return self._recording.hits[self._numbers[lines]]

    def _is_owner(self, claim: Claim, stack: Stack) -> bool:
        return any(owner is claim for owner in self.owners(stack))

    def _assess_nodes(self, claim: Claim) -> Assessment:
        sites = [site for site in self._recording.sites if self._is_owner(claim, site.stack)]
        hits = self._hits(claim.statement)
        graphs = Counter(site.stack_name for site in sites)
        leaks, reason = {}, graph_growth.FEW
        for site in sites:
            judgement = graph_growth.judge(site, flagged=True)
            if is_replaced(graphs[site.stack_name], len(site.rounds)) and judgement.ran_between:
                reason = _REPLACED
            elif judgement.turns and (judgement.ran_between or not 0 < len(hits) < FLAGGED):
                leaks[site] = judgement
            elif judgement.reason != graph_growth.FEW:
                reason = judgement.reason
        if leaks:
            growth = node_growth(leaks, self._recording, hits)
            settled = growth.is_decisive(1 if growth.ran_between else _RARITY_WITHOUT_PROOF)
            return Assessment("confirmed", growth, settled=settled)
        if not sites:
            reason = "it added no node to a graph" + ("" if self._recording.graph_runs else ", and no session ran")
        repeats = [site.turns[-1].time for site in sites if len(site.turns) > 1]
        seen = max((len(site.rounds) for site in sites), default=0)
        return self._without_growth(claim, reason, seen, max(repeats, default=0.0))

    def _assess_counts(self, claim: Claim) -> Assessment:
        kind = claim.measure.kind
        tallies = [t for t in self._recording.tallies.values() if t.kind == kind and self._is_owner(claim, t.stack)]
        if kind == "elements":
            return self._assess_cache(claim, tallies)
        hits = self._usable_hits(claim)
        counts = max((flagged_growth(tally, hits) for tally in tallies), key=len, default=[])
        if counts:
            growth = Growth(claim.measure, count_samples(counts, kind))
            return Assessment("confirmed", growth, settled=growth.is_decisive())
        highs = [max(tally.counts, key=lambda count: count.value) for tally in tallies]
        most = max((count.value for count in highs), default=0)
        reason = f"the count never passed {counted(most, claim.measure.unit)}"
        return self._without_growth(claim, reason, 0, max((c.time for c in highs if c.value > 1), default=0.0))

    def _usable_hits(self, claim: Claim) -> Sequence[float]:
        """The executions that mark the loop's turns. Those of an inner loop serve while the outer one is young."""
        hits = self._hits(claim.statement)
        if len(hits) < FLAGGED:
            hits = max(hits, self._hits(claim.leaf), key=len)
        return hits if len(hits) < MOST_HITS else ()

    def _assess_cache(self, claim: Claim, tallies: Iterable[Tally]) -> Assessment:
        if any(self._is_owner(claim, stack) for stack in self._recording.exhausted):
            return Assessment("not-confirmed", reason="its source has an end", executions=1, settled=True)
        counts = max((flagged_growth(tally, ()) for tally in tallies), key=len, default=[])
        if not counts:
            reason = "too few elements entered the cache"
            return Assessment("not-reached", reason=reason, executions=len(self._hits(claim.statement)))
        growth = Growth(claim.measure, count_samples(counts, "elements"))
        settled = growth.is_decisive(1 if counts[-1].detail else _RARITY_WITHOUT_PROOF)
        return Assessment("confirmed", growth, settled=settled)

    def _without_growth(self, claim: Claim, reason: str, seen: int, grew_at: float) -> Assessment:
        """`seen` turns serve if the lines could not be counted, as under a debugger."""
        counted_lines = [claim.statement, claim.leaf, *([claim.turn] if self._hits(claim.turn) else [])]
        executions = min(len(self._hits(lines)) for lines in counted_lines) if self._hits(claim.statement) else seen
        if executions < FLAGGED:
            reason = f"it {('never ran', 'had one turn', 'had two turns')[executions]}, and a verdict needs three"
            return Assessment("not-reached", reason=reason, executions=executions)
        starts = min((self._recording.starts[self._numbers[lines]] for lines in counted_lines), key=len)
        quiet = starts[bisect_right(starts, grew_at) :]
        settled = bool(quiet) and len(quiet) >= len(starts) / 2 and is_decisive(len(quiet), quiet[-1] - quiet[0])
        # An argument such as `step // 1000` changes at a pace that no executed line gives away.
        settled = settled and claim.measure.kind != "traces"
        return Assessment("not-confirmed", reason=reason, executions=executions, settled=settled)


def node_growth(leaks: dict[Site, graph_growth.Judgement], recording: Recording, hits: Sequence[float] = ()) -> Growth:
    """The growth of the graph that these sites added most turns to."""
    lead = max(leaks, key=lambda site: len(leaks[site].turns))
    sites = [site for site in leaks if site.graph is lead.graph]
    turns = _by_execution(leaks[lead].turns, hits)
    refusal = next(filter(None, (recording.refusals.get(site.stack_name) for site in sites)), None)
    return Growth(NODES, node_samples(turns, sites), refusal, leaks[lead].ran_between)


def _by_execution(turns: Sequence[Turn], hits: Sequence[float]) -> Sequence[Turn]:
    """A helper that builds and runs once for each variable makes one turn of the flagged loop, not many."""
    firsts: dict[tuple[int, int], Turn] = {}
    for turn in turns:
        firsts.setdefault((bisect_right(hits, turn.time), turn.thread), turn)
    executions = {execution for execution, _ in firsts}
    return list(firsts.values()) if len(executions) >= FLAGGED and len(hits) < MOST_HITS else turns
