"""Building ops, and deciding which graph receives them."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from tfleaklint.analysis.interpreter import containers, signs
from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.models import gpu, state
from tfleaklint.analysis.models.registry import Weight, handles
from tfleaklint.analysis.resources import Resource
from tfleaklint.analysis.values import (
    FALSE,
    NONE,
    UNKNOWN,
    Arguments,
    Const,
    Container,
    External,
    Instance,
    Mapping,
    Plain,
    Sequence,
    Tensor,
    Unknown,
    Value,
    altered,
    join,
    latest_turn,
    leaves,
    sole,
    text_of,
    truth,
    unknown,
)
from tfleaklint.knowledge import trait

NO_FLAGS: frozenset[str] = frozenset()
_TENSOR_KINDS = {"tensor": "tensor", "variable": "variable", "operation": "operation", "sparse": "tensor"}


def existing(m: Machine, kind: str, turn: int = 0) -> Tensor:
    """A tensor that was looked up rather than built."""
    graph = m.graph
    tensor = Tensor(kind, graph, graph.born, m.tick())
    tensor.turn = turn
    tensor.symbolic = m.in_graph
    return tensor


def build(
    m: Machine,
    node: ast.AST,
    label: str,
    inputs: list[Value],
    flags: frozenset[str] = NO_FLAGS,
    kind: str = "tensor",
) -> Tensor:
    """Record an op. It joins its inputs' graph, or else the default one."""
    event = m.emit("op", node, label=label)
    entered = bool(m.context.graphs)
    tensor = Tensor(kind, m.graph, event.time, event.time)
    tensor.symbolic = entered and m.in_graph
    if entered and m.graph is not m.default_graph:
        tensor.anchor = m.graph.born
    newest, is_certain = -1, bool(label)
    for value in inputs:
        for held in leaves(value) if not isinstance(value, (Tensor, Const)) else (value,):
            if held.turn > tensor.turn:
                tensor.turn = held.turn
            if not isinstance(held, Tensor):
                event.varies = max(event.varies, held.turn)
                if isinstance(held, Unknown):
                    tensor.opaque |= value is inputs[0]
                    event.embeds = True
                elif isinstance(held, Plain) and held.kind not in ("number", "bool"):
                    event.embeds, event.is_of_an_array = True, event.is_of_an_array or held.kind == "array"
                continue
            if not entered and held.graph.born > newest:
                tensor.graph, newest = held.graph, held.graph.born
            if held.built_by is not None and held.built_by.tentative:
                event.presumes += (held.built_by,)
            else:
                is_certain = True
            tensor.anchor = min(tensor.anchor, held.anchor)
            tensor.symbolic |= held.symbolic
            if held.models:
                tensor.models |= held.models
            if held.keras:
                tensor.keras = True
            if held.opaque or held.drops_out:
                tensor.opaque, tensor.drops_out = tensor.opaque or held.opaque, tensor.drops_out or held.drops_out
    event.subject, event.flags, event.graph = tensor, flags, tensor.graph
    event.anchor, event.symbolic = tensor.anchor, tensor.symbolic
    event.tentative = bool(event.presumes) and not is_certain
    tensor.built_by = event
    if m.context.tapes and m.context.loops:
        state.note_taped(m, node, inputs, flags)
    if not tensor.symbolic and label != "keras.Input" and ("variables" in flags or not tensor.keras):
        gpu.start_eager_runtime(m, node)
    return tensor


def apply(m: Machine, node: ast.AST, name: str, returns: str, flags: frozenset[str], inputs: list[Value]) -> Value:
    """Do what a line of the knowledge tables says."""
    first = sole(inputs[0]) if inputs else UNKNOWN
    short = name.rpartition(".")[2]
    kind = _TENSOR_KINDS.get(returns, "variable" if returns == "variables" else "tensor")
    turn = latest_turn(inputs)
    if name == "tf.device":
        bound_by_model(m, turn)  # A tower for each device.
    elif short in trait("asked-of-variables"):
        note_parts_of_model(leaves(first))
    # Something of unknown type may be a tensor already, unless it is new on every turn, as data is.
    may_be_tensor = isinstance(first, Tensor) or (isinstance(first, Unknown) and not first.turn)
    passes = "passthrough" in flags and may_be_tensor and short != "cast"
    if ("op" in flags and not passes) or (short == "get_variable" and _names_a_new_variable(m, inputs)):
        tensor = build(m, node, name, inputs, flags, kind)
        tensor.grows = growth(short, inputs)
        tensor.keras |= short == "Input"
        tensor.initializes = "initialize" in short
        if "assign" in flags:
            tensor.loads_weights = _assigns_by_turn(m, first)
        if short == "placeholder" and name.startswith("tf.") and not m.context.graphs:
            signs.show(m, "default session")
        elif name in trait("graph-mode-calls") and not m.context.graphs and not m.context.traced:
            signs.show(m, "graph call")
        if "variables" in flags:
            tensor.turn = 0
    else:
        tensor = existing(m, kind, turn)
        if "variables" in flags:
            # Whether `get_variable` makes one depends on a scope's `reuse`, which may be set anywhere.
            tensor.turn = turn or (m.turn if m.context.loops and m.context.loops[-1].style != "count" else 0)
            m.emit("variable", node, tensor, name)
    tensor.nested = "nested" in flags or (
        returns == "tensors" and any(word in name for word in trait("nesting-name-parts"))
    )
    if returns == "unknown" and "op" in flags:
        returns, tensor.nested = "tensor", True
    elif short == "compute_gradients":
        return m.model_sized(Sequence("tuple", [tensor, existing(m, "variable")], m.tick()))
    elif short == "dynamic_rnn":
        return Sequence("tuple", [altered(tensor, nested=False), tensor], m.tick())
    return result_of(m, node, name, returns, tensor, turn)


