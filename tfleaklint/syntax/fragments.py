"""A few statements of a source as a libcst tree. libcst is slow, so it never gets more of a file than is needed."""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import libcst as cst

from tfleaklint.findings import Edit, Span
from tfleaklint.source import Source, lexer
from tfleaklint.source.rewriting import Replacement, original_column, splice
from tfleaklint.syntax import FragmentError
from tfleaklint.syntax.differences import differences
from tfleaklint.syntax.extents import CellText, Extent, extent_of
from tfleaklint.syntax.pairing import Pairing, inner_range
from tfleaklint.syntax.printing import Original, Printer, Token, trace

__all__ = ["Fragment", "FragmentError", "Fragments"]

_LINE_END = re.compile(r"\r\n?|\n")
_UP_TO_FORM_FEED = re.compile(r"[ \t\f]*\f")


class Fragment:
    """A run of whole statements of one block, with the comments above them.

    `module` holds them as Python 3, whatever their indentation. Where only the header of a compound statement was
    parsed, its body is one `pass`, which must stay the last thing in a changed tree.
    """

    def __init__(self, source: Source, extent: Extent) -> None:
        self.source, self.extent = source, extent
        self._text = CellText(source, extent.statements[0])
        self._cell = cell = self._text.cell
        self._printer = Printer(extent.margin, extent.step)
        try:
            self.module = _parsed(self._text.code[extent.start : extent.end], extent)
            tokens = self._printer.print(self.module, is_elif=extent.is_elif)
        except (cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError, RecursionError) as error:
            line = source.span(extent.statements[0]).line
            cause = "it nests too deeply" if isinstance(error, RecursionError) else str(error).partition("\n")[0]
            raise FragmentError(f"libcst cannot parse the statement at line {line}: {cause}") from None
        self._stub = len(tokens)
        """The index of the first token that stands in for a body that was left out."""
        if extent.body_margin is not None:
            self._stub = max(index for index, token in enumerate(tokens) if token.is_indent)
        self._code_offsets = self._placed(tokens)
        self._offsets = [*map(self._users_offset, self._code_offsets, tokens), self._users_offset(extent.end)]
        ending = _LINE_END.search(cell.text, self._offsets[0]) or _LINE_END.search(cell.text)
        self._newline = ending[0] if ending else "\n"
        spellings = [cell.text[start:end] for start, end in pairwise(self._offsets)]
        self._lacks_line_end = not self._text.code.endswith("\n", 0, extent.end)
        if self._lacks_line_end:
            spellings[-1] = self._newline
        self._original = Original(tokens, spellings)
        trace(self._original)

    @classmethod
    def around(cls, source: Source, *nodes: ast.AST, header: bool = False) -> Fragment:
        """The smallest fragment that holds the nodes. With `header`, a compound statement among them needs no body."""
        return cls(source, extent_of(source, nodes, header=header))

    def node(self, original: ast.AST) -> cst.CSTNode:
        """A simple statement gives the small statement, not its line. Raises `KeyError` if there is no such node."""
        return self._nodes[original]

    def original(self, node: cst.CSTNode) -> ast.AST | None:
        return self._originals.get(node)

    def parent(self, node: cst.CSTNode) -> cst.CSTNode | None:
        return self._printer.parents.get(node)

    def span(self, node: cst.CSTNode) -> Span:
        """Where a node of `module` stands in the user's text, without parentheses that only group it."""
        first, last = inner_range(self._printer, node)
        if isinstance(node, (cst.FunctionDef, cst.ClassDef)) and node.decorators:
            first = self._printer.ranges[node.decorators[-1]][1]
        last = min(last, self._stub)
        tokens = self._printer.printed
        while first < last and tokens[first].is_layout:
            first += 1
        while first < last and tokens[last - 1].is_layout:
            last -= 1
        return self._span(self._offsets[first], self._offsets[max(first, last)])

    def edits(self, changed: cst.Module, *, rewritten: Collection[cst.CSTNode] = ()) -> tuple[Edit, ...]:
        """The smallest edits that give the user's text the changes in a tree, and leave all else as it was written.

        The tree may hold nodes of other fragments. Those of its nodes that are `rewritten` are written out whole.
        """
        if self.extent.is_elif and [type(each) for each in changed.body] != [cst.If]:
            raise FragmentError("an `elif` cannot be taken out, and there is no room for a statement beside it")
        tokens = Printer(self.extent.margin, self.extent.step, rewritten).print(changed, is_elif=self.extent.is_elif)
        old = self._original.tokens
        if self._stub < len(old):
            stub = old[self._stub :]
            kept = tokens[-len(stub) :]
            if [each.text for each in kept] != [each.text for each in stub] or kept[-1].text is not stub[-1].text:
                raise FragmentError("the change reaches into a body that was not parsed")
        found = []
        for first, last, text in differences(self._original, tokens, self._newline):
            ending = self._original.spellings[-1]
            # What is added at the end stays with these statements, whatever another edit puts above the next.
            if first == len(old) and text.endswith(ending):
                first, last, text = first - 1, last - 1, ending + text.removesuffix(ending)
            elif self._lacks_line_end and last == len(old):
                text = (ending * (first == last) + text).removesuffix(ending)
            found.append(Edit(self._span(self._offsets[first], self._offsets[last]), text))
        return tuple(found)

    @cached_property
    def _nodes(self) -> dict[ast.AST, cst.CSTNode]:
        return Pairing(self._text, self.extent, self._printer, [*self._code_offsets, self.extent.end]).nodes

    @cached_property
    def _originals(self) -> dict[cst.CSTNode, ast.AST]:
        return {node: original for original, node in self._nodes.items()}

    def _placed(self, tokens: list[Token]) -> list[int]:
        """Where each token starts in the Python 3 text. libcst drops some space, as that in `except E :`."""
        code, position, end, found = self._text.code, self.extent.start, self.extent.end, []
        for token in tokens[: self._stub]:
            start = position
            if token.is_indent and not isinstance(token.owner, (cst.EmptyLine, cst.ParenthesizedWhitespace)):
                position = feed.end() if (feed := _UP_TO_FORM_FEED.match(code, position)) else position
            while position < end and not code.startswith(token.text, position):
                if code[position] not in " \t\f\\\n":
                    line = bisect_right(self._text.starts, position)
                    raise FragmentError(f"libcst does not print line {line} as it was written")
                start = position = position + 1
            found.append(start)
            position = min(position + len(token.text), end)
        return found + [end] * (len(tokens) - self._stub)

    def _users_offset(self, offset: int, token: Token | None = None) -> int:
        """Text that the Python 3 lacks goes with the token before it, unless it is a string's prefix."""
        cell, line = self._cell, bisect_right(self._text.starts, offset)
        column = offset - self._text.starts[line - 1]
        if line > len(cell.starts):
            return len(cell.text)
        if cell.rewrites and (column or (token and not token.is_indent and offset < self.extent.end)):
            low, high = sorted(original_column(cell.rewrites, line, column, is_end=each) for each in (True, False))
            is_string = self._text.code.startswith(("r", "R", "'", '"'), offset)
            column = high - (is_string and low < high and cell.line_text(line)[high - 1].isalpha())
        return cell.starts[line - 1] + column

    def _span(self, start: int, end: int) -> Span:
        starts = self._cell.starts
        first, last = bisect_right(starts, start), bisect_right(starts, end)
        columns = start - starts[first - 1] + 1, end - starts[last - 1] + 1
        return Span(self.source.path, self._cell.number, first, columns[0], last, columns[1])


