"""TFL105: growth that no finding accounts for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tfleaklint.catalogue import RULES
from tfleaklint.confirm import graph_growth
from tfleaklint.confirm.claims import Assessor, node_growth
from tfleaklint.confirm.count_growth import BY_KIND, MEASURES, NODES, unflagged_growth
from tfleaklint.confirm.evidence import Growth, count_samples
from tfleaklint.confirm.graph_record import Site, Stack
from tfleaklint.confirm.places import Frame, Lines, Places
from tfleaklint.confirm.recording import Recording, Tally
from tfleaklint.confirm.results import counted, shown
from tfleaklint.confirm.thresholds import FLAGGED, is_replaced
from tfleaklint.findings import Finding, Step

CODE = "TFL105"
_LONGEST_QUOTE = 60
_ADVICE = {
    "nodes": "build it once, before the loop",
    "models": "build the model once, or call `clear_session()` on every turn",
    "sessions": "close each session, or open one before the loop",
    "compiles": "compile once, before the loop",
    "stages": "derive each turn's dataset from one that does not change",
    "traces": "pass tensors, or give the function an `input_signature`",
}
_REMEDY = (
    "The growth was measured while the program ran; reading the source had not shown it. If the statement calls a "
    "library, the cause may be inside that library: call it once and keep what it returns, or give each turn a fresh "
    "graph or process."
)


class Observation(NamedTuple):
    stack: Stack
    growth: Growth


class Observer:
    def __init__(self, recording: Recording, assessor: Assessor, places: Places) -> None:
        self._recording = recording
        self._assessor = assessor
        self._places = places

    def observations(self, end: float) -> list[Observation]:
        """One for each statement."""
        found: dict[Lines, Observation] = {}
        for observation in (*self._counted(end), *self._nodes()):
            found.setdefault(self._statement(observation.stack), observation)
        return [found[lines] for lines in found if not self._is_silenced(found[lines])]

    def suspects(self) -> list[str]:
        """Unflagged lines that a finding would have been confirmed on."""
        sites = [site for site in self._unexplained() if graph_growth.judge(site, flagged=True).turns]
        spans = {self._places.span(self._home(site.stack)) for site in sites}
        return sorted(f"{shown(span.path)}:{f'cell {span.cell}:' if span.cell else ''}{span.line}" for span in spans)

    def has_open_question(self, since: float) -> bool:
        """Whether an unflagged line is growing, too young to be judged."""
        young = (site for site in self._unexplained(2) if site.turns[-1].time >= since)
        return any(not graph_growth.judge(site, flagged=False).turns for site in young)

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

    def _is_explained(self, stack: Stack, process: int, period: tuple[float, float], rebuilt: list[Tally]) -> bool:
        """By a finding on the stack, or as what Keras does for a flagged model, on whichever line."""
        if not stack.frames or self._assessor.owners(stack):
            return True
        return stack.in_keras and any(
            tally.process == process and tally.counts[0].time <= period[1] and period[0] <= tally.counts[-1].time
            for tally in rebuilt
        )

    def _nodes(self) -> Iterator[Observation]:
        leaks: dict[Lines, dict[Site, graph_growth.Judgement]] = {}
        for site in self._unexplained():
            judgement = graph_growth.judge(site, flagged=False)
            if judgement.turns:
                leaks.setdefault(self._statement(site.stack), {})[site] = judgement
        for sites in leaks.values():
            yield Observation(max(sites, key=lambda site: len(site.turns)).stack, node_growth(sites, self._recording))

    def _counted(self, end: float) -> Iterator[Observation]:
        rebuilt = self._rebuilt_models()
        for tally in self._recording.tallies.values():
            counts = unflagged_growth(tally, end)
            if counts and not self._is_explained(
                tally.stack, tally.process, (counts[0].time, counts[-1].time), rebuilt
            ):
                yield Observation(tally.stack, Growth(BY_KIND[tally.kind], count_samples(counts, tally.kind)))

    def _home(self, stack: Stack) -> Frame:
        """The innermost frame in a checked file, or else the innermost of the user's."""
        return next((frame for frame in reversed(stack.frames) if frame.path in self._places.checked), stack.frames[-1])

    def _statement(self, stack: Stack) -> Lines:
        return self._places.statement(self._home(stack))

    def _is_silenced(self, observation: Observation) -> bool:
        """A user who has silenced the static rule for a leak has answered this one too."""
        codes = [CODE, *(code for code, measure in MEASURES.items() if measure is observation.growth.measure)]
        frames = observation.stack.frames
        lines = {self._home(observation.stack), frames[-1], *filter(self._places.loop, frames)}
        spans = [self._places.span(frame) for frame in lines]
        return any(self._places.source(s.path).silenced(code, s.cell, s.line) for s in spans for code in codes)

    def finding(self, observation: Observation) -> Finding:
        home, growth = self._home(observation.stack), observation.growth
        span = self._places.span(home)
        text = self._places.source(span.path).line_text(span.cell, span.line)
        quote = text[span.column - 1 : span.end_column - 1 if span.end_line == span.line else None].strip()
        if len(quote) > _LONGEST_QUOTE or span.end_line > span.line:
            quote = f"{quote[:_LONGEST_QUOTE]}..."
        # No figures here: a baseline must recognise the finding in another run.
        what = "added nodes to the graph" if growth.measure is NODES else f"added to its {growth.measure.unit}s"
        message = f"`{quote}` {what} on turn after turn while the program ran; {_ADVICE[growth.measure.kind]}"
        trail = tuple(self._trail(observation, home))
        return Finding(CODE, RULES[CODE].severity, message, span, trail, _REMEDY, text, self._places.scope(home))

    def _trail(self, observation: Observation, home: Frame) -> Iterator[Step]:
        frames = observation.stack.frames
        loop = next(filter(None, map(self._places.loop, frames)), None)
        steps = [Step(loop, "this loop was running")] if loop else []
        steps += (Step(self._places.span(frame), "this call was on the stack") for frame in frames[:-1])
        if len(frames) > 1 or frames[-1] != home:
            growth = observation.growth
            message = f"this added {counted(growth.per_turn, growth.measure.unit)} a turn"
            steps.append(Step(self._places.span(frames[-1]), message))
        yield from {step.span: step for step in steps}.values()
