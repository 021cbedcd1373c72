"""What the methods of a library's object build rests on its state, and on what it was given."""

from __future__ import annotations

import ast

from tfleaklint.analysis.flow.aliases import attribute_set_on, sure_change_to
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import definition_chain
from tfleaklint.analysis.flow.reach import Reach
from tfleaklint.analysis.flow.tree import arguments, is_dotted, last_name
from tfleaklint.analysis.resources import Resource
from tfleaklint.analysis.values import Bound, Function, Instance
from tfleaklint.fixes.verdicts import Refusal
from tfleaklint.knowledge import trait

_TRAINING = trait("training-ops")
_FILLED_BY = {"average": ("apply",), "get_slot": _TRAINING}
"""A look-up finds nothing until one of these has been called."""


def require_steady_object(code: Code, node: ast.expr, reach: Reach) -> None:
    if not isinstance(code.value(node), Resource):
        return
    method = last_name(code.parent(node))
    if place := attribute_set_on(code, node, reach) or reach.call_named(*_FILLED_BY.get(method, ())):
        raise Refusal(f"{code.quote(node)} is changed while the loop runs ({code.line(place)})")
    made = [each for each in definition_chain(code, node) if isinstance(each, ast.Call) and code.library_name(each)]
    for given in (each for call in made for each in arguments(call) if method in _TRAINING):
        if isinstance(code.value(given), (Function, Bound, Instance)) or isinstance(given, ast.Lambda):
            raise Refusal(f"{code.quote(node)} calls {code.quote(given)} for each op that it builds")
        if is_dotted(given) and (change := sure_change_to(code, given, reach)):
            raise Refusal(f"{code.quote(given)} is changed in place while the loop runs ({code.line(change)})")
