"""Deciding whether ops can be built once for a whole loop, and where: above it, or on its first turn."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from tfleaklint.analysis.flow import order
from tfleaklint.analysis.flow.callgraph import is_recursive
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import is_immutable
from tfleaklint.analysis.flow.errors import may_be_caught
from tfleaklint.analysis.flow.tree import COMPREHENSIONS, Assignment, OpNode, built_by, names_assigned
from tfleaklint.analysis.flow.uses import Uses, change_to_result
from tfleaklint.analysis.shapes import own_nodes
from tfleaklint.fixes.safety import graphs, naming, repeating
from tfleaklint.fixes.safety.effects import BuildEffects
from tfleaklint.fixes.safety.invariance import Invariance
from tfleaklint.fixes.safety.paths import effects_in, path_to
from tfleaklint.fixes.safety.surroundings import Surroundings
from tfleaklint.fixes.verdicts import Doubt, Refusal
from tfleaklint.fixes.writing.changes import Changes
from tfleaklint.knowledge import trait
from tfleaklint.syntax.identifiers import unparsed_words


@dataclass
class Move:
    loop: ast.AST
    pieces: list[OpNode]
    invariance: Invariance
    doubts: list[Doubt] = field(default_factory=list)
    held_by: str = ""
    """Why the ops cannot go above the loop, and are built where they stand on the first turn that gets there."""
    entry_test: ast.expr | None = None
    """The loop's number of turns, where the ops go above it under a test of that."""

    @property
    def rank(self) -> tuple[bool, bool]:
        return bool(self.doubts), bool(self.held_by)

    def chain(self, code: Code) -> list[ast.AST]:
        """The assignments that leave the loop together."""
        own = code.statement(self.pieces[0])
        is_whole = isinstance(own, Assignment) and self.pieces == [built_by(own)]
        return [*self.invariance.needs, *([own] if is_whole else [])]


def best_move(loops: Sequence[ast.AST], plan: Callable[[ast.AST], Move]) -> Move:
    """Safe before unsafe, above a loop before inside it, and then the outermost loop."""
    moves, refusal = [], Refusal()
    for loop in loops:
        try:
            moves.append(plan(loop))
        except Refusal as caught:
            refusal = caught
    if not moves:
        raise refusal
    return min(moves, key=lambda move: move.rank)


def place(code: Code, pieces: list[OpNode], invariance: Invariance) -> Move:
    """Judge what stands around expressions that `invariance` has found to be the same on every turn."""
    loop = invariance.loop
    move = Move(loop, pieces, invariance, [*invariance.doubts, *invariance.effects.doubts])
    graphs.require_one_graph(code, loop)
    if code.once(is_recursive, code.namespace(loop)):
        raise Refusal("the loop's function calls itself, so each level would still make its own")
    for piece in pieces:
        if order.first_use_guard(code, piece):
            raise Refusal("it is kept already, in something that does not last")
    around = [Surroundings(code, node, loop, invariance) for node in (*pieces, *map(built_by, invariance.needs))]
    for surroundings in around:
        move.doubts += surroundings.doubts
        move.held_by = move.held_by or surroundings.holds_it
    if invariance.doubts and invariance.fragile:
        move.held_by = move.held_by or "its operands may exist only when it is reached"
    declared = code.once(_declared_in, loop)
    moved = (part for each in (*pieces, *invariance.needs) for part in ast.walk(each))
    if any(isinstance(part, ast.Name) and part.id in declared for part in moved):
        move.held_by = "a name in it is declared inside the loop"
    if invariance.settled_in or invariance.effects.must_stay:
        move.held_by = "it rests on what the first turn builds"
    if not all(_can_go_along(code, each, move) for each in invariance.needs):
        move.held_by = "it rests on an assignment that has to stay in the loop"
    if not move.held_by and (failing := [each for each in around if each.may_fail]):
        # A comprehension has no room for a first turn, and a chain with `+=` cannot be split into several.
        is_tied = isinstance(loop, COMPREHENSIONS) or any(isinstance(each, ast.AugAssign) for each in move.chain(code))
        move.entry_test = _count_of(code, loop) if is_tied and all(each.needs_only_a_turn for each in failing) else None
        move.held_by = "" if move.entry_test else failing[0].may_fail
    return move


def _declared_in(code: Code, loop: ast.AST) -> set[str]:
    return {name for each in own_nodes(loop) if isinstance(each, (ast.Global, ast.Nonlocal)) for name in each.names}


