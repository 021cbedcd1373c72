"""Keras models: how they are made, joined into larger ones, compiled and trained."""

from __future__ import annotations

import ast

from tfleaklint.analysis.interpreter import calls, containers
from tfleaklint.analysis.interpreter.iteration import Iterable
from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.models import gpu, ops, state
from tfleaklint.analysis.models.registry import Weight, argument_node, cued_by, handles
from tfleaklint.analysis.resources import Dataset, Graph, History, Model, Resource
from tfleaklint.analysis.trace import NEVER, IfEager
from tfleaklint.analysis.values import (
    NONE,
    UNKNOWN,
    Arguments,
    Class,
    Const,
    Container,
    Function,
    Generator,
    Instance,
    Method,
    Plain,
    Sequence,
    Tensor,
    Unknown,
    Value,
    altered,
    ending_of,
    integer_of,
    leaves,
    possible_leaves,
    sole,
    text_of,
    truth,
)
from tfleaklint.knowledge import trait

KERAS = frozenset({"keras"})
WIDEST_SMALL_LAYER = 1024
_VARIABLES = trait("backend-variables") | trait("old-backend-variables") | trait("legacy-keras-variables")


def make_model(m: Machine, name: str, arguments: Arguments, node: ast.AST, flags: frozenset[str]) -> Model:
    model = Model("model", m.site(node), m.tick())
    model.maker, model.graph = name, m.graph
    model.how = "loaded" if "loads" in flags else "cloned" if "clones" in flags else "built"
    model.part_of = _being_built(m)
    model.varies, model.source = arguments.turn, arguments.first("filepath")
    model.tensor = ops.existing(m, "tensor")
    is_from_a_zoo = name.startswith(tuple(trait("model-zoos")))
    if model.how == "loaded" or is_from_a_zoo:
        model.saved_as = _row_for_loading(arguments, flags) if model.how == "loaded" else "load-h5"
        model.has_new_names = is_from_a_zoo and name.rpartition(".")[2] in trait("unnamed-zoo-models")
    if model.how == "built":
        model.is_empty = name.endswith("Sequential")
        _absorb(model, arguments.all())
        model.is_over_layers = name in trait("model-types") and not name.endswith("Sequential")
        model.only_wraps = name.endswith("Sequential") and _are_models(arguments.first("layers"))
        model.hides_layers |= "." in name and name not in trait("model-types")
    if model.how != "built" or is_from_a_zoo or _knows_its_input(arguments):
        gpu.start_eager_runtime(m, node)
    m.emit("model", node, model, name).graph = m.graph if m.context.graphs else None
    return model


def _row_for_loading(arguments: Arguments, flags: frozenset[str]) -> str:
    """A file of unknown kind is taken for today's, which holds its optimizer."""
    if "restores" in flags:
        return "load-saved-model"
    if truth(arguments.get(2, "compile")) is False:
        return "load-h5"
    is_h5 = ending_of(arguments.first("filepath")).endswith((".h5", ".hdf5"))
    return "load-h5-compiled" if is_h5 else "load-keras-compiled"


def note_layer(made: Value, name: str, arguments: Arguments) -> None:
    if isinstance(made, Resource) and made.tensor is not None and made.kind == "layer":
        made.tensor.drops_out = name.rpartition(".")[2] in trait("dropouts")
        made.is_wide = any((integer_of(each) or 0) > WIDEST_SMALL_LAYER for each in arguments.all())


def _knows_its_input(arguments: Arguments) -> bool:
    """A `Sequential` that starts with an `Input` makes the weights of its other layers at once."""
    layers = arguments.first("layers")
    items = layers.items if isinstance(layers, Sequence) else None
    return items is not None and len(items) > 1 and isinstance(items[0], Tensor)


def _are_models(layers: Value) -> bool:
    """An attribute of a model, such as `loaded.encoder`, exists as much as the model does."""
    items = layers.items if isinstance(layers, Sequence) else None
    owners = [each.receiver if isinstance(each, Method) else each for each in map(sole, items or ())]
    return bool(owners) and all(map(as_model, owners))


def as_model(value: Value) -> Model | None:
    value = sole(value)
    held = value.base if isinstance(value, Instance) else value
    return held if isinstance(held, Model) else None


