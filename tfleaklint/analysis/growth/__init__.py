"""Deciding, from the trace, what grows. This ends the first stage: all that it hands on is facts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tfleaklint.analysis.growth import calls, datasets, eager, gpu, graphs, models, presumed, runs, sessions, tracing
from tfleaklint.analysis.growth.inquiry import Inquiry, Witness
from tfleaklint.analysis.growth.turns import Turn, Turns
from tfleaklint.analysis.growth.unused import is_unused
from tfleaklint.analysis.program import Program
from tfleaklint.analysis.units import Site
from tfleaklint.facts import Repeated

__all__ = ["Witness", "find_growth"]

# The more specific questions come first, and settle the ops that they account for.
_ABOUT_A_TURN = (
    models.made,
    models.recompiled,
    models.uncollected,
    sessions.left_open,
    sessions.writers,
    runs.per_item,
    eager.state_made,
    eager.kernels,
    eager.taped,
    eager.py_functions,
    eager.losses,
    datasets.rewrapped,
    datasets.generators,
    tracing.remade,
    tracing.retraced,
    graphs.ops_added,
    graphs.left_open,
    calls.repeated,
)
_ABOUT_A_ROOT = (datasets.cached, tracing.unrolled, gpu.unused, gpu.late, gpu.unlimited, gpu.forked)


def _about(inquiry: Inquiry, turn: Turn) -> Iterator[Witness]:
    if_eager = inquiry.program.where_eager.get(turn.loop)
    here = replace(inquiry, program=if_eager) if if_eager else inquiry
    for ask in [presumed.per_call] if turn.loop.is_presumed else _ABOUT_A_TURN:
        for witness in ask(here, turn):
            yield witness._replace(if_eager=if_eager) if if_eager else witness


def find_growth(program: Program) -> Iterator[Witness]:
    in_own_loops: set[tuple[str, Site]] = set()
    in_any_loop: set[tuple[str, Site]] = set()
    for root in program.roots:
        inquiry, turns = Inquiry(program, root), Turns()
        is_presumed = bool(root.loops) and root.loops[-1].is_presumed
        found = [
            each
            for loop in root.loops
            for each in _about(inquiry, turns[loop])
            # The function has had a run of its own, for its own loops.
            if loop.is_presumed or not is_presumed
        ]
        found += [each for ask in _ABOUT_A_ROOT for each in ask(inquiry)] if root.events and not is_presumed else []
        for witness in found:
            causes = {(effect.event.kind, effect.event.site) for effect in witness.effects}
            if witness.turn is not None and witness.turn.loop.framework:
                if causes and causes <= in_own_loops:
                    continue  # The program's own loop does the calling, and has the fact.
            elif root.function is None:
                in_own_loops |= causes
            if is_presumed and causes & in_any_loop:
                continue
            in_any_loop |= causes
            if root.function is not None and witness.unless_seen is None:
                witness = witness._replace(unless_seen=Site(root.function.unit, root.function.node))
                if isinstance(fact := witness.fact, Repeated) and not fact.loop.framework and is_unused(program, root):
                    witness = witness._replace(fact=replace(fact, loop=fact.loop._replace(is_unused=True)))
            yield witness
