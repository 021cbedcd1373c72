"""TFL201, TFL203 and TFL204: Keras models built, or compiled, again and again."""

from __future__ import annotations

from collections.abc import Iterator

from tfleaklint.analysis.growth.turns import Effect, Turn
from tfleaklint.analysis.resources import Model
from tfleaklint.analysis.values import Value
from tfleaklint.checks.claims import Claim, Inquiry, by_statement, repeated

FEW_MODELS = 2
_NOT_FREED = "`del` and `gc.collect()` do not release what Keras keeps for a model. "
_CLEAR = "call `keras.backend.clear_session()` on each turn"


def check_models(inquiry: Inquiry, turn: Turn) -> Iterator[Claim]:
    if not turn.effects("model") or turn.loop.style == "model" or _clears(inquiry, turn):
        return
    leaks = [effect for effect in inquiry.unsettled(turn.certain("model")) if _leaks(inquiry, turn, effect)]
    inquiry.settle(leaks)
    for group in by_statement(turn, leaks):
        model = group[0].event.subject
        assert isinstance(model, Model)
        advice, remedy = _advice(inquiry, turn, model)
        verb = {"built": "builds", "loaded": "loads", "cloned": "clones"}[model.how]
        claim = repeated(
            "TFL201", turn, group[0], f"{verb} a new Keras model", advice, _NOT_FREED + remedy, "repeats it"
        )
        claim.effects = group
        yield claim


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


def _advice(inquiry: Inquiry, turn: Turn, model: Model) -> tuple[str, str]:
    is_for_training = not turn.runs and any(event.subject is model for event in turn.events("compile"))
    if is_for_training or _trains(turn, model):
        if inquiry.program.tf_version == (2, 15):
            return (
                "train each one in a process of its own",
                "On TensorFlow 2.15 even `clear_session()` leaves most of a trained model behind; a child process, "
                "or a newer TensorFlow, does not.",
            )
        return _CLEAR, (
            "Clear the session before each new model, once no earlier one is needed. On TensorFlow 2.15 that does "
            "not cure a loop that trains: use a process per trial there."
        )
    if model.how == "loaded" and model.same_every_turn:
        return "load it once, and keep it", "Load the model before the loop, and use that one on every turn."
    if model.how == "loaded":
        return f"keep the loaded models in a cache, or {_CLEAR}", (
            "If the same files come back, cache the loader by path. Otherwise clear the session between models, or "
            "build one model and call `load_weights`."
        )
    return f"build it once or cache its builder, or {_CLEAR}", (
        "If the same model comes back, build it before the loop or put `functools.lru_cache` on its builder. "
        "Otherwise clear the session between models."
    )


def check_compiles(inquiry: Inquiry, turn: Turn) -> Iterator[Claim]:
    if turn.loop.style == "model" or _clears(inquiry, turn):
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
        yield repeated(
            "TFL203",
            turn,
            group[0],
            "compiles the same model again",
            "compile it once, before the loop",
            "After each `compile`, `fit` builds another training function beside the old ones. To change the learning "
            "rate, assign to the optimizer's; to train different layers in turn, compile a model for each.",
            "trains the model",
        )


def check_collection(inquiry: Inquiry, turn: Turn) -> Iterator[Claim]:
    version = inquiry.program.tf_version
    if turn.effects("collect") or (version is not None and version >= (2, 16)):
        return
    clears = [each for each in inquiry.unsettled(turn.certain("reset")) if "clears" in each.event.flags]
    inquiry.settle(clears)
    for group in by_statement(turn, clears):
        yield repeated(
            "TFL204",
            turn,
            group[0],
            "clears the session with no `gc.collect()` after it",
            "add one, unless this is Keras 3",
            "Before Keras 3, a cleared model's cycles wait for the garbage collector, which raises the peak of memory.",
            "repeats it",
        )
