"""Keras models that are built, kept or compiled again and again."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from math import prod

from tfleaklint.analysis.growth.bounds import repeating, times_in_all
from tfleaklint.analysis.growth.inquiry import Inquiry, Witness, by_statement, on_every_turn, place
from tfleaklint.analysis.growth.restarts import is_a_restart
from tfleaklint.analysis.growth.turns import Effect, Turn
from tfleaklint.analysis.resources import History, Model, Resource
from tfleaklint.analysis.shapes import own_nodes
from tfleaklint.analysis.trace import CLEARED, ITEMS, Branch, Loop
from tfleaklint.analysis.values import Container, Unknown, Value, leaves
from tfleaklint.facts import ClearedUncollected, ModelKept, ModelMade, ModelRecompiled
from tfleaklint.knowledge import trait

FEW_MODELS = 2
MOST_STAGES = 25
LAYERS_IN_THE_TABLE = 2
"""With weights, in the model that the costs were measured with."""
_WITH_PREDICT = {
    "model-built": "model-predicted",
    **dict.fromkeys(["load-h5", "load-h5-compiled", "load-keras-compiled"], "load-h5-predicted"),
}


def made(inquiry: Inquiry, turn: Turn) -> Iterator[Witness]:
    if not turn.effects("model") or turn.loop.goes_over_model:
        return
    wrappers = _idle_wrappers(inquiry, turn)
    found = {
        effect: witness
        for effect in inquiry.unsettled(turn.certain("model"))
        if isinstance(model := effect.event.subject, Model)
        and model not in wrappers
        and (model.part_of is None or model.part_of in wrappers)
        and turn.is_frequent(effect, FEW_MODELS)
        and (witness := _kept(turn, effect, model) or _dropped(inquiry, turn, effect, model))
    }
    inquiry.settle(found)
    models = {effect.event.subject for effect in found}
    inquiry.settle(op for op in turn.effects("op") if not models.isdisjoint(getattr(op.event.subject, "models", ())))
    for group in by_statement(turn, found):
        witness = next((found[each] for each in group if _keeps_memory(found[each])), found[group[0]])
        if isinstance(fact := witness.fact, ModelMade) and is_a_restart(inquiry.program, turn, group[0]):
            witness = witness._replace(fact=replace(fact, loop=fact.loop._replace(is_a_restart=True)))
        yield witness._replace(effects=group)


def _idle_wrappers(inquiry: Inquiry, turn: Turn) -> set[Model]:
    """Models that only join others, each old or trained by itself, and are not run. In a graph even they add ops."""
    if inquiry.program.graph_mode or inquiry.program.may_be_old_keras:
        return set()
    used = {
        event.subject
        for kind in ("run", "compile", "model call")
        for event in turn.events(kind)
        if "perhaps" not in event.flags
    }
    return {
        model
        for event in turn.events("model")
        if isinstance(model := event.subject, Model)
        and model.only_wraps
        and model not in used
        and all(turn.outlives(part.born) or part in used for part in _parts(turn, model))
    }


def _keeps_memory(witness: Witness) -> bool:
    return not isinstance(witness.fact, ModelMade) or witness.fact.keeps_memory


def _kept(turn: Turn, effect: Effect, model: Model) -> Witness | None:
    """What holds a model by accident keeps it, whatever is cleared."""
    for held in (leaf for write in turn.loop.additions for leaf in leaves(write.value)):
        if isinstance(held, History) and held.model is model and turn.keeper_of(held) and not turn.keeper_of(model):
            witness = on_every_turn(turn, effect, ModelKept, place(held.site), "history", _scale(turn, model))
            return witness._replace(origin=held.site)
    if model.key_of is not None:
        site, cache = model.key_of
        is_emptied = (cache, CLEARED) in turn.loop.writes or (isinstance(cache, Container) and cache.shrinks)
        is_ensemble = isinstance(cache, Container) and cache.last_used > turn.loop.end
        if turn.outlives(cache.born) and not is_emptied and not is_ensemble:
            return on_every_turn(turn, effect, ModelKept, place(site), "key", _scale(turn, model))
    return None


def _dropped(inquiry: Inquiry, turn: Turn, effect: Effect, model: Model) -> Witness | None:
    program = inquiry.program
    if "other backend" in program.signs or not _is_for_one_turn(inquiry, turn, effect, model):
        return None
    fit, scale = _training(turn, model), _scale(turn, model)
    if _clears(inquiry, turn):
        # Only a release that is known can be said to keep what is cleared.
        if fit is None or model.runs_eagerly or not program.costs.surely_leaks("model-trained", "clear-session"):
            return None
        return on_every_turn(turn, fit, ModelMade, model.how, "model-trained/clear-session", scale, is_trained=True)
    is_trained = fit is not None or (not turn.runs and any(each.subject is model for each in turn.events("compile")))
    core = next((part for part in _parts(turn, model) if part.saved_as), model)
    row = _row(turn, model, core, is_trained, program.graph_mode)
    is_same = _is_same(turn, core)
    if program.may_be_old_keras and row == "load-h5-compiled" and not is_same:
        row = "load-keras-compiled"  # Old Keras kept each model that it loaded, which the newest does only of these.
    is_asked = any(run.subject is model and run.label in trait("looping-runs") for run in turn.events("run"))
    only_predict_keeps = False
    if is_asked and row in _WITH_PREDICT and program.costs.leaks(_WITH_PREDICT[row]):
        only_predict_keeps, row = not program.costs.leaks(row), _WITH_PREDICT[row]
        scale = 1 if only_predict_keeps else scale  # That is the same for any model.
    keeps_memory = program.costs.given(row).leaks(row)
    is_served = turn.loop.turn_kind in ("request", "interaction")
    takes_time = core.saved_as or row in ("model-cloned", "named-model-built") or (row == "model-built" and is_served)
    if not keeps_memory and not (is_same and takes_time):
        return None
    how = "loaded" if core.saved_as and not keeps_memory else model.how
    known = {"is_trained": is_trained, "is_same": is_same, "keeps_memory": keeps_memory}
    known["is_eager"] = not program.graph_mode and not program.may_be_old_keras
    known["only_predict_keeps"] = only_predict_keeps
    known["is_from_a_zoo"] = core.how == "built" and bool(core.saved_as)
    known["has_own_weights"] = any(
        run.subject is model and "loads" in run.flags and run.varies >= turn.loop.start for run in turn.events("run")
    )
    return on_every_turn(turn, effect, ModelMade, how, row, scale, **known)


def _parts(turn: Turn, model: Model) -> Iterator[Model]:
    made = (event.subject for event in turn.events("model"))
    return (part for part in made if isinstance(part, Model) and part.part_of is model)


def _row(turn: Turn, model: Model, core: Model, is_trained: bool, graph_mode: bool) -> str:
    """Eager TensorFlow keeps a kernel for each name of a variable, so what counts is whether the names are new."""
    layers = {event.label for event in turn.events("state")} & {"layer", "named-layer"}
    # The names of a model's variables start with its own, unless it is a functional one.
    has_new_names = "layer" in layers or (bool(layers) and not model.is_over_layers)
    is_a_view = model.is_over_layers and not any(op.label in trait("model-inputs") for op in turn.events("op"))
    has_new_names |= (model.hides_layers or model.is_empty) and not model.saved_as and not is_a_view
    has_new_names &= model.how == "built" and not model.saved_as
    has_new_names |= core.has_new_names and not graph_mode
    if is_trained:
        return "model-trained" if has_new_names or graph_mode else "model-cloned-trained"
    # Keras numbers layers for each thread, and a script that a framework runs again gets a new one each time.
    has_new_names &= graph_mode or not (
        turn.loop.is_a_script and (core.has_new_names or model.maker in trait("model-types"))
    )
    if has_new_names:
        return "model-built"
    if core.saved_as:
        return "load-h5" if graph_mode else core.saved_as
    if model.how == "cloned":
        return "model-cloned"
    return "named-model-built" if layers else "model-over-layers" if is_a_view else "model-without-weights"


def _is_same(turn: Turn, model: Model) -> bool:
    """Whether it comes from where an earlier turn's did, and nothing in the turn may have written there."""
    loop = turn.loop
    saves = turn.effects("save")
    if model.how == "loaded" and (saves or any({"trains", "whole"} <= run.flags for run in turn.events("run"))):
        return False
    if model.varies < loop.start or loop.turn_kind in ("request", "interaction"):
        return True
    inner = model.source.item_of if isinstance(model.source, Unknown) else None
    return inner is not None and inner is not loop and inner.varies < loop.start


