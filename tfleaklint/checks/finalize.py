"""TFL106: a run loop whose graph is never finalized."""

from __future__ import annotations

from collections.abc import Iterator

from tfleaklint.analysis.growth.turns import Turn
from tfleaklint.analysis.resources import Session
from tfleaklint.analysis.values import Tensor
from tfleaklint.checks.claims import Claim, Inquiry, quote


def check(inquiry: Inquiry, turn: Turn) -> Iterator[Claim]:
    loop = turn.loop
    if not turn.is_run_loop or loop.framework or turn.effects("reset"):
        return
    finalized = {
        event.subject
        for root in inquiry.program.roots
        for event in root.events
        if event.kind == "finalize" and (root is not inquiry.root or event.time < loop.end)
    }
    runs = [
        effect.event
        for effect in turn.certain("run")
        if isinstance(runner := effect.event.subject, (Session, Tensor))
        and runner.graph is not None
        and runner.graph not in finalized
        and turn.outlives(runner.graph.born)
        # One finding for a nest of loops: on the outermost that the graph outlives.
        and (loop.parent is None or runner.graph.born > loop.parent.start)
        and turn.is_frequent(effect)
    ]
    for run in runs[:1]:
        yield Claim(
            "TFL106",
            loop.site,
            "this loop runs a graph that is never finalized; call `graph.finalize()` before it, so that a leak raises",
            "A finalized graph refuses new ops, which turns slow growth into an error on the line that causes it.",
            [(loop.site, "this loop runs the graph"), (run.site, f"{quote(run.site)} runs it")],
            turn=turn,
        )
