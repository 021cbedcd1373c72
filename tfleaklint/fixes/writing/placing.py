"""Writing a move out: the ops above the loop, or behind a test that lets them be built once."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence

from tfleaklint.fixes.moving import Move, keeps_its_name
from tfleaklint.fixes.reading.code import Code
from tfleaklint.fixes.reading.tree import COMPREHENSIONS, Assignment, built_by, names_assigned, position, sole_target
from tfleaklint.fixes.verdicts import Refusal
from tfleaklint.fixes.writing.editor import NOTHING, Editor, Substitutions
from tfleaklint.fixes.writing.names import Names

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
        leaving: list[ast.stmt] = sorted(self.move.sameness.needs, key=position)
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
        code, nature = self.code, self.move.sameness.nature
        if self.move.held_by or nature.has_identity or nature.readers or self.move.sameness.needs:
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
        editor, statement = self.editor, self.statement
        try:
            for piece in self.move.pieces:
                require_direct(self.code, piece)
            if not editor.starts_line(statement) or isinstance(self.move.loop, COMPREHENSIONS):
                raise Refusal
        except Refusal:
            raise Refusal(self.move.held_by) from None
        margin = editor.margin(statement)
        inner = margin + editor.step(statement)
        lines = [line(inner) for line in first]
        # Of several results, such as gradients, any may be None.
        if sole_target(statement) and self._is_whole_statement():
            self.given = [each.id for each in names_assigned(statement)]
            lines.append(editor.lines(statement, inner, substitutions))
            offsets = editor.top(statement), editor.next_line(editor.end(statement))
        else:
            lines += self._named(inner, substitutions)
            offsets = editor.line_start(editor.start(statement)), editor.line_start(editor.start(statement))
        if not self._extends_block():
            lines.insert(0, f"{margin}if {self.given[-1]} is None:")
            editor.insert_above(self.move.loop, [f"{editor.margin(self.move.loop)}{self.given[-1]} = None"])
        editor.splice(*offsets, "".join(line + "\n" for line in lines))

    def _extends_block(self) -> bool:
        """Whether the statement comes right after the block that builds its operands, which can take it in."""
        code, guard, block = self.code, self.move.sameness.settled_in, self.code.block(self.statement)
        if guard is None or block[: block.index(self.statement)][-1:] != [guard] or self.move.sameness.needs:
            return False
        flag = guard.test.left if isinstance(guard.test, ast.Compare) else guard.test
        starts = [code.parent(each) for each in code.variable(flag).bindings if not code.within(each, guard)]
        if len(starts) != 1 or starts[0] not in code.block(self.move.loop):
            return False
        in_step = self.editor.margin(guard.body[-1]) == self.editor.margin(guard) + self.editor.step(self.statement)
        return in_step and not any(isinstance(each, ast.Try) for each in code.lineage(guard))


def require_direct(code: Code, node: ast.AST) -> None:
    """That a node is evaluated exactly once whenever its statement is, and so can be worked out just before."""
    statement = code.statement(node)
    for child, parent in code.steps(node, statement):
        first = getattr(parent, "test", None) or next(iter(getattr(parent, "values", ())), None)
        skips = isinstance(parent, (ast.IfExp, ast.BoolOp, ast.Assert)) and child is not first
        if skips or isinstance(parent, (*COMPREHENSIONS, ast.Lambda, ast.While, ast.ExceptHandler, ast.withitem)):
            raise Refusal("it stands in an expression that leaves no room for a statement")
    if any(isinstance(each, ast.NamedExpr) for each in ast.walk(statement) if not hasattr(statement, "body")):
        raise Refusal("its statement binds a name on the way")
