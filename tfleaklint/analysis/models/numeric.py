"""NumPy and the standard library's numbers and strings, whose results are never tensors."""

from __future__ import annotations

import ast
from functools import cache

from tfleaklint.analysis.interpreter import containers, versions
from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.models import ops, stdlib
from tfleaklint.analysis.values import (
    Arguments,
    Const,
    External,
    Plain,
    Sequence,
    Value,
    altered,
    integer_of,
    leaves,
    text_of,
    unknown,
    widened,
)
from tfleaklint.knowledge import trait

_FOLDED_METHODS = {"lower": 1, "upper": 1, "strip": 1, "startswith": 2, "endswith": 2}
"""Methods of strings, with how many strings they take."""


def call(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value | None:
    short, given = name.rpartition(".")[2], arguments.all()
    if name in trait("new-number-functions") and _draws_one_number(name, arguments):
        return altered(Plain("number", m.turn), distinct=True, drawn=True)
    if name.startswith("math."):
        moving = any(isinstance(value, Plain) and value.distinct for value in given) and name not in trait(
            "rounding-functions"
        )
        return altered(Plain("number", arguments.turn), distinct=moving)
    if name in trait("small-array-loaders"):
        return Plain("array")
    if not name.startswith(_array_prefixes()) or name in trait("not-array-functions"):
        return None
    for value in given:
        containers.escape(m, value)
    if getattr(arguments.keywords.get("dtype"), "name", "") == "builtins.object":
        return unknown(arguments.turn)  # Its items may be anything, tensors too.
    array = Plain("array", m.turn if ".random." in name or not name.startswith("numpy.") else arguments.turn)
    if any(isinstance(value, Sequence) and value.last_filled > m.turn for value in given):
        array.turn = m.turn
    array.counts = name == "numpy.arange"
    array.grows, array.narrow = ops.growth(short, given), _names_bytes(given)
    array.length = _length(short, arguments)
    return array


def _length(function: str, arguments: Arguments) -> int | None:
    given = arguments.first()
    if function in ("linspace", "logspace"):
        return integer_of(arguments.get(2, "num"))
    if function == "arange" and len(arguments.all()) == 1:
        return integer_of(given)
    items = given.items if function in trait("array-makers") and isinstance(given, Sequence) else None
    return len(items) if items else None


@cache
def _array_prefixes() -> tuple[str, ...]:
    return tuple(package + "." for package in trait("array-packages"))


def _draws_one_number(name: str, arguments: Arguments) -> bool:
    limit = 2 if name.endswith(("uniform", "normal", "gauss")) else 0
    return len(arguments.positional) <= limit and "size" not in arguments.keywords and not arguments.incomplete


def _names_bytes(given: list[Value]) -> bool:
    return any(
        text_of(each) == "uint8" or (isinstance(each, External) and each.name == "numpy.uint8") for each in given
    )


def method(m: Machine, receiver: Plain | Const, name: str, arguments: Arguments) -> Value:
    if isinstance(receiver, versions.Version) and (result := versions.method(receiver, name, arguments)):
        return result
    if (path := stdlib.path_method(receiver, name, arguments)) is not None:
        return path
    texts = [text_of(each) for each in (receiver, *arguments.all())]
    if name in _FOLDED_METHODS and None not in texts and len(texts) == _FOLDED_METHODS[name]:
        return Const(getattr(str, name)(*texts))
    whole = widened(receiver)
    if not isinstance(whole, Plain):
        return unknown(m.turn)
    turn = max(whole.turn, arguments.turn)
    if name in ("item", "tolist"):
        number = altered(Plain("number", turn), distinct=whole.kind == "array" and bool(turn))
        if name == "item":
            return number
        if whole.kind == "array":
            return altered(Sequence("list", None, m.tick(), number), turn=turn)
    if whole.kind == "str":
        if name in ("split", "splitlines", "rsplit"):
            return altered(Sequence("list", None, m.tick(), Plain("str", turn)), turn=turn)
        keeps_apart = name in ("strip", "rstrip", "lower", "upper", "encode", "decode") and whole.distinct
        moving = any(isinstance(leaf, Plain) and leaf.distinct for each in arguments.all() for leaf in leaves(each))
        is_test = name.startswith(("is", "startswith", "endswith"))
        return Plain("bool", turn) if is_test else altered(Plain("str", turn), distinct=keeps_apart or moving)
    if whole.kind != "array":
        return Plain("object", m.turn)
    if name in ("tobytes", "tostring"):
        return altered(Plain("str", turn), distinct=bool(turn))
    result = Plain("array", max(turn, m.turn))
    result.grows = whole.grows if name in ("astype", "copy") else ops.growth(name, arguments.all())
    result.narrow = _names_bytes(arguments.all()) or (whole.narrow and name in ("reshape", "copy"))
    return result
