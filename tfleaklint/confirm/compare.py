"""For --confirm --fix: is the growth gone?"""

from __future__ import annotations

from collections.abc import Iterator

from tfleaklint.confirm.render import growth_phrase
from tfleaklint.confirm.results import Confirmation, RunSummary, counted, shown
from tfleaklint.findings import Finding


def compare_runs(before: Confirmation, after: Confirmation) -> list[str]:
    """For each program that grew before the fix or grows after it, what it did then and what it does now."""
    later = {run.program.name: run for run in after.runs}
    lines = []
    for run in before.runs:
        name = run.program.name
        was, still = _growing(before, name), _growing(after, name)
        if was or still:
            lines += [f"Before the fix: {_described(finding)}" for finding in was]
            lines += _outcome(run, later.get(name), still)
    return lines or ["No growth was confirmed before the fix, so there is none to compare."]


def _growing(confirmation: Confirmation, program: str) -> list[Finding]:
    return [f for f in confirmation.findings if f.verdict == "confirmed" and (f.evidence or {})["program"] == program]


def _described(finding: Finding) -> str:
    span = finding.span
    cell = f"cell {span.cell}:" if span.cell else ""
    return f"{shown(span.path)}:{cell}{span.line} added {growth_phrase(finding.evidence or {})}."


def _outcome(first: RunSummary, second: RunSummary | None, still: list[Finding]) -> Iterator[str]:
    name = first.program.name
    unknown = "so it is not known whether the growth is gone."
    if still:
        yield from (f"After the fix: {_described(finding)}" for finding in still)
        yield f"{name} still grows."
    elif second is None:
        yield f"After the fix: {name} was not run again, {unknown}"
    elif second.failed:
        yield f"After the fix: {name} failed, {unknown}"
    elif second.suspects:
        yield f"After the fix: {', '.join(second.suspects)} built again on a few turns, {unknown}"
    elif not second.ended and (second.graph_runs < first.graph_runs or second.seconds < first.seconds / 2):
        yield f"After the fix: {name} did not get as far as before, {unknown}"
    else:
        extent = counted(second.graph_runs, "session run") if second.graph_runs else f"{second.seconds:.1f} s"
        yield f"After the fix: the growth is gone. Nothing grew in {extent} of {name}."
