"""Which statements of an imported module can wait until one of their names is used. Most names never are."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tfleaklint import knowledge
from tfleaklint.analysis.mentions import DEFINITIONS, dotted, imported_as, is_docstring, targets_of
from tfleaklint.analysis.units import Files, Unit
from tfleaklint.analysis.values import Deferred, Link
from tfleaklint.project import locating

_PLAIN_PARTS = (ast.Name, ast.Constant, ast.Tuple, ast.List, ast.Set, ast.Dict, ast.Subscript, ast.BinOp, ast.UnaryOp)


class Plan(NamedTuple):
    """How to load a module. All programs share it whose `sys.path` has the same bearing on its imports."""

    deferred: dict[str, Deferred]
    at_once: list[ast.stmt]
    rests_on: set[str]


def plan_for(files: Files, unit: Unit, search_path: Sequence[str], *, imports_too: bool) -> Plan:
    bearing = [folder if files.has_any(folder, unit.imported) else "" for folder in search_path] if imports_too else []
    key = (unit, imports_too, *bearing)
    plan = files.plans.get(key)
    if plan is None:
        looked_at, files.looked_at = files.looked_at, set()
        plan = files.plans[key] = _plan(files, unit, search_path if imports_too else None)
        files.looked_at = looked_at
    files.looked_at |= plan.rests_on
    return plan


def _plan(files: Files, unit: Unit, search_path: Sequence[str] | None) -> Plan:
    plan = Plan({node.name: Deferred(unit.path, node) for node in unit.sole_definitions}, [], files.looked_at)
    others = [node for node in _flattened(unit.source.tree.body) if getattr(node, "name", "") not in plan.deferred]
    bound = Counter([*plan.deferred, *unit.shared_names, *bound_in(others)])
    has_a_star = "*" in bound
    for node in others:
        waiting: Mapping[str, ast.stmt | Link] = {}
        if isinstance(node, ast.Assign) and not has_a_star and _is_plain(node, bound):
            waiting = {dotted(node.targets[0]): node}
        elif isinstance(node, ast.Import) and search_path is not None:
            waiting = _links_to_modules(files, unit, node, search_path)
        elif isinstance(node, ast.ImportFrom) and search_path is not None:
            waiting = _links_to_members(files, unit, node, search_path)
        if waiting and all(bound[name] == 1 and name != "*" for name in waiting):
            plan.deferred.update({name: Deferred(unit.path, meaning) for name, meaning in waiting.items()})
        elif not is_docstring(node):
            plan.at_once.append(node)
    return plan


def _flattened(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    """What is defined for type checkers is there for annotations."""
    for node in block:
        if isinstance(node, ast.If) and not node.orelse and dotted(node.test).endswith("TYPE_CHECKING"):
            yield from node.body
        else:
            yield node


def bound_in(block: list[ast.stmt]) -> Iterator[str]:
    pending = list(block)
    for node in pending:
        if isinstance(node, DEFINITIONS):
            yield node.name
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            yield from map(imported_as, node.names)
        else:
            yield from (target.id for target in targets_of(node) if isinstance(target, ast.Name))
            pending += [
                each for part in ("body", "orelse", "handlers", "finalbody") for each in getattr(node, part, ())
            ]


def _is_plain(node: ast.Assign, bound: Counter[str]) -> bool:
    """Whether it only names a value, which is the same whenever it is worked out."""
    if len(node.targets) > 1 or not isinstance(node.targets[0], ast.Name):
        return False
    parts = [part for part in ast.walk(node.value) if isinstance(part, ast.expr)]
    return all(isinstance(part, _PLAIN_PARTS) and bound[getattr(part, "id", "")] <= 1 for part in parts)


def _links_to_modules(files: Files, unit: Unit, node: ast.Import, search_path: Sequence[str]) -> dict[str, Link]:
    """Nothing if the import cannot wait."""
    links = {}
    for alias in node.names:
        if _never_waits(alias.name):
            return {}
        first, last = locating.absolute(files, unit, alias.name, search_path) or (None, None)
        if _has_effects(files, last):
            return {}
        links[imported_as(alias)] = Link((last or alias.name) if alias.asname else (first or imported_as(alias)))
    return links


def _links_to_members(files: Files, unit: Unit, node: ast.ImportFrom, search_path: Sequence[str]) -> dict[str, Link]:
    """Nothing if the import cannot wait. A package's member may be a module."""
    module = node.module or ""
    if _never_waits(module):
        return {}
    if node.level:
        place = locating.relative(files, unit, node.level, module)
    else:
        _, place = locating.absolute(files, unit, module, search_path) or (None, None)
    inner = (
        [locating.in_folder(files, place.folder, each.name) for each in node.names] if place and place.folder else []
    )
    if any(_has_effects(files, each) for each in (place, *inner)):
        return {}
    return {imported_as(alias): Link(place if place or node.level else module, alias.name) for alias in node.names}


def _never_waits(module: str) -> bool:
    """A library's name may show the release, and a path is a file that `%run` runs."""
    return bool(knowledge.is_tensorflow(module) or knowledge.last_release_with(module) or "/" in module)


def _has_effects(files: Files, place: locating.Place | None) -> bool:
    return bool(place and place.path and files.import_has_effects(place.path))
