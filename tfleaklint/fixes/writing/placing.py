"""Writing a move out: the ops above the loop, or behind a test that lets them be built once."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.tree import COMPREHENSIONS, Assignment, built_by, names_assigned, position, sole_target
from tfleaklint.fixes.moving import Move, keeps_its_name
from tfleaklint.fixes.safety.paths import Path, Test, effects_in, path_to, require_direct
from tfleaklint.fixes.verdicts import Refusal
from tfleaklint.fixes.writing.editor import NOTHING, Editor, Substitutions
from tfleaklint.fixes.writing.names import Names

_ATOMS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.Constant, ast.List)
_OPPOSITES: dict[type, str] = {ast.Is: "is not", ast.IsNot: "is", ast.Eq: "!=", ast.NotEq: "=="}
Line = Callable[[str], str]
"""A new statement, given its indentation."""


class Placer:
    def __init__(self, code: Code, move: Move) -> None:
        self.code = code
        self.move = move
        self.statement = code.statement(move.pieces[0])
        self.editor = Editor(code, self.statement)
        self.names = Names(code, self.statement)
        self.given: list[str] = []
        """The name that each piece now has."""
        self.called_with = ""
        """What follows the name where the piece stood, if it has become a function."""

    def write(self, first: Sequence[Line] = (), substitutions: Substitutions = NOTHING) -> str:
        """Make the edits, with some lines before the ops, and say what they do."""
        if self.move.held_by:
            self._on_first_turn(first, substitutions)
            when = "on the first turn that needs it"
        else:
            self._above_loop(first, substitutions)
            when = "before the loop"
        subject = self.code.quote(self.move.pieces[0]) if len(self.given) == 1 else "these ops"
        return f"Build {subject} once, {when}, as {' and '.join(f'`{name}`' for name in self.given)}"

    def _is_whole_statement(self) -> bool:
        statement = self.statement
        if not isinstance(statement, Assignment) or self.move.pieces != [built_by(statement)] or self.called_with:
            return False
        along = () if self.move.held_by else self.move.chain(self.code)
        can_leave = self.editor.stands_alone if self.move.held_by else self.editor.can_leave
        return keeps_its_name(self.code, statement, self.move.loop, along) and can_leave(statement)

    def _above_loop(self, first: Sequence[Line], substitutions: Substitutions) -> None:
        editor, holder = self.editor, self.code.statement(self.move.loop)
        margin = editor.margin(holder)
        leaving: list[ast.stmt] = sorted(self.move.invariance.needs, key=position)
        if self._empties_a_block(leaving):
            raise Refusal("an assignment that it rests on cannot be taken out of the loop")
        lines = [editor.lines(each, margin) for each in leaving] + [line(margin) for line in first]
        if self._is_whole_statement() and not self._empties_a_block([*leaving, self.statement]):
            leaving.append(self.statement)
            lines.append(editor.lines(self.statement, margin, substitutions))
            self.given = [each.id for each in names_assigned(self.statement)]
        else:
            lines += self._named(margin, substitutions)
        if isinstance(self.move.loop, COMPREHENSIONS):
            require_direct(self.code, self.move.loop)
        if lines:
            self._insert_before(holder, lines)
        for statement in leaving:
            editor.remove(statement, moved=True)

    def _insert_before(self, holder: ast.stmt, lines: list[str]) -> None:
        editor = self.editor
        if editor.starts_line(holder) or hasattr(holder, "body") or any("\n" in line for line in lines):
            editor.insert_above(holder, lines)
        else:
            editor.splice(editor.start(holder), editor.start(holder), "".join(f"{line.strip()}; " for line in lines))

    def _empties_a_block(self, leaving: Sequence[ast.stmt]) -> bool:
        return any(set(self.code.block(each)) <= set(leaving) for each in leaving)

    def _named(self, margin: str, substitutions: Substitutions) -> list[str]:
        lines = []
        for piece in self.move.pieces:
            if isinstance(piece, ast.AugAssign):
                raise Refusal("the statement cannot be taken out of the loop")
            name = None if substitutions else self._name_above(piece)
            if name is None:
                name = self._new_name(piece, substitutions)
                lines.append(self.editor.assignment(name, piece, margin, substitutions))
            self.editor.replace(piece, name + self.called_with, moved=True)
            self.given.append(name)
        return lines

    def _new_name(self, piece: ast.expr, substitutions: Substitutions) -> str:
        if self.called_with:
            return self.names.for_function(piece)
        if isinstance(piece, ast.Call) and piece.args and ".placeholder" in substitutions.get(piece, ""):
            return self.names.for_placeholder(piece.args[0], "value")
        return self.names.for_op(piece)

    def _name_above(self, piece: ast.expr) -> str | None:
        """The name of an equal op just above the loop, so that `x + y` in two statements is built once."""
        code, effects = self.code, self.move.invariance.effects
        if self.move.held_by or effects.has_identity or effects.readers or self.move.invariance.needs:
            return None
        block = code.block(self.move.loop)
        above = block[block.index(self.move.loop) - 1] if self.move.loop in block[1:] else None
        target = sole_target(above)
        if target is None or not isinstance(above, ast.Assign) or ast.dump(above.value) != ast.dump(piece):
            return None
        variable = code.variable(target)
        is_run = all(code.parent(read) in code.runs for read in variable.reads)
        same_cell = self.editor.source.span(above).cell == self.editor.source.span(piece).cell
        return (
            target.id
            if len(variable.bindings) == 1 and is_run and same_cell and "#" not in self.editor.copy(piece)
            else None
        )

    def _on_first_turn(self, first: Sequence[Line], substitutions: Substitutions) -> None:
        editor, statement, path = self.editor, self.statement, self._path()
        margin = editor.own_margin(path.start)
        tests = " and ".join(_written(editor, each) for each in path.tests)
        opening = [f"{margin}if {tests}:"] if tests else []
        margin += editor.step(statement) if tests else ""
        inner = margin + editor.step(statement)
        lines = [line(inner) for line in first]
        # Of several results, such as gradients, any may be None.
        is_whole = sole_target(statement) is not None and self._is_whole_statement()
        if is_whole:
            self.given = [each.id for each in names_assigned(statement)]
            lines.append(editor.lines(statement, inner, substitutions))
        else:
            lines += self._named(inner, substitutions)
        if path.tests or not self._extends_block():
            lines[:0] = [*opening, f"{margin}if {self.given[-1]} is None:"]
            editor.insert_above(self.move.loop, [f"{editor.margin(self.move.loop)}{self.given[-1]} = None"])
        if is_whole:
            offsets = editor.top(statement), editor.next_line(editor.end(statement))
            editor.splice(*offsets, "".join(line + "\n" for line in lines))
        else:
            editor.lead_in(path.start, lines)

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

    def _extends_block(self) -> bool:
        """Whether the statement comes right after the block that builds its operands, which can take it in."""
        code, guard, block = self.code, self.move.invariance.settled_in, self.code.block(self.statement)
        if guard is None or block[: block.index(self.statement)][-1:] != [guard] or self.move.invariance.needs:
            return False
        flag = guard.test.left if isinstance(guard.test, ast.Compare) else guard.test
        starts = [code.parent(each) for each in code.variable(flag).bindings if not code.within(each, guard)]
        if len(starts) != 1 or starts[0] not in code.block(self.move.loop):
            return False
        in_step = self.editor.margin(guard.body[-1]) == self.editor.margin(guard) + self.editor.step(self.statement)
        return in_step and not any(isinstance(each, ast.Try) for each in code.lineage(guard))


def _written(editor: Editor, test: Test) -> str:
    """A test with its outcome, as an operand of `and`."""
    node, outcome = test
    while isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        node, outcome = node.operand, not outcome
    if isinstance(node, ast.Compare) and len(node.ops) == 1 and type(node.ops[0]) in _OPPOSITES and not outcome:
        sides = node.left, node.comparators[0]
        if all(isinstance(each, _ATOMS) for each in sides):
            return f" {_OPPOSITES[type(node.ops[0])]} ".join(map(editor.one_line, sides))
    is_bare = isinstance(node, (*_ATOMS, ast.Compare, ast.BinOp))
    is_bare |= outcome and isinstance(getattr(node, "op", None), ast.And)
    text = editor.one_line(node) if is_bare else f"({editor.one_line(node)})"
    return text if outcome else f"not {text}"
