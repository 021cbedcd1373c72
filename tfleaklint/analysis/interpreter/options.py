"""What a value is while the program's options have their defaults."""

from __future__ import annotations

import ast

from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.options import declarations
from tfleaklint.analysis.values import Const, External, Value
from tfleaklint.knowledge import trait


def usual(m: Machine, value: Value) -> Const | None:
    if isinstance(value, Const):
        return value
    if isinstance(value, External):
        holder, _, name = value.name.rpartition(".")
        return declared(m, name) if holder in trait("option-holders") else None
    return value.usual


def declared(m: Machine, name: str) -> Const | None:
    """An option's default, unless the program sets the option too."""
    found = [] if m.attribute_stores[name] else declarations(m.units, name)
    if len(found) != 1:
        return None
    default, switch = found[0].default, found[0].switch
    return Const(default.value) if isinstance(default, ast.Constant) else None if switch is None else Const(switch)
