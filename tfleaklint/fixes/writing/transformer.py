"""The transformer that applies all of a fix's changes to one fragment."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import libcst as cst

from tfleaklint.findings import Edit
from tfleaklint.fixes.verdicts import Refusal
from tfleaklint.fixes.writing.building import Line, transformed
from tfleaklint.syntax.fragments import Fragment

Update = Callable[[Any], Any]
"""From a node, with the changes inside it already made, to what takes its place."""


@dataclass
class LineChange:
    """What happens to a statement that starts its line."""

    above: list[tuple[int, Sequence[Line]]] = field(default_factory=list)
    """New lines, each with how many of the statement's leading lines come before them."""
    below: list[Line] = field(default_factory=list)
    dropped: set[int] = field(default_factory=set)
    """Those of its leading lines that go."""
    instead: Sequence[Line] | None = None


class Transformer(cst.CSTTransformer):
    def __init__(self, fragment: Fragment) -> None:
        super().__init__()
        self.fragment = fragment
        self.updates: defaultdict[cst.CSTNode, list[Update]] = defaultdict(list)
        self.lines: defaultdict[cst.CSTNode, LineChange] = defaultdict(LineChange)
        self.breaks: dict[cst.CSTNode, Sequence[cst.BaseStatement]] = {}
        """Statements that share a line, and now start one, each with what comes before it."""
        self.new: list[cst.CSTNode] = []
        self._on_the_way: set[cst.CSTNode] = set()

    def edits(self) -> tuple[Edit, ...]:
        for changed in (*self.updates, *self.lines, *self.breaks):
            node: cst.CSTNode | None = changed
            while node is not None:
                self._on_the_way.add(node)
                node = self.fragment.parent(node)
        try:
            module = transformed(self.fragment.module, self)
        except cst.CSTValidationError:
            raise Refusal("the fix would run into the word next to it") from None
        return self.fragment.edits(module, rewritten=self.new)

    def on_visit(self, node: cst.CSTNode) -> bool:
        return node in self._on_the_way

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        node = updated_node
        for update in self.updates.get(original_node, ()):
            node = update(node)
        is_line = isinstance(original_node, (cst.SimpleStatementLine, cst.SimpleStatementSuite))
        is_broken = is_line and any(each in self.breaks for each in original_node.body)
        if original_node not in self.lines and not is_broken:
            return node
        lines: list[Any] = self._broken(original_node, node) if is_broken else [node]
        if isinstance(node, cst.SimpleStatementSuite):
            return cst.IndentedBlock(lines)
        change = self.lines[original_node]
        own = [lines[0].with_changes(leading_lines=()), *lines[1:]] if change.instead is None else change.instead
        # Comments and blank lines are printed wherever they stand, so they need no statement to belong to.
        above: list[Line] = []
        for index, leading in enumerate((*original_node.leading_lines, None)):
            above += [line for place, new in change.above if place == index for line in new]
            above += [] if leading is None or index in change.dropped else [leading]
        return cst.FlattenSentinel([*above, *own, *change.below])

    def _broken(self, original: Any, line: Any) -> list[cst.BaseStatement]:
        if len(line.body) != len(original.body):
            raise Refusal("there is no room for a statement before it")
        lines: list[cst.BaseStatement] = []
        run: list[cst.BaseSmallStatement] = []
        for old, new in zip(original.body, line.body, strict=True):
            if old in self.breaks:
                if run:
                    last = run.pop().with_changes(semicolon=cst.MaybeSentinel.DEFAULT)
                    lines.append(cst.SimpleStatementLine([*run, last]))
                lines += self.breaks[old]
                run = []
            run.append(new)
        return [*lines, cst.SimpleStatementLine(run, trailing_whitespace=line.trailing_whitespace)]
