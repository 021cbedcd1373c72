"""Plain scripts that run in place of notebooks, and of scripts that were exported from them."""

from __future__ import annotations

import ast
import os
from collections.abc import Iterable
from pathlib import Path

from tfleaklint.confirm.places import Places
from tfleaklint.source import Source
from tfleaklint.source.parsing import IPYTHON


def needs_stand_in(source: Source) -> bool:
    if source.is_notebook or source.unfolded or any(IPYTHON in cell.dialects for cell in source.cells.values()):
        return True
    # A script that asks for IPython under a `try` or an `if` runs well without it.
    return "get_ipython" in source.code and any(map(_is_magic, source.tree.body))


def _is_magic(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython"))))):
            return True
        case ast.ImportFrom(module=str(module)):
            return "/" in module  # The tree shows a `%run` so.
    return False


def write_stand_ins(paths: Iterable[str], places: Places, folder: Path) -> dict[str, str]:
    """Each stand-in by the real path of its file."""
    stand_ins = {}
    for number, path in enumerate(sorted(set(map(os.path.realpath, paths)))):
        if needs_stand_in(source := places.source(path)):
            script = folder / str(number) / "notebook.py"
            script.parent.mkdir(parents=True)
            script.write_text(_script(source), encoding="utf-8")
            stand_ins[path] = str(script)
    return stand_ins


def _script(source: Source) -> str:
    """Line for line. A `__future__` import is legal only at a script's top."""
    lines = source.code.split("\n")
    for node in source.tree.body:
        if isinstance(node, ast.ImportFrom) and node.module == "__future__":
            for line in range(node.lineno, (node.end_lineno or node.lineno) + 1):
                lines[line - 1] = ""
    # A comment on the first two lines could be taken for an encoding.
    return "\n".join("" if number < 2 and line.lstrip().startswith("#") else line for number, line in enumerate(lines))
