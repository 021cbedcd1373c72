"""The expressions that a finding is about: each whole op that a statement builds."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from itertools import takewhile

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.tree import COMPREHENSIONS, position, spreads
from tfleaklint.analysis.growth.turns import Effect
from tfleaklint.analysis.units import Site
from tfleaklint.analysis.values import Tensor
from tfleaklint.fixes.target import Target
from tfleaklint.fixes.verdicts import Refusal
from tfleaklint.knowledge import trait

_JOINTS = (ast.List, ast.Tuple, ast.Starred, ast.keyword, ast.Attribute, ast.Subscript, ast.Slice, ast.BinOp)


def site_in_loop(effect: Effect) -> Site:
    """The op itself, or the call in the loop's body that leads to it."""
    return effect.calls[0].site if effect.calls else effect.event.site


def loop_of(code: Code, target: Target) -> ast.AST:
    if target.turn is None or target.turn.loop.framework:
        raise Refusal("a framework repeats this code, so there is no loop to move it out of")
    code.open(target.turn.loop.site.unit)
    return target.turn.loop.site.node


def loops_to_leave(code: Code, node: ast.AST, loop: ast.AST) -> list[ast.AST]:
    """The loop, and those of the same function around it, outermost first."""
    around = code.loops_around(node)
    if loop not in around:
        raise Refusal("it is built outside the body of the loop that repeats it")
    if isinstance(code.namespace(node), (ast.Lambda, ast.ClassDef)):
        raise Refusal("there is no room for a statement before the loop")
    return around[around.index(loop) :][::-1]


def whole_ops(code: Code, sites: Iterable[Site], loop: ast.AST | None) -> list[ast.expr]:
    found: set[ast.expr] = set()
    for unit, node in sites:
        code.open(unit)
        if isinstance(node, ast.expr):
            found.add(_whole(code, node, loop))
    return sorted((node for node in found if not _is_part_of_another(code, node, found)), key=position)


def _is_part_of_another(code: Code, node: ast.AST, found: set[ast.expr]) -> bool:
    holders = takewhile(lambda each: each not in code.runs, code.lineage(node))
    return any(each is not node and each in found for each in holders)


def _whole(code: Code, node: ast.expr, loop: ast.AST | None) -> ast.expr:
    whole = node
    for child, parent in code.steps(node, loop):
        if parent is loop or isinstance(parent, ast.stmt):
            break
        takes_part = isinstance(parent, ast.Subscript) and child is whole and child is parent.value
        # The analysis cannot tell `+` on items of a queue from `+` on tuples, but either must move with its operands.
        takes_part |= isinstance(parent, ast.BinOp) and child is whole and isinstance(code.value(child), Tensor)
        if isinstance(parent, ast.expr) and (code.builds(parent) or takes_part or _gathers(code, parent)):
            if code.function_called(parent) is None or not _is_run_within(code, parent):
                whole = parent
        elif not isinstance(parent, (*_JOINTS, *COMPREHENSIONS, ast.Lambda)):
            break
    return whole


def _gathers(code: Code, node: ast.expr) -> bool:
    """Whether it builds an op for each item, all at once."""
    if isinstance(node, ast.Call) and code.library_name(node) in trait("sequence-makers"):
        return any(isinstance(each, ast.GeneratorExp) for each in node.args)
    return isinstance(node, (ast.ListComp, ast.DictComp))


def _is_run_within(code: Code, call: ast.AST) -> bool:
    function = code.function_called(call)
    return function is not None and any(each in code.runs for each in ast.walk(function.node))


def call_of(code: Code, target: Target) -> ast.Call:
    """The call that a finding is about, whose arguments are all written out."""
    assert target.event is not None
    code.open(target.event.site.unit)
    call = target.event.site.node
    if not isinstance(call, ast.Call) or spreads(call):
        raise Refusal("its arguments are not all in sight")
    return call


def require_cure(code: Code, mechanism: str, cure: str) -> None:
    costs = code.program.costs.given(mechanism)
    if not costs.cures(mechanism, cure):
        raise Refusal(f"on TensorFlow {costs.release} the usual fix does not cure it")
