"""Which statements of an imported module can wait until one of their names is used. Most names never are."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfleaklint import knowledge
from tfleaklint.analysis.mentions import DEFINITIONS, dotted, imported_as, is_docstring, targets_of
from tfleaklint.analysis.units import Files, Unit
from tfleaklint.analysis.values import Deferred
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
        waiting: dict[str, ast.stmt] = {}
        if isinstance(node, ast.Assign) and not has_a_star and _is_plain(node, bound):
            waiting = {dotted(node.targets[0]): node}
        elif isinstance(node, (ast.Import, ast.ImportFrom)) and search_path is not None:
            waiting = _one_by_one(node) if _only_binds(files, unit, node, search_path) else {}
        if waiting and all(bound[name] == 1 and name != "*" for name in waiting):
            plan.deferred.update({name: Deferred(unit.path, statement) for name, statement in waiting.items()})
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


def _one_by_one(node: ast.Import | ast.ImportFrom) -> dict[str, ast.stmt]:
    def alone(alias: ast.alias) -> ast.stmt:
        is_plain = isinstance(node, ast.Import)
        return ast.copy_location(
            ast.Import([alias]) if is_plain else ast.ImportFrom(node.module, [alias], node.level),  # type: ignore[union-attr]
            node,
        )

    return {imported_as(alias): alone(alias) for alias in node.names}


def _only_binds(files: Files, unit: Unit, node: ast.Import | ast.ImportFrom, search_path: Sequence[str]) -> bool:
    """A module may do something as it is imported, and a name of TensorFlow's may show its version."""
    is_from = isinstance(node, ast.ImportFrom)
    for module in [node.module or ""] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]:
        if knowledge.is_tensorflow(module) or "/" in module:
            return False
        if level := getattr(node, "level", 0):
            place = locating.relative(files, unit, level, module)
        else:
            _, place = locating.absolute(files, unit, module, search_path) or (None, None)
        places = [place]
        if place and place.folder and is_from:
            places += [locating.in_folder(files, place.folder, alias.name) for alias in node.names]
        if any(each and each.path and files.import_has_effects(each.path) for each in places):
            return False
    return True
