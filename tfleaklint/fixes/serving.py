"""Making a model once in a handler, a Streamlit script or a helper, by caching what builds it."""

from __future__ import annotations

import ast

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.reach import reach_from
from tfleaklint.analysis.flow.tree import FUNCTIONS, arguments, last_name, receiver, spreads
from tfleaklint.analysis.resources import Model
from tfleaklint.analysis.trace import Loop
from tfleaklint.analysis.values import Instance, Value, leaves
from tfleaklint.fixes import models, pieces
from tfleaklint.fixes.target import Target
from tfleaklint.fixes.verdicts import Doubt, Proposal, Refusal, proposal
from tfleaklint.fixes.writing.builders import cache_decorator, cache_expression, require_key
from tfleaklint.fixes.writing.changes import Changes
from tfleaklint.knowledge import trait

_SERVED = ("request", "message", "interaction")
_SAME_MODEL = Doubt(
    "every turn then gets the first turn's model, with its weights",
    "one model will do for all, and its files do not change",
)


def cache_builder(code: Code, target: Target) -> Proposal:
    assert target.turn is not None and target.event is not None
    loop = target.turn.loop
    if any("trains" in each.flags for each in target.turn.events("run")) or loop.turn_kind in ("trial", "fold"):
        raise Refusal
    if code.uses(*trait("graph-resets")):
        raise Refusal("the program resets its graph, which a kept model would outlive")
    doubts = [_SAME_MODEL, *models.thread_doubts(code, loop)]
    calls = target.effects[0].calls[loop.hidden_calls :]
    for call in calls:
        code.open(call.site.unit)
        function, node = call.function, call.site.node
        if function and isinstance(node, ast.Call) and _is_a_model(code.value(node)) and function.name != "__init__":
            code.open(function.unit)
            return _decorate(code, function.node, loop, doubts)
    if loop.turn_kind not in _SERVED:
        raise Refusal
    made = pieces.call_of(code, target)
    _require_no_change_outside(code, made, loop)
    changes = Changes(code, made)
    return proposal(
        f"Make {code.quote(made)} once, in `{cache_expression(changes, made, loop)}`", changes.edits(), doubts
    )


def _is_a_model(value: Value) -> bool:
    return any(isinstance(each.base if isinstance(each, Instance) else each, Model) for each in leaves(value, 1))


def _decorate(code: Code, builder: ast.AST, loop: Loop, doubts: list[Doubt]) -> Proposal:
    if (
        not isinstance(builder, ast.FunctionDef)
        or builder.decorator_list
        or not isinstance(code.parent(builder), ast.Module)
    ):
        raise Refusal("the model's builder is not a plain function of its module")
    reach = reach_from(code, builder)
    is_loaded = reach.call_named(*trait("weight-loaders")) or any(
        each.arg == "weights" for call in reach.calls for each in call.keywords
    )
    if not is_loaded and (loop.turn_kind not in _SERVED or len(code.call_sites(builder)) > 1):
        raise Refusal
    if code.is_handed_on(builder):
        raise Refusal(f"`{builder.name}` is handed on, to code that may need a new model each time")
    for call in code.call_sites(builder):
        if spreads(call):
            raise Refusal(f"the arguments of {code.quote(call)} are not all in sight")
        for given in arguments(call):
            require_key(code, given, loop)
    for name in (each for each in ast.walk(builder) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)):
        bindings = code.variable(name).bindings if code.variable(name).scope is code.parent(builder) else []
        if any(isinstance(each, ast.Name) for each in bindings) and (
            code.value(name).turn >= loop.start or len(bindings) > 1
        ):
            raise Refusal(f"`{builder.name}` reads `{name.id}`, which may change from turn to turn")
    _require_no_change_outside(code, builder, loop)
    changes = Changes(code, builder)
    changes.decorate(builder, cache_decorator(changes, builder, loop))
    return proposal(f"Cache what `{builder.name}` returns", changes.edits(), doubts)


def _require_no_change_outside(code: Code, builder: ast.AST, loop: Loop) -> None:
    """Whoever is given the model may be given it again, so nothing may train it, or add to it."""
    own = reach_from(code, builder).nodes
    for call in code.calls(*trait("model-changers")):
        holder = receiver(call)
        is_other = holder is None or code.library_name(call) or last_name(call).startswith("save")
        if call not in own and not is_other and not _is_builders_own(code, call, builder):
            is_repeated = (
                loop.is_a_script or not isinstance(code.namespace(call), ast.Module) or code.loops_around(call)
            )
            models.require_no_change(code, [call] if is_repeated else [])


def _is_builders_own(code: Code, call: ast.Call, builder: ast.AST) -> bool:
    """Whether a call is on a model that its own function has just made by a library's constructor."""
    holder = receiver(call)
    if not isinstance(holder, ast.Name) or not isinstance(code.namespace(call), FUNCTIONS):
        return False
    made = [getattr(code.parent(each), "value", None) for each in code.variable(holder).bindings]
    return bool(made) and all(each is not None and each is not builder and code.library_name(each) for each in made)
