"""What the declaration of a flag or a command-line option says of its value."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from tfleaklint.analysis.units import Unit
from tfleaklint.knowledge import trait

_PARSERS, _SINGLE_FLAGS = trait("option-declarations"), trait("single-flags")
_DECLARERS = _PARSERS | _SINGLE_FLAGS | trait("list-flags")
_SWITCHES = {"store_true": False, "store_false": True}


class Option(NamedTuple):
    default: ast.expr | None
    may_be_unset: bool
    """It is None unless the user gives it."""
    is_single: bool
    """It is one number or string, and not a list."""
    switch: bool | None = None
    """For one that takes no value, what it is when it is left out."""


_DECLARED: WeakKeyDictionary[Unit, dict[str, list[Option]]] = WeakKeyDictionary()


def declarations(units: Iterable[Unit], name: str) -> list[Option]:
    return [option for unit in units for option in declared_in(unit).get(name, ())]


def declared_in(unit: Unit) -> dict[str, list[Option]]:
    if unit not in _DECLARED:
        found = _DECLARED[unit] = {}
        for node in unit.nodes_near(_DECLARERS):
            if isinstance(node, ast.Call) and _called(node.func) in _DECLARERS:
                names, option = _read(node)
                for name in names:
                    found.setdefault(name.lstrip("-").replace("-", "_"), []).append(option)
    return _DECLARED[unit]


def _called(node: ast.AST | None) -> str:
    return getattr(node, "attr", "") or getattr(node, "id", "")


def _read(call: ast.Call) -> tuple[list[str], Option]:
    keywords = {each.arg: each.value for each in call.keywords}
    action, is_flag = getattr(keywords.get("action"), "value", None), _called(call.func) not in _PARSERS
    given = call.args[:1] if is_flag else [*call.args, keywords.get("dest")]
    names = [str(each.value) for each in given if isinstance(each, ast.Constant)]
    default = call.args[1] if is_flag and call.args[1:] else keywords.get("default")
    is_optional = any(name.startswith("-") for name in names) or "nargs" in keywords
    is_given = getattr(keywords.get("required"), "value", None) or action in ("store_true", "store_false")
    is_none = is_optional if default is None else isinstance(default, ast.Constant) and default.value is None
    if is_flag:
        is_single = _called(call.func) in _SINGLE_FLAGS
    else:
        is_plain = "type" not in keywords or _called(keywords["type"]) in ("int", "float", "str", "bool")
        gathers = "nargs" in keywords or action in ("append", "extend") or isinstance(default, (ast.List, ast.Dict))
        is_single = is_plain and not gathers
    return names, Option(default, is_none and not is_given, is_single, _SWITCHES.get(str(action)))
