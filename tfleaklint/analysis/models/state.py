"""What eager TensorFlow keeps a kernel for: a variable's name, a table, a seed, or any other new attribute of an op."""

from __future__ import annotations

import ast

from tfleaklint import knowledge
from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.models.registry import Weight, cued_by, handles, weighs
from tfleaklint.analysis.resources import Model, Resource
from tfleaklint.analysis.values import (
    NONE,
    Arguments,
    Bound,
    Class,
    Const,
    Function,
    Plain,
    Tensor,
    Value,
    is_none,
    leaves,
    sole,
    truth,
)
from tfleaklint.knowledge import Entry, entries, trait

_ONLY_DRAWS = frozenset({"op", "random", "collection"})


def _acting() -> list[str]:
    made = (name for kind in ("layer", "metric", "optimizer", "table") for name in entries.returning(kind))
    drawing = (name for name in entries.flagged("random") if name.startswith(tuple(trait("eager-random-modules"))))
    return [
        *(name for name in made if _row_for(name, "", Arguments())),
        *drawing,
        *trait("always-seeded-ops"),
        "tf.print",
    ]


@weighs(_acting, Weight.IF_EAGER)
def note_call(m: Machine, name: str, entry: Entry, result: Value, arguments: Arguments, node: ast.AST) -> None:
    """A library's function was called in a loop."""
    if row := _row_for(name, entry.returns, arguments):
        m.emit("state", node, result, row)
    elif "random" in entry.flags and entry.returns in ("tensor", "tensors") and entry.flags <= _ONLY_DRAWS:
        _draw(m, name, arguments, node)
    elif name in trait("attribute-ops") and any(map(_is_new, arguments.all()[name != "tf.print" :])):
        kernel = m.emit("kernel", node, result, "eager-print" if name == "tf.print" else "changing-attribute")
        kernel.varies = max(value.turn for value in arguments.all() if _is_new(value))


def _row_for(name: str, returns: str, arguments: Arguments) -> str:
    """The row of the table of costs for making this, or nothing if it has no state."""
    short, label = name.rpartition(".")[2], arguments.keywords.get("name", NONE)
    is_named = isinstance(label, Const) and not is_none(label)
    if name == "tf.Variable":
        return "renamed-variable" if _is_new(label) else ""
    if name in trait("lookup-tables"):
        return "lookup-table"
    if not name.startswith("keras."):
        return ""
    kind = returns or getattr(knowledge.lookup(name), "returns", "")
    if kind == "layer" and short in trait("layers-with-weights"):
        return "named-layer" if is_named else "layer"
    if kind == "layer":
        return "dropout-layer" if short in trait("layers-with-seeds") and not is_named else ""
    if kind == "metric":
        return "metric" if short in trait("self-naming-metrics") and not is_named else ""
    return "optimizer" if kind == "optimizer" and short[0].isupper() and not is_named else ""


def _is_new(value: Value) -> bool:
    return isinstance(value, Plain) and value.distinct and value.turn > 0


def _draw(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> None:
    seed = sole(arguments.keywords.get("seed", NONE))
    if name in trait("always-seeded-ops") and is_none(seed):
        m.emit("kernel", node, label="backend-random")
    elif not name.startswith("tf."):
        return
    elif _is_new(seed) or (isinstance(seed, Plain) and seed.random_size):
        m.emit("kernel", node, label="changing-op-seed").varies = seed.turn
    elif is_none(seed) and m.seed is not None and not arguments.incomplete:
        m.emit("kernel", node, label="seeded-random").cause = m.seed


def note_subclass(m: Machine, cls: Class, made: Resource, node: ast.AST) -> None:
    """An instance of the user's subclass of a layer or a model was made. Its sublayers have events of their own."""
    if not m.context.loops:
        return
    methods = (each for ancestor in cls.lineage for each in ancestor.attributes.values() if isinstance(each, Function))
    called = {name for method in methods for name in method.unit.mentions(method.node).called}
    if not called.isdisjoint(trait("weight-makers")):
        m.emit("state", node, made, "layer")
    elif _may_make_layers(cls.find("build")) or len(cls.foreign_bases) > 1:
        m.emit("state", node, made, "layer").flags = frozenset({"perhaps"})


def _may_make_layers(build: Value | None) -> bool:
    """Many a `build` only checks shapes. One that makes a layer has to keep it."""
    if not isinstance(build, Function):
        return build is not None
    mentions = build.unit.mentions(build.node)
    return any(name[:1].isupper() for name in mentions.called) or any(
        name.startswith("self.") and name.rpartition(".")[2] in mentions.called for name in mentions.names
    )


def note_use(m: Machine, used: Resource, arguments: Arguments, node: ast.AST) -> None:
    """A layer or a model is called on data, or a metric, an optimizer or a table does its work."""
    given = [each for each in leaves(arguments.first()) if not isinstance(each, Const)]
    is_data = any(isinstance(each, Plain) or (isinstance(each, Tensor) and not each.opaque) for each in given)
    m.emit("use", node, used).flags = frozenset(() if is_data or used.kind != "layer" else {"perhaps"})
    drops_out = used.has_dropout if isinstance(used, Model) else used.maker.rpartition(".")[2] in trait("dropouts")
    if drops_out and m.seed is not None and truth(arguments.get(1, "training")):
        m.emit("kernel", node, used, "seeded-dropout-layer").cause = m.seed


def note_taped(m: Machine, node: ast.AST, inputs: list[Value], flags: frozenset[str]) -> None:
    """A tape watches variables, so it records whatever reads one."""
    reads = "variables" in flags or any(isinstance(each, Tensor) and each.kind == "variable" for each in inputs)
    for tape in m.context.tapes if reads and "assign" not in flags else ():
        m.emit("taped", node, tape)


@handles("tf.set_random_seed tf.random.set_random_seed", weight=Weight.INERT)
@handles("tf.random.set_seed keras.utils.set_random_seed", weight=Weight.ON_IMPORT)
def _seed(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    m.emit("seed", node, label=name)
    m.seed = None if is_none(arguments.get(0, "seed")) else m.site(node)
    return NONE


@cued_by("member", ["add_loss"], Weight.IF_EAGER)
def add_loss(m: Machine, owner: Resource, arguments: Arguments, node: ast.AST) -> Value:
    """A tensor is dropped at the next call of the model, and a function never is."""
    if m.context.loops and isinstance(arguments.first("losses"), (Function, Bound)):
        m.emit("loss added", node, owner)
    return NONE