def _scale(turn: Turn, model: Model) -> float | None:
    """Its size beside that of the table's model, if the source shows all of its layers."""
    if model.how != "built" or any(each.hides_layers or each.saved_as for each in (model, *_parts(turn, model))):
        return None
    count = 0
    for effect in turn.effects("state"):
        layer = effect.event.subject
        if isinstance(layer, Resource) and layer.kind in ("layer", "model"):
            trips = [region.trips or 0 for region in effect.regions if isinstance(region, Loop)]
            if layer.is_wide or not all(trips):
                return None
            count += prod(trips)
    return max(1, count / LAYERS_IN_THE_TABLE)


def _clears(inquiry: Inquiry, turn: Turn) -> bool:
    """In eager mode Keras's state is not in the default graph, so it takes `clear_session`."""
    program = inquiry.program
    shown = bool(program.signs & {"eager on", "eager use"}) or program.tf_version is not None
    is_eager = shown and not program.graph_mode
    return any(not is_eager or "clears" in event.flags for event in turn.events("reset"))


def _is_for_one_turn(inquiry: Inquiry, turn: Turn, effect: Effect, model: Model) -> bool:
    graph = effect.event.graph
    if turn.is_short_and_cleared(effect) or (graph is not None and not turn.outlives(graph.born, effect)):
        return False
    keeper = turn.keeper_of(model) or _keeper_of_a_rival(turn, effect)
    if keeper is not None and turn.loop.style not in ("endless", "framework"):
        # An ensemble. Where the callers are not in sight, they may be the ones to use it.
        is_unused = keeper.last_used < model.born and inquiry.root.function is None
        return is_unused and (turn.is_run_loop or not model.stored)
    if not turn.is_run_loop and any(_is_kept(turn, other.subject) for other in turn.events("model")):
        return False  # A step towards the model that the turn keeps.
    if not inquiry.program.graph_mode and _is_called_on_data(turn, model):
        return turn.is_run_loop or not (turn.loop.stacks or model.escaped or model.stored)
    # With no run in the turn, a model that is called or handed on is most likely a block of a larger one.
    is_tried_again = turn.loop.style == "while" and model.last_used > turn.loop.end
    is_used = bool(model.last_used) and not is_tried_again
    is_held = turn.holders_of(model) or (model.stored and (turn.loop.style != "while" or turn.outlives(model.stored)))
    return turn.is_run_loop or not (model.escaped or is_held or is_used or turn.loop.stacks)


