"""Working out what a program computes from `tf.__version__`, so that its tests of the release are decided."""

from __future__ import annotations

import ast
import re
from typing import Any, Final

from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.mentions import dotted
from tfleaklint.analysis.values import NONE, Arguments, Const, Plain, PlainKind, Sequence, Value, sole

_KINDS: Final[dict[type, PlainKind]] = {str: "str", bool: "bool", int: "number", float: "number"}
_METHODS: Final = frozenset({"split", "rsplit", "partition", "startswith", "strip", "replace", "find"})
_UNSETTLED: Final = object()


class Version(Plain):
    """It is no constant, since only a test may rest on it, and not every test."""

    def __init__(self, known: object) -> None:
        super().__init__(_KINDS.get(type(known), "object"))
        self.known: Any = known


def of_release(release: tuple[int, ...]) -> Version:
    return Version(".".join(map(str, (*release, 0, 0)[:3])))


def known(value: Value) -> Any:
    value = sole(value)
    if isinstance(value, Sequence) and value.items is not None:
        items = [known(each) for each in value.items]
        return _UNSETTLED if _UNSETTLED in items else tuple(items) if value.kind == "tuple" else items
    return value.known if isinstance(value, Version) else value.value if isinstance(value, Const) else _UNSETTLED


def worked_out(function: Any, *values: Value) -> Version | None:
    given = [known(value) for value in values]
    try:
        return None if _UNSETTLED in given else Version(function(*given))
    except (TypeError, ValueError, LookupError):
        return None


def part(m: Machine, whole: Version, index: ast.expr) -> Value:
    if isinstance(index, ast.Slice):
        ends = [m.seen[end] if end else NONE for end in (index.lower, index.upper, index.step)]
        return worked_out(lambda text, *ends: text[slice(*ends)], whole, *ends) or Plain(whole.kind)
    return worked_out(lambda text, key: text[key], whole, m.seen[index]) or Plain("str")


def method(text: Version, name: str, arguments: Arguments) -> Value | None:
    if name not in _METHODS or arguments.keywords or arguments.incomplete:
        return None
    return worked_out(getattr(str, name), text, *arguments.positional)


def numbers(text: str) -> tuple[int, ...]:
    """What the libraries' classes for a version compare."""
    found = re.match(r"\d+(\.\d+)*", text)
    if found is None:
        raise ValueError(text)
    return (*map(int, found.group().split(".")), 0, 0)[:3]


def decide(m: Machine, test: ast.expr, value: Version) -> bool | None:
    """A program that would refuse the release is evidently for another one."""
    outcome, statement = bool(value.known), m.frame.statement
    if isinstance(statement, ast.If) and statement.test is test:
        taken, other = (statement.body, statement.orelse) if outcome else (statement.orelse, statement.body)
        if taken and _gives_up(taken[-1]):
            return None
        if other:
            m.visited[other[0]] = m.frame.unit  # It is not dormant: this is no constant that a user flips.
    return outcome


def _gives_up(last: ast.stmt) -> bool:
    called = last.value.func if isinstance(last, ast.Expr) and isinstance(last.value, ast.Call) else None
    return isinstance(last, ast.Raise) or (called is not None and dotted(called).endswith(("exit", "quit")))
