"""The safe fix: what is the same on every turn is built once."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import libcst as cst

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.tree import (
    Assignment,
    OpNode,
    argument,
    arguments,
    built_by,
    last_name,
    names_assigned,
    position,
    receiver,
    spreads,
)
from tfleaklint.analysis.flow.uses import Uses
from tfleaklint.analysis.values import Tensor, leaves
from tfleaklint.fixes import pieces
from tfleaklint.fixes.moving import Move, best_move, keeps_its_name, place_ops
from tfleaklint.fixes.safety.effects import keeps_every_checkpoint
from tfleaklint.fixes.safety.invariance import Invariance
from tfleaklint.fixes.target import Target
from tfleaklint.fixes.verdicts import Doubt, Proposal, Refusal, proposal
from tfleaklint.fixes.writing import building
from tfleaklint.fixes.writing.building import Expression
from tfleaklint.fixes.writing.changes import Changes
from tfleaklint.fixes.writing.placing import Placer

KEEP_ALL = "every checkpoint is to be kept, as now: it sets `max_to_keep=None`"


def hoist(code: Code, target: Target, *, on_trust: bool = False) -> Proposal:
    loop = pieces.loop_of(code, target)
    found = pieces.whole_ops(code, map(pieces.site_in_loop, target.effects), loop)
    move = _whole_chain(code, code.statement(target.site.node), loop) or _best(code, found, loop)
    if move.invariance.doubts and not (on_trust and _can_be_trusted(code, move)):
        raise Refusal(move.invariance.doubts[0].reason)
    moved = [*move.pieces, *move.invariance.needs]
    staying = [each for each in found if not any(code.within(each, part) for part in moved)]
    for piece in staying:
        # Half a cure is not offered as a safe one, so the rest must be as safe to move in a later round.
        move.doubts += _best(code, [piece], loop).doubts
    is_whole = not staying and all(isinstance(pieces.site_in_loop(each).node, ast.expr) for each in target.effects)
    return _written(code, move, target.code, is_whole=is_whole)


def _can_be_trusted(code: Code, move: Move) -> bool:
    """A stale tensor may need a feed that the run no longer gives."""
    held = (leaf for each in move.invariance.doubted for leaf in leaves(code.value(each)))
    if not any(isinstance(each, Tensor) and each.kind != "variable" for each in held):
        return True
    runs = [run for piece in move.pieces for run in Uses(code, piece, move.loop).runs]
    return all(len(arguments(run)) <= (code.runs[run].fetches is not receiver(run)) for run in runs if run in code.runs)


def hoist_on_trust(code: Code, target: Target) -> Proposal:
    """For an operand that may change, and cannot be fed."""
    return hoist(code, target, on_trust=True)


def hoist_op(code: Code, piece: ast.expr, loop: ast.AST, rule: str) -> Proposal:
    return _written(code, _best(code, [piece], loop), rule)


def _best(code: Code, found: Sequence[OpNode], loop: ast.AST) -> Move:
    """Those of a statement's ops that can go furthest go now, and the next round sees to the rest."""
    moves, refusals = [], []
    for piece in found:
        try:
            moves.append(best_move(pieces.loops_to_leave(code, piece, loop), partial(_plan, code, [piece])))
        except Refusal as refusal:
            refusals.append(refusal)
    if not moves:
        raise refusals[0] if refusals else Refusal("it is built by a statement that cannot be taken apart")
    best = min(moves, key=lambda move: move.rank)
    alike = [move.pieces[0] for move in moves if (move.rank, move.loop) == (best.rank, best.loop)]
    if best.held_by:
        alike = [each for each in alike if _branches(code, each) == _branches(code, best.pieces[0])]
    return _plan(code, alike, best.loop) if len(alike) > 1 else best


def _branches(code: Code, piece: ast.AST) -> list[ast.AST]:
    steps = code.steps(piece, code.statement(piece))
    return [child for child, parent in steps if isinstance(parent, (ast.IfExp, ast.BoolOp))]


