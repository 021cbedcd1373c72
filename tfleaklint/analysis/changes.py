"""Which of a module's definitions an edit has changed, as far as a program that imports the module can tell."""

from __future__ import annotations

import ast
from typing import NamedTuple

from tfleaklint.analysis import options
from tfleaklint.analysis.interpreter.deferring import bound_in
from tfleaklint.analysis.mentions import Mentions
from tfleaklint.analysis.models import gpu
from tfleaklint.analysis.prefilter.cues import cues_of
from tfleaklint.analysis.units import Unit, position
from tfleaklint.knowledge import Knowledge


class Change(NamedTuple):
    names: set[str]
    """The top-level functions and classes that are new, gone or different."""
    moved: dict[str, str]
    """Where each node of all the rest is now, by its old position."""


def between(old: Unit, new: Unit, knowledge: Knowledge) -> Change | None:
    """None if the edit may bear on any program that loads the module."""
    if old.source.problems or new.source.problems or _traits(old, knowledge) != _traits(new, knowledge):
        return None
    before, after = _definitions(old), _definitions(new)
    rest = [node for node in new.source.tree.body if getattr(node, "name", "") not in after]
    old_rest = [node for node in old.source.tree.body if getattr(node, "name", "") not in before]
    # A name that comes or goes changes the meaning of the code that mentions it.
    unsettled = before.keys() ^ after.keys()
    moved: dict[str, str] = {}

    def is_same(first: ast.stmt, second: ast.stmt) -> bool:
        if (unsettled and unsettled & Mentions([second]).words) or ast.dump(first) != ast.dump(second):
            return False
        moved.update(zip(map(position, ast.walk(first)), map(position, ast.walk(second)), strict=True))
        return True

    if len(rest) != len(old_rest) or not all(map(is_same, old_rest, rest)):
        return None
    return Change(
        {*unsettled, *(name for name in after.keys() & before if not is_same(before[name], after[name]))}, moved
    )


def _definitions(unit: Unit) -> dict[str, ast.stmt]:
    """Those that a program gets only by asking for their names."""
    sole = set(unit.sole_definitions)
    rebound = {*bound_in([node for node in unit.source.tree.body if node not in sole]), *unit.shared_names}
    return {node.name: node for node in sole if node.name not in rebound}


def _traits(unit: Unit, knowledge: Knowledge) -> list[object]:
    """All that the analysis asks of an imported module as a whole."""
    declared = options.declared_in(unit)
    return [
        unit.python2,
        unit.is_test,
        unit.uses_tensorflow,
        unit.is_written_for_graphs,
        unit.attribute_stores,
        unit.shared_names,
        unit.large_numbers,
        unit.mentions_any(cues_of(knowledge).import_words),
        gpu.limits_memory(unit),
        list(map(ast.dump, unit.import_statements)),
        {name: [(each.default and ast.dump(each.default), *each[1:]) for each in declared[name]] for name in declared},
    ]