def _absorb(whole: Model, pieces: list[Value]) -> None:
    for piece in pieces:
        for leaf in possible_leaves(piece):
            tensor = leaf.tensor if isinstance(leaf, Resource) and leaf.kind == "layer" else leaf
            whole.is_empty &= not isinstance(tensor, Tensor)
            whole.has_dropout |= isinstance(tensor, Tensor) and tensor.drops_out
            whole.hides_layers |= isinstance(tensor, Unknown) or (isinstance(tensor, Tensor) and tensor.opaque)
            for part in tensor.models if isinstance(tensor, Tensor) else filter(None, [as_model(leaf)]):
                if part is not whole:
                    part.part_of = whole


def note_stored(m: Machine, owner: Value, name: str, value: Value, node: ast.AST) -> None:
    """What is in an attribute is there to be used later."""
    if isinstance(owner, Graph) and name in trait("generator-stores"):
        m.emit("generators dropped", node)
    held = sole(value)
    if isinstance(held, Container) and isinstance(owner, Instance):
        held.last_used = NEVER
    elif isinstance(part := held.base if isinstance(held, Instance) else held, Resource):
        part.stored = min(part.stored or NEVER, owner.born or 1)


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
            model = make_model(m, cls.name, arguments, node, ops.NO_FLAGS)
            model.hides_layers = name not in trait("model-types")
            state.note_subclass(m, cls, model, node)
            return model
        if entry is not None and entry.returns in ("layer", "optimizer", "cell", "loss", "metric"):
            made = Resource(entry.returns, m.site(node), m.tick())
            if entry.returns == "layer":
                state.note_subclass(m, cls, made, node)
            return made
        if name.startswith("keras.callbacks."):
            callback = Resource("callback", m.site(node), m.tick())
            model = callback.attributes["model"] = Model("model", m.site(node), 0)
            model.graph = m.graph
            return callback
        if name in trait("splitters") or name in trait("splitter-bases"):
            return _own_splitter(m, cls, arguments, node)
    return None


def _own_splitter(m: Machine, cls: Class, arguments: Arguments, node: ast.AST) -> Resource:
    maker = cls.find("__init__")
    names = [each.arg for each in maker.node.args.args[1:]] if isinstance(maker, Function) else ["n_splits"]
    given = arguments.get(names.index("n_splits") if "n_splits" in names else None, "n_splits")
    turns = given or (maker.defaults.get("n_splits") if isinstance(maker, Function) else None) or UNKNOWN
    splitter = Resource("splitter", m.site(node), m.tick())
    splitter.attributes.update(turns=turns, n_splits=turns)
    return splitter


def method(m: Machine, model: Model, name: str, arguments: Arguments, node: ast.AST) -> Value | None:
    if name == "add":
        model.only_wraps = False
        _absorb(model, arguments.all())
        return NONE
    if name == "compile":
        ops.build(m, node, "model.compile", [model.tensor] if model.tensor else [], KERAS | {"variables"})
        m.emit("compile", node, model)
        model.runs_eagerly = truth(arguments.keywords.get("run_eagerly")) is True
        return NONE
    if name == "add_loss":
        return state.add_loss(m, model, arguments, node)
    if name.startswith(("fit", "predict", "evaluate")):
        note_multiprocessing(m, arguments, node)
        data = arguments.first("x")
        if isinstance(data, Dataset):
            data.pipeline.certain = True
            m.emit("read", node, data)
        for argument in arguments.all():
            containers.escape(m, argument)
        _clear_through_callbacks(m, arguments.keywords.get("callbacks", NONE), node)
        _count_epochs(m, arguments)
    return None


def _count_epochs(m: Machine, arguments: Arguments) -> None:
    for callback in leaves(arguments.keywords.get("callbacks", NONE)):
        if isinstance(callback, Instance) and callback.cls is not None:
            is_once = not m.context.loops and m.context.root.function is None and callback.cls not in m.epochs
            m.epochs[callback.cls] = integer_of(arguments.get(3, "epochs")) if is_once else None


