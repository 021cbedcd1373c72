"""What outlives a run of a script that Streamlit runs again and again."""

from __future__ import annotations

import ast

from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.models.registry import handles
from tfleaklint.analysis.values import Arguments, Bound, External, Function, Instance, Value, Wrapped
from tfleaklint.knowledge import trait


def lasting_store(spelling: str) -> Value | None:
    return Instance(None, 0) if spelling in trait("lasting-stores") else None


@handles(" ".join(trait("lasting-caches")))
def _cache(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    given = arguments.first("func")
    return (
        Wrapped("cache", given, 0) if isinstance(given, (Function, Bound, Wrapped, External)) else External(name, name)
    )
