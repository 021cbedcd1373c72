"""What iterating over a value gives, and what bounds the number of turns."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field

from tfleaklint.analysis.interpreter import calls
from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.resources import Dataset, Resource
from tfleaklint.analysis.trace import Call, Loop
from tfleaklint.analysis.values import (
    SUPPLIED,
    UNKNOWN,
    Arguments,
    Const,
    Container,
    Generator,
    Instance,
    LoopStyle,
    Mapping,
    Plain,
    Resized,
    Sequence,
    Tensor,
    Unknown,
    Value,
    altered,
    alternatives,
    leaves,
    possible_leaves,
    sole,
    varying,
    widened,
)
from tfleaklint.knowledge import trait


@dataclass(slots=True)
class Items:
    element: Value
    style: LoopStyle = "unknown"
    trips: int | None = None
    sources: list[Value] = field(default_factory=list)
    """Generators and objects whose code runs for each item."""
    usual_trips: int | None = None
    is_python: bool = False
    is_opaque: bool = False
    is_unsized: bool = False


class Iterable(Value):
    """What `range`, `zip`, `enumerate` and the like return."""

    def __init__(self, items: Items) -> None:
        self.items = items


def counter(first: int | None = None) -> Plain:
    """A number that counts the turns of whichever loop takes it."""
    return altered(Plain("number"), distinct=True, since=-1, first=first)


def items_of(m: Machine, value: Value, node: ast.AST) -> Items:
    value = sole(value)
    if isinstance(value, Iterable):
        return value.items
    if isinstance(value, Container):
        return _container_items(m, value)
    if isinstance(value, Generator):
        outermost = value.loops[0] if value.loops else None
        style, trips = (outermost.style, outermost.trips) if outermost else ("literal", 2)
        usual_trips = outermost.usual_trips if outermost else None
        return Items(value.element or UNKNOWN, style, trips, [value], usual_trips, is_python=True)
    if isinstance(value, Dataset):
        m.emit("read", node, value)
        if not value.pipeline.certain:
            return Items(UNKNOWN)
        resized = Resized(0, "data") if value.is_ragged else None
        element: Value = altered(m.hooks.existing_tensor(m, "tensor"), nested=True, few=True, resized=resized)
        return Items(element, "data", value.most)
    if isinstance(value, Tensor):
        if value.nested:
            return Items(value, "model")
        return Items(m.hooks.existing_tensor(m, "tensor"), "count", usual_trips=_written_rows(m, value))
    if isinstance(value, Plain):
        element = altered(Plain("str" if value.kind == "str" else "array"), narrow=value.narrow)
        counted: LoopStyle = "count" if value.length or value.counts else "unknown"
        element = altered(element, is_index=value.counts)
        return Items(element, counted, value.length, is_python=True, is_unsized=counted == "unknown")
    if isinstance(value, Instance) and value.cls:
        return _instance_items(m, value, node)
    if isinstance(value, Unknown):
        default = value.usual.value if value.usual else None
        usual_trips = len(default) if isinstance(default, list) else None
        element = SUPPLIED if value.is_supplied else UNKNOWN
        return Items(element, trips=value.length, usual_trips=usual_trips, is_opaque=True, is_unsized=True)
    styles = {items_of(m, each, node).style for each in alternatives(value) if isinstance(each, Container)}
    return Items(UNKNOWN, "model" if "model" in styles else "unknown", is_opaque=not styles, is_unsized=True)


def rows_of(m: Machine, array: Value) -> Items | None:
    """Of an array or a tensor whose length the source shows."""
    array = sole(array)
    rows = _written_rows(m, array) if isinstance(array, Tensor) else array.length if isinstance(array, Plain) else None
    return Items(UNKNOWN, "count", usual_trips=rows) if rows else None


def _written_rows(m: Machine, tensor: Tensor) -> int | None:
    made = tensor.built_by
    if made is None or made.label.rpartition(".")[2] not in trait("array-makers"):
        return None
    call = made.site.node
    if (
        not isinstance(call, ast.Call)
        or not 0 < len(call.args) < 3
        or any(each.arg == "shape" for each in call.keywords)
    ):
        return None
    given = m.seen.get(call.args[0], UNKNOWN)
    if given.grows or given.born > made.time:
        return None
    if isinstance(given, Sequence):
        return len(given.items) if given.items else None
    return given.length if isinstance(given, Plain) else None


def _container_items(m: Machine, container: Container) -> Items:
    container.last_used = m.tick()
    element = (container.key if isinstance(container, Mapping) else container.element) or UNKNOWN
    trips, style = None, None
    if isinstance(container, Sequence):
        style = container.style
        trips = len(container.items) if container.items else container.trips
    elif isinstance(container, Mapping) and container.complete and container.items:
        trips = len(container.items)
    elif isinstance(container, Mapping) and container.frozen:
        style = "model"  # A call's keywords are few, and written in the source.
    if isinstance(element, Plain) and trips:
        element = altered(element, distinct=True)
    held = list(possible_leaves(container.element or UNKNOWN)) if style is None else []
    if any(is_part_of_a_model(each) or _will_be_a_part(each) for each in held):
        style = "model"
    items = Items(element, style or ("literal" if trips else "unknown"), trips, is_python=True)
    items.usual_trips = None if trips else container.usual_length or None
    items.is_opaque, items.is_unsized = isinstance(container, Mapping), style is None and not container.is_long
    return items


def is_part_of_a_model(value: Value) -> bool:
    if isinstance(value, Instance):
        return value.base is not None or any(
            isinstance(leaf, (Tensor, Resource)) for held in value.attributes.values() for leaf in leaves(held, 1)
        )
    if isinstance(value, Dataset):
        return value.pipeline.certain
    return isinstance(value, (Tensor, Resource)) or any(
        isinstance(each, (Tensor, Resource)) for each in alternatives(value)
    )


def _will_be_a_part(value: Value) -> bool:
    """An object of a class that is written with TensorFlow, such as a layer that builds its ops when it is trained."""
    cls = value.cls if isinstance(value, Instance) else None
    return cls is not None and len(cls.attributes) > 1 and not cls.fields and cls.site.unit.uses_tensorflow


def _instance_items(m: Machine, instance: Instance, node: ast.AST) -> Items:
    iterator = calls.call_special(m, instance, "__iter__", Arguments(), node)
    if iterator is not None and not isinstance(sole(iterator), Instance):
        return items_of(m, iterator, node)
    source = sole(iterator or instance)
    return Items(altered(UNKNOWN, found_by=source), "unknown", None, [source])


def _with_item(element: Value, source: Value, item: Value) -> Value:
    """Put what an object has produced in its place, which may be in a tuple of `enumerate`'s or `zip`'s."""
    if isinstance(element, Sequence) and element.kind == "tuple" and element.items:
        return Sequence("tuple", [_with_item(part, source, item) for part in element.items], element.born)
    return item if isinstance(element, Unknown) and element.found_by is source else element


def take(m: Machine, items: Items, node: ast.AST, loop: Loop | None) -> Value:
    """One item, along with whatever runs to produce it."""
    element = items.element
    for source in items.sources:
        if isinstance(source, Generator):
            _resume(m, source, node)
        elif isinstance(source, Instance):
            produced = calls.call_special(m, source, "__next__", Arguments(), node)
            produced = produced or calls.call_special(m, source, "next", Arguments(), node)
            produced = produced or calls.call_special(
                m, source, "__getitem__", Arguments([Plain("number", m.turn)]), node
            )
            element = _with_item(element, source, produced or UNKNOWN)
    return _on_this_turn(element, loop) if loop else varying(element, m.turn)


def _resume(m: Machine, generator: Generator, node: ast.AST) -> None:
    """Each item costs one more turn of the loops in which the generator yields."""
    with m.inside(Call(m.site(node), m.frame.statement, generator.name, None)) as call:
        call.children.extend(generator.loops[0].children if generator.loops else ())
        call.resumes = generator.loops[0] if generator.loops else None
        if call.children:
            m.last_effect = m.clock


def _on_this_turn(element: Value, loop: Loop, depth: int = 3) -> Value:
    element = widened(element) if isinstance(element, Const) and loop.trips != 1 else element
    if element.resized:
        element = altered(element, resized=element.resized._replace(turn=loop.start))
    if isinstance(element, Unknown):
        return altered(element, turn=loop.start, item_of=loop)
    if isinstance(element, Plain):
        since, first = (loop.start, element.first) if element.since < 0 else (0, None)
        return altered(element, turn=loop.start, since=since, first=first, counted_in=None)
    if depth and isinstance(element, Sequence) and element.kind == "tuple" and element.items:
        return Sequence("tuple", [_on_this_turn(item, loop, depth - 1) for item in element.items], element.born)
    return varying(sole(element), loop.start)


def zipped(m: Machine, parts: list[Items], *, product: bool = False) -> Iterable:
    """Items that are tuples of one from each part."""
    element = Sequence("tuple", [part.element for part in parts], m.tick())
    trips = [part.trips for part in parts if part.trips is not None]
    styles = [part.style for part in parts]
    total = min(trips, default=None)
    order: tuple[LoopStyle, ...] = ("model", "literal", "data", "unknown", "count", "endless")
    if product:
        total, order = 1 if len(trips) == len(parts) else None, order[::-1]
        for count in trips:
            total = total and total * count
    style: LoopStyle = next((each for each in order if each in styles), "unknown")
    sources = [source for part in parts for source in part.sources]
    usual_trips = None if product else min(filter(None, (part.usual_trips for part in parts)), default=None)
    is_opaque = not product and all(part.is_opaque or part.style == "endless" for part in parts)
    is_python = all(part.is_python for part in parts)
    is_unsized = all(part.is_unsized or part.style == "endless" for part in parts)
    is_unsized &= style != "endless" and not product
    return Iterable(Items(element, style, total, sources, usual_trips, is_python, is_opaque, is_unsized))
