"""Writing a move out: the ops above the loop, or behind a test that lets them be built once."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import reduce

import libcst as cst

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.tree import (
    COMPREHENSIONS,
    Assignment,
    Variable,
    built_by,
    names_assigned,
    position,
    sole_target,
)
from tfleaklint.fixes.moving import Move, keeps_its_name
from tfleaklint.fixes.safety.paths import Path, Test, effects_in, path_to, require_direct
from tfleaklint.fixes.verdicts import Refusal
from tfleaklint.fixes.writing import building, layout
from tfleaklint.fixes.writing.building import Expression, expression
from tfleaklint.fixes.writing.changes import NOTHING, Changes, Substitutions
from tfleaklint.fixes.writing.names import Names

_ATOMS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.Constant, ast.List)
_OPPOSITES: dict[type, Callable[[], cst.BaseCompOp]] = {
    ast.Is: cst.IsNot,
    ast.IsNot: cst.Is,
    ast.Eq: cst.NotEqual,
    ast.NotEq: cst.Equal,
}


class Placer:
    def __init__(self, code: Code, move: Move) -> None:
        self.code = code
        self.move = move
        self.statement = code.statement(move.pieces[0])
        self.changes = Changes(code, self.statement)
        self.names = Names(code, self.statement)
        self.given: list[str] = []
        """The name that each piece now has."""
        self.called_with: Expression | None = None
        """The argument with which the name is called where the piece stood, if that has become a function."""
        self.afterwards: list[cst.BaseStatement] = []
        """Statements for every turn, where the assignment of the piece stood."""

    def write(self, first: Sequence[cst.BaseStatement] = (), substitutions: Substitutions = NOTHING) -> str:
        """Make the edits, with some lines before the ops, and say what they do."""
        if self.move.held_by:
            self._on_first_turn(first, substitutions)
            when = "on the first turn that needs it"
        else:
            self._above_loop(first, substitutions)
            when = "before the loop"
        if self.afterwards:
            self.changes.insert_below(self.statement, self.afterwards)
        subject = self.code.quote(self.move.pieces[0]) if len(self.given) == 1 else "these ops"
        return f"Build {subject} once, {when}, as {' and '.join(f'`{name}`' for name in self.given)}"

    def _is_whole_statement(self) -> bool:
        statement = self.statement
        if not isinstance(statement, Assignment) or self.move.pieces != [built_by(statement)] or self.called_with:
            return False
        along = () if self.move.held_by else self.move.chain(self.code)
        can_leave = self.changes.stands_alone if self.move.held_by else self.changes.can_leave
        return keeps_its_name(self.code, statement, self.move.loop, along) and can_leave(statement)

    def _above_loop(self, first: Sequence[cst.BaseStatement], substitutions: Substitutions) -> None:
        changes, holder = self.changes, self.code.statement(self.move.loop)
        leaving: list[ast.stmt] = sorted(self.move.invariance.needs, key=position)
        if self._empties_a_block(leaving):
            raise Refusal("an assignment that it rests on cannot be taken out of the loop")
        lines = [*map(changes.take, leaving), *first]
        if self._is_whole_statement() and not self._empties_a_block([*leaving, self.statement]):
            lines.append(self._whole(substitutions))
        else:
            lines += self._named(substitutions)
        if isinstance(self.move.loop, COMPREHENSIONS):
            require_direct(self.code, self.move.loop)
        if lines and self.move.entry_test:
            count = building.compared(changes.one_line(self.move.entry_test))
            lines = [building.guarded(expression("{count} > 0", count=count), lines)]
        if lines:
            changes.insert_before(holder, lines)

    def _whole(self, substitutions: Substitutions) -> cst.BaseStatement:
        self.given = [each.id for each in names_assigned(self.statement)]
        return self.changes.take(self.statement, substitutions)

    def _empties_a_block(self, leaving: Sequence[ast.stmt]) -> bool:
        return not self.afterwards and any(all(other in leaving for other in self.code.block(each)) for each in leaving)

    def _named(self, substitutions: Substitutions) -> list[cst.BaseStatement]:
        lines = []
        for piece in self.move.pieces:
            if isinstance(piece, ast.AugAssign):
                raise Refusal("the statement cannot be taken out of the loop")
            name = None if substitutions else self._name_above(piece)
            if name is None:
                name = self._new_name(piece, substitutions)
                lines.append(self.changes.assignment(cst.Name(name), piece, substitutions))
            use: Expression = cst.Name(name)
            if self.called_with:
                use = expression("{function}({inputs})[0]", function=use, inputs=self.called_with)
            self.changes.replace(piece, use, moved=True)
            self.given.append(name)
        return lines

    def _new_name(self, piece: ast.expr, substitutions: Substitutions) -> str:
        if self.called_with:
            return self.names.for_function(piece)
        is_placeholder = piece in substitutions and piece not in self.move.invariance.effects.savers
        if isinstance(piece, ast.Call) and piece.args and is_placeholder:
            return self.names.for_placeholder(piece.args[0], "value")
        return self.names.for_op(piece)

    def _name_above(self, piece: ast.expr) -> str | None:
        """The name of an equal op just above the loop, so that `x + y` in two statements is built once."""
        code, effects = self.code, self.move.invariance.effects
        if self.move.held_by or effects.has_identity or effects.readers or self.move.invariance.needs:
            return None
        block = code.block(self.move.loop)
        above = block[code.index(self.move.loop) - 1] if block and code.index(self.move.loop) else None
        target = sole_target(above)
        if target is None or not isinstance(above, ast.Assign) or ast.dump(above.value) != ast.dump(piece):
            return None
        variable = code.variable(target)
        is_run = code.once(_is_only_run, variable)
        same_cell = self.changes.source.span(above).cell == self.changes.source.span(piece).cell
        is_visible = code.tree(piece).look_up(target.id, code.tree(piece).scopes[piece]) is variable
        is_free = len(variable.bindings) == 1 and is_run and same_cell and is_visible
        return target.id if is_free and not layout.comments_in(self.changes.copy(piece)) else None

    def _on_first_turn(self, first: Sequence[cst.BaseStatement], substitutions: Substitutions) -> None:
        changes, path = self.changes, self._path()
        tests = [_written(changes, each) for each in path.tests]
        # Of several results, such as gradients, any may be None.
        is_whole = sole_target(self.statement) is not None and self._is_whole_statement()
        lines = [*first, *([self._whole(substitutions)] if is_whole else self._named(substitutions))]
        if not tests and (guard := self._block_to_extend()):
            changes.append(guard.body, lines)
            return
        block = building.guarded(expression("{name} is None", name=self.given[-1]), lines)
        if tests:
            block = building.guarded(reduce(lambda a, b: cst.BooleanOperation(a, cst.And(), b), tests), [block])
        changes.insert_above(self.move.loop, [building.assignment(self.given[-1], "None")])
        changes.lead_in(path.start, [block])

    def _path(self) -> Path:
        """The tests on the way to the ops are made once more, ahead of all else that their statement does."""
        code, refusal = self.code, Refusal(self.move.held_by)
        try:
            path, *others = (path_to(code, piece) for piece in self.move.pieces)
        except Refusal:
            raise refusal from None
        if isinstance(self.move.loop, COMPREHENSIONS) or path.start is self.move.loop:
            raise refusal
        is_retested = isinstance(path.start, ast.While) and path.tests
        if is_retested or any(each.tests != path.tests for each in others):
            raise refusal
        is_caught = any(getattr(each, "handlers", None) for each in code.lineage(path.start))
        overtaken = path.earlier if path.tests or is_caught else []
        effects = (effect for each in overtaken for effect in effects_in(code, each) if not code.builds(effect))
        if any(effects) or any(effect for test, _ in path.tests for effect in effects_in(code, test)):
            raise refusal
        return path

    def _block_to_extend(self) -> ast.If | None:
        """The block that builds the statement's operands, if it stands right above and can take the ops in."""
        code, guard, block = self.code, self.move.invariance.settled_in, self.code.block(self.statement)
        if guard is None or block[max(code.index(self.statement) - 1, 0)] is not guard or self.move.invariance.needs:
            return None
        flag = guard.test.left if isinstance(guard.test, ast.Compare) else guard.test
        starts = [code.parent(each) for each in code.variable(flag).bindings if not code.within(each, guard)]
        if len(starts) != 1 or starts[0] not in code.block(self.move.loop):
            return None
        is_caught = any(isinstance(each, ast.Try) for each in code.lineage(guard))
        return guard if self.changes.starts_line(guard.body[0]) and not is_caught else None


def _is_only_run(code: Code, variable: Variable) -> bool:
    return all(code.parent(read) in code.runs for read in variable.reads)


def _written(changes: Changes, test: Test) -> Expression:
    """A test with its outcome, as an operand of `and`."""
    node, outcome = test
    while isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        node, outcome = node.operand, not outcome
    if isinstance(node, ast.Compare) and len(node.ops) == 1 and type(node.ops[0]) in _OPPOSITES and not outcome:
        sides = node.left, node.comparators[0]
        if all(isinstance(each, _ATOMS) for each in sides):
            left, right = map(changes.one_line, sides)
            return cst.Comparison(left, [cst.ComparisonTarget(_OPPOSITES[type(node.ops[0])](), right)])
    is_bare = isinstance(node, (*_ATOMS, ast.Compare, ast.BinOp))
    is_bare |= outcome and isinstance(getattr(node, "op", None), ast.And)
    written = changes.one_line(node) if is_bare else building.parenthesized(changes.one_line(node))
    return written if outcome else cst.UnaryOperation(cst.Not(), written)
