"""How much of a program to go through, so that the cost grows with the code and not with its paths.

A large program is first *scouted*, without the code that only builds ops. Only those of its roots in which
something then repeats are gone through in full.
"""

from __future__ import annotations

from bisect import bisect
from typing import NamedTuple

from tfleaklint.analysis.machine import Machine
from tfleaklint.analysis.resources import Resource
from tfleaklint.analysis.trace import Root
from tfleaklint.analysis.values import Arguments, Bound, Class, Function, Generator, Instance, Value, Wrapped, leaves


class Budget(NamedTuple):
    """What one root may use, and each outermost loop again."""

    per_call_site: int
    per_function: int
    inert_calls: int
    """Calls within code that only builds ops, where all that is at stake is the type of a result."""


GENEROUS = Budget(3, 16, 40)
FRUGAL = Budget(1, 3, 4)
SCOUTING = Budget(1, 2, 0)
SMALL_PROGRAM = 25
"""Calls. A program with no more is not worth scouting."""
LARGE_PROGRAM = 400
"""Calls. Beyond so many, only the entry's own loops are still treated generously."""
_REPEATABLE = frozenset({"run", "model", "session", "function", "traced call", "rewrap", "compile", "reset"})
_NEED_NO_LOOP = frozenset({"cache", "gpu setting", "gpu config", "multiprocessing"})


def inert_depth(m: Machine, function: Function) -> int:
    inert = m.files.is_inert(function.unit, function.node)
    return m.frame.inert_depth + 1 if inert or (inert is None and function.inert) else 0


def budget(m: Machine, inert_depth: int) -> Budget:
    if m.scouting and m.calls_made > SMALL_PROGRAM:
        m.cut_short = True
        return SCOUTING
    loops = m.context.loops
    in_own_loop = bool(loops) and loops[0].site.unit is m.entry and m.calls_made < 10 * LARGE_PROGRAM
    return GENEROUS if m.calls_made < LARGE_PROGRAM or (in_own_loop and not inert_depth) else FRUGAL


def skips(m: Machine, inert_depth: int, arguments: Arguments, budget: Budget) -> bool:
    """Whether to pass over a call of code that only builds ops, as far as its own text shows."""
    if budget is SCOUTING:
        return not any(_may_act(m, leaf, 1) for value in arguments.all() for leaf in leaves(value, 1))
    if inert_depth == 1:
        return False
    context = m.context
    context.inert_calls += 1
    # However deep it lies, the first op that a loop's call reaches is worth finding.
    return context.inert_calls > budget.inert_calls and (not context.loops or m.last_op > m.frame.inert_since)


def _may_act(m: Machine, value: Value, depth: int) -> bool:
    """Whether code that is handed this can run a graph through it."""
    if isinstance(value, Instance) and value.cls is not None:
        held = value.attributes.values() if depth else ()
        return _may_act(m, value.cls, 0) or any(_may_act(m, each, 0) for each in held)
    if isinstance(value, Class):
        return not m.files.is_inert(value.site.unit, value.site.node)
    if isinstance(value, Function):
        return not inert_depth(m, value)
    return isinstance(value, (Bound, Wrapped, Generator)) or (
        isinstance(value, Resource) and value.kind in ("callable", "function", "session", "model")
    )


def is_promising(root: Root) -> bool:
    """Whether scouting a root showed something that a rule may report."""
    if any(event.kind in _NEED_NO_LOOP for event in root.events):
        return True
    times = [event.time for event in root.events if event.kind in _REPEATABLE]
    return any(
        loop.style in ("endless", "framework")
        or (loop.style != "model" and bisect(times, loop.start) < bisect(times, loop.end))
        or (loop.style == "count" and loop.after_a_run and root.function is None)
        for loop in root.loops
    )
