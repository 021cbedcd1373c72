"""Moving `cache()` before an endless `repeat()`, and saying what to write where no fix can be trusted."""

from __future__ import annotations

import ast
from functools import partial
from typing import Any

import libcst as cst

from tfleaklint.analysis.flow import order
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import LONGEST_CHAIN, reaching_definitions
from tfleaklint.analysis.flow.tree import arguments, last_name, receiver, sole_target
from tfleaklint.analysis.resources import Dataset
from tfleaklint.analysis.values import leaves
from tfleaklint.fixes.target import Target
from tfleaklint.fixes.verdicts import Doubt, Proposal, Refusal, proposal
from tfleaklint.fixes.writing import building, layout
from tfleaklint.fixes.writing.building import Expression
from tfleaklint.fixes.writing.changes import Changes
from tfleaklint.fixes.writing.layout import Space
from tfleaklint.knowledge import trait

_REPLAYED = Doubt(
    "a finished cache replays its elements, so the stages before it run only once",
    "nothing before `repeat()` has to differ from pass to pass, as a `shuffle` or a random `map` does",
)


def name_no_file(code: Code, target: Target) -> Proposal:
    raise Refusal(
        'a filename is never made up, since a stale file silently serves old data: write `cache("PATH")` with a path '
        "that changes whenever the data or the pipeline does"
    )


def cache_first(code: Code, target: Target) -> Proposal:
    cache, cause = target.site.node, target.origin
    assert cause is not None
    repeat = cause.node
    if not isinstance(repeat, ast.Call) or last_name(repeat) != "repeat" or not isinstance(cache, ast.Call):
        raise Refusal("the source itself never ends, so there is no place for a cache that fills")
    if (
        cause.unit is not target.site.unit
        or code.namespace(repeat) is not code.namespace(cache)
        or not receiver(repeat)
    ):
        raise Refusal("`repeat()` is in another function, whose other callers may not want a cache")
    if not code.within(repeat, cache):
        if not order.precedes(code, code.statement(repeat), cache):
            raise Refusal("`repeat()` does not always come before it")
        if code.block(code.statement(repeat)) is not code.block(code.statement(cache)):
            raise Refusal("`cache()` is called only in some cases")
        if _has_other_readers(code, code.statement(repeat)):
            raise Refusal("other pipelines read the repeated dataset too, and would share the cache")
        if not all(_is_known_at(code, each, repeat) for each in arguments(cache)):
            raise Refusal("its filename may not be known yet where `repeat()` is called")
    if nested := _nesting_stage(code, repeat, cache):
        raise Refusal(f"the elements before `repeat()` may be datasets ({code.quote(nested)}), which cannot be cached")
    changes = Changes(code, cache)
    stage, dot = changes.find(cache)[1], changes.find(repeat)[1].func.dot
    if receiver(cache) is None or "\n" in building.code_of(_stage_on(cst.Name("dataset"), stage, cst.Dot())):
        raise Refusal("the call spans several lines")
    has_own_line = isinstance(dot.whitespace_before, cst.ParenthesizedWhitespace)
    comment = _take_out(changes, cache, with_comment=has_own_line)
    changes.update(repeat.func, partial(_put_before, stage, comment))
    return proposal("Move `cache()` before `repeat()`", changes.edits(), [_REPLAYED], is_whole=True)


def _nesting_stage(code: Code, repeat: ast.Call, cache: ast.Call) -> ast.AST | None:
    """A stage that makes datasets of elements, unless one that flattens them comes before `repeat()` too."""
    stage: ast.AST | None = receiver(repeat)
    for _ in range(LONGEST_CHAIN):
        if isinstance(stage, ast.Name) and len(earlier := reaching_definitions(code, stage)) == 1:
            stage = earlier[0]
        elif not isinstance(stage, ast.Call) or code.function_called(stage):
            break
        elif code.library_name(stage) or last_name(stage) in trait("flattening-stages"):
            return (
                stage
                if any(isinstance(leaf, Dataset) for each in arguments(stage) for leaf in leaves(code.value(each)))
                and last_name(stage) != "zip"
                else None
            )
        elif last_name(stage) in trait("nesting-stages") or (
            last_name(stage) == "map" and _is_flattened(code, repeat, cache)
        ):
            return stage
        else:
            stage = receiver(stage)
    return next(iter(code.calls(*trait("nesting-stages"))), None) or _is_flattened(code, repeat, cache)