def _keeper_of_a_rival(turn: Turn, effect: Effect) -> Container | None:
    """Of the objects that a factory's many arms make, a value stands for only a few. All go where those go."""
    for branch in effect.regions:
        if not isinstance(branch, Branch) or (rival := branch.rival) is None:
            continue
        for made in turn.events("model"):
            is_rival = rival.start < made.time < rival.end
            keeper = turn.keeper_of(made.subject) if is_rival and isinstance(made.subject, Model) else None
            writes = turn.loop.writes.get((keeper, ITEMS), ())
            if writes and all(write.time > max(branch.end, rival.end) for write in writes):
                return keeper
    return None


def _is_called_on_data(turn: Turn, model: Model) -> bool:
    is_shown = model.last_used > 0 and bool(turn.effects("eager"))
    return is_shown or any(event.subject is model for event in turn.events("model call"))


def _is_kept(turn: Turn, model: Value | None) -> bool:
    return isinstance(model, Model) and turn.keeper_of(model) is not None


def _training(turn: Turn, model: Model) -> Effect | None:
    runs = (effect for effect in turn.effects("run") if effect.event.subject is model)
    return next((effect for effect in runs if "trains" in effect.event.flags), None)


def recompiled(inquiry: Inquiry, turn: Turn) -> Iterator[Witness]:
    program = inquiry.program
    if not turn.effects("compile") or turn.loop.goes_over_model or "other backend" in program.signs:
        return
    is_cleared = _clears(inquiry, turn)
    if is_cleared and not program.costs.surely_leaks("compile-again", "clear-session"):
        return
    again = [
        effect
        for effect in inquiry.unsettled(turn.certain("compile"))
        if isinstance(model := effect.event.subject, Model)
        and turn.outlives(model.born)
        and not any(holder.born < turn.loop.start < holder.last_used for holder in model.holders)
        and _training(turn, model)
        and not _is_replaced(turn, effect)
        and turn.is_frequent(effect, FEW_MODELS)
    ]
    inquiry.settle(again)
    nodes = {effect.event.site.node for effect in again}
    inquiry.settle(effect for effect in turn.effects("op") if effect.event.site.node in nodes)
    if again:  # The cost of compiling includes a new optimizer's.
        inquiry.settle(each for each in turn.effects("state") if getattr(each.event.subject, "kind", "") == "optimizer")
    for group in by_statement(turn, again):
        yield on_every_turn(turn, group[0], ModelRecompiled, is_cleared, _trains_in_stages(turn, group[0]))


