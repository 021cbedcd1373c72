"""Lists, tuples and dictionaries: reading, storing, and their methods."""

from __future__ import annotations

import ast
from dataclasses import replace
from math import prod
from typing import Final

from tfleaklint.analysis.interpreter import attributes, calls, guards, iteration, names, sizes, versions
from tfleaklint.analysis.interpreter.conditions import CacheMiss
from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.resources import Dataset, Resource
from tfleaklint.analysis.trace import CLEARED, ITEMS, Branch
from tfleaklint.analysis.values import (
    NONE,
    SUPPLIED,
    UNKNOWN,
    Arguments,
    Const,
    Container,
    External,
    Function,
    Instance,
    Mapping,
    Namespace,
    Object,
    Plain,
    Sequence,
    Tensor,
    Unknown,
    Value,
    Wrapped,
    altered,
    alternatives,
    integer_of,
    join,
    leaves,
    sole,
    text_of,
    unknown,
    usual_length_of,
    varying,
    widened,
)

MOST_KEYS: Final = 64


def any_part(m: Machine, value: Value, node: ast.AST) -> Value:
    """What any one of a value's items is."""
    value = sole(value)
    if isinstance(value, Dataset):
        # Loaders return tuples and dictionaries of datasets as well as single ones.
        return value if value.parent is None and value.pipeline.certain else UNKNOWN
    element = iteration.take(m, iteration.items_of(m, value, node), node, None)
    if isinstance(value, Tensor):
        return value
    if isinstance(value, Unknown):
        return altered(value, length=None) if value.length else value
    return element


def subscript(m: Machine, node: ast.Subscript) -> Value:
    whole, key = m.evaluate(node.value), m.evaluate(node.slice)
    part = _part(m, whole, key, node)
    return sizes.of_part(m, part, sole(whole), sole(key), node) if m.context.loops else part


def _part(m: Machine, whole: Value, key: Value, node: ast.Subscript) -> Value:
    container = sole(whole)
    if isinstance(container, Tensor):
        if ((container.nested or container is not whole) and not isinstance(node.slice, ast.Tuple)) or isinstance(
            getattr(key, "value", 0), str
        ):
            return container
        result = m.hooks.build_op(m, node, "", [container, key])
        return altered(result, grows=_slice_growth(m, node.slice, container))
    if isinstance(node.slice, ast.Slice) and isinstance(container, Sequence):
        return _slice(m, container, node.slice)
    if isinstance(container, (Plain, Const)):
        if type(container) is versions.Version:
            return versions.part(m, container, node.slice)
        whole = widened(container)
        if not isinstance(whole, Plain):
            return UNKNOWN
        kind = whole.kind if whole.kind in ("str", "array") else "object"
        grows = _slice_growth(m, node.slice, whole)
        part = Plain(kind, max(whole.turn, key.turn))
        part.grows, part.narrow, part.length = grows, whole.narrow, _longest_slice(m, node.slice)
        if type(node.value) is ast.Attribute and node.value.attr == "shape" and integer_of(key) == 0:
            part.size_of = iteration.rows_of(m, m.seen[node.value.value])
        return part
    if isinstance(container, Unknown) and (grows := _slice_growth(m, node.slice, container)):
        return altered(unknown(key.turn), grows=grows)
    found = item(m, container, key, node)
    length = _longest_slice(m, node.slice) if isinstance(found, Unknown) else None
    return altered(found, length=length) if length else found


def _longest_slice(m: Machine, index: ast.expr) -> int | None:
    """The most items that `[:5]`, `[2:5]` or `[-2:]` can give."""
    if not isinstance(index, ast.Slice):
        return None
    lower = integer_of(m.seen[index.lower]) if index.lower else 0
    upper = integer_of(m.seen[index.upper]) if index.upper else 0
    if lower is None or upper is None or upper <= lower or lower < 0 < upper:
        return None
    return upper - lower


def _slice_growth(m: Machine, index: ast.expr, whole: Value) -> int:
    """`xs[:i]` grows with the loop that `i` counts, and `xs[None]` with whatever `xs` grows with."""
    keeps = True
    for part in index.elts if isinstance(index, ast.Tuple) else [index]:
        if isinstance(part, ast.Slice):
            lower, upper = (m.seen.get(end, NONE) if end else NONE for end in (part.lower, part.upper))
            if isinstance(upper, Plain) and upper.distinct and isinstance(lower, Const):
                return upper.turn
            keeps &= lower is NONE and upper is NONE
        else:
            keeps &= isinstance(m.seen.get(part), (External, Const)) and integer_of(m.seen.get(part)) is None
    return whole.grows if keeps else 0


