"""For --confirm --fix: is the growth gone? Only if its loop turned again, often enough, and memory stayed level."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tfleaklint.confirm.measures import TIME
from tfleaklint.confirm.places import place_name
from tfleaklint.confirm.render import growth_phrase
from tfleaklint.confirm.results import Confirmation, LoopSummary, RunSummary
from tfleaklint.confirm.wording import counted, duration, per, size
from tfleaklint.findings import Finding

_ENOUGH_TURNS = 32
_UNKNOWN = "so it is not known whether the growth is gone."


class Comparison(NamedTuple):
    lines: list[str]
    is_proved: bool
    """Whatever grew before the fix has been shown to be level after it."""


def compare_runs(before: Confirmation, after: Confirmation) -> Comparison:
    """For each program that grew before the fix or grows after it, what it did then and what it does now."""
    later = {run.program.name: run for run in after.runs}
    lines, is_proved = [], True
    for run in before.runs:
        name = run.program.name
        was, still = _growing(before, name), _growing(after, name)
        if was or still:
            lines += [f"Before the fix: {_described(finding)}" for finding in was]
            doubts = list(_doubts(run, later.get(name), still))
            lines += doubts or [_cure(run, later[name])]
            lines += [f"After the fix: {_described(each)}" for each in still if _is_timed(each)]
            is_proved = is_proved and not doubts
    return Comparison(lines or ["No growth was confirmed before the fix, so there is none to compare."], is_proved)


def successor(loop: LoopSummary, run_loops: tuple[LoopSummary, ...]) -> LoopSummary | None:
    """The same loop in another run."""
    alike = (each for each in run_loops if each.keys & loop.keys)
    return max(alike, key=lambda each: (len(each.keys & loop.keys), each.turns), default=None)


def _growing(confirmation: Confirmation, program: str) -> list[Finding]:
    confirmed = (each for each in confirmation.findings if each.verdict == "confirmed" and each.evidence)
    # A cache that has a full size does not grow beyond it.
    return [
        f for f in confirmed if f.evidence and f.evidence["program"] == program and not f.evidence.get("full_bytes")
    ]


def _is_timed(finding: Finding) -> bool:
    return finding.evidence is not None and finding.evidence["counted"] == TIME.kind


def _described(finding: Finding) -> str:
    evidence = finding.evidence or {}
    holder = f", held by {evidence['holder']}" if evidence["counted"] == "bytes" and evidence["holder"] else ""
    return f"{place_name(finding.span)} {'took' if _is_timed(finding) else 'added'} {growth_phrase(evidence)}{holder}."


def _doubts(first: RunSummary, second: RunSummary | None, confirmed: list[Finding]) -> Iterator[str]:
    name = first.program.name
    if still := [finding for finding in confirmed if not _is_timed(finding)]:
        yield from (f"After the fix: {_described(finding)}" for finding in still)
        yield f"{name} still grows."
    elif second is None:
        yield f"After the fix: {name} was not run again, {_UNKNOWN}"
    elif second.failed or second.answer is None:
        yield f"After the fix: {name} failed, {_UNKNOWN}"
    elif second.suspects:
        yield f"After the fix: {', '.join(second.suspects)} built again on a few turns, {_UNKNOWN}"
    elif doubts := [doubt for loop in _loops(first) if (doubt := _doubt(loop, successor(loop, second.loops)))]:
        yield from (f"After the fix: {doubt}" for doubt in dict.fromkeys(doubts))
    elif second.answer.loop and second.answer.loop.state == "grows" and second.answer.state != "level":
        yield f"After the fix: {_doubt(second.answer.loop, second.answer.loop)}"
    elif not _loops(first):
        yield f"After the fix: {name} has no loop whose turns could be counted, {_UNKNOWN}"


def _loops(run: RunSummary) -> tuple[LoopSummary, ...]:
    return run.grown or ((run.answer.loop,) if run.answer and run.answer.loop else ())


def _doubt(old: LoopSummary, new: LoopSummary | None) -> str | None:
    if new is None:
        return f"{old.name} did not run again, {_UNKNOWN}"
    extent = counted(new.turns, new.noun)
    if new.state == "grows":
        return f"{size(new.rate)} {per(new.noun)} still stay, over {extent} of {new.name}."
    if new.turns < min(old.turns, _ENOUGH_TURNS):
        return f"{new.name} had only {extent}, {_UNKNOWN}"
    if new.state == "unclear":
        return f"{extent} of {new.name} are too few to tell warm-up from growth, {_UNKNOWN}"
    return None


def _cure(first: RunSummary, second: RunSummary) -> str:
    old = _loops(first)[0]
    new = successor(old, second.loops) or old
    level = f"Memory is level over {counted(new.turns, new.noun)} of {new.name}"
    pace = f"each takes {duration(new.seconds)}, and took {duration(old.seconds)}"
    return f"After the fix: the growth is gone. {level}; {pace}."