class Fragments:
    """The fragments of one source, each parsed once."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._by_extent: dict[Extent, Fragment] = {}
        self._by_nodes: dict[tuple[tuple[ast.AST, ...], bool], Fragment] = {}

    def around(self, *nodes: ast.AST, header: bool = False) -> Fragment:
        if (nodes, header) not in self._by_nodes:
            extent = extent_of(self.source, nodes, header=header)
            if extent not in self._by_extent:
                self._by_extent[extent] = Fragment(self.source, extent)
            self._by_nodes[nodes, header] = self._by_extent[extent]
        return self._by_nodes[nodes, header]


def _parsed(code: str, extent: Extent) -> cst.Module:
    """The statements are parsed in surroundings like their own, and then taken out of them."""
    code = splice(code, _form_feeds(code)) if "\f" in code else code
    # libcst takes the first indentation that it meets for the default.
    opening = f"if 1:\n{extent.step}pass\n" + "if 1:\n" * bool(extent.margin) + extent.margin
    opening += "if 1: pass\n" if extent.is_elif else "pass\n"
    stub = "" if extent.body_margin is None else f"{extent.body_margin}pass\n"
    module: Any = cst.parse_module(opening + code.removesuffix("\n") + "\n" + stub + "pass\n")
    statements = module.body[1].body.body if extent.margin else module.body[1:-1]
    body = [statements[0].orelse] if extent.is_elif else statements[1:]
    return cst.Module(body, default_indent=extent.step)


def _form_feeds(code: str) -> Iterator[Replacement]:
    """libcst loses or repeats one that stands before a statement."""
    position = 0
    for line in lexer.logical_lines(code):
        if line[0].kind not in ("comment", "newline") and (feed := _UP_TO_FORM_FEED.match(code, position)):
            yield Replacement(*feed.span(), "")
        position = line[-1].end
