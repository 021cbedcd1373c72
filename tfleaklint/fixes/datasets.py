"""Moving `cache()` before an endless `repeat()`, and saying what to write where no fix can be trusted."""

from __future__ import annotations

import ast

from tfleaklint.analysis.flow import order
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.tree import arguments, is_dotted, last_name, receiver, sole_target
from tfleaklint.fixes.target import Target
from tfleaklint.fixes.verdicts import Doubt, Proposal, Refusal, proposal
from tfleaklint.fixes.writing.editor import Editor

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
    editor = Editor(code, cache)
    has_own_line = _starts_line(editor, repeat) and not _is_continued(editor, repeat)
    _put_before(editor, repeat, *_take_out(editor, cache, with_comment=has_own_line))
    return proposal("Move `cache()` before `repeat()`", editor.edits, [_REPLAYED])


def _has_other_readers(code: Code, statement: ast.stmt) -> bool:
    target = sole_target(statement)
    return target is None or sum(order.may_reach(code, target, read) for read in code.variable(target).reads) > 1


def _is_known_at(code: Code, value: ast.expr, place: ast.AST) -> bool:
    names = [each for each in ast.walk(value) if isinstance(each, ast.Name)]
    bindings = [binding for each in names for binding in code.variable(each).bindings]
    return all(getattr(each, "lineno", 0) < getattr(place, "lineno", 0) for each in bindings)


def _stage(editor: Editor, call: ast.Call) -> tuple[int, int]:
    """Where `.name(...)` stands."""
    return editor.text.rindex(".", 0, editor.end(call.func)), editor.end(call)


def _starts_line(editor: Editor, call: ast.Call) -> bool:
    start = _stage(editor, call)[0]
    return not editor.text[editor.line_start(start) : start].strip()


def _is_continued(editor: Editor, call: ast.Call) -> bool:
    return editor.text[: editor.line_start(_stage(editor, call)[0])].rstrip().endswith("\\")


def _take_out(editor: Editor, cache: ast.Call, *, with_comment: bool) -> tuple[str, str]:
    """The stage's text, and the comment that goes with it."""
    code, (start, end) = editor.code, _stage(editor, cache)
    text, statement, holder = editor.text[start:end], code.statement(cache), receiver(cache)
    if "\n" in text or "\r" in text or holder is None:
        raise Refusal("the call spans several lines")
    target, rest = sole_target(statement), editor.text[end : editor.line_end(end)]
    if with_comment and _starts_line(editor, cache) and rest.lstrip().startswith("#") and end < editor.end(statement):
        editor.splice(editor.line_start(start), editor.next_line(end), "")
        return text, rest
    if target and code.parent(cache) is statement and is_dotted(holder) and ast.unparse(holder) == target.id:
        if not editor.stands_alone(statement):
            raise Refusal("it shares its line with another statement")
        editor.remove(statement)
    elif _starts_line(editor, cache) and rest.strip() in ("", "\\"):
        previous_end = len(editor.text[:start].rstrip().removesuffix("\\").rstrip())
        editor.splice(previous_end, end, "")
    else:
        editor.splice(start, end, "")
    return text, ""


def _put_before(editor: Editor, repeat: ast.Call, call: str, comment: str) -> None:
    start = _stage(editor, repeat)[0]
    before = editor.text[editor.line_start(start) : start]
    if before.strip():
        editor.splice(start, start, call)
    else:
        editor.splice(start, start, call + (" \\\n" if _is_continued(editor, repeat) else comment + "\n") + before)
