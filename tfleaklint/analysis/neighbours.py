"""Finding the project's classes that have a method of some name, among the files near the one that calls it.

Near are a file's own folder, and those of the modules that it imports. That keeps the search, and what a cached result
rests on, small in a project of any size.
"""

from __future__ import annotations

import ast
import os
from collections.abc import Iterator
from functools import cache

from tfleaklint.analysis.units import Files, FunctionNode, Unit
from tfleaklint.knowledge import entries, trait
from tfleaklint.project import locating

MOST_CANDIDATES = 4


@cache
def common_names() -> frozenset[str]:
    """Methods that Python's and the libraries' own objects have, and that so show nothing of an object's class."""
    own = (name for kind in (list, dict, str, set) for name in dir(kind))
    known = (name for _, name in entries.members("methods"))
    return frozenset([*own, *known, *trait("dataset-stages"), *trait("quiet-methods"), *trait("pure-methods")])


def folders_near(files: Files, unit: Unit) -> list[str]:
    folders = {unit.folder}
    for statement in unit.import_statements:
        if isinstance(statement, ast.ImportFrom) and statement.level:
            places = [locating.relative(files, unit, statement.level, statement.module)]
        else:
            is_from = isinstance(statement, ast.ImportFrom)
            names = [getattr(statement, "module", "") or ""] if is_from else [alias.name for alias in statement.names]
            found = (locating.absolute(files, unit, name, [unit.folder]) for name in names)
            places = [pair[1] for pair in found if pair]
        folders.update(os.path.dirname(place.path) for place in places if place and place.path)
    return sorted(folders)


def methods_in(unit: Unit, name: str) -> Iterator[tuple[Unit, ast.ClassDef, FunctionNode]]:
    classes = (node for node in unit.source.tree.body if isinstance(node, ast.ClassDef) and not unit.is_test)
    for cls in classes:
        for member in cls.body:
            if isinstance(member, ast.FunctionDef) and member.name == name and not is_abstract(member):
                yield unit, cls, member


def is_abstract(function: FunctionNode) -> bool:
    if isinstance(function, ast.Lambda):
        return False
    body = (node for node in function.body if not isinstance(getattr(node, "value", None), ast.Constant))
    return all(isinstance(node, (ast.Raise, ast.Pass)) for node in body) and not isinstance(
        function.body[-1], ast.Return
    )
