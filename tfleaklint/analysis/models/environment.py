"""What a program reads of its surroundings: TensorFlow's version, and environment variables."""

from __future__ import annotations

import ast

from tfleaklint.analysis.interpreter import versions
from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.models import gpu, keras, reruns
from tfleaklint.analysis.models.registry import handles
from tfleaklint.analysis.values import NONE, UNKNOWN, Arguments, Const, Mapping, Value, altered, text_of
from tfleaklint.knowledge import canonical, trait

_VERSIONS = ("tf.__version__", "tf.version.VERSION", "tf.VERSION")


def library_value(m: Machine, spelling: str) -> Value | None:
    if m.pinned and canonical(spelling) in _VERSIONS:
        return versions.of_release(m.pinned)
    return reruns.lasting_store(spelling)


@handles(" ".join(trait("version-parsers")))
def _parse_version(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    return versions.worked_out(versions.numbers, arguments.first()) or UNKNOWN


@handles("os.environ.get os.getenv")
def _get_variable(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    default = arguments.get(1, "default")
    return altered(UNKNOWN, usual=default) if isinstance(default, Const) else UNKNOWN


@handles("os.putenv os.environ.setdefault")
def _put_variable(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    set_variable(m, arguments.first(), arguments.get(1) or UNKNOWN, node)
    return NONE


@handles("os.environ.update")
def _put_variables(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    given = arguments.first()
    for key, value in [*(given.items.items() if isinstance(given, Mapping) else ()), *arguments.keywords.items()]:
        set_variable(m, Const(key), value, node)
    return NONE


def set_variable(m: Machine, key: Value, value: Value, node: ast.AST) -> None:
    gpu.set_variable(m, text_of(key) or "", value, node)
    keras.set_variable(m, text_of(key) or "", value)
