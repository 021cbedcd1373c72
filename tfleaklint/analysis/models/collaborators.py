"""Calling a method of an object that only a library's user supplies, by way of the project's classes that fit it."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from tfleaklint.analysis import neighbours
from tfleaklint.analysis.interpreter import attributes, calls, definitions, imports
from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.mentions import dotted
from tfleaklint.analysis.models import dispatch, keras, ops
from tfleaklint.analysis.trace import Guess
from tfleaklint.analysis.values import SUPPLIED, Arguments, Class, Function, Instance, Value, altered, join_all, sole
from tfleaklint.knowledge import trait


def call(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value | None:
    if name in neighbours.common_names() or not isinstance(node, ast.Call) or not isinstance(node.func, ast.Attribute):
        return None
    found = m.files.methods_named(m.frame.unit, name)
    defined = (sole(imports.member(m, imports.module_of(m, unit), cls.name)) for unit, cls, _ in found)
    uses = _uses(m, dotted(node.func.value))
    classes = [cls for cls in defined if isinstance(cls, Class) and all(_has(cls, use) for use in uses)]
    rivals: list[Guess] = []
    results = []
    for cls in classes:
        instance = _instance_of(m, cls)
        rivals.append(Guess(cls.name, rivals))
        with m.inside(rivals[-1]):
            results.append(calls.call(m, attributes.get(m, instance, name, node.func), arguments, node))
    return join_all(results)


def call_factory(m: Machine, arguments: Arguments, node: ast.AST) -> Value:
    """What the user's function or class makes is the user's too. It is a Keras model if it is used as one."""
    statement = m.frame.statement
    if m.context.loops and isinstance(statement, ast.Assign) and statement.value is node:
        name = dotted(statement.targets[0])
        if m.uses_tensorflow(m.frame.unit) and trait("model-methods") & (_uses(m, name) | _uses_by_callees(m, name)):
            model = keras.make_model(m, "the user's model", arguments, node, ops.NO_FLAGS)
            model.hides_layers = True
            return model
    return altered(dispatch.call_unknown(m, arguments, node), is_supplied=True)


def _uses(m: Machine, receiver: str) -> set[str]:
    """The attributes that this function asks the object for; or this class, if it keeps the object."""
    function = m.frame.function
    if function is None:
        return set()
    is_kept = receiver.startswith("self.") and function.owner is not None
    users = function.owner.attributes.values() if is_kept and function.owner else [function]
    return _asked_of(receiver, users)


def _uses_by_callees(m: Machine, name: str) -> set[str]:
    """The attributes that are asked for by the functions and classes to which this function hands a local."""
    uses: set[str] = set()
    for call in ast.walk(m.frame.function.node) if m.frame.function else ():
        if (
            isinstance(call, ast.Call)
            and isinstance(call.func, ast.Name)
            and name in (given := [*map(dotted, call.args)])
        ):
            callee = m.evaluate(call.func)
            function = callee.find("__init__") if isinstance(callee, Class) else callee
            parameters = function.node.args.args[callee is not function :] if isinstance(function, Function) else []
            for parameter in parameters[given.index(name) :][:1]:
                uses |= _asked_of(parameter.arg, [function or callee])
                uses |= _asked_of(
                    f"self.{parameter.arg}", callee.attributes.values() if isinstance(callee, Class) else ()
                )
    return uses


def _asked_of(receiver: str, users: Iterable[Value]) -> set[str]:
    names = (name for user in users if isinstance(user, Function) for name in user.unit.mentions(user.node).names)
    return {name[len(receiver) + 1 :].partition(".")[0] for name in names if name.startswith(f"{receiver}.")}


def _has(cls: Class, name: str) -> bool:
    is_stored = any(ancestor.site.unit.attribute_stores[name] for ancestor in cls.lineage)
    is_open = not trait("plain-bases").issuperset(cls.foreign_bases)
    return is_stored or is_open or name.startswith("__") or cls.find(name) is not None


def _instance_of(m: Machine, cls: Class) -> Instance:
    """It was made before anything that is running now."""
    known = m.instances.get(cls)
    if known is not None and known.born < m.context.loops[0].start:
        return known
    with m.in_the_past():
        return definitions.instantiate(
            m, cls, Arguments(incomplete=True, filler=SUPPLIED), cls.site.node, invented=True
        )
