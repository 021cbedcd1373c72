"""`tf.function`s that are traced again on every turn."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Literal

from tfleaklint.analysis.growth.inquiry import Inquiry, Witness, by_statement, on_every_turn, place
from tfleaklint.analysis.growth.turns import Effect, Turn, Turns
from tfleaklint.analysis.interpreter.conditions import CacheMiss, FirstUse
from tfleaklint.analysis.resources import Model, Resource, Traced
from tfleaklint.analysis.trace import Branch, Event
from tfleaklint.analysis.units import Site
from tfleaklint.analysis.values import (
    Function,
    Instance,
    Mapping,
    Plain,
    Sequence,
    Tensor,
    Value,
    leaves,
    possible_leaves,
    sole,
)
from tfleaklint.facts import FunctionRemade, LoopUnrolled, Place, Retraced, ShapeFromData

MANY_OPS = 1000
MANY_STEPS = 50
"""Of an optimizer. An unrolled loop with fewer, and fewer ops in all, is traced in a second or two."""
_Novelty = tuple[Literal["number", "string", "object", "shape"], bool]
"""What is new in an argument, and whether the argument only holds it."""


def remade(inquiry: Inquiry, turn: Turn) -> Iterator[Witness]:
    # A function that makes variables can be traced only once, so a new model needs a new one.
    makes_layers = any(getattr(event.subject, "kind", "") == "layer" for event in turn.events("state"))
    if turn.loop.goes_over_model or turn.effects("model") or turn.effects("variable") or makes_layers:
        return
    called = {event.subject for event in turn.events("traced call")}
    anew = [
        effect
        for effect in inquiry.unsettled(turn.certain("function"))
        if isinstance(function := effect.event.subject, Traced)
        and function in called
        and not turn.outlives(function.born)
        and turn.keeper_of(function) is None
        and not _captures_new_state(turn, function)
        and turn.is_frequent(effect)
    ]
    inquiry.settle(anew)
    reported: set[Site] = set()
    for group in by_statement(turn, anew):
        if all(each.event.site in reported and _is_cached(each) for each in group):
            continue  # It is made once for an object that the turn makes, and that is the one cause.
        reported.update(each.event.site for each in group)
        function = group[0].event.subject
        assert isinstance(function, Traced)
        yield on_every_turn(turn, group[0], FunctionRemade, function.trains, _decorated(group[0].event))


def _is_cached(effect: Effect) -> bool:
    return any(
        isinstance(each, Branch) and isinstance(each.condition, (CacheMiss, FirstUse)) for each in effect.regions
    )


def _decorated(made: Event) -> Place | None:
    is_a_decorator = made.site.node in getattr(made.statement, "decorator_list", ())
    return place(Site(made.site.unit, made.statement)) if is_a_decorator else None


def _captures_new_state(turn: Turn, function: Traced) -> bool:
    scope = function.inner.closure if isinstance(function.inner, Function) else None
    return scope is not None and any(
        isinstance(value, (Resource, Tensor))
        and value.kind in ("optimizer", "variable")
        and value.born > turn.loop.start
        for held in scope.names.values()
        for value in leaves(held, 1)
    )


def retraced(inquiry: Inquiry, turn: Turn) -> Iterator[Witness]:
    if turn.loop.goes_over_model:
        return
    for effect in inquiry.unsettled(turn.certain("traced call")):
        event, function = effect.event, effect.event.subject
        if not isinstance(function, Traced) or function.has_signature or not turn.outlives(function.born):
            continue
        if any(made.event in inquiry.settled for made in turn.effects("model")):
            continue  # A new model needs its own trace, and is the cause.
        for node, value in event.arguments if turn.is_frequent(effect) else ():
            new = _new_value(turn, value) if node is not None else None
            if new is None and _grows(turn, value):
                new = None if function.relaxes_shapes and not isinstance(sole(value), Sequence) else ("shape", False)
            source = None if function.relaxes_shapes else _source_of_shape(turn, value)
            if new is not None or source is not None:
                inquiry.settle([effect])
                argument = place(Site(event.site.unit, node)) if node else None
                if new is not None:
                    yield on_every_turn(
                        turn, effect, Retraced, argument, *new, _comes_back(inquiry, turn, event, function)
                    )
                elif source is not None:
                    yield on_every_turn(turn, effect, ShapeFromData, argument, source)
                break


def _comes_back(inquiry: Inquiry, turn: Turn, call: Event, function: Traced) -> bool:
    """Whether all that is new is a batch's offset, in a pass that an outer loop or a caller makes again."""
    outer = turn.loop.parent
    numbers = [
        leaf for _, value in call.arguments for leaf in leaves(value) if isinstance(leaf, Plain) and leaf.distinct
    ]
    is_offset = bool(numbers) and all(each.is_offset and each.turn == turn.loop.start for each in numbers)
    is_repeated = function.born < outer.start if outer else inquiry.root.function is not None
    return is_offset and is_repeated and not function.trains


