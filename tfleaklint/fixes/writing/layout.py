"""Comments, parentheses and line breaks: keeping those of the user's code when it moves, or gains a part."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import libcst as cst

from tfleaklint.fixes.verdicts import Refusal
from tfleaklint.fixes.writing.building import Expression, code_of, parenthesized, transformed
from tfleaklint.source import lexer
from tfleaklint.syntax.extents import margin_of
from tfleaklint.syntax.fragments import Fragment
from tfleaklint.syntax.printing import reworded

Item = cst.Arg | cst.Element | cst.DictElement
Space = cst.BaseParenthesizableWhitespace

_FILE_COMMENT = re.compile(r"#(?:!|.*coding[:=]|\s*(?:%%|In\[|@title|flake8:|tfleaklint:|type:|pylint:))")
_HANGS = re.compile(r".*[(\[{]\s*(#.*)?\n")
_CONTINUATION = re.compile(r"(?<=\n)[ \t]*\Z")
_ONE_SPACE = cst.SimpleWhitespace(" ")


def comments_in(node: cst.CSTNode) -> list[str]:
    code = code_of(node)
    return [each.text for each in lexer.tokens(code) if each.kind == "comment"] if "#" in code else []


def require_comments_kept(old: cst.CSTNode, *new: cst.CSTNode) -> None:
    if (comments := comments_in(old)) and not {each for node in new for each in comments_in(node)} >= set(comments):
        raise Refusal("the fix would lose a comment")


def own_comments(fragment: Fragment, line: Any) -> int:
    """How many of the lines just above a statement are comments about it."""
    count = 0
    for each in reversed(line.leading_lines):
        if each.comment is None or not each.indent or each.whitespace.value or _FILE_COMMENT.match(each.comment.value):
            return count
        count += 1
    # Comments that open a cell are its title.
    return 0 if fragment.extent.start == 0 else count


def _grouping(node: Expression) -> int:
    """How many of a node's parentheses only group it."""
    return max(0, len(node.lpar) - isinstance(node, (cst.Tuple, cst.GeneratorExp)))


def bare(node: Expression) -> Expression:
    if isinstance(node, cst.GeneratorExp) and not node.lpar:
        return parenthesized(node)
    count = _grouping(node)
    return node.with_changes(lpar=node.lpar[count:], rpar=node.rpar[: len(node.rpar) - count])


def in_place_of(fragment: Fragment, old: Expression, new: Expression, *, is_atom: bool) -> Expression:
    """The new node in the parentheses of the old, but for a pair that an atom has no need of."""
    count = _grouping(old)
    opening, closing = old.lpar[:count], old.rpar[len(old.rpar) - count :]
    if is_atom and count and _can_go(fragment, opening[-1], closing[0]):
        opening, closing = opening[:-1], closing[1:]
    return new.with_changes(lpar=[*opening, *new.lpar], rpar=[*new.rpar, *closing])


def _can_go(fragment: Fragment, opening: cst.LeftParen, closing: cst.RightParen) -> bool:
    """Not if they hold a comment, or part a word from the next, as in `not(a + b)`."""
    first, last, line_text = fragment.span(opening), fragment.span(closing), fragment.source.line_text
    before, after = (
        line_text(first.cell, first.line)[: first.column - 1],
        line_text(last.cell, last.line)[last.column :],
    )
    return not (re.search(r"\w", before[-1:] + after[:1]) or comments_in(opening) or comments_in(closing))


class _Joiner(cst.CSTTransformer):
    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        return _ONE_SPACE if breaks_line(updated_node) else updated_node


def breaks_line(node: cst.CSTNode) -> bool:
    is_continuation = isinstance(node, cst.SimpleWhitespace) and "\n" in node.value
    return is_continuation or isinstance(node, cst.ParenthesizedWhitespace)


def on_one_line(node: Expression) -> Expression:
    require_comments_kept(node)
    return transformed(node, _Joiner())


