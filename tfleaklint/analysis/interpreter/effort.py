"""How much of a program to go through, so that the cost grows with the code and not with its paths."""

from __future__ import annotations

from typing import NamedTuple

from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.values import Function


class Budget(NamedTuple):
    """What one root may use, and each outermost loop again."""

    per_call_site: int
    per_function: int
    inert_calls: int
    """Calls within code that only builds ops, where all that is at stake is the type of a result."""


GENEROUS = Budget(3, 16, 40)
FRUGAL = Budget(1, 3, 4)
LARGE_PROGRAM = 400
"""Calls. Beyond so many, only the entry's own loops are still treated generously."""


def inert_depth(m: Machine, function: Function) -> int:
    if function.node not in m.inert:
        m.inert[function.node] = m.files.is_inert(function.unit, function.node)
    inert = m.inert[function.node]
    return m.frame.inert_depth + 1 if inert or (inert is None and function.inert) else 0


def budget(m: Machine, inert_depth: int) -> Budget:
    if m.calls_made < LARGE_PROGRAM:
        return GENEROUS
    loops = m.context.loops
    in_own_loop = bool(loops) and loops[0].site.unit is m.entry and m.calls_made < 10 * LARGE_PROGRAM
    return GENEROUS if in_own_loop and not inert_depth else FRUGAL


def skips(m: Machine, budget: Budget) -> bool:
    """Whether to pass over a call that code which only builds ops makes to more such code."""
    context = m.context
    context.inert_calls += 1
    # However deep it lies, the first op that a loop's call reaches is worth finding.
    return context.inert_calls > budget.inert_calls and (not context.loops or m.last_op > m.frame.inert_since)
