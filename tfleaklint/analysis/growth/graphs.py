"""Ops that a run loop adds to a graph that outlives the turn, and graphs that are left open to them."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Literal

from tfleaklint.analysis.flow.tree import position
from tfleaklint.analysis.growth.inquiry import Inquiry, Witness, by_statement, on_every_turn, place, repetition
from tfleaklint.analysis.growth.turns import LONGEST_HANDWRITTEN_LIST, SMALL_LOOP, Effect, Turn
from tfleaklint.analysis.resources import Session
from tfleaklint.analysis.shapes import TOO_MANY_FOR_A_MODEL
from tfleaklint.analysis.trace import Event
from tfleaklint.analysis.values import Tensor
from tfleaklint.facts import GraphLeftOpen, OpsAdded
from tfleaklint.knowledge import trait


def ops_added(inquiry: Inquiry, turn: Turn) -> Iterator[Witness]:
    if not turn.effects("op") or turn.builds_a_model:
        return
    few = LONGEST_HANDWRITTEN_LIST if turn.loop.style == "literal" else SMALL_LOOP
    graph_mode = inquiry.program.graph_mode and not turn.effects("eager")
    models_end = (
        max((event.time for kind in ("model", "compile") for event in turn.events(kind)), default=0)
        if turn.effects("model")
        else 0
    )
    leaks = [
        effect
        for effect in inquiry.unsettled(turn.certain("op"))
        if (effect.event.symbolic or graph_mode)
        and (turn.is_run_loop or _counts_work(turn, effect.event))
        and not effect.event.tentative
        and not _is_part_of_new_model(effect.event, models_end)
        and _accumulates(turn, effect)
        and turn.is_frequent(effect, few)
        and not turn.is_short_and_cleared(effect)
    ]
    inquiry.settle(leaks)
    for group in by_statement(turn, leaks):
        yield _witness(turn, group)


def _counts_work(turn: Turn, op: Event) -> bool:
    """Whether a loop that runs nothing still goes through steps or data, rather than building a model."""
    loop = turn.loop
    if (loop.trips or 0) >= TOO_MANY_FOR_A_MODEL:
        return not turn.makes_variables or not loop.stacks
    if op.label.rpartition(".")[2] in trait("array-makers") and op.is_of_an_array and op.varies >= loop.start:
        # Each array is copied into the graph. Unless the tensors are gathered or chained, no model comes of them.
        may_build = loop.additions or loop.sums or loop.chains or turn.makes_variables
        if loop.style != "literal" and not may_build:
            return True
    if not loop.after_a_run or turn.makes_variables:
        return False
    if loop.style == "data":
        return not loop.stacks and not loop.additions
    return "discarded" in op.flags and "collection" not in op.flags and loop.style != "unknown"


def _is_part_of_new_model(op: Event, models_end: int) -> bool:
    """A Keras model per turn is a fact of its own, however many ops it takes."""
    return bool(models_end) and (op.time < models_end or "keras" in op.flags)


def _accumulates(turn: Turn, effect: Effect) -> bool:
    op = effect.event
    if op.graph is None or not turn.outlives(op.graph.born, effect):
        return False
    # A reset later in the turn drops the default graph, but an op on an older tensor follows that tensor.
    resets = [event.time for event in turn.events("reset")]
    if not resets or not op.graph.is_default:
        return True
    rebuilt = op.time < resets[-1] and any(later.time > resets[-1] for later in turn.events("op"))
    return op.anchor < turn.loop.start and not rebuilt


def _witness(turn: Turn, group: list[Effect]) -> Witness:
    depth = turn.loop.hidden_calls
    direct = [effect for effect in group if len(effect.calls) <= depth]
    first = (direct or group)[0].event
    fetched = [] if turn.loop.framework else [each for each in direct if _is_fetched(turn, each.event)]
    effect = _outermost(fetched or [each for each in direct or group if each.event.statement is first.statement])
    kind = _kind(turn, group)
    is_light = kind != "model" and not any(_is_heavy(each.event) for each in group)
    witness = on_every_turn(turn, effect, OpsAdded, bool(fetched), kind, len(group) if is_light else None)
    return witness._replace(effects=group)


def _is_heavy(op: Event) -> bool:
    """Whether it may copy an array into the graph, or add nodes for the whole of a model."""
    return op.embeds or "variables" in op.flags or op.label.rpartition(".")[2] in trait("model-wide-ops")


def _kind(turn: Turn, group: list[Effect]) -> Literal["same", "varies", "assign", "sum", "saver", "model"]:
    ops = [effect.event for effect in group]
    if any(op.label.endswith("Saver") for op in ops):
        return "saver"
    if any("variables" in op.flags and not op.label.startswith(("optimizer.", "model.")) for op in ops):
        return "model"
    totals = () if turn.loop.stacks else turn.loop.sums
    if any(isinstance(op.site.node, ast.AugAssign) and op.subject in totals for op in ops):
        return "sum"
    if not any(op.varies >= turn.loop.start for op in ops):
        return "same"
    return "assign" if any("assign" in op.flags for op in ops) else "varies"


def _outermost(effects: list[Effect]) -> Effect:
    """The first of the ops that no other of them holds as an argument."""
    best = effects[0]
    for effect in effects[1:]:
        if holds(effect.event.site.node, best.event.site.node):
            best = effect
    return best


def holds(outer: ast.AST, inner: ast.AST) -> bool:
    return position(outer) <= position(inner) and _end(inner) <= _end(outer)


def _end(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "end_lineno", 0), getattr(node, "end_col_offset", 0)


def _is_fetched(turn: Turn, op: Event) -> bool:
    return isinstance(op.subject, Tensor) and any(
        run.statement is op.statement and run.fetches is not None and holds(run.fetches, op.site.node)
        for run in turn.events("run")
    )


def left_open(inquiry: Inquiry, turn: Turn) -> Iterator[Witness]:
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
        # One fact for a nest of loops: on the outermost that the graph outlives.
        and (loop.parent is None or runner.graph.born > loop.parent.start)
        and turn.is_frequent(effect)
    ]
    for run in runs[:1]:
        yield Witness(GraphLeftOpen(place(loop.site), repetition(turn), place(run.site)), loop.site, turn=turn)
