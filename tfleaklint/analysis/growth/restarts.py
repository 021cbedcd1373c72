"""A model that is built afresh only when a training has failed."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfleaklint.analysis.growth.turns import Effect, Turn
from tfleaklint.analysis.mentions import dotted, targets_of
from tfleaklint.analysis.program import Program
from tfleaklint.analysis.resources import History, Model
from tfleaklint.analysis.shapes import own_nodes
from tfleaklint.analysis.values import Const, External, Plain, sole
from tfleaklint.knowledge import trait


def is_a_restart(program: Program, turn: Turn, effect: Effect) -> bool:
    """The turn trains a model from before the loop, and replaces it only if the result misses a fixed mark."""
    loop = turn.loop.site.node
    if not isinstance(loop, ast.While):
        return False
    trained = {
        dotted(run.site.node.func).rpartition(".")[0]
        for run in turn.events("run")
        if "trains" in run.flags
        and run.time < effect.event.time
        and isinstance(run.subject, Model)
        and turn.outlives(run.subject.born)
        and isinstance(run.site.node, ast.Call)
    }
    made_in = (effect.calls[0] if effect.calls else effect.event).statement
    for test, arm in _arms(loop.body):
        if made_in in arm and _judges_a_run(program, loop, test):
            rebound = {dotted(target) for each in arm if isinstance(each, ast.Assign) for target in targets_of(each)}
            if any(f"{name}.".startswith(f"{holder}.") for name in trained for holder in rebound):
                return True
    return False


def _arms(body: list[ast.stmt]) -> Iterator[tuple[ast.expr, list[ast.stmt]]]:
    for index, statement in enumerate(body):
        if isinstance(statement, ast.If):
            leaves = isinstance(statement.body[-1], (ast.Break, ast.Return))
            yield statement.test, statement.body
            yield statement.test, statement.orelse + (body[index + 1 :] if leaves else [])


def _judges_a_run(program: Program, loop: ast.While, test: ast.expr) -> bool:
    if isinstance(test, ast.Compare):
        sides = [test.left, test.comparators[0]]
        marks = (program.seen.get(side) for side in sides)
        is_fixed = any(isinstance(mark, Const) and isinstance(mark.value, float) for mark in marks)
    else:
        callee = program.seen.get(test.func) if isinstance(test, ast.Call) else None
        is_fixed = isinstance(callee, External) and callee.name in trait("number-checks")
    if not is_fixed:
        return False
    read = {each.id for each in ast.walk(test) if isinstance(each, ast.Name)}
    assignments = (each for each in own_nodes(loop) if isinstance(each, ast.Assign))
    sources = [test, *(each.value for each in assignments if not read.isdisjoint(map(dotted, targets_of(each))))]
    values = (sole(value) for source in sources for node in ast.walk(source) if (value := program.seen.get(node)))
    return any(
        isinstance(value, History) or (isinstance(value, Plain) and value.predicted_by is not None) for value in values
    )