def _whole_chain(code: Code, statement: ast.AST, loop: ast.AST) -> Move | None:
    """`h = f(x)`, `h = g(h)`, `h += y` can leave the loop only together, with the last of them."""
    target = next(iter(names_assigned(statement)), None)
    block = code.block(statement) if target else []
    links = [code.parent(each) for each in code.variable(target).bindings] if target else []
    links = [each for each in links if each and code.block(each) is block and names_assigned(each)]
    last = links[-1] if len(links) > 1 else None
    if not isinstance(last, Assignment) or not code.builds(built_by(last)):
        return None
    with suppress(Refusal):
        whole = _best(code, [built_by(last)], loop)
        if statement in whole.chain(code) and whole.rank == (False, False):
            return whole if keeps_its_name(code, last, whole.loop, whole.chain(code)) else None
    return None


def _written(code: Code, move: Move, rule: str, *, is_whole: bool = False) -> Proposal:
    if earlier := first_link(code, move, rule):
        return hoist_op(code, earlier, move.loop, rule)
    placer = Placer(code, move)
    action = placer.write(substitutions=saver_limits(placer.changes, move.invariance.effects.savers, move.doubts))
    return proposal(action, placer.changes.edits(), move.doubts, is_whole=is_whole)


def first_link(code: Code, move: Move, rule: str) -> ast.expr | None:
    """An op that has to be built once before these can be. Above the loop, a chain moves as a whole."""
    built = (each.value for each in move.invariance.needs if each.value)
    links = sorted(filter(code.holds_op, built), key=position)
    for link in (*links, *move.pieces):
        source = code.tree(link).source
        span = source.span(link)
        # A link may be silenced under the code of its own finding.
        if source.silenced(rule, span.cell, span.line) or source.silences[span.cell].on_line.get(span.line):
            raise Refusal(f"it goes with {code.quote(link)}, which `noqa` keeps where it is")
    if move.held_by and any(isinstance(each, ast.AugAssign) for each in move.invariance.needs):
        raise Refusal(move.held_by)
    return links[0] if links and move.held_by else None


def _plan(code: Code, found: list[OpNode], loop: ast.AST) -> Move:
    invariance = Invariance(code, loop)
    for piece in found:
        invariance.add(piece)
    move = place_ops(code, found, invariance)
    for saver in invariance.effects.savers:
        doubts = saver_doubts(code, saver, loop)
        if doubts and not any(code.within(saver, piece) for piece in found):
            raise Refusal(doubts[0].reason)
        move.doubts += doubts
    return move


def saver_doubts(code: Code, saver: ast.Call, loop: ast.AST | None) -> list[Doubt]:
    uses = Uses(code, saver, loop)
    if keeps_every_checkpoint(saver) or (uses.lost is None and all(last_name(run) == "restore" for run in uses.runs)):
        return []
    if spreads(saver) or uses.inspected is not None or isinstance(code.namespace(saver), ast.Lambda):
        raise Refusal("one `Saver` deletes older checkpoints, which a new one each time does not")
    reason = "one `Saver` deletes all but its last few checkpoints, where a new one each time deletes none"
    return [Doubt(reason, KEEP_ALL)]


def saver_limits(changes: Changes, savers: list[ast.Call], doubts: list[Doubt]) -> dict[ast.AST, Expression]:
    """The substitutions that make each `Saver` keep all its checkpoints."""
    substitutions: dict[ast.AST, Expression] = {}
    for saver in savers if any(doubt.assumption == KEEP_ALL for doubt in doubts) else ():
        if limit := argument(saver, 3, "max_to_keep"):
            substitutions[limit] = cst.Name("None")
        else:
            substitutions[saver] = changes.with_argument(saver, building.keyword("max_to_keep", cst.Name("None")))
    return substitutions
