"""`isinstance` and `tf.is_tensor`: deciding them, or doubting what rests on them."""

from __future__ import annotations

import ast

from tfleaklint import knowledge
from tfleaklint.analysis.interpreter import guards
from tfleaklint.analysis.interpreter.conditions import InDoubt
from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.models.registry import Weight, handles
from tfleaklint.analysis.resources import Model, Resource
from tfleaklint.analysis.values import (
    FALSE,
    TRUE,
    UNKNOWN,
    Arguments,
    Bound,
    Class,
    Const,
    Container,
    External,
    Function,
    Instance,
    Plain,
    Sequence,
    Tensor,
    Unknown,
    Value,
    alternatives,
    leaves,
)
from tfleaklint.knowledge import trait

_PYTHON_TYPES = frozenset(
    f"builtins.{name}" for name in ["list", "tuple", "dict", "set", "str", "bytes", "int", "float", "bool"]
)


@handles("builtins.isinstance")
def _isinstance(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    value = arguments.get(0) or UNKNOWN
    verdicts = [_is_instance(value, kind) for kind in leaves(arguments.get(1) or UNKNOWN)]
    if True in verdicts or (verdicts and None not in verdicts):
        return TRUE if True in verdicts else FALSE
    if all(getattr(kind, "name", "") == "numpy.ndarray" for kind in leaves(arguments.get(1) or UNKNOWN)):
        return guards.outcome(None, InDoubt()) if isinstance(value, Unknown) else Plain("bool")
    asks_if_ours = all(map(_is_tensorflows, leaves(arguments.get(1) or UNKNOWN)))
    return _perhaps_tensorflows(value) if asks_if_ours else Plain("bool")


def _is_tensorflows(kind: Value) -> bool:
    names = kind.foreign_bases if isinstance(kind, Class) else [kind.name] if isinstance(kind, External) else []
    return any(map(knowledge.is_tensorflow, names))


def _perhaps_tensorflows(value: Value) -> Plain:
    """Code that takes several libraries' objects has a branch for TensorFlow's, which needs a sign of one."""
    held = (each.base if isinstance(each, Instance) else each for each in alternatives(value))
    is_seen = any(isinstance(each, (Tensor, Resource)) for each in held)
    return Plain("bool") if is_seen else guards.outcome(InDoubt(), None)


def _is_instance(value: Value, kind: Value) -> bool | None:
    if isinstance(kind, Class):
        if isinstance(value, Instance) and value.cls and not value.invented:
            return kind in value.cls.lineage
        return False if isinstance(value, (Tensor, Const, Container)) else None
    name = kind.name if isinstance(kind, External) else ""
    if isinstance(value, Unknown) and value.library and name:
        return name.startswith(f"{value.library}.base.") or (False if knowledge.is_tensorflow(name) else None)
    if isinstance(value, Tensor):
        # What builds a tensor may, in truth, return a list or a dictionary of them.
        return False if name == "numpy.ndarray" or name in ("builtins.str", "builtins.int", "builtins.float") else None
    if name in ("keras.Model", "keras.models.Model"):
        held = value.base if isinstance(value, Instance) else value
        return True if isinstance(held, Model) else False if isinstance(value, (Function, Bound, Const)) else None
    if name == "numpy.ndarray" and isinstance(value, Plain) and value.kind == "array":
        return True
    if name in trait("tensor-types"):
        return False if isinstance(value, (Plain, Const, Container)) else None
    if isinstance(value, Const) and name in _PYTHON_TYPES:
        return any(f"builtins.{cls.__name__}" == name for cls in type(value.value).__mro__)
    return None


@handles("builtins.type")
def _type(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    value = arguments.get(0) or UNKNOWN
    if isinstance(value, Instance):
        return value.cls or UNKNOWN
    if isinstance(value, Const):
        return guards.TypeOf(f"builtins.{type(value.value).__name__}")
    if isinstance(value, Plain) and value.kind == "array":
        return guards.TypeOf("numpy.ndarray")
    if isinstance(value, Sequence) and value.items is not None:
        return guards.TypeOf(f"builtins.{value.kind}")
    is_tensorflows = isinstance(value, Resource) or (isinstance(value, Tensor) and not value.nested)
    return guards.TypeOf("" if is_tensorflows else None)


@handles("tf.is_tensor tf.contrib.framework.is_tensor keras.backend.is_tensor", weight=Weight.INERT)
def _is_tensor(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    value = arguments.get(0, "x") or UNKNOWN
    return (
        TRUE
        if isinstance(value, Tensor)
        else FALSE
        if isinstance(value, (Plain, Const, Container))
        else _perhaps_tensorflows(value)
    )
