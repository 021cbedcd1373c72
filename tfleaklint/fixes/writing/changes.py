"""The changes that a fix makes to the libcst trees of the statements that it touches."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from functools import partial
from types import MappingProxyType
from typing import Any
from weakref import WeakKeyDictionary

import libcst as cst

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.tree import Tree
from tfleaklint.findings import Edit
from tfleaklint.fixes.verdicts import Refusal
from tfleaklint.fixes.writing import building, layout
from tfleaklint.fixes.writing.building import Expression, Line, code_of, transformed
from tfleaklint.fixes.writing.transformer import LineChange, Transformer, Update
from tfleaklint.syntax.fragments import Fragment, Fragments

Substitutions = Mapping[ast.AST, Expression]
NOTHING: Substitutions = MappingProxyType({})

_MAGIC = re.compile(r"[ \t]*(?:[%!?]|>>>|\.\.\.[ :]|In \[\d+\]:|[\w, ]+=[ \t]*[%!])")
_FRAGMENTS: WeakKeyDictionary[Tree, Fragments] = WeakKeyDictionary()


class Changes:
    """Changes to one script or cell. Places are given as `ast` nodes, and what is put there as libcst nodes."""

    def __init__(self, code: Code, near: ast.AST) -> None:
        self.code = code
        self._transformers: dict[Fragment, Transformer] = {}
        self._enter(near)

    def _enter(self, near: ast.AST) -> None:
        tree = self.code.tree(near)
        self.source, self._cell = tree.source, tree.source.span(near).cell
        self._fragments = _FRAGMENTS.get(tree) or _FRAGMENTS.setdefault(tree, Fragments(tree.source))
        self._require_plain_python(near)

    def elsewhere(self, near: ast.AST) -> Changes:
        """For changes of the same fix in another cell or file."""
        other = copy(self)
        other._enter(near)
        return other

    def edits(self) -> list[Edit]:
        return [edit for each in self._transformers.values() for edit in each.edits()]

    # Finding nodes.

    def _require_plain_python(self, node: ast.AST) -> None:
        span = self.source.span(self.code.statement(node))
        if span.cell != self._cell:
            raise Refusal("the fix would have to reach into another cell")
        if _MAGIC.match(self.source.line_text(span.cell, span.line)):
            raise Refusal("the line holds IPython syntax, which is left alone")

    def find(self, node: ast.AST, *, with_body: bool = False) -> tuple[Fragment, Any]:
        self._require_plain_python(node)
        fragment = self._fragments.around(node, header=not with_body)
        try:
            found = fragment.node(node)
        except KeyError:
            found = None
        if found is None or (isinstance(node, ast.expr) and not isinstance(found, Expression)):
            raise Refusal(f"{self.code.quote(node)} cannot stand on its own")
        return fragment, found

    def _line(self, statement: ast.AST, *, with_body: bool = False) -> tuple[Fragment, Any]:
        """A compound statement, or the line that holds a simple one."""
        fragment, node = self.find(statement, with_body=with_body)
        return fragment, fragment.parent(node) if isinstance(node, cst.BaseSmallStatement) else node

    def _transformer(self, fragment: Fragment) -> Transformer:
        if fragment not in self._transformers:
            self._transformers[fragment] = Transformer(fragment)
        return self._transformers[fragment]

    def _line_change(self, fragment: Fragment, line: cst.CSTNode, new: Sequence[Line] = ()) -> LineChange:
        transformer = self._transformer(fragment)
        transformer.new += new
        return transformer.lines[line]

    def starts_line(self, statement: ast.AST) -> bool:
        fragment, node = self.find(statement)
        line = fragment.parent(node)
        if isinstance(node, cst.BaseSmallStatement):
            return isinstance(line, cst.SimpleStatementLine) and line.body[0] is node
        return not fragment.extent.is_elif

    def stands_alone(self, statement: ast.AST) -> bool:
        semicolon = getattr(self.find(statement)[1], "semicolon", None)
        return self.starts_line(statement) and not isinstance(semicolon, cst.Semicolon)

    def can_leave(self, statement: ast.AST) -> bool:
        return self.stands_alone(statement) or self._is_followed(statement)

    def _is_followed(self, statement: ast.AST) -> bool:
        """Whether another statement comes after it on its line."""
        node, line = self.find(statement)[1], self._line(statement)[1]
        return line is not node and line.body[-1] is not node

    # Copies of the user's code.

    def copy(self, node: ast.AST, substitutions: Substitutions = NOTHING) -> Expression:
        """Without parentheses that only group it."""
        fragment, found = self.find(node)
        if node in substitutions:
            layout.require_comments_kept(layout.bare(found), substitutions[node])
            return substitutions[node]
        return layout.bare(_substituted(fragment, found, substitutions))

    def one_line(self, node: ast.AST, substitutions: Substitutions = NOTHING) -> Expression:
        return layout.on_one_line(self.copy(node, substitutions))

    def value(self, node: ast.AST, column: int, substitutions: Substitutions = NOTHING) -> Expression:
        """A copy that is to stand outside all brackets, `column` characters into its statement."""
        return layout.as_value(*self.find(node), self.copy(node, substitutions), column)

    def assignment(self, target: Expression, node: ast.AST, substitutions: Substitutions) -> cst.BaseStatement:
        return building.assignment(target, self.value(node, len(f"{code_of(target)} = "), substitutions))

    def with_argument(self, call: ast.Call, argument: cst.Arg) -> Expression:
        fragment, found = self.find(call)
        return layout.bare(layout.with_items(fragment, found, found, [argument]))

    # Changes to expressions and simple statements.

    def update(self, node: ast.AST, update: Update, *, with_body: bool = False) -> None:
        fragment, found = self.find(node, with_body=with_body)
        self._transformer(fragment).updates[found].append(update)

    def replace(self, node: ast.AST, new: Expression, *, moved: bool = False, is_atom: bool = False) -> None:
        """`moved` says that the old node, and so its comments, live on elsewhere."""
        self.require_editable(node, new)
        fragment, old = self.find(node)
        if isinstance(old, cst.BaseSmallStatement):
            layout.require_comments_kept(old, new)
            self.update(node, lambda _: cst.Expr(new, old.semicolon))
        else:
            if not moved:
                layout.require_comments_kept(layout.bare(old), new)
            new = layout.in_place_of(fragment, old, new, is_atom=is_atom or isinstance(new, cst.Name))
            self.update(node, lambda _: new)
        self._transformer(fragment).new.append(new)

    def require_editable(self, node: ast.AST, *new: cst.CSTNode) -> None:
        """An f-string may echo its field's text, and before Python 3.12 it limits the characters in one."""
        field = next((each for each in self.code.lineage(node) if isinstance(each, ast.FormattedValue)), None)
        if field is None:
            return
        fragment = self.find(node)[0]
        if getattr(fragment.node(field), "equal", None) or any(re.search(r"""["'\\\n]""", code_of(e)) for e in new):
            raise Refusal("it stands in an f-string that cannot be edited safely")

    def add_to(self, holder: ast.Call | ast.Dict | ast.List, items: Sequence[layout.Item]) -> None:
        added = {each.keyword.value for each in items if isinstance(each, cst.Arg) and each.keyword}
        for given in (each for each in getattr(holder, "keywords", ()) if each.arg in added):
            raise Refusal(f"{self.code.quote(holder)} already says what `{given.arg}` is to be")
        self.update(holder, partial(layout.with_items, *self.find(holder), items=items))

    def rename(self, attribute: ast.Attribute, name: str) -> None:
        self.update(attribute, lambda node: node.with_changes(attr=cst.Name(name)))

    def drop_arguments(self, call: ast.Call, dropped: Collection[ast.AST]) -> None:
        fragment, found = self.find(call)
        kept = [index for index, each in enumerate(found.args) if fragment.original(each.value) not in dropped]
        if len(kept) < len(found.args) and layout.comments_in(found):
            raise Refusal("a comment stands among its arguments")

        def without(node: cst.Call) -> cst.Call:
            arguments, last = [node.args[index] for index in kept], node.args[-1]
            arguments[-1] = arguments[-1].with_changes(comma=last.comma, whitespace_after_arg=last.whitespace_after_arg)
            return node.with_changes(args=arguments)

        self.update(call, without)

    def decorate(self, function: ast.AST, decorator: Expression) -> None:
        """Below any decorators that it has."""
        new = cst.Decorator(decorator)
        self._transformer(self.find(function)[0]).new.append(new)
        self.update(function, lambda node: node.with_changes(decorators=[*node.decorators, new]))

    # Changes to blocks.

    def insert_above(self, statement: ast.AST, lines: Sequence[Line], *, over_comments: bool = True) -> None:
        if not self.starts_line(statement):
            raise Refusal("there is no room for a statement before it")
        fragment, line = self._line(statement)
        place = len(line.leading_lines) - (layout.own_comments(fragment, line) if over_comments else 0)
        self._line_change(fragment, line, lines).above.append((place, lines))

    def lead_in(self, statement: ast.AST, lines: Sequence[cst.BaseStatement]) -> None:
        """Put statements right before another, breaking a line that it shares."""
        if self.starts_line(statement):
            self.insert_above(statement, lines, over_comments=False)
            return
        fragment, node = self.find(statement)
        if not isinstance(node, cst.BaseSmallStatement):
            raise Refusal("there is no room for a statement before it")
        self._transformer(fragment).breaks[node] = lines
        self._transformer(fragment).new += lines

    def insert_before(self, statement: ast.AST, lines: Sequence[cst.BaseStatement]) -> None:
        """Above a statement or, where it does not start its line, on that line."""
        is_compound = not isinstance(self.find(statement)[1], cst.BaseSmallStatement)
        if self.starts_line(statement) or is_compound or any(code_of(each).count("\n") > 1 for each in lines):
            self.insert_above(statement, lines)
            return
        new = [small for each in lines for small in cst.ensure_type(each, cst.SimpleStatementLine).body]
        self._transformer(self.find(statement)[0]).new += new
        self.update(statement, lambda node: cst.FlattenSentinel([*new, node]))

    def insert_below(self, statement: ast.AST, lines: Sequence[Line]) -> None:
        if not self.stands_alone(statement):
            raise Refusal("there is no room for a statement after it")
        self.append([statement], lines)

    def append(self, block: Sequence[ast.AST], lines: Sequence[Line]) -> None:
        """Add to the end of an indented block."""
        self._line_change(*self._line(block[-1], with_body=True), lines).below += lines

    def take(
        self, statement: ast.AST, substitutions: Substitutions = NOTHING, *, with_all_above: bool = False
    ) -> cst.BaseStatement:
        """Take out a statement that can leave, with its comments, so that it can be put elsewhere."""
        fragment, node = self.find(statement, with_body=True)
        if self._is_followed(statement):
            self.update(statement, lambda _: cst.RemoveFromParent())
            alone = _substituted(fragment, node, substitutions).with_changes(semicolon=cst.MaybeSentinel.DEFAULT)
            return cst.SimpleStatementLine([alone])
        line = self._line(statement, with_body=True)[1]
        staying = 0 if with_all_above else len(line.leading_lines) - layout.own_comments(fragment, line)
        change = self._line_change(fragment, line)
        change.instead = ()
        change.dropped.update(range(staying, len(line.leading_lines)))
        taken: cst.BaseStatement = _substituted(fragment, line, substitutions)
        return taken.with_changes(leading_lines=line.leading_lines[staying:])

    def remove(self, statement: ast.AST) -> None:
        """Take out a statement that stands alone. Its comments stay."""
        fragment, line = self._line(statement)
        layout.require_comments_kept(self.find(statement)[1])
        end = line.trailing_whitespace
        rest = [cst.EmptyLine(comment=end.comment, newline=end.newline)] if end.comment else []
        self._line_change(fragment, line).instead = rest

    def replace_with_loop(self, statement: ast.AST, target: Expression, items: Expression, body: Expression) -> None:
        fragment, line = self._line(statement)
        inner = cst.SimpleStatementLine([cst.Expr(body)], trailing_whitespace=line.trailing_whitespace)
        loop = cst.For(target, items, cst.IndentedBlock([inner]))  # type: ignore[arg-type]
        layout.require_comments_kept(self.find(statement)[1], loop)
        self._line_change(fragment, line, [loop]).instead = [loop]

    def close_gap_above(self, statement: ast.AST, *, with_body: bool = False) -> None:
        """Take out the blank lines that part a statement, with its comments, from the code above."""
        fragment, line = self._line(statement, with_body=with_body)
        blank = [each.comment is None for each in line.leading_lines]
        self._line_change(fragment, line).dropped.update(range([*blank, False].index(False)))


class _Substituter(cst.CSTTransformer):
    def __init__(self, fragment: Fragment, substitutions: Substitutions) -> None:
        super().__init__()
        self._fragment, self._substitutions = fragment, substitutions

    def on_visit(self, node: cst.CSTNode) -> bool:
        return self._fragment.original(node) not in self._substitutions

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        original = self._fragment.original(original_node)
        if original is None or (new := self._substitutions.get(original)) is None:
            return updated_node
        layout.require_comments_kept(layout.bare(original_node), new)
        return layout.in_place_of(self._fragment, original_node, new, is_atom=isinstance(new, cst.Name))


def _substituted(fragment: Fragment, node: Any, substitutions: Substitutions) -> Any:
    try:
        return transformed(node, _Substituter(fragment, substitutions)) if substitutions else node
    except cst.CSTValidationError:
        raise Refusal("the fix would run into the word next to it") from None
