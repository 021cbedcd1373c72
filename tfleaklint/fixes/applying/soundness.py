"""The last check on an edited file: Python, or IPython, must still be able to read it as before."""

from __future__ import annotations

import ast

from tfleaklint.source import EditError, Source

_FIRST_LINE_MARKS = ("#!", "%%")


def check_still_sound(old: Source, new: Source) -> None:
    already_broken = {problem.span.cell for problem in old.problems}
    for problem in new.problems:
        if problem.span.cell not in already_broken:
            raise EditError(f"the result does not parse ({problem.message.partition(': ')[2]})")
    if new.decoded.encoding != old.decoded.encoding:
        raise EditError("it would displace the coding comment")
    if not old.is_notebook and _has_late_future_import(new) and not _has_late_future_import(old):
        raise EditError("it would put code above a `__future__` import")
    for number in old.cells.keys() & new.cells.keys():
        before, after = old.cells[number], new.cells[number]
        # We read more than Python does: a slip could pass for Python 2 or a magic, and still break the program.
        if not after.dialects <= before.dialects:
            raise EditError("the result does not parse as the Python that the file is written in")
        mark = before.text.lstrip()[:2]
        if mark in _FIRST_LINE_MARKS and not after.text.lstrip().startswith(mark):
            raise EditError(f"it would displace the `{mark}` line, which must come first")


def _has_late_future_import(source: Source) -> bool:
    body = source.tree.body[ast.get_docstring(source.tree, clean=False) is not None :]
    is_future = [isinstance(statement, ast.ImportFrom) and statement.module == "__future__" for statement in body]
    return is_future != sorted(is_future, reverse=True)
