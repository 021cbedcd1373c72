"""Reads a script or a notebook into a `Source`. Whatever cannot be read becomes a TFL901."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping

from tfleaklint import textfile
from tfleaklint.findings import UNREADABLE, Finding, Span
from tfleaklint.source import limits
from tfleaklint.source.decoding import Decoded, decode, encode_buffer
from tfleaklint.source.errors import OpaqueError, UnreadableError
from tfleaklint.source.lines import with_plain_line_ends
from tfleaklint.source.model import Cell, Source
from tfleaklint.source.parsing import IPYTHON, PYTHON2, Parsed, parse

_PYTHON2_SHEBANG = re.compile(r"#![^\r\n]*\b(?:python|pypy)2")
_WORD = re.compile(r"\s*(\w{1,40}|(?!#)[!-~])")
_MAX_SHOWN_LINE = 1_000


def read_source(path: str, content: bytes | str, code_of_name: Mapping[str, str] | None = None) -> Source:
    """Read a file's bytes, or an editor's buffer. Bad content never raises: it is listed in `problems`.

    Whoever will ask what is `silenced` gives the rules' names, which this package does not know.
    """
    is_notebook = textfile.is_notebook(path)
    source = Source(path, Decoded(content if isinstance(content, bytes) else b"", b"", "utf-8", ""), is_notebook)
    source.code_of_name = code_of_name or {}
    try:
        if isinstance(content, str):
            source.decoded = encode_buffer(content, coding_comment=not is_notebook)
        limits.check_size(len(content), limits.MAX_NOTEBOOK_SIZE if is_notebook else limits.MAX_CODE_SIZE, "the file")
        if isinstance(content, bytes):
            source.decoded = decode(content, coding_comment=not is_notebook)
        if is_notebook:
            _read_notebook(source)
        else:
            source.python2 = bool(_PYTHON2_SHEBANG.match(source.decoded.text))
            _read_cells(source, [Cell(None, source.decoded.text)])
    except UnreadableError as error:
        _report(source, None, error)
    return source


def _read_notebook(source: Source) -> None:
    from tfleaklint.source.notebook import read_notebook

    notebook = read_notebook(source.decoded.text)
    source.python2, source.python_version = notebook.python2, notebook.python_version
    source.shown_release = notebook.shown_release
    cells = [Cell(number, text) for number, text in notebook.sources.items() if text is not None]
    limits.check_size(sum(len(cell.text) for cell in cells), limits.MAX_CODE_SIZE, "the notebook's code")
    for number, text in notebook.sources.items():
        if text is None:
            _report(source, number, UnreadableError("the cell's source is not text"))
    _read_cells(source, cells)


def _read_cells(source: Source, cells: list[Cell]) -> None:
    codes: list[str] = []
    next_line = 1
    for cell in cells:
        source.cells[cell.number] = cell
        try:
            parsed = parse(with_plain_line_ends(cell.text), is_cell=source.is_notebook)
        except UnreadableError as error:
            _report(source, cell.number, error)
            continue
        if parsed is None:
            continue
        cell.code, cell.rewrites, cell.dialects = parsed.code, parsed.rewrites, parsed.dialects
        if "get_ipython" in parsed.code:
            parsed = _with_magics_read(source, cell, parsed)
        cell.first_line = next_line
        if next_line > 1:
            ast.increment_lineno(parsed.tree, next_line - 1)
        source.tree.body += parsed.tree.body
        codes.append(parsed.code)
        next_line += parsed.code.count("\n") + 1
    source.code = "\n".join(codes)
    source.python2 |= _is_written_in_python2(source)
    source.tf_version = _requested_tensorflow(source)


def _with_magics_read(source: Source, cell: Cell, parsed: Parsed) -> Parsed:
    from tfleaklint.source.exported import Unfolding
    from tfleaklint.source.runs import lower_runs

    if not source.is_notebook:
        unfolding = Unfolding(parsed)
        for error in unfolding.problems:
            _report(source, None, error, what="exported cell")
        try:
            if unfolding.code and (whole := parse(unfolding.code, is_cell=False)):
                parsed = whole
                source.unfolded = Cell(None, unfolding.code, whole.code, rewrites=whole.rewrites), unfolding
        except UnreadableError as error:
            error.line, error.column = unfolding.folded(error.line, error.column)
            _report(source, None, error, what="exported cell")
    lower_runs(parsed.tree)
    return parsed


def _is_written_in_python2(source: Source) -> bool:
    """One pasted `print x` does not make Python 2 of a notebook whose other cells need Python 3."""
    if not any(PYTHON2 in cell.dialects for cell in source.cells.values()):
        return False
    from tfleaklint.source.dialects import needs_python3

    return not (source.is_notebook and needs_python3(source.tree))


def _requested_tensorflow(source: Source) -> str | None:
    text = "\n".join(cell.text for cell in source.cells.values())
    has_commands = source.is_notebook or IPYTHON in source.cells[None].dialects or "get_ipython" in text
    if "tensorflow_version" not in text and not (has_commands and "install" in text):
        return None
    from tfleaklint.source.versions import requested_tensorflow

    return requested_tensorflow(with_plain_line_ends(text), is_notebook=source.is_notebook)


def _report(source: Source, cell: int | None, error: UnreadableError, what: str = "") -> None:
    line, column = max(error.line, 1), max(error.column, 0)
    line_text = ""
    if cell in source.cells:
        line = min(line, len(source.cells[cell].starts))
        line_text = source.line_text(cell, line)
        column = min(column, len(line_text))
    cause = error.cause
    if cause == "invalid syntax" and line_text:
        word = _WORD.match(line_text, column)
        cause += f" at `{word[1]}`" if word else " at the end of the line"
    finding = Finding(
        code=UNREADABLE,
        severity="error",
        message=f"this {what or ('file' if cell is None else 'cell')} was not checked: {cause}",
        span=Span(source.path, cell, line, column + 1, line, column + 1 + (column < len(line_text))),
        line_text=line_text[:_MAX_SHOWN_LINE].encode(errors="replace").decode(),
    )
    source.problems += (finding,)
    source.is_opaque |= isinstance(error, OpaqueError)
