"""`tf.function`s that are traced again on every turn."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Literal

from tfleaklint.analysis.growth.inquiry import Inquiry, Witness, by_statement, on_every_turn, place
from tfleaklint.analysis.growth.turns import Turn
from tfleaklint.analysis.resources import Resource, Traced
from tfleaklint.analysis.units import Site
from tfleaklint.analysis.values import Function, Instance, Mapping, Plain, Sequence, Tensor, Value, leaves, sole
from tfleaklint.facts import FunctionRemade, Retraced

_Novelty = tuple[Literal["number", "string", "object", "shape"], bool]
"""What is new in an argument, and whether the argument only holds it."""


def remade(inquiry: Inquiry, turn: Turn) -> Iterator[Witness]:
    # A function that makes variables can be traced only once, so a new model needs a new one.
    if turn.loop.goes_over_model or turn.effects("model") or turn.makes_variables:
        return
    called = {event.subject for event in turn.events("traced call")}
    anew = [
        effect
        for effect in inquiry.unsettled(turn.certain("function"))
        if isinstance(function := effect.event.subject, Traced)
        and function in called
        and not turn.outlives(function.born)
        and turn.keeper_of(function) is None
        and not _uses_new_optimizer(turn, function)
        and turn.is_frequent(effect)
    ]
    inquiry.settle(anew)
    for group in by_statement(turn, anew):
        yield on_every_turn(turn, group[0], FunctionRemade)


def _uses_new_optimizer(turn: Turn, function: Traced) -> bool:
    scope = function.inner.closure if isinstance(function.inner, Function) else None
    return scope is not None and any(
        isinstance(value, Resource) and value.kind == "optimizer" and value.born > turn.loop.start
        for value in scope.names.values()
    )


def retraced(inquiry: Inquiry, turn: Turn) -> Iterator[Witness]:
    if turn.loop.goes_over_model:
        return
    for effect in inquiry.unsettled(turn.certain("traced call")):
        event, function = effect.event, effect.event.subject
        if not isinstance(function, Traced) or function.has_signature or not turn.outlives(function.born):
            continue
        for node, value in event.arguments if turn.is_frequent(effect) else ():
            new = _new_value(turn, value) if node is not None else None
            if new is None and _grows(turn, value):
                new = None if function.relaxes_shapes and not isinstance(sole(value), Sequence) else ("shape", False)
            if new is not None:
                inquiry.settle([effect])
                argument = place(Site(event.site.unit, node)) if node else None
                yield on_every_turn(turn, effect, Retraced, argument, *new)
                break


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
        return isinstance(value, Function)
    cls = value.cls
    return not (cls.fields or cls.foreign_bases or cls.find("__eq__") or cls.find("__tf_tracing_type__"))


def _grows(turn: Turn, value: Value) -> bool:
    held = sole(value)
    return held.grows == turn.loop.start or any(
        isinstance(leaf, (Tensor, Plain)) and leaf.grows == turn.loop.start for leaf in leaves(held, 1)
    )