def bound_by_model(m: Machine, turn: int) -> None:
    """What changes with this loop names a part of the model, so the model's size bounds the loop."""
    for loop in m.context.loops:
        if loop.start == turn:
            loop.evidence.add("names a part")


def note_parts_of_model(values: Iterable[Value]) -> None:
    """These are used as only a model's parts are. A loop whose own variable is among them goes over such parts."""
    for value in values:
        if isinstance(value, Unknown) and value.item_of is not None:
            value.item_of.evidence.add("item is a part")


def _names_a_new_variable(m: Machine, inputs: list[Value]) -> bool:
    """`get_variable` makes one on every turn if it is given a shape, and a name that no turn has had."""
    scopes = m.context.variable_scopes
    if len(inputs) < 2 or any(truth(scope.attributes.get("reuse", FALSE)) is not False for scope in scopes):
        return False
    parts = [inputs[0], *(scope.attributes["name"] for scope in scopes)]
    return any(isinstance(part, Plain) and part.distinct and part.turn for part in parts)


@handles("tf.variable_scope", weight=Weight.INERT)
def _variable_scope(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    scope = Resource("variable scope", m.site(node), m.tick())
    scope.attributes.update(name=arguments.first("name_or_scope"), reuse=arguments.get(None, "reuse") or FALSE)
    return scope


@handles("tf.get_collection tf.get_collection_ref", weight=Weight.INERT)
def _collection(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    """A collection can serve as a cache."""
    added = m.collections.get(_key_of(arguments.first("key")))
    collection = m.model_sized(added or existing(m, "tensor"))
    collection.kind, collection.born = "collection", m.graph.born
    return collection


@handles("tf.add_to_collection", weight=Weight.INERT)
def _add_to_collection(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    key, value = _key_of(arguments.first("name")), sole(arguments.get(1, "value") or UNKNOWN)
    if key and isinstance(value, Instance):
        m.collections[key] = join(m.collections.get(key), value)
    containers.escape(m, value)
    return NONE


def _key_of(key: Value) -> str:
    return key.name if isinstance(key, External) else text_of(key) or ""


def _assigns_by_turn(m: Machine, target: Value) -> bool:
    """A loop that assigns to another variable on each turn is bounded by the model's variables."""
    sliced = target.built_by if isinstance(target, Tensor) else None
    if sliced is not None and isinstance(sliced.site.node, ast.Subscript) and sliced.varies == target.turn:
        return False  # Another part of the same variable.
    for loop in m.context.loops:
        if loop.start == target.turn:
            loop.evidence.add("assigns to each")
    return bool(target.turn)


def result_of(m: Machine, node: ast.AST, name: str, returns: str, tensor: Tensor, turn: int) -> Value:
    if returns in _TENSOR_KINDS:
        return tensor
    if returns in ("tensors", "variables"):
        return m.model_sized(tensor)
    if returns == "layers":
        return m.model_sized(Resource("layer", m.site(node), 0))
    if returns == "dict":
        mapping = Mapping(m.tick())
        mapping.key, mapping.element, mapping.complete = Plain("str"), tensor, False
        return mapping
    if returns in ("plain", "array"):
        return Plain("array" if returns == "array" else "object", max(turn, m.turn))
    if returns == "unknown":
        return unknown(m.turn)
    if returns in ("metric", "strategy") or (returns == "optimizer" and m.costs.has("optimizer-starts-runtime")):
        gpu.start_eager_runtime(m, node)
    made = Resource(returns, m.site(node), m.tick())
    made.maker, made.graph = name, tensor.graph
    made.tensor = tensor
    return made


def growth(function: str, inputs: list[Value]) -> int:
    """The loop with whose turns the shape of a call's result visibly grows."""
    if not inputs:
        return 0
    first = sole(inputs[0])
    if function in trait("shape-keepers"):
        inner = first.items if isinstance(first, Sequence) and first.items and len(first.items) == 1 else ()
        return max(value.grows for value in (first, *(inner or ())))
    if function in trait("shaped-by-first") or function in ("rand", "randn"):
        if function in ("range", "arange") and len(inputs) > 1:
            return 0
        sizes = inputs if function in ("rand", "randn") else leaves(first) if isinstance(first, Container) else [first]
        return max((size.turn for size in sizes if isinstance(size, Plain) and size.distinct and size.since), default=0)
    return 0


def confirm_tentative(value: Value) -> None:
    """What is run must be a tensor, so the call that made it was an op."""
    pending = [value.built_by] if isinstance(value, Tensor) and value.built_by else []
    while pending:
        event = pending.pop()
        if event.tentative:
            event.tentative = False
            pending += event.presumes
