"""`predict`, `fit` and `evaluate`, where they are called for one sample or batch at a time."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfleaklint.analysis.growth.inquiry import Inquiry, Witness, firsts, on_every_turn
from tfleaklint.analysis.growth.turns import Effect, Turn
from tfleaklint.analysis.program import Program
from tfleaklint.analysis.trace import Event, Loop
from tfleaklint.analysis.values import External
from tfleaklint.facts import RunPerItem
from tfleaklint.knowledge import trait

SHORT_LOOP = 25


def per_item(inquiry: Inquiry, turn: Turn) -> Iterator[Witness]:
    program = inquiry.program
    may_not_be_eager = program.graph_mode or program.signs & {"other backend", "eager off"}
    if not turn.effects("run") or may_not_be_eager or turn.loop.goes_over_model:
        return
    # Beside a whole training, or the making of a model, the call costs nothing to speak of.
    if turn.effects("model") or any({"whole", "trains"} <= run.flags for run in turn.events("run")):
        return
    small = (
        effect
        for effect in turn.certain("run")
        if _is_small(turn, effect.event) and turn.is_frequent(effect, SHORT_LOOP)
    )
    for effect in firsts(inquiry, turn, small):
        is_for_an_upload = turn.loop.turn_kind == "request" and _takes_a_file(program, effect)
        yield on_every_turn(turn, effect, RunPerItem, effect.event.label, program.may_be_old_keras, is_for_an_upload)


def _takes_a_file(program: Program, effect: Effect) -> bool:
    """Whether it happens once in a handler that is sent a file."""
    handler = effect.calls[0].function if effect.calls else None
    if handler is None or any(isinstance(region, Loop) for region in effect.regions):
        return False
    used = (program.seen.get(node) for node in ast.walk(handler.node))
    return any(isinstance(each, External) and each.name in trait("uploads") for each in used)


def _is_small(turn: Turn, run: Event) -> bool:
    loop = turn.loop
    if run.label not in trait("looping-runs") or "whole" in run.flags or not turn.outlives(run.subject.born):
        return False
    # `predict(x)[0]` is the answer for a batch of one, unless it is the first of a model's outputs.
    is_one_answer = run.label == "predict" and "first taken" in run.flags and "second taken" not in run.flags
    if "few" in run.flags or is_one_answer:
        return True
    # What arrives while a program waits for it comes a piece at a time.
    is_served = loop.turn_kind in ("request", "message", "frame", "step", "item", "interaction")
    return run.label == "predict" and (is_served or (loop.style in ("while", "endless") and run.varies >= loop.start))