def _count_of(code: Code, loop: ast.AST) -> ast.expr | None:
    """The `n` of `range(n)`, if it can be read twice."""
    items = loop.generators[0].iter if isinstance(loop, COMPREHENSIONS) else getattr(loop, "iter", None)
    if not isinstance(items, ast.Call) or code.library_name(items) not in trait("ranges"):
        return None
    is_only_loop = len(getattr(loop, "generators", [loop])) == 1
    return items.args[0] if len(items.args) == 1 and is_only_loop and not any(effects_in(code, items.args[0])) else None


def place_ops(code: Code, pieces: list[OpNode], invariance: Invariance) -> Move:
    move, effects, loop = place(code, pieces, invariance), invariance.effects, invariance.loop
    graphs.require_steady_collections(code, effects, invariance.reach)
    for node in (*pieces, *filter(code.holds_op, map(built_by, invariance.needs))):
        uses = Uses(code, node, loop)
        move.doubts += graphs.sharing_doubts(code, node, BuildEffects(code, effects.holes).add(node), uses)
        move.doubts += repeating.mode_doubts(code, node, uses)
        move.doubts += repeating.folding_doubts(code, node, effects)
    move.doubts += graphs.seed_doubts(code, effects, loop)
    move.doubts += naming.naming_doubts(code, effects, loop)
    move.doubts += graphs.place_doubts(code, effects, invariance.operands, loop)
    if naming.may_take_a_name(code, loop):
        move.held_by = move.held_by or "above the loop it may take a name that the program looks up"
    if graphs.may_be_finalized(code):
        move.held_by = move.held_by or "the graph may be finalized by then"
    if move.held_by and all(opens_loop(code, each, loop) for each in pieces):
        move.held_by = ""
    return move


def opens_loop(code: Code, piece: OpNode, loop: ast.AST) -> bool:
    """Whether it is the first thing that a `while` evaluates, so that above the loop is when it was first built."""
    if not isinstance(loop, ast.While) or not code.within(piece, loop.test):
        return False
    with suppress(Refusal):
        path = path_to(code, piece)
        return not path.tests and not any(effect for each in path.earlier for effect in effects_in(code, each))
    return False


def _can_go_along(code: Code, assignment: Assignment, move: Move) -> bool:
    value = built_by(assignment)
    is_fixed = isinstance(value, ast.AugAssign) or is_immutable(code, value)
    shared = not is_fixed and bool(Uses(code, value, move.loop).lost or change_to_result(code, value))
    if shared or not Changes(code, assignment).can_leave(assignment):
        return False
    return keeps_its_name(code, assignment, move.loop, move.chain(code))


def keeps_its_name(code: Code, assignment: ast.AST, loop: ast.AST, along: Sequence[ast.AST] = ()) -> bool:
    """Whether no read can tell that an assignment now happens just once, before the loop, `along` with others."""
    targets = [] if isinstance(loop, COMPREHENSIONS) else names_assigned(assignment)
    return bool(targets) and all(_can_be_set_early(code, target, loop, along) for target in targets)


def _can_be_set_early(code: Code, target: ast.Name, loop: ast.AST, along: Sequence[ast.AST]) -> bool:
    variable = code.variable(target)
    moving = [each for each in variable.bindings if each is target or code.statement(each) in along]
    others = [each for each in variable.bindings if each not in moving]
    if variable.scope is not code.namespace(target) or any(code.within(each, loop) for each in others):
        return False
    if any(code.namespace(each) is not variable.scope for each in others) or _may_be_set_unseen(code, target):
        return False
    for read in variable.reads:
        if order.dominates(code, moving[-1], read) or code.statement(read) in along:
            continue
        if others or len(moving) > 1:
            if code.within(read, loop) or any(order.may_reach(code, each, read) for each in moving if others):
                return False
        # The read used to fail, or to find a builtin, and now would find the op.
        elif code.uses(*trait("name-probes")) or hasattr(builtins, target.id) or may_be_caught(code, read):
            return False
    return True


def _may_be_set_unseen(code: Code, target: ast.Name) -> bool:
    """A module's name may come from a star import, a magic or a broken cell, and other modules may read it."""
    tree = code.tree(target)
    if code.namespace(target) is not tree.source.tree:
        return False
    starred = (tree.source.tree, "*") in tree.variables
    undominated = any(not order.dominates(code, target, read) for read in code.variable(target).reads)
    return undominated and (starred or target.id in unparsed_words(tree.source))
