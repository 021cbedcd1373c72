"""Calling a library function by its canonical name."""

from __future__ import annotations

import ast

from tfleaklint import knowledge
from tfleaklint.analysis.interpreter import containers
from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.models import datasets, frameworks, functions, keras, numeric, ops, python, stdlib, type_tests
from tfleaklint.analysis.models.registry import HANDLERS
from tfleaklint.analysis.values import Arguments, External, Plain, Value, unknown

__all__ = ["call", "call_unknown", "functions", "knows", "python", "stdlib", "type_tests"]


def knows(name: str) -> bool:
    return name in HANDLERS


def call(m: Machine, callee: External, arguments: Arguments, node: ast.AST) -> Value:
    name = callee.name
    if handler := HANDLERS.get(name):
        return handler(m, name, arguments, node)
    frameworks.note_call(m, name, arguments, node)
    entry = knowledge.lookup(name)
    if entry is None:
        return (
            numeric.call(m, name, arguments, node)
            or frameworks.result_of(m, name, arguments, node)
            or call_unknown(m, arguments, node, name)
        )
    if entry.returns == "model":
        return keras.make_model(m, name, arguments, node)
    if entry.returns == "dataset":
        return datasets.source(m, name, arguments, node)
    result = ops.apply(m, node, name, entry.returns, entry.flags, arguments.all())
    if isinstance(result, Plain) or entry.returns not in ("tensor", "variable", "operation", "tensors"):
        for argument in arguments.all():
            containers.escape(m, argument)
    return result


def call_unknown(m: Machine, arguments: Arguments, node: ast.AST, name: str = "") -> Value:
    """Code that the analysis cannot see may keep or use whatever it is given."""
    for argument in arguments.all():
        containers.escape(m, argument)
    if name.endswith(("get_layer", "get_tensor_by_name", "get_operation_by_name")):
        ops.note_parts_of_model(arguments.all())
    if "use_multiprocessing" in arguments.keywords and m.frame.function and m.frame.function.name == "__init__":
        keras.note_loader_options(m, m.frame.function.owner, arguments, node)
    frameworks.note_scheduled(m, name, arguments, node)
    m.unknown_calls += 1
    if m.context.loops:
        m.emit("unknown call", node, label=name)
    return unknown(m.turn)
