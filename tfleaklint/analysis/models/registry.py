"""The table of library functions that need more than a line in a data file, and of what the models look for."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import Literal, TypeVar

from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.values import Arguments, Value


class Weight(IntEnum):
    """What the prefilter makes of code that mentions something."""

    INERT = 0
    IF_EAGER = 1
    """It acts in eager mode, and so not in a file that is written for graphs."""
    ACTS = 2
    """It runs a graph, or makes a model, a session or a cache, which matters where it is repeated."""
    AT_ONCE = 3
    """It may give a finding with no loop in sight."""
    ON_IMPORT = 4
    """It also matters to a program that imports its module, and uses none of the module's names."""


Handler = Callable[[Machine, str, Arguments, ast.AST], Value]
CueForm = Literal["member", "keyword", "string"]
F = TypeVar("F")
HANDLERS: dict[str, Handler] = {}
WEIGHTS: dict[str, Weight | None] = {}
CUES: dict[CueForm, dict[str, Weight]] = {"member": {}, "keyword": {}, "string": {}}
WEIGHED: list[tuple[Callable[[], Iterable[str]], Weight]] = []
LOOPING: set[str] = set()
"""The last names of the calls that are loops, as `map` is."""


def handles(names: str, prefix: str = "", *, weight: Weight | None = None) -> Callable[[Handler], Handler]:
    """Register a handler for canonical names, which spaces separate. By default TensorFlow's act, and no others."""

    def register(handler: Handler) -> Handler:
        for name in names.split():
            HANDLERS[prefix + name], WEIGHTS[prefix + name] = handler, weight
        return handler

    return register


def cued_by(form: CueForm, names: Iterable[str], weight: Weight = Weight.ACTS) -> Callable[[F], F]:
    """Tell the prefilter of the attributes or methods, keywords or strings that a model looks for by name."""
    CUES[form].update(dict.fromkeys(names, weight))
    return lambda model: model


def weighs(functions: Callable[[], Iterable[str]], weight: Weight = Weight.ACTS) -> Callable[[F], F]:
    """Tell the prefilter of names that a model looks for, and that have no handler."""
    WEIGHED.append((functions, weight))
    return lambda model: model


def loops_for(names: Iterable[str]) -> Callable[[F], F]:
    """Tell the prefilter that a model makes a loop of each call with one of these last names."""
    LOOPING.update(names)
    return lambda model: model


def argument_node(node: ast.AST, index: int, name: str = "") -> ast.expr | None:
    if not isinstance(node, ast.Call):
        return None
    if index < len(node.args):
        return node.args[index]
    return next((keyword.value for keyword in node.keywords if keyword.arg == name), None)


def with_nodes(m: Machine, arguments: Arguments, node: ast.AST) -> tuple[tuple[ast.AST | None, Value], ...]:
    """Each argument, after the expression that gives it, if the call writes one out."""
    written = [*node.args, *(keyword.value for keyword in node.keywords)] if isinstance(node, ast.Call) else []
    found: list[tuple[ast.AST | None, Value]] = []
    for value in arguments.all():
        given = next((each for each in written if m.seen.get(each) is value), None)
        written = [each for each in written if each is not given]
        found.append((given, value))
    return tuple(found)