def describe_run(m: Machine, model: Value, name: str, result: Value, arguments: Arguments, node: ast.AST) -> Value:
    """Say on a run's event how much it is given, and hand back the `History` of a `fit`."""
    event = result.predicted_by if isinstance(result, Plain) else None
    if event is not None:
        data = list(leaves(arguments.first("x"), 1)) or [UNKNOWN]
        event.label, event.varies = name, arguments.first("x").turn or max(each.turn for each in data)
        if _goes_through_more(name, data[0], arguments):
            # `epochs=n + 1, initial_epoch=n` is one epoch.
            is_many = _has_epochs(name, arguments) and "initial_epoch" not in arguments.keywords
            event.flags |= {"whole", "epochs"} if is_many else {"whole"}
        elif data[0].few or arguments.first("x").few:
            event.flags |= {"few"}
    if isinstance(model, Model) and name in ("fit", "fit_generator"):
        return History(model, m.site(node), m.tick())
    return result


def _goes_through_more(name: str, data: Value, arguments: Arguments) -> bool:
    if isinstance(data, (Dataset, Generator, Instance, Iterable)):
        return True
    if not trait("whole-data-keywords").isdisjoint(arguments.keywords):
        return True
    return _has_epochs(name, arguments)


def _has_epochs(name: str, arguments: Arguments) -> bool:
    return name == "fit" and integer_of(arguments.get(3, "epochs") or Const(1)) != 1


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


def call_subclass(m: Machine, instance: Instance, arguments: Arguments, node: ast.AST) -> Value:
    """In eager mode the whole of a subclass's `call` runs every time."""
    assert instance.base is not None
    may_be_eager = not (m.in_graph or m.context.traced or m.signs & {"default session", "eager off"})
    is_symbolic = any(isinstance(each, Tensor) and each.keras for each in leaves(arguments.first()))
    if (
        m.context.loops
        and may_be_eager
        and not is_symbolic
        and getattr(instance.base, "kind", "") in ("model", "layer")
    ):
        tapes, m.context.tapes = m.context.tapes, []
        with m.inside(IfEager()):
            calls.call_special(m, instance, "call", arguments, node)
        m.context.tapes = tapes
    return m.hooks.call_object(m, instance.base, arguments, node)


def call_layer(m: Machine, layer: Resource, arguments: Arguments, node: ast.AST) -> Value:
    inputs = [layer.tensor, *arguments.all()] if isinstance(layer, Model) and layer.tensor else arguments.all()
    flags = KERAS | {"variables"} if layer.kind in ("model", "layer") else frozenset({"variables", "random"})
    tensor = ops.build(m, node, f"{layer.kind}.call", inputs, flags)
    tensor.nested = (
        layer.kind == "model" or any(word in layer.maker for word in trait("recurrent-name-parts")) or not layer.maker
    )
    tensor.few = arguments.first().few
    if m.context.loops and not tensor.keras:
        state.note_use(m, layer, arguments, node)
    if isinstance(layer, Model):
        tensor.models |= {layer}
        tensor.drops_out |= layer.has_dropout
        if any(_is_data(m, each) for each in leaves(arguments.first())):
            m.emit("model call", node, layer)
    elif layer.tensor is not None:
        tensor.models |= layer.tensor.models
        tensor.drops_out |= layer.tensor.drops_out
    if layer.kind == "cell":
        return Sequence("tuple", [altered(tensor, nested=False), altered(tensor, nested=True)], m.tick())
    return tensor


@handles(" ".join(trait("pipelines")), weight=Weight.ACTS)
def _pipeline(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    given = arguments.get(1, "model") or NONE
    if text_of(arguments.keywords.get("framework")) == "tf" and isinstance(sole(given), (Const, Plain)):
        return make_model(m, name, arguments, node, frozenset({"loads", "restores"}))
    for argument in arguments.all():
        containers.escape(m, argument)
    return UNKNOWN


@handles("keras.config.set_backend", weight=Weight.ON_IMPORT)
def _set_backend(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    _choose_backend(m, arguments.first("backend"))
    return NONE


@cued_by("string", _VARIABLES, Weight.ON_IMPORT)
def set_variable(m: Machine, name: str, value: Value) -> None:
    if name in trait("backend-variables"):
        _choose_backend(m, value)
    elif name in trait("old-backend-variables"):
        m.signs.add("old backend")
    elif name in trait("legacy-keras-variables") and (text_of(value) or "").lower() in ("1", "true"):
        m.signs.add("tf_keras")


def _choose_backend(m: Machine, backend: Value) -> None:
    if text_of(backend) not in (None, "tensorflow") and not m.context.undecided_since:
        m.signs.add("other backend")