class _Aligner(cst.CSTTransformer):
    """Gives lines that are indented by `old` the indentation `new`, counted from that of their statement."""

    def __init__(self, margin: str, old: str, new: str, least: str | None) -> None:
        super().__init__()
        self._margin, self._old, self._new, self._least = margin, old, new, least

    def _shifted(self, indentation: str) -> str | None:
        return self._new + indentation[len(self._old) :] if indentation.startswith(self._old) else self._least

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        node = updated_node
        if isinstance(node, cst.SimpleWhitespace) and (found := _CONTINUATION.search(node.value)):
            if (shifted := self._shifted(found[0])) is not None:
                text = node.value[: found.start()] + self._margin + shifted
                return node.with_changes(value=reworded(node.value, text))
        elif isinstance(node, cst.ParenthesizedWhitespace) or (isinstance(node, cst.EmptyLine) and node.comment):
            field = "whitespace" if isinstance(node, cst.EmptyLine) else "last_line"
            indentation = self._margin * node.indent + getattr(node, field).value
            shifted = self._shifted(indentation)
            space = cst.SimpleWhitespace(indentation if shifted is None else shifted)
            return node.with_changes(indent=shifted is not None, **{field: space})
        return node


def as_value(fragment: Fragment, old: Expression, new: Expression, column: int) -> Expression:
    """A copy of `old` that can stand outside all brackets, `column` characters into a statement."""
    code = code_of(new)
    if "\n" not in code:
        return new
    hangs = _HANGS.match(code)
    if lexer.logical_line(code, 0)[-1].kind == "newline":
        new, column = parenthesized(new), column + 1
    span, margin = fragment.span(old), fragment.extent.margin
    before = fragment.source.line_text(span.cell, span.line)[: span.column - 1]
    if hangs or "\t" in before:
        return transformed(new, _Aligner(margin, margin_of(before), "", None))
    return transformed(new, _Aligner(margin, " " * len(before), " " * column, " " * 4))


def with_items(fragment: Fragment, original: Any, holder: Any, items: Sequence[Item]) -> Any:
    """A call with more arguments, or a list or dictionary with more entries, laid out as its others are."""
    field = "args" if isinstance(holder, cst.Call) else "elements"
    *others, last = getattr(holder, field) or [None]
    if last is None:
        return holder.with_changes(**{field: items})
    *added, end = items
    bracket = "rbrace" if isinstance(holder, cst.Dict) else "rbracket"
    if not isinstance(last.comma, cst.Comma):
        if isinstance(last, cst.Arg):
            end = end.with_changes(whitespace_after_arg=last.whitespace_after_arg)
            last = last.with_changes(whitespace_after_arg=cst.SimpleWhitespace(""))
        return holder.with_changes(**{field: [*others, last, *added, end]})
    closing: Space = last.comma.whitespace_after if field == "args" else getattr(holder, bracket).whitespace_before
    between: Space = _ONE_SPACE
    if isinstance(closing, cst.ParenthesizedWhitespace):
        span, margin = fragment.span(getattr(original, field)[-1].comma), fragment.extent.margin
        indentation = margin_of(fragment.source.line_text(span.cell, span.line))
        space = cst.SimpleWhitespace(indentation.removeprefix(margin))
        between = closing.with_changes(empty_lines=(), indent=indentation.startswith(margin), last_line=space)
        closing = closing.with_changes(first_line=cst.TrailingWhitespace())
    last = last.with_changes(comma=last.comma.with_changes(whitespace_after=between))
    if field == "args":
        end = end.with_changes(comma=cst.Comma(whitespace_after=closing))
    else:
        end = end.with_changes(comma=cst.Comma())
        holder = holder.with_changes(**{bracket: getattr(holder, bracket).with_changes(whitespace_before=closing)})
    return holder.with_changes(**{field: [*others, last, *added, end]})