def _slice(m: Machine, whole: Sequence, bounds: ast.Slice) -> Value:
    whole.last_used = m.tick()
    ends = [m.seen[end] if end else NONE for end in (bounds.lower, bounds.upper, bounds.step)]
    numbers = [integer_of(end) for end in ends]
    constant = all(end is NONE or number is not None for end, number in zip(ends, numbers, strict=True))
    if whole.items is not None and constant and numbers[2] != 0:
        return Sequence(whole.kind, whole.items[slice(*numbers)], m.tick())
    part = m.sequence(whole.element, whole.kind)
    part.style, part.grows = whole.style, _slice_growth(m, bounds, whole)
    part.trips, part.is_long = _longest_slice(m, bounds), whole.is_long
    return part


def item(m: Machine, container: Value, key: Value, node: ast.AST) -> Value:
    turn = max(container.turn, key.turn)
    if isinstance(container, Container):
        container.last_used = m.tick()
    if isinstance(container, Sequence):
        index, items = integer_of(key), container.items
        if items is not None and index is not None and -len(items) <= index < len(items):
            return items[index]
        element = container.element or UNKNOWN
        if isinstance(element, Plain):
            element = Plain(element.kind)
        # Picking among a few by `step % k` does not make the loop one over them.
        return varying(
            element, 0 if isinstance(key, Plain) and not key.distinct and isinstance(element, Tensor) else turn
        )
    if isinstance(container, Mapping):
        return _look_up(m, container, key, node)
    if isinstance(container, Instance) and container.cls:
        index, fields = integer_of(key), container.cls.fields
        if container.cls.is_tuple and index is not None and -len(fields) <= index < len(fields):
            return container.attributes.get(fields[index], UNKNOWN)
        found = calls.call_special(m, container, "__getitem__", Arguments([key]), node)
        return found or container.attributes.get(text_of(key) or "", UNKNOWN)
    if isinstance(container, Dataset):
        return any_part(m, container, node)
    if isinstance(container, Namespace):
        return container.instance.attributes.get(text_of(key) or "?", UNKNOWN)
    if isinstance(container, External) and container.name == "os.environ":
        return Plain("str")
    if len(alternatives(container)) > 1:
        return _either_item(m, container, key, node)
    # A loop over the keys is one over what they stand for.
    if isinstance(key, Unknown) and key.item_of and key.turn == turn:
        return key
    is_supplied = isinstance(container, Unknown) and container.is_supplied
    return altered(UNKNOWN, turn=turn, is_supplied=is_supplied, found_by=None if key is UNKNOWN else key)


def _either_item(m: Machine, container: Value, key: Value, node: ast.AST) -> Value:
    if not all(isinstance(each, Container) for each in alternatives(container)):
        return UNKNOWN
    result = None
    for each in alternatives(container):
        result = join(result, item(m, each, key, node))
    return result or UNKNOWN


def _look_up(m: Machine, mapping: Mapping, key: Value, node: ast.AST) -> Value:
    if isinstance(key, Const) and key.value in mapping.items:
        found = mapping.items[key.value]
        return found if mapping.frozen else widened(found)
    if mapping.factory is not None and mapping.element is None:
        with m.inside(Branch(CacheMiss(mapping, [key]))):
            store_item(m, mapping, widened(key), calls.call(m, mapping.factory, Arguments(), node), node)
    if mapping.element is None and not isinstance(key, Const) and mapping.born < m.present:
        return SUPPLIED  # A registry, which modules that are not in sight have filled.
    if mapping.element is None or (isinstance(key, Const) and mapping.complete):
        return UNKNOWN
    return varying(widened(mapping.element), key.turn)