def _source_of_shape(turn: Turn, value: Value) -> Literal["data", "file", "request"] | None:
    for leaf in possible_leaves(value, 1):
        is_array = isinstance(leaf, Tensor) or (isinstance(leaf, Plain) and leaf.kind in ("array", "object"))
        if is_array and leaf.resized and leaf.resized.turn >= turn.loop.start:
            return leaf.resized.source
    return None


def unrolled(inquiry: Inquiry) -> Iterator[Witness]:
    turns = Turns()
    for loop in inquiry.root.unrolled:
        if not loop.is_python or loop.goes_over_model:
            continue
        turn = turns[loop]
        ops = inquiry.unsettled(turn.effects("op"))
        steps = [each for each in ops if each.event.label.startswith("optimizer.")]
        count = loop.trips or loop.usual_trips
        if count is None:
            is_long = bool(steps) and loop.reads_data
        else:
            is_long = count * len(ops) >= MANY_OPS or (bool(steps) and count >= MANY_STEPS)
        if ops and is_long and not (turn.builds_a_model and not steps):
            inquiry.settle(ops)
            yield on_every_turn(turn, (steps or ops)[0], LoopUnrolled, count)


def _new_value(turn: Turn, value: Value) -> _Novelty | None:
    loop = turn.loop
    for leaf in (leaf for part in _parts(sole(value)) for leaf in leaves(part)):
        if isinstance(leaf, Plain) and leaf.distinct and leaf.kind in ("number", "str"):
            if leaf.counted_in is not None:
                writes = loop.writes.get(leaf.counted_in, [])
                moves = bool(writes) and all(write.how == "step" for write in writes)
            else:
                moves = (leaf.drawn or (leaf.since or leaf.turn) <= loop.start) and loop.start <= leaf.turn
            if moves:
                return "number" if leaf.kind == "number" else "string", leaf is not sole(value)
        elif leaf.born > loop.start and _is_compared_by_identity(leaf):
            return "object", leaf is not sole(value)
    return None


def _parts(argument: Value) -> Iterable[Value]:
    """A dictionary or a record is compared by what it holds."""
    if isinstance(argument, Instance) and argument.cls and argument.cls.fields:
        is_composite = not argument.cls.is_tuple and argument.cls.foreign_bases
        return () if is_composite else argument.attributes.values()
    return argument.items.values() if isinstance(argument, Mapping) else [argument]


def _is_compared_by_identity(value: Value) -> bool:
    if not isinstance(value, Instance) or value.cls is None:
        return isinstance(value, (Function, Model))
    cls = value.cls
    if isinstance(value.base, Model):
        return True
    return not (cls.fields or cls.foreign_bases or cls.find("__eq__") or cls.find("__tf_tracing_type__"))


def _grows(turn: Turn, value: Value) -> bool:
    held = sole(value)
    return held.grows == turn.loop.start or any(
        isinstance(leaf, (Tensor, Plain)) and leaf.grows == turn.loop.start for leaf in leaves(held, 1)
    )
