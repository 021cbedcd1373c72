"""Keras models that are built, or compiled, again and again."""

from __future__ import annotations

from collections.abc import Iterator

from tfleaklint.analysis.growth.inquiry import Inquiry, Witness, by_statement, on_every_turn
from tfleaklint.analysis.growth.turns import Effect, Turn
from tfleaklint.analysis.resources import Model
from tfleaklint.analysis.values import Value
from tfleaklint.facts import ClearedUncollected, ModelMade, ModelRecompiled

FEW_MODELS = 2


def made(inquiry: Inquiry, turn: Turn) -> Iterator[Witness]:
    if not turn.effects("model") or turn.loop.goes_over_model or _clears(inquiry, turn):
        return
    leaks = [effect for effect in inquiry.unsettled(turn.certain("model")) if _leaks(inquiry, turn, effect)]
    inquiry.settle(leaks)
    for group in by_statement(turn, leaks):
        model = group[0].event.subject
        assert isinstance(model, Model)
        is_for_training = not turn.runs and any(event.subject is model for event in turn.events("compile"))
        is_trained = is_for_training or _trains(turn, model)
        witness = on_every_turn(turn, group[0], ModelMade, model.how, is_trained, model.same_every_turn)
        yield witness._replace(effects=group)


def _clears(inquiry: Inquiry, turn: Turn) -> bool:
    """In eager mode Keras's state is not in the default graph, so it takes `clear_session`."""
    program = inquiry.program
    shown = bool(program.signs & {"eager on", "eager use"}) or (program.tf_version or (0,))[0] == 2
    is_eager = shown and not program.graph_mode
    return any(not is_eager or "clears" in event.flags for event in turn.events("reset"))


def _leaks(inquiry: Inquiry, turn: Turn, effect: Effect) -> bool:
    model, graph = effect.event.subject, effect.event.graph
    if not isinstance(model, Model) or model.part_of is not None or not turn.is_frequent(effect, FEW_MODELS):
        return False
    if turn.is_short_and_cleared(effect) or (graph is not None and not turn.outlives(graph.born, effect)):
        return False
    keeper = turn.keeper_of(model)
    if keeper is not None and turn.loop.style not in ("endless", "framework"):
        # An ensemble. Where the callers are not in sight, they may be the ones to use it.
        is_unused = keeper.last_used < model.born and inquiry.root.function is None
        return is_unused and (turn.is_run_loop or not model.stored)
    if not turn.is_run_loop and any(_is_kept(turn, other.subject) for other in turn.events("model")):
        return False  # A step towards the model that the turn keeps.
    if not inquiry.program.graph_mode and _is_called_on_data(turn, model):
        return turn.is_run_loop or not (turn.loop.stacks or model.escaped or model.stored)
    # With no run in the turn, a model that is called or handed on is most likely a block of a larger one.
    return turn.is_run_loop or not (
        model.escaped or model.stored or model.last_used or model.holders or turn.loop.stacks
    )


def _is_called_on_data(turn: Turn, model: Model) -> bool:
    is_shown = model.last_used > 0 and bool(turn.effects("eager"))
    return is_shown or any(event.subject is model for event in turn.events("model call"))


def _is_kept(turn: Turn, model: Value | None) -> bool:
    return isinstance(model, Model) and turn.keeper_of(model) is not None


def _trains(turn: Turn, model: Model) -> bool:
    return any(event.subject is model and "trains" in event.flags for event in turn.events("run"))


def recompiled(inquiry: Inquiry, turn: Turn) -> Iterator[Witness]:
    if turn.loop.goes_over_model or _clears(inquiry, turn):
        return
    again = [
        effect
        for effect in inquiry.unsettled(turn.certain("compile"))
        if isinstance(model := effect.event.subject, Model)
        and turn.outlives(model.born)
        and _trains(turn, model)
        and turn.is_frequent(effect, FEW_MODELS)
    ]
    inquiry.settle(again)
    nodes = {effect.event.site.node for effect in again}
    inquiry.settle(effect for effect in turn.effects("op") if effect.event.site.node in nodes)
    for group in by_statement(turn, again):
        yield on_every_turn(turn, group[0], ModelRecompiled)


def uncollected(inquiry: Inquiry, turn: Turn) -> Iterator[Witness]:
    if turn.effects("collect"):
        return
    clears = [each for each in inquiry.unsettled(turn.certain("reset")) if "clears" in each.event.flags]
    inquiry.settle(clears)
    for group in by_statement(turn, clears):
        yield on_every_turn(turn, group[0], ClearedUncollected)
