"""Building an op once on placeholders, and feeding what changes."""

from __future__ import annotations

import ast
from functools import partial

import libcst as cst

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import is_plain
from tfleaklint.fixes import pieces
from tfleaklint.fixes.feeding import feeds
from tfleaklint.fixes.feeding.slots import Slot, inputs_of, slot_for
from tfleaklint.fixes.hoisting import first_link, hoist_op
from tfleaklint.fixes.moving import Move, best_move, opens_loop, place_ops
from tfleaklint.fixes.safety.invariance import Invariance, is_invariant, may_be_invariant
from tfleaklint.fixes.target import Target
from tfleaklint.fixes.verdicts import Proposal, Refusal, first_of, proposal
from tfleaklint.fixes.writing import building, spelling
from tfleaklint.fixes.writing.building import expression
from tfleaklint.fixes.writing.placing import Placer


def feed(code: Code, target: Target) -> Proposal:
    loop = pieces.loop_of(code, target)
    found = pieces.whole_ops(code, (each.event.site for each in target.effects if not each.calls), loop)
    is_only = len(found) == 1 and all(
        not each.calls and code.within(each.event.site.node, found[0]) for each in target.effects
    )
    return first_of(partial(_feed, code, piece, loop, target.code, is_only) for piece in found)


def _feed(code: Code, piece: ast.expr, loop: ast.AST, rule: str, is_only: bool) -> Proposal:
    plans: dict[ast.AST, tuple[list[Slot], list[ast.Call]]] = {}
    move = best_move(pieces.loops_to_leave(code, piece, loop), partial(_plan, code, piece, plans))
    slots, runs = plans[move.loop]
    if earlier := first_link(code, move, rule):
        return hoist_op(code, earlier, move.loop, rule)
    by_keras = bool(code.library_name(runs[0]))
    if by_keras:
        if len(runs) != 1 or runs[0].args != [piece] or slots[0].node is piece or "batch" in code.library_name(runs[0]):
            raise Refusal(f"{code.quote(runs[0])} has no place for a feed")
        move.pieces = [runs[0]]
    placer = Placer(code, move)
    feeder = feeds.Feeder(placer.changes, placer.names, slots, runs)
    feeder.declare(piece)
    if by_keras:
        if not feeder.backend:
            raise Refusal("the file has no name for Keras's backend")
        placer.called_with = feeder.keras_inputs()
        function = expression(
            "{backend}.function({inputs}, [{op}])",
            backend=feeder.backend,
            inputs=building.listed(feeder.placeholders),
            op=placer.changes.copy(piece, feeder.substitutions),
        )
        placer.write(feeder.lines, {runs[0]: function})
    else:
        placer.write(feeder.lines, feeder.substitutions)
        feeder.feed([cst.Name(each) for each in placer.given] if slots[0].node is piece else feeder.placeholders)
    action = f"Build {code.quote(piece)} once on a placeholder, and feed the value"
    return proposal(action, placer.changes.edits(), move.doubts, is_whole=is_only)


def _changes(code: Code, part: ast.expr, loop: ast.AST) -> bool:
    """A value that only may change is fed too, where it can be."""
    return not is_invariant(code, part, loop) and (is_plain(code, part) or not may_be_invariant(code, part, loop))


def _plan(code: Code, piece: ast.expr, plans: dict[ast.AST, tuple[list[Slot], list[ast.Call]]], loop: ast.AST) -> Move:
    slots = [slot_for(code, part, op) for part, op in inputs_of(code, piece) if _changes(code, part, loop)]
    if not slots:
        raise Refusal
    runs = feeds.runs_to_feed(code, piece, slots, loop)
    invariance = Invariance(code, loop, {slot.node for slot in slots}).add(piece)
    for slot in slots:
        if slot.like is not None and not code.within(slot.like, piece) and not is_invariant(code, slot.like, loop):
            slot.like = None
        elif slot.like is not None and not any(slot.like is each.value for each in slots):
            invariance.add(slot.like)
    if invariance.effects.savers:
        raise Refusal
    move = place_ops(code, [piece], invariance)
    move.doubts.insert(0, feeds.assumption(code, slots))
    without_tensorflow = bool(code.library_name(runs[0])) and spelling.graph_api(code, piece) is None
    has_value = opens_loop(code, piece, loop) and not code.loops_around(loop)
    if (without_tensorflow or any(map(feeds.needs_first_value, slots))) and not has_value:
        move.entry_test = None
        move.held_by = "the placeholder's type is known only once there is a value"
    plans[loop] = slots, runs
    return move