def store_item(m: Machine, container: Value, key: Value, value: Value, node: ast.AST) -> None:
    container = sole(container)
    if isinstance(container, Mapping):
        if not (container.complete and isinstance(key, Const)):
            _count_addition(m, container)
        if isinstance(key, Const):
            old = container.items.get(key.value) if m.context.undecided_since > container.born else None
            if isinstance(value, Dataset) and m.context.loops:
                names.note_store(m, (container, repr(key.value)), container.items.get(key.value), value, node)
            container.items[key.value] = join(old, value)
            if max(m.context.undecided_since, m.turn) < container.born or m.context.undecided_since == m.turn == 0:
                container.certain_keys |= {key.value} if len(container.certain_keys) < MOST_KEYS else set()
        else:
            container.complete = False
            if m.context.loops:
                note_key(m, container, key, node)
        container.key, container.last_filled = join(container.key, key), m.tick()
        container.element = join(container.element, value)
        m.note_write((container, ITEMS), value, "add")
        if not isinstance(key, Const) or not m.context.loops or container.born > m.turn:
            hold(m, container, value)
    elif isinstance(container, Sequence) and _is_whole_slice(node):
        remove(m, container)
        add(m, container, getattr(sole(value), "element", None) or UNKNOWN)
        container.trips = container.usual_length = None
    elif isinstance(container, Sequence):
        lengths = len(container.items) if container.items else container.trips, container.usual_length
        add(m, container, value, grows=not isinstance(key, Const))
        container.trips, container.usual_length = lengths
    elif isinstance(container, External) and container.name == "os.environ":
        m.hooks.set_environment_variable(m, key, value, node)
    elif isinstance(container, Tensor):
        container.nested = True
    elif isinstance(container, Namespace):
        attributes.store(m, container.instance, text_of(key) or "?", value, node)
    elif isinstance(container, Instance):
        if calls.call_special(m, container, "__setitem__", Arguments([key, value]), node) is None:
            attributes.store(m, container, text_of(key) or "?", value, node)
    else:
        m.note_write((guards.owner_of(container), ITEMS), value, "add")
        escape(m, value)


def _is_whole_slice(target: ast.AST) -> bool:
    """`xs[:] = ys` drops what the list held."""
    index = getattr(target, "slice", None)
    return isinstance(index, ast.Slice) and index.lower is index.upper is None


def add(m: Machine, container: Container, value: Value, *, grows: bool = True) -> None:
    container.element, container.last_filled = join(container.element, widened(value)), m.tick()
    m.note_write((container, ITEMS), value, "add")
    _count_addition(m, container)
    if grows:
        hold(m, container, value)


def _count_addition(m: Machine, container: Container) -> None:
    """A container is as long, and as bounded, as the loops that fill it."""
    filling = [loop for loop in m.context.loops if loop.start > container.born]
    container.is_long |= any(not (loop.trips or loop.usual_trips or loop.is_unsized) for loop in filling)
    # A function that adds to an older container may be called more often than the analysis goes through it.
    is_own = m.frame.function is None or container.born > m.frame.scope.born
    usual_turns = [loop.trips or loop.usual_trips for loop in filling]
    container.usual_length = _grown(usual_length_of(container), usual_turns) if is_own else None
    if isinstance(container, Sequence):
        had = len(container.items) if container.items is not None else container.trips
        container.items, container.trips = None, _grown(had, [loop.trips for loop in filling])
        if filling and all(loop.goes_over_model for loop in filling):
            container.style = "model"


def _grown(length: int | None, turns: list[int | None]) -> int | None:
    added = prod(each or 0 for each in turns)
    return length + added if length is not None and added else None


def remove(m: Machine, container: Value) -> None:
    container = sole(container)
    if isinstance(container, Container):
        container.shrinks = True
    if isinstance(container, Sequence):
        container.items = None
        m.note_write((container, ITEMS), NONE, "remove")


def note_key(m: Machine, cache: Wrapped | Mapping, key: Value, node: ast.AST) -> None:
    """A cache keeps its keys alive, and with them the Keras models that they are or hold."""
    for part in leaves(key, 1):
        for held in (part, *(part.attributes.values() if isinstance(part, Instance) else ())):
            if (model := m.hooks.as_model(held)) and cache.keeps_keys:
                model.key_of = m.site(node), cache


def note_cleared(m: Machine, cache: Object | Container) -> None:
    """A cache that every turn empties never hits. One that is emptied only when full still does."""
    if m.context.undecided_since < m.turn:
        m.note_write((cache, CLEARED), NONE, "remove")


def hold(m: Machine, container: Container, value: Value, depth: int = 3) -> None:
    """Note that a container keeps a value alive, with all that the value holds."""
    for each in alternatives(value):
        if isinstance(each, (Object, Container)) and container not in each.holders[-4:]:
            each.holders = (*each.holders[-7:], container)
            for inner in _contents(m, each) if depth else ():
                hold(m, container, inner, depth - 1)