def _is_flattened(code: Code, repeat: ast.Call, cache: ast.Call) -> ast.Call | None:
    """A stage between the two that may be there to take nested datasets apart."""
    ends = [(each.end_lineno, each.end_col_offset) for each in (repeat, cache)]
    stages = (each for each in code.calls(*trait("flattening-stages")) if code.namespace(each) is code.namespace(cache))
    return next((each for each in stages if ends[0] < (each.end_lineno, each.end_col_offset) < ends[1]), None)


def _has_other_readers(code: Code, statement: ast.stmt) -> bool:
    target = sole_target(statement)
    return target is None or sum(order.may_reach(code, target, read) for read in code.variable(target).reads) > 1


def _is_known_at(code: Code, value: ast.expr, place: ast.AST) -> bool:
    names = [each for each in ast.walk(value) if isinstance(each, ast.Name)]
    bindings = [binding for each in names for binding in code.variable(each).bindings]
    return all(getattr(each, "lineno", 0) < getattr(place, "lineno", 0) for each in bindings)


def _stage_on(dataset: Expression, stage: cst.Call, dot: cst.Dot) -> cst.Call:
    function = stage.func.with_changes(value=dataset, dot=dot, lpar=(), rpar=())
    return stage.with_changes(func=function, lpar=(), rpar=())


def _take_out(changes: Changes, cache: ast.Call, *, with_comment: bool) -> cst.TrailingWhitespace:
    """Gives the end of the stage's line, with the comment that goes along."""
    code, stage, no_comment = changes.code, changes.find(cache)[1], cst.TrailingWhitespace()
    statement, parent, holder = code.statement(cache), code.parent(cache), receiver(cache)
    target = sole_target(statement)
    if target and parent is statement and isinstance(holder, ast.Name) and holder.id == target.id:
        if not changes.stands_alone(statement):
            raise Refusal("it shares its line with another statement")
        changes.remove(statement)
        return no_comment
    before, closing = stage.func.dot.whitespace_before, list(stage.rpar)
    if closing:
        space, comment = _joined(before, closing[0].whitespace_before, with_comment=with_comment)
        closing[0] = cst.RightParen(space)
    elif isinstance(parent, ast.Attribute):
        space, comment = _joined(before, changes.find(parent)[1].dot.whitespace_before, with_comment=with_comment)
        changes.update(parent, lambda node: node.with_changes(dot=node.dot.with_changes(whitespace_before=space)))
    else:
        layout.require_comments_kept(before)
        comment = no_comment

    def without_stage(node: Any) -> Any:
        dataset = node.func.value
        return dataset.with_changes(lpar=[*node.lpar, *dataset.lpar], rpar=[*dataset.rpar, *closing])

    changes.update(cache, without_stage)
    return comment


def _joined(before: Space, after: Space, *, with_comment: bool) -> tuple[Space, cst.TrailingWhitespace]:
    """The space that is left where a stage stood between these two, and the comment that leaves with the stage."""
    if not (isinstance(before, cst.ParenthesizedWhitespace) and isinstance(after, cst.ParenthesizedWhitespace)):
        is_needed = isinstance(before, cst.ParenthesizedWhitespace) or not layout.breaks_line(after)
        return before if is_needed else after, cst.TrailingWhitespace()
    comment, lines = after.first_line.comment, list(before.empty_lines)
    if comment and not with_comment:
        lines.append(cst.EmptyLine(before.indent, before.last_line, comment))
    space = after.with_changes(first_line=before.first_line, empty_lines=[*lines, *after.empty_lines])
    return space, after.first_line if comment and with_comment else cst.TrailingWhitespace()


def _put_before(stage: cst.Call, comment: cst.TrailingWhitespace, repeat: cst.Attribute) -> cst.Attribute:
    """If `repeat` has a line of its own, the stage gets one too."""
    before = after = repeat.dot.whitespace_before
    if isinstance(before, cst.ParenthesizedWhitespace):
        after = before.with_changes(first_line=comment, empty_lines=())
    elif not layout.breaks_line(before):
        after = cst.SimpleWhitespace("")
    cached = _stage_on(repeat.value, stage, cst.Dot(whitespace_before=before))
    return repeat.with_changes(value=cached, dot=repeat.dot.with_changes(whitespace_before=after))
