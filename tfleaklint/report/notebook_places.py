"""SARIF and GitHub know files and lines, not cells. This finds where a cell's text stands in the notebook's JSON."""

from __future__ import annotations

from tfleaklint.findings import Edit, Span
from tfleaklint.report.view import View


def span_in_file(span: Span, view: View) -> Span:
    if span.cell is None:
        return span
    edit = edit_in_file(Edit(span, ""), view)
    return edit.span if edit else Span(span.path, None, 1, 1, 1, 1)


def edit_in_file(edit: Edit, view: View) -> Edit | None:
    """The same change, made to the file's own text. None if the cell has no text there."""
    span = edit.span
    if span.cell is None:
        return edit
    from tfleaklint.source import EditError
    from tfleaklint.source.notebook_edits import json_replacements
    from tfleaklint.source.rewriting import Replacement

    source = view.source(span.path)
    text = source.decoded.text
    try:
        cell = source.cells[span.cell]
        in_cell = Replacement(
            cell.offset(span.line, span.column), cell.offset(span.end_line, span.end_column), edit.text
        )
        [in_file] = json_replacements(text, {span.cell: [in_cell]})
    except (KeyError, EditError):
        return None
    return Edit(Span(span.path, None, *_position(text, in_file.start), *_position(text, in_file.end)), in_file.text)


def _position(text: str, offset: int) -> tuple[int, int]:
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)


def with_cell(message: str, span: Span) -> str:
    return message if span.cell is None else f"cell {span.cell}, line {span.line}: {message}"