def _is_replaced(turn: Turn, compiling: Effect) -> bool:
    """Whether every turn goes on to put a new model under the name by which it has compiled one."""
    holder = getattr(getattr(compiling.event.site.node, "func", None), "value", None)
    name = holder.id if isinstance(holder, ast.Name) else getattr(holder, "attr", None)
    stored = {write.value for (_, key), writes in turn.loop.writes.items() if key == name for write in writes}
    return any(
        each.event.subject in stored and each.event.time > compiling.event.time and _always_happens(each)
        for each in turn.effects("model")
    )


def _always_happens(effect: Effect) -> bool:
    """It is under no test, or else on the only way out of a `while True`."""
    leaves_from = effect.event.leaves
    is_tested = False
    for region in reversed(effect.regions):
        if isinstance(region, Loop):
            node = region.site.node
            is_endless = isinstance(node, ast.While) and isinstance(node.test, ast.Constant)
            exits = sum(isinstance(each, ast.Break) for each in own_nodes(node))
            is_tested = not (is_endless and exits == 1 and leaves_from == region.start) and is_tested
        elif isinstance(region, Branch):
            is_tested |= region.rival is not None or region.condition is not None or region.on_error
        leaves_from = min(leaves_from, region.leaves)
    return not is_tested


def _trains_in_stages(turn: Turn, compiling: Effect) -> bool:
    runs = (run for run in turn.events("run") if run.subject is compiling.event.subject)
    if turn.loop.style in ("endless", "framework"):
        return False
    times = times_in_all(repeating(turn, compiling))
    if any(name in trait("compiled-in-attributes") for _, name in turn.loop.writes) and (times or 0) <= MOST_STAGES:
        return any("whole" in run.flags for run in runs)
    return times is None and any("epochs" in run.flags and run.varies < turn.loop.start for run in runs)


def uncollected(inquiry: Inquiry, turn: Turn) -> Iterator[Witness]:
    if turn.effects("collect"):
        return
    clears = [each for each in inquiry.unsettled(turn.certain("reset")) if "clears" in each.event.flags]
    inquiry.settle(clears)
    for group in by_statement(turn, clears):
        yield on_every_turn(turn, group[0], ClearedUncollected)
