"""Growth that no finding accounts for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tfleaklint.catalogue import RULES
from tfleaklint.confirm import graph_growth
from tfleaklint.confirm.assessor import Assessor, holder_name
from tfleaklint.confirm.causes import Cause
from tfleaklint.confirm.count_growth import unflagged_growth
from tfleaklint.confirm.evidence import Growth, byte_growth, count_samples
from tfleaklint.confirm.graph_record import Site
from tfleaklint.confirm.measures import BY_KIND, BYTES, MEASURES
from tfleaklint.confirm.places import Frame, Lines, Places
from tfleaklint.confirm.process_record import Process, Stack
from tfleaklint.confirm.recording import Recording, Tally
from tfleaklint.confirm.studies import Studies, Study, fittest
from tfleaklint.confirm.thresholds import FLAGGED, is_replaced
from tfleaklint.confirm.wording import counted, size
from tfleaklint.findings import Finding, Span, Step
from tfleaklint.rules.observed_growth import ObservedGrowth


class Observation(NamedTuple):
    stack: Stack
    growth: Growth
    cause: Cause | None = None


class Observer:
    def __init__(
        self,
        recording: Recording,
        studies: Studies,
        assessor: Assessor,
        places: Places,
        had_grown: Callable[[Study], bool],
    ) -> None:
        """A loop that `had_grown` before a fix needs no more turns than a flagged one."""
        self._recording, self._studies, self._assessor, self._places = recording, studies, assessor, places
        self._had_grown = had_grown

    def observations(self) -> list[Observation]:
        """One for each statement."""
        found: dict[Lines, Observation] = {}
        for observation in (*self._counted(), *self._nodes(), *self.of_bytes()):
            found.setdefault(self._statement(observation.stack), observation)
        return [each for each in found.values() if not self.is_silenced(each)]

    def suspects(self) -> list[str]:
        """Unflagged lines that a finding would have been confirmed on."""
        sites = [site for site in self._unexplained() if graph_growth.judge(site, flagged=True).turns]
        return sorted({self._places.name(self.home(site.stack)) for site in sites})

    def has_open_question(self) -> bool:
        """Whether an unflagged line is growing, too young to be judged."""
        young = (site for site in self._unexplained(2) if site.turns[-1].time >= site.graph.process.heard_at - 1)
        if any(not graph_growth.judge(site, flagged=False).turns for site in young):
            return True
        return any(not study.is_decisive for study, _ in self._unclaimed())

    def _unexplained(self, turns: int = FLAGGED) -> Iterator[Site]:
        rebuilt = self._rebuilt_models()
        graphs = Counter(site.stack_name for site in self._recording.sites)
        for site in self._recording.sites:
            if len(site.turns) < turns or is_replaced(graphs[site.stack_name], len(site.turns)):
                continue
            period = site.turns[0].time, site.turns[-1].time
            if not self._is_explained(site.stack, site.graph.process, period, rebuilt):
                yield site

    def _rebuilt_models(self) -> list[Tally]:
        """Flagged lines that make or compile models over and over."""
        return [
            tally
            for tally in self._recording.tallies.values()
            if tally.kind in ("models", "compiles")
            and len(tally.counts) >= FLAGGED
            and any(claim.measure.kind == tally.kind for claim in self._assessor.owners(tally.stack))
        ]

    def _is_explained(self, stack: Stack, process: Process, period: tuple[float, float], rebuilt: list[Tally]) -> bool:
        """By a finding on the stack, or as what Keras does for a flagged model, on whichever line."""
        if not stack.frames or self._assessor.owners(stack):
            return True
        return stack.in_keras and any(
            tally.process is process and tally.counts[0].time <= period[1] and period[0] <= tally.counts[-1].time
            for tally in rebuilt
        )

    def _nodes(self) -> Iterator[Observation]:
        leaks: dict[Lines, dict[Site, graph_growth.Judgement]] = {}
        for site in self._unexplained():
            judgement = graph_growth.judge(site, flagged=False)
            if judgement.turns:
                leaks.setdefault(self._statement(site.stack), {})[site] = judgement
        for sites in leaks.values():
            yield Observation(max(sites, key=lambda site: len(site.turns)).stack, self._assessor.node_growth(sites))

    def _counted(self) -> Iterator[Observation]:
        rebuilt = self._rebuilt_models()
        for tally in self._recording.tallies.values():
            counts = unflagged_growth(tally, tally.process.end)
            if counts and not self._is_explained(
                tally.stack, tally.process, (counts[0].time, counts[-1].time), rebuilt
            ):
                growth = Growth(BY_KIND[tally.kind], count_samples(counts, tally.kind))
                cost = self._assessor.cost_of(growth, tally).growth
                # Growth that has another line for its cause is reported there, once.
                causes = (
                    [each for each in cost.study.causes if tally.stack in each.stacks] if cost and cost.study else []
                )
                if cost and all(cause.stack == tally.stack and not cause.holder for cause in causes):
                    yield Observation(tally.stack, cost)

    def _unclaimed(self) -> Iterator[tuple[Study, Cause]]:
        for study in self._studies:
            for cause in study.causes:
                # What becomes of a graph's ops tells more than their bytes.
                if cause.kind != "nodes" and not self._assessor.is_claimed(study, cause):
                    yield study, cause

    def of_bytes(self) -> Iterator[Observation]:
        groups: dict[Lines, list[tuple[Study, Cause]]] = {}
        for study, cause in self._unclaimed():
            is_enough = study.is_long_enough or self._had_grown(study)
            matters = cause.is_worth_a_finding(study.trend)
            if is_enough and matters and not study.is_bounded(cause) and not self._is_seen_better(study, cause):
                groups.setdefault(self._statement(cause.stack), []).append((study, cause))
        for group in groups.values():
            study, cause = fittest(group) or group[0]
            if not study.is_wanted(cause):
                yield Observation(cause.stack, byte_growth(study, [cause], holder_name(cause)), cause)

    def _is_seen_better(self, study: Study, cause: Cause) -> bool:
        """From another loop of the same process and time, which holds the growth's line or knows more of it."""
        start, end = study.trend.judged[0].time, study.trend.judged[-1].time
        rivals = [
            (other, each)
            for other in self._studies
            if other.loop.process is study.loop.process
            and other.trend.judged[0].time < end
            and start < other.trend.judged[-1].time
            for each in other.causes
            if other is not study or each is cause
        ]
        best = fittest(rivals)
        if best is None or best[0] is study:
            return False
        is_vague = cause.kind == "unknown" or not study.holds(cause.stack) or not study.trend.is_even
        return is_vague or study.is_comprehension or any(each.holder == cause.holder for each in best[0].causes)

    def home(self, stack: Stack) -> Frame:
        """The innermost frame in a checked file, or else the innermost of the user's."""
        return next((frame for frame in reversed(stack.frames) if frame.path in self._places.checked), stack.frames[-1])

    def _statement(self, stack: Stack) -> Lines:
        return self._places.statement(self.home(stack))

    def is_silenced(self, observation: Observation) -> bool:
        """A user who has silenced the static rule for a leak has answered this one too."""
        measure = observation.growth.measure
        alike = (code for code, rule in RULES.items() if MEASURES.get(rule.measure or "") is measure is not BYTES)
        codes = [ObservedGrowth.code, *alike]
        frames, cause = observation.stack.frames, observation.cause
        lines = {self.home(observation.stack), frames[-1], *filter(self._places.loop, frames)}
        lines.update(stack.frames[-1] for stack in ((cause.added_at, cause.made_at) if cause else ()) if stack)
        spans = [self._places.span(frame) for frame in lines]
        return any(self._places.source(s.path).silenced(code, s.cell, s.line) for s in spans for code in codes)

    def finding(self, observation: Observation) -> Finding:
        home, growth, cause = self.home(observation.stack), observation.growth, observation.cause
        span, quote = self._places.span(home), self._places.quote(home)
        if cause and cause.holder:
            kind = "models" if cause.holder.models else cause.kind
            makes_models = cause.holder.models and cause.stack != cause.added_at
            message, remedy = ObservedGrowth.of_container(quote, cause.holder.name, kind, makes_models=makes_models)
        elif cause and cause.kind == "unknown" and growth.study and growth.study.trend.is_outside_the_heap:
            message, remedy = ObservedGrowth.of_tensorflow(quote, "resident")
        else:
            message, remedy = ObservedGrowth.of_tensorflow(quote, cause.kind if cause else growth.measure.kind)
        loops = map(self._places.loop, observation.stack.frames)
        loop = self._places.span(growth.study.head) if growth.study else next(filter(None, loops), None)
        steps = [Step(loop, "this loop was running")] if loop else []
        steps += self._calls(observation.stack, loop)
        trail = tuple({step.span: step for step in (*steps, *self._origins(observation, home))}.values())
        text = self._places.source(span.path).line_text(span.cell, span.line)
        leaf, scope = self._places.span(observation.stack.frames[-1]), self._places.scope(home)
        code, severity = ObservedGrowth.code, ObservedGrowth.severity
        return Finding(code, severity, message, span, trail, remedy, text, scope, loop=loop, cause=leaf)

    def _calls(self, stack: Stack, loop: Span | None) -> list[Step]:
        """The loop comes first. So if its header is one of the calls, those that led to it are left out."""
        spans = [self._places.span(frame) for frame in stack.frames[:-1]]
        start = spans.index(loop) + 1 if loop in spans else 0
        return [Step(span, "this call was on the stack") for span in spans[start:]]

    def _origins(self, observation: Observation, home: Frame) -> Iterator[Step]:
        frames, growth, cause = observation.stack.frames, observation.growth, observation.cause
        if cause and cause.holder and cause.stack != cause.added_at and cause.added_at:
            yield Step(self._places.span(cause.added_at.frames[-1]), f"this added to `{cause.holder.name}`")
        elif cause and cause.made_at and cause.made_at.frames[-1] != frames[-1]:
            yield Step(self._places.span(cause.made_at.frames[-1]), "this allocated what stayed")
        if len(frames) > 1 or frames[-1] != home:
            amount = size(growth.per_turn) if growth.measure is BYTES else counted(growth.per_turn, growth.measure.unit)
            yield Step(self._places.span(frames[-1]), f"this added {amount} a turn")