def escape(m: Machine, value: Value, depth: int = 2) -> None:
    """Note that a value, with all that it holds, went where the analysis cannot follow."""
    for each in alternatives(value):
        if isinstance(each, Container):
            each.last_used = m.tick()
        elif isinstance(each, Object):
            each.escaped = True
        else:
            continue
        for inner in _contents(m, each) if depth else ():
            escape(m, inner, depth - 1)


def _contents(m: Machine, value: Object | Container) -> list[Value]:
    if isinstance(value, Container):
        items = value.items if isinstance(value, Sequence) and value.items and len(value.items) < 8 else None
        return items or ([value.element] if value.element else [])
    if isinstance(value, Function):
        return _captured_models(m, value)
    held = [each for each in value.attributes.values() if isinstance(sole(each), (Resource, Instance))]
    return [*held, value.base] if isinstance(value, Instance) and value.base else held


def _captured_models(m: Machine, function: Function) -> list[Value]:
    scope = function.closure
    local = scope.names.items() if scope.module is None else ()
    return [
        value
        for name, value in local
        if m.hooks.as_model(value) and name in function.unit.mentions(function.node).words
    ]


def sequence_method(m: Machine, sequence: Sequence, name: str, arguments: Arguments, node: ast.AST) -> Value:
    if name in ("append", "add", "insert", "appendleft", "put") and arguments.positional:
        add(m, sequence, arguments.positional[-1])
    elif name in ("extend", "update") and arguments.positional:
        add(m, sequence, any_part(m, arguments.positional[0], node))
        sequence.trips = sequence.usual_length = None
    elif name in ("pop", "popleft", "get", "clear", "remove"):
        remove(m, sequence)
        sequence.last_used = m.tick()
        return varying(sequence.element or UNKNOWN, m.turn)
    elif name == "copy":
        return altered(sequence, born=m.tick())
    elif name in ("sort", "reverse"):
        m.hooks.call_for_each(m, arguments.keywords.get("key", UNKNOWN), sequence, node)
        sequence.trips, sequence.items = len(sequence.items) if sequence.items else sequence.trips, None
    return UNKNOWN


def mapping_method(m: Machine, mapping: Mapping, name: str, arguments: Arguments, node: ast.AST) -> Value:
    if name in ("keys", "values", "items", "iterkeys", "itervalues", "iteritems"):
        keys = iteration.items_of(m, mapping, node)
        value = mapping.element or UNKNOWN
        pair = Sequence("tuple", [keys.element, value], m.tick())
        element = keys.element if name.endswith("keys") else value if name.endswith("values") else pair
        return iteration.Iterable(replace(keys, element=element, is_python=False))
    key = arguments.first()
    if name in ("get", "pop"):
        if name == "pop":
            remove(m, mapping)
        default = arguments.get(1, "default") or NONE
        if mapping.frozen and mapping.complete and isinstance(key, Const):
            return mapping.items.get(key.value, default)
        found = item(m, mapping, key, node)
        return found if found is SUPPLIED and default is NONE else join(found, default)
    if name == "setdefault":
        store_item(m, mapping, widened(key), arguments.get(1) or NONE, node)
        return mapping.element or UNKNOWN
    if name == "update":
        fill(m, mapping, arguments, node)
    elif name in ("clear", "popitem"):
        remove(m, mapping)
        if name == "clear":
            note_cleared(m, mapping)
    return altered(mapping, born=m.tick(), items=dict(mapping.items)) if name == "copy" else UNKNOWN


def fill(m: Machine, mapping: Mapping, arguments: Arguments, node: ast.AST) -> None:
    """Store what `dict(...)` or `update(...)` is given."""
    for source in map(sole, arguments.positional):
        if isinstance(source, Mapping):
            for key, value in list(source.items.items()):
                store_item(m, mapping, Const(key), value, node)
            if not source.complete:
                store_item(m, mapping, widened(source.key or UNKNOWN), source.element or UNKNOWN, node)
            continue
        pair = sole(any_part(m, source, node))
        key_and_value = pair.items if isinstance(pair, Sequence) and len(pair.items or ()) == 2 else None
        first, second = key_and_value or (UNKNOWN, UNKNOWN)
        store_item(m, mapping, widened(first), second, node)
    for name, value in arguments.keywords.items():
        store_item(m, mapping, Const(name), value, node)
    mapping.complete &= not arguments.incomplete
    mapping.usual_length = None
