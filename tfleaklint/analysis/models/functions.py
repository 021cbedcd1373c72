"""`tf.function`: making one, and calling it."""

from __future__ import annotations

import ast

from tfleaklint.analysis.interpreter import calls, containers
from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.models import ops
from tfleaklint.analysis.models.registry import Weight, handles, with_nodes
from tfleaklint.analysis.resources import Dataset, Resource, Traced
from tfleaklint.analysis.trace import events_in
from tfleaklint.analysis.values import (
    NONE,
    UNKNOWN,
    Arguments,
    Const,
    Function,
    Instance,
    Mapping,
    Plain,
    Sequence,
    Tensor,
    Value,
    altered,
    is_none,
    sole,
    truth,
    unknown,
)
from tfleaklint.knowledge import trait


@handles("tf.function tf.contrib.eager.defun")
def _function(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    traced = Traced("function", m.site(node), m.tick())
    signature = arguments.get(1, "input_signature")
    traced.has_signature = signature is not None and not is_none(signature)
    traced.has_signature |= "experimental_follow_type_hints" in arguments.keywords
    relaxed = arguments.keywords.get("reduce_retracing") or arguments.keywords.get("experimental_relax_shapes")
    traced.relaxes_shapes = relaxed is not None and truth(relaxed) is not False
    inner = arguments.positional[0] if arguments.positional else arguments.keywords.get("func")
    return traced if inner is None else _wrap(m, traced, inner, node)


def _wrap(m: Machine, options: Traced, inner: Value, node: ast.AST) -> Traced:
    traced = altered(options, inner=inner, born=m.tick(), site=m.site(node))
    m.emit("function", node, traced)
    return traced


def for_instance(m: Machine, method: Traced, instance: Instance, name: str, node: ast.AST) -> Traced:
    """Each instance has its own copy of a decorated method, which starts with no traces."""
    own = instance.attributes.get(f"{name} traced")
    if not isinstance(own, Traced):
        own = instance.attributes[f"{name} traced"] = altered(method, born=instance.born, holders=instance.holders)
        if instance.cls is not None and trait("plain-bases").issuperset(instance.cls.foreign_bases):
            m.emit("function", node, own)
    return own


def call(m: Machine, traced: Traced, arguments: Arguments, node: ast.AST) -> Value:
    if traced.inner is None:
        return _wrap(m, traced, arguments.first(), node)
    if m.functions_run_eagerly:
        return calls.call(m, traced.inner, arguments, node)
    if _takes_fewer(traced.inner, len(arguments.positional)):
        return UNKNOWN  # It raises before anything is traced.
    event = m.emit("traced call", node, traced)
    event.arguments = with_nodes(m, arguments, node)
    for value in arguments.all():
        if isinstance(dataset := sole(value), Dataset):
            m.emit("read", node, dataset)
    if traced.result is None:
        traced.result = unknown(0)
        with m.elsewhere(traced=True) as region:
            traced.result = calls.call(m, traced.inner, _as_seen_inside(m, arguments), node)
        traced.trains = any(event.label.startswith("optimizer.") for event in events_in(region))
    return _as_tensors(m, traced.result, ops.build(m, node, "tf.function", arguments.all(), frozenset({"stateful"})))


def _takes_fewer(function: Value, given: int) -> bool:
    parameters = function.node.args if isinstance(function, Function) else None
    return parameters is not None and not parameters.vararg and len(parameters.posonlyargs + parameters.args) < given


def _as_seen_inside(m: Machine, arguments: Arguments) -> Arguments:
    """A traced function is given tensors for arrays, over which AutoGraph loops without unrolling."""

    def seen(value: Value) -> Value:
        return ops.existing(m, "tensor") if isinstance(value, Plain) and value.kind == "array" else value

    keywords = {name: seen(value) for name, value in arguments.keywords.items()}
    return Arguments(list(map(seen, arguments.positional)), keywords, arguments.incomplete)


def _as_tensors(m: Machine, result: Value, tensor: Tensor) -> Value:
    """A traced function returns tensors, even for Python's numbers."""
    result = sole(result)
    if isinstance(result, Sequence) and result.items is not None:
        return Sequence(result.kind, [_as_tensors(m, item, tensor) for item in result.items[:16]], m.tick())
    if isinstance(result, (Tensor, Plain)) or (isinstance(result, Const) and result.value is not None):
        return tensor
    return result if isinstance(result, (Sequence, Mapping, Resource)) else unknown(m.turn)


@handles("run_functions_eagerly experimental_run_functions_eagerly", "tf.config.")
def _run_eagerly(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    # Under a condition, or with a flag, it is a debugging aid that real runs leave off.
    m.functions_run_eagerly = truth(arguments.first("run_eagerly")) is True and not m.context.undecided_since
    return NONE


@handles("tf.make_template", weight=Weight.INERT)
def _template(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    return arguments.get(1, "func_") or unknown(0)


@handles("tf.py_function tf.contrib.eager.py_func", weight=Weight.IF_EAGER)
def _py_function(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    for argument in arguments.all():
        containers.escape(m, argument)
    if arguments.get(1, "inp") is None:
        return UNKNOWN  # A decorator.
    m.emit("py function", node)
    return ops.apply(m, node, name, "unknown", frozenset({"op", "stateful"}), arguments.all())
