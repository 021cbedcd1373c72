"""Calls outside TensorFlow that are known to give the same for the same, or at least to leave things alone."""

from __future__ import annotations

import ast

from tfleaklint.analysis.flow.code import Code, is_quiet_package
from tfleaklint.analysis.flow.tree import is_named_as_settings, last_name, receiver
from tfleaklint.analysis.resources import Resource
from tfleaklint.analysis.values import Instance, Mapping, Unknown
from tfleaklint.knowledge import trait

COPYING = trait("copying-functions")
ONE_PASS = trait("one-pass-iterators")
_PURE = COPYING | trait("pure-functions")
_PURE_METHODS = trait("pure-methods")
_LOOKING = trait("looking-functions")
_LOOKING_METHODS = trait("looking-methods")
_QUIET_METHODS = trait("quiet-methods")


def is_pure(code: Code, call: ast.Call) -> bool:
    if any(keyword.arg in ("out", "key") and not isinstance(keyword.value, ast.Lambda) for keyword in call.keywords):
        return False
    if name := code.library_name(call):
        fills_last = name.startswith("numpy.") and name not in COPYING and len(call.args) > _inputs_of(name)
        return (name in _PURE and not fills_last) or name.startswith("math.")
    owner = receiver(call)
    if owner is None or isinstance(code.value(owner), Instance) or code.function_called(call):
        return False
    value, method = code.value(owner), last_name(call)
    namesakes = code.definitions(method) if isinstance(value, Unknown) and method in _PURE_METHODS else []
    if any(isinstance(code.parent(each), ast.ClassDef) for each in namesakes):
        return False
    if method == "get":
        # A queue, a future and a web client have a `get` too.
        return isinstance(value, Mapping) or (bool(call.args) and is_named_as_settings(owner))
    return method in _PURE_METHODS


def copies(code: Code, call: ast.AST) -> bool:
    return code.library_name(call) in COPYING and all(each.arg != "copy" for each in getattr(call, "keywords", ()))


def _inputs_of(function: str) -> int:
    """NumPy takes an array to fill after a function's inputs."""
    short = function.rpartition(".")[2]
    return 1 if short in trait("one-input-functions") else 3 if short == "clip" else 2


def leaves_arguments_alone(code: Code, call: ast.Call) -> bool:
    name = code.library_name(call)
    if name.startswith(("tf.", "keras.", "logging.")) or name in _LOOKING or call in code.runs or call in code.ops:
        return True
    return is_pure(code, call) or (not name and last_name(call) in _LOOKING_METHODS)


def builds_nothing(code: Code, call: ast.Call) -> bool:
    """Whether a call that is neither TensorFlow's nor the user's surely leaves every graph alone."""
    if name := code.library_name(call):
        return is_quiet_package(name) and last_name(call) not in trait("code-runners")
    return receiver(call) is not None and last_name(call) in _PURE_METHODS | _QUIET_METHODS


def only_looks(code: Code, call: ast.Call) -> bool:
    """Whether a call neither changes its arguments nor keeps them."""
    name = code.library_name(call)
    return (
        builds_tensors(code, call)
        or call in code.runs
        or name in _LOOKING
        or name.startswith(("logging.", "tf.logging."))
    )


def is_read_at_once(code: Code, generator: ast.AST) -> bool:
    call = code.parent(generator)
    if not isinstance(call, ast.Call) or code.library_name(call) in ONE_PASS:
        return False
    is_library = code.library_name(call).startswith(("builtins.", "numpy.", "math.", "statistics."))
    return is_library or last_name(call) in trait("iterating-methods")


def builds_tensors(code: Code, call: ast.Call) -> bool:
    """Whether it is an op, which copies what it is given, and not the making of a layer or the like, which keeps it."""
    return call in code.ops and not isinstance(code.value(call), Resource)
