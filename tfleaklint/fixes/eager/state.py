"""Making a metric, a table or a layer without weights once, where the program made one on each turn."""

from __future__ import annotations

import ast
from functools import partial

from tfleaklint.analysis.flow import order
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import definition_chain
from tfleaklint.analysis.flow.reach import reach_from, repeated_code
from tfleaklint.analysis.flow.tree import arguments, sole_target, spreads
from tfleaklint.analysis.trace import Loop
from tfleaklint.fixes import pieces
from tfleaklint.fixes.moving import Move, best_move, place
from tfleaklint.fixes.safety.invariance import Invariance
from tfleaklint.fixes.target import Target
from tfleaklint.fixes.tracing import add_option
from tfleaklint.fixes.verdicts import Doubt, Proposal, Refusal, proposal
from tfleaklint.fixes.writing import building
from tfleaklint.fixes.writing.builders import cache_expression
from tfleaklint.fixes.writing.changes import Changes
from tfleaklint.fixes.writing.placing import Placer
from tfleaklint.knowledge import trait

_STARTS_AFRESH = "each starts afresh, with new weights or slots, where a shared one would carry its state over"
_DOUBTS = {
    "dropout-layer": Doubt("one layer goes on drawing where each new one started anew", "other random numbers will do"),
    "lookup-table": Doubt("a table is filled once", "what it is filled from does not change"),
    "metric": Doubt(
        "a metric takes its shapes from its first update, and its name from how many came before",
        "every turn gives it data of one form, and nothing goes by its name",
    ),
}


def make_once(code: Code, target: Target) -> Proposal:
    row, call = getattr(target.fact, "row", ""), pieces.call_of(code, target)
    if row not in _DOUBTS or not code.library_name(call) or "Mutable" in code.library_name(call):
        raise Refusal(_STARTS_AFRESH)
    assert target.turn is not None
    name = _metric_name(code, call) if row == "metric" else None
    if name and target.turn.loop.turn_kind == "request":
        raise Refusal("a server may answer several requests at once, and each would count in the others' metric")
    _require_no_change(code, call, target.turn.loop)
    if target.effects[0].calls or target.turn.loop.framework:
        changes, doubts = Changes(code, call), [_DOUBTS[row], Doubt("", "no two threads use it at once")]
        action = f"Make {code.quote(call)} once, in `{cache_expression(changes, call, target.turn.loop)}`"
    else:
        loops = pieces.loops_to_leave(code, call, pieces.loop_of(code, target))
        move = best_move(loops, partial(_plan, code, call))
        placer = Placer(code, move)
        placer.afterwards = [_reset(code, name)] if name else []
        changes, action, doubts = placer.changes, placer.write().replace("Build", "Make", 1), move.doubts
        doubts += [] if name and _is_plain_metric(code, call) else [_DOUBTS[row]]
        return proposal(action + ", and reset it on each turn" * bool(name), changes.edits(), doubts)
    if name:
        changes.insert_below(code.statement(call), [_reset(code, name)])
    return proposal(action + ", and reset it for each use" * bool(name), changes.edits(), doubts)


def _require_no_change(code: Code, made: ast.Call, loop: Loop) -> None:
    """What one turn sets on a shared object would still be set on the next."""
    for node in reach_from(code, repeated_code(code, loop)).nodes:
        if not isinstance(node, ast.Attribute) or isinstance(node.ctx, ast.Load):
            continue
        if made in definition_chain(code, node.value):
            raise Refusal(f"{code.quote(node)} ({code.line(node)}) is set, and a shared object would keep that")


def _reset(code: Code, name: str) -> building.Statement:
    method = "reset_state" if code.program.costs.available("metric", "reset-state") else "reset_states"
    return building.statement("{name}.{method}()", name=name, method=method)


def _plan(code: Code, call: ast.Call, loop: ast.AST) -> Move:
    invariance = Invariance(code, loop)
    for part in (call.func, *arguments(call)):
        add_option(invariance, part)
    # A constructor checks its arguments, and its variables start the devices.
    invariance.fragile |= bool(
        arguments(call) or code.uses(*trait("gpu-memory-functions"), *trait("gpu-choice-functions"))
    )
    return place(code, [call], invariance)


def _metric_name(code: Code, call: ast.Call) -> str:
    """The name that holds a metric, if it is only updated and read before the next is made."""
    target = sole_target(code.parent(call))
    if target is None:
        raise Refusal("the metric has no name by which to reset it")
    for read in code.variable(target).reads:
        user = code.parent(read)
        user = code.parent(user) if isinstance(user, ast.Attribute) and user.attr in trait("metric-uses") else user
        is_used = isinstance(user, ast.Call) and code.within(read, user.func)
        if order.may_reach(code, target, read) and not (is_used and code.namespace(read) is code.namespace(target)):
            raise Refusal(f"`{target.id}` is handed on ({code.line(read)}), and what keeps it would see it reset")
    return target.id


def _is_plain_metric(code: Code, call: ast.Call) -> bool:
    """Whether it is reset to just what a new one is, and no other metric is named after it."""
    others: list[ast.AST] = [each for each in code.uses(code.name_of(call)) if each is not call.func]
    makers = trait("metric-makers")
    others += (
        each for each in code.calls(*(name.rpartition(".")[2] for name in makers)) if code.library_name(each) in makers
    )
    others += (each for each in code.calls("compile") if spreads(each) or len(each.args) > 2)
    is_alone = not others and not code.keywords("metrics") and not code.keywords("weighted_metrics")
    is_alone &= not code.uses(*trait("keras-setters"), *trait("policy-setters"))
    is_lazy = any(each.arg == "multi_label" for each in call.keywords) or len(call.args) > 2
    return is_alone and not is_lazy and code.name_of(call) in trait("plain-metrics")
