"""TFL401 and TFL402: `tf.function`s that are traced again on every turn."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tfleaklint.analysis.growth.turns import Turn
from tfleaklint.analysis.resources import Resource, Traced
from tfleaklint.analysis.units import Site
from tfleaklint.analysis.values import Function, Instance, Mapping, Plain, Sequence, Tensor, Value, leaves, sole
from tfleaklint.checks.claims import Claim, Inquiry, by_statement, quote, repeated

_KEEPS_TRACES = "A tf.function keeps one graph for every trace. "


def check_functions(inquiry: Inquiry, turn: Turn) -> Iterator[Claim]:
    # A function that makes variables can be traced only once, so a new model needs a new one.
    if turn.loop.style == "model" or turn.effects("model") or turn.makes_variables:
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
        yield repeated(
            "TFL401",
            turn,
            group[0],
            "makes a new `tf.function`, which is traced again,",
            "make it once, and pass what changes as tensors",
            "Traces belong to the function object, so a new one starts from none: each turn pays for tracing.",
            "calls it",
        )


def _uses_new_optimizer(turn: Turn, function: Traced) -> bool:
    scope = function.inner.closure if isinstance(function.inner, Function) else None
    return scope is not None and any(
        isinstance(value, Resource) and value.kind == "optimizer" and value.born > turn.loop.start
        for value in scope.names.values()
    )


def check_arguments(inquiry: Inquiry, turn: Turn) -> Iterator[Claim]:
    if turn.loop.style == "model":
        return
    for effect in inquiry.unsettled(turn.certain("traced call")):
        event, function = effect.event, effect.event.subject
        if not isinstance(function, Traced) or function.has_signature or not turn.outlives(function.born):
            continue
        for node, value in event.arguments if turn.is_frequent(effect) else ():
            name = quote(Site(event.site.unit, node)) if node else "an argument"
            if node is not None and (what := _new_value(turn, value)):
                does, advice = f"is traced again, since {name} {what},", "pass a tensor instead"
                remedy = (
                    "Wrap the value in `tf.constant`, or give an `input_signature`. `reduce_retracing` does not help."
                )
                if what.endswith("object"):
                    advice, remedy = "pass its tensors instead", "Pass tensors, or a tuple or dictionary of them."
            elif _grows(turn, value) and not (function.relaxes_shapes and not isinstance(sole(value), Sequence)):
                does, advice = f"is traced again, since {name} has a new shape,", "give it an `input_signature`"
                remedy = "Give an `input_signature` with `None` for the size that changes, or `reduce_retracing=True`."
            else:
                continue
            inquiry.settle([effect])
            yield repeated("TFL402", turn, effect, does, advice, _KEEPS_TRACES + remedy, "calls it")
            break


def _new_value(turn: Turn, value: Value) -> str | None:
    loop = turn.loop
    for leaf in (leaf for part in _parts(sole(value)) for leaf in leaves(part)):
        if isinstance(leaf, Plain) and leaf.distinct and leaf.kind in ("number", "str"):
            if leaf.counted_in is not None:
                writes = loop.writes.get(leaf.counted_in, [])
                moves = bool(writes) and all(write.how == "step" for write in writes)
            else:
                moves = (leaf.drawn or (leaf.since or leaf.turn) <= loop.start) and loop.start <= leaf.turn
            if moves:
                what = f"a new Python {'number' if leaf.kind == 'number' else 'string'}"
                return f"is {what}" if leaf is sole(value) else f"holds {what}"
        elif leaf.born > loop.start and _is_compared_by_identity(leaf):
            return "is a new object" if leaf is sole(value) else "holds a new object"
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
