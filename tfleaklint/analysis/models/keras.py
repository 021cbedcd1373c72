"""Keras models: how they are made, joined into larger ones, compiled and trained."""

from __future__ import annotations

import ast

from tfleaklint.analysis.interpreter import calls, containers
from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.models import gpu, ops
from tfleaklint.analysis.models.registry import Weight, argument_node, cued_by
from tfleaklint.analysis.resources import Dataset, Model, Resource
from tfleaklint.analysis.trace import NEVER
from tfleaklint.analysis.values import (
    NONE,
    Arguments,
    Class,
    Container,
    Function,
    Instance,
    Plain,
    Sequence,
    Tensor,
    Unknown,
    Value,
    altered,
    alternatives,
    leaves,
    sole,
    truth,
)
from tfleaklint.knowledge import trait

KERAS = frozenset({"keras"})


def make_model(m: Machine, name: str, arguments: Arguments, node: ast.AST, flags: frozenset[str]) -> Model:
    model = Model("model", m.site(node), m.tick())
    model.maker, model.graph = name, m.graph
    model.how = "loaded" if "loads" in flags else "cloned" if "clones" in flags else "built"
    model.part_of = _being_built(m)
    model.same_every_turn = not arguments.turn
    model.tensor = ops.existing(m, "tensor")
    if model.how == "built":
        _absorb(model, arguments.all())
    if model.how != "built" or name.startswith(tuple(trait("model-zoos"))) or _knows_its_input(arguments):
        gpu.start_eager_runtime(m, node)
    m.emit("model", node, model, name).graph = m.graph if m.context.graphs else None
    return model


def _knows_its_input(arguments: Arguments) -> bool:
    """A `Sequential` that starts with an `Input` makes the weights of its other layers at once."""
    layers = arguments.first("layers")
    items = layers.items if isinstance(layers, Sequence) else None
    return items is not None and len(items) > 1 and isinstance(items[0], Tensor)


def as_model(value: Value) -> Model | None:
    value = sole(value)
    held = value.base if isinstance(value, Instance) else value
    return held if isinstance(held, Model) else None


def _absorb(whole: Model, pieces: list[Value]) -> None:
    for piece in pieces:
        for leaf in (each for held in leaves(piece) for each in alternatives(held)):
            tensor = leaf.tensor if isinstance(leaf, Resource) and leaf.kind == "layer" else leaf
            for part in tensor.models if isinstance(tensor, Tensor) else filter(None, [as_model(leaf)]):
                if part is not whole:
                    part.part_of = whole


def note_stored(owner: Value, value: Value) -> None:
    """A model in an attribute is there to be used later."""
    held = sole(value)
    if isinstance(held, Container) and isinstance(owner, Instance):
        held.last_used = NEVER
    elif model := as_model(held):
        model.stored = True


def _being_built(m: Machine) -> Resource | None:
    """The layer or model whose constructor or `build` is running."""
    for function, receiver in m.active:
        base = receiver.base if isinstance(receiver, Instance) else None
        if isinstance(base, Resource) and base.kind in ("model", "layer") and function.name in ("__init__", "build"):
            return base
    return None


def base_of(m: Machine, cls: Class, arguments: Arguments, node: ast.AST) -> Value | None:
    """The library object that an instance of the user's subclass also is."""
    note_loader_options(m, cls, arguments, node)
    for name in cls.foreign_bases:
        entry = m.knowledge.lookup(name)
        if entry is not None and entry.returns == "model":
            return make_model(m, cls.name, arguments, node, ops.NO_FLAGS)
        if entry is not None and entry.returns in ("layer", "optimizer", "cell", "loss", "metric"):
            return Resource(entry.returns, m.site(node), m.tick())
        if name.startswith("keras.callbacks."):
            callback = Resource("callback", m.site(node), m.tick())
            model = callback.attributes["model"] = Model("model", m.site(node), 0)
            model.graph = m.graph
            return callback
    return None


def method(m: Machine, model: Model, name: str, arguments: Arguments, node: ast.AST) -> Value | None:
    if name == "add":
        _absorb(model, arguments.all())
        return NONE
    if name == "compile":
        ops.build(m, node, "model.compile", [model.tensor] if model.tensor else [], KERAS | {"variables"})
        m.emit("compile", node, model)
        return NONE
    if name.startswith(("fit", "predict", "evaluate")):
        note_multiprocessing(m, arguments, node)
        data = arguments.first("x")
        if isinstance(data, Dataset):
            data.pipeline.certain = True
            m.emit("read", node, data)
        for argument in arguments.all():
            containers.escape(m, argument)
        _clear_through_callbacks(m, arguments.keywords.get("callbacks", NONE), node)
    return None


def _clear_through_callbacks(m: Machine, callbacks: Value, node: ast.AST) -> None:
    """All else that a callback does is looked at apart, as the body of Keras's own loop."""
    for callback in leaves(callbacks) if m.context.loops else ():
        if isinstance(callback, Instance) and callback.cls is not None:
            for name in sorted(trait("training-hooks")):
                hook = callback.cls.find(name)
                if isinstance(hook, Function) and hook.unit.mentions(hook.node).called & m.knowledge.clearing_words:
                    calls.call_special(m, callback, name, Arguments(incomplete=True), node)


@cued_by("keyword", ["use_multiprocessing"], Weight.AT_ONCE)
def note_multiprocessing(m: Machine, arguments: Arguments, node: ast.AST) -> None:
    if truth(arguments.keywords.get("use_multiprocessing")):
        m.emit("multiprocessing", argument_node(node, 99, "use_multiprocessing") or node)


def note_loader_options(m: Machine, cls: Class | None, arguments: Arguments, node: ast.AST) -> None:
    """Keras 3 takes `use_multiprocessing` in a `PyDataset`'s constructor, and no longer in `fit`."""
    is_written = cls is not None and argument_node(node, 99, "use_multiprocessing") is not None
    if cls and is_written and any(name.endswith((".PyDataset", "utils.Sequence")) for name in cls.foreign_bases):
        note_multiprocessing(m, arguments, node)


def _is_data(m: Machine, value: Value) -> bool:
    if isinstance(value, Unknown):
        return any(loop.style == "data" and loop.start <= value.turn for loop in m.context.loops)
    return isinstance(value, Plain) or (isinstance(value, Tensor) and not value.keras)


def call_layer(m: Machine, layer: Resource, arguments: Arguments, node: ast.AST) -> Value:
    inputs = [layer.tensor, *arguments.all()] if isinstance(layer, Model) and layer.tensor else arguments.all()
    flags = KERAS | {"variables"} if layer.kind in ("model", "layer") else frozenset({"variables", "random"})
    tensor = ops.build(m, node, f"{layer.kind}.call", inputs, flags)
    tensor.nested = (
        layer.kind == "model" or any(word in layer.maker for word in trait("recurrent-name-parts")) or not layer.maker
    )
    if isinstance(layer, Model):
        tensor.models |= {layer}
        if any(_is_data(m, each) for each in leaves(arguments.first())):
            m.emit("model call", node, layer)
    elif layer.tensor is not None:
        tensor.models |= layer.tensor.models
    if layer.kind == "cell":
        return Sequence("tuple", [altered(tensor, nested=False), altered(tensor, nested=True)], m.tick())
    return tensor
