"""Moving a tape, or a `tf.function`, from around a whole loop to around one step of it."""

from __future__ import annotations

import ast

import libcst as cst

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.reach import reach_from
from tfleaklint.analysis.flow.tree import FUNCTIONS, LOOPS, arguments
from tfleaklint.analysis.resources import Resource
from tfleaklint.analysis.shapes import own_nodes
from tfleaklint.analysis.values import Const, Plain, Tensor, leaves
from tfleaklint.fixes import pieces
from tfleaklint.fixes.eager.arrays import takes_an_array
from tfleaklint.fixes.target import Target
from tfleaklint.fixes.verdicts import Doubt, Proposal, Refusal, proposal
from tfleaklint.fixes.writing import layout
from tfleaklint.fixes.writing.changes import Changes
from tfleaklint.knowledge import trait

_ONE_STEP = Doubt("a tape for one step does not see the steps before it", "each gradient is of its own step's work")
_RUNS_EAGERLY = Doubt(
    "the loop's Python code then runs on every call, and the step's only when it is traced",
    "the step has no Python side effect, and reads no Python value that changes",
)


def tape_each_step(code: Code, target: Target) -> Proposal:
    loop = pieces.loop_of(code, target)
    assert target.origin is not None and target.turn is not None
    block = code.parent(loop)
    if not isinstance(block, ast.With) or [each.context_expr for each in block.items] != [target.origin.node]:
        raise Refusal("the tape's block does not stand right around the loop")
    if block.body != [loop] or not isinstance(loop, LOOPS) or loop.orelse:
        raise Refusal("the tape's block holds more than the loop")
    tape = block.items[0].optional_vars
    reads = code.variable(tape).reads if isinstance(tape, ast.Name) else []
    if not all(any(code.within(read, each) for each in loop.body) for read in reads):
        raise Refusal("the tape is asked outside the loop, and so needs all of it")
    if target.turn.loop.stacks or target.turn.loop.sums:
        raise Refusal("each turn builds on a tensor of the last, so a gradient may reach back through them")
    for call in (each for each in code.calls("watch") if code.within(each, loop)):
        if code.statement(call) not in loop.body:
            raise Refusal(f"{code.quote(call)} may run on only some turns, and each new tape would need it")
    header = reach_from(code, loop.test if isinstance(loop, ast.While) else loop.iter)
    if any(getattr(code.value(each), "kind", "") in ("variable", "model", "layer") for each in header.nodes):
        raise Refusal("the loop's header works with variables, which a tape for one step would not see")
    changes = Changes(code, block)

    def swapped(outer: cst.With) -> cst.CSTNode:
        indented = cst.ensure_type(outer.body, cst.IndentedBlock)
        inner = indented.body[0]
        if not isinstance(inner, (cst.For, cst.While)) or not isinstance(inner.body, cst.IndentedBlock):
            raise Refusal("the loop's body shares its line")
        step = outer.with_changes(leading_lines=(), body=inner.body.with_changes(header=indented.header))
        body = indented.with_changes(body=[step], header=inner.body.header)
        return inner.with_changes(leading_lines=[*outer.leading_lines, *inner.leading_lines], body=body)

    changes.update(block, swapped, with_body=True)
    return proposal("Open a tape for each step", changes.edits(), [_ONE_STEP])


def trace_each_step(code: Code, target: Target) -> Proposal:
    function = code.namespace(pieces.loop_of(code, target))
    decorators = function.decorator_list if isinstance(function, FUNCTIONS) else []
    if len(decorators) != 1 or code.external(decorators[0]) != "tf.function":
        raise Refusal("the loop's own function is not simply under `tf.function`")
    if any(code.is_traced(holder) for call in code.call_sites(function) for _, holder in code.holders(call)):
        raise Refusal("a traced function calls it, so the loop would still be unrolled")
    _require_plain_calls(code, function)
    calls = target.effects[0].calls
    step = calls[0].function if calls else None
    call = calls[0].site.node if calls else None
    if step is None or not isinstance(call, ast.Call) or not isinstance(step.node, FUNCTIONS):
        raise Refusal("the step is not a function of its own")
    code.open(step.unit)
    changes = Changes(code, function)
    decorator = changes.copy(decorators[0])
    layout.require_comments_kept(changes.find(function)[1].decorators[0])
    changes.update(function, lambda node: node.with_changes(decorators=()))
    # A step that may be given a new Python number each time would be traced each time, and stays eager.
    given = [leaf for each in arguments(call) for leaf in leaves(code.value(each))]
    takes_arrays = all(
        isinstance(each, (Tensor, Resource, Const)) or (isinstance(each, Plain) and each.kind == "array")
        for each in given
    )
    is_free = (
        not step.node.decorator_list
        and len(code.call_sites(step.node)) == 1
        and code.tree(step.node) is code.tree(function)
    )
    is_moved = takes_arrays and is_free and code.parent(step.node) is not function
    traced = reach_from(code, step.node).nodes if is_moved else {}
    for each in reach_from(code, function).calls:
        if code.library_name(each) in trait("graph-only-calls") and each not in traced:
            raise Refusal(f"{code.quote(each)} ({code.line(each)}) cannot run eagerly")
    if is_moved:
        changes.elsewhere(step.node).decorate(step.node, decorator)
        return proposal(
            f"Move `tf.function` from the loop's function to `{step.name}`", changes.edits(), [_RUNS_EAGERLY]
        )
    return proposal("Take `tf.function` off the loop's function", changes.edits(), [_RUNS_EAGERLY])


def _require_plain_calls(code: Code, function: ast.AST) -> None:
    """`tf.function` has methods of its own, and turns the arrays and numbers that pass through it into tensors."""
    assert isinstance(function, FUNCTIONS)
    if any(function.name in tree.handed_on for tree in code.trees_with(function.name)):
        raise Refusal(f"`{function.name}` is handed on, to code that may need a `tf.function`")
    calls = code.call_sites(function)
    results = [code.value(each.value) for each in own_nodes(function) if isinstance(each, ast.Return) and each.value]
    is_used = any(not isinstance(code.parent(each), ast.Expr) for each in calls)
    if is_used and not all(isinstance(leaf, Tensor) for each in results for leaf in leaves(each)):
        raise Refusal(f"what `{function.name}` returns may be a tensor only because it is traced")
    for call in calls:
        for parameter, given in code.bound(call, function).items():
            is_array = given is not None and getattr(code.value(given), "kind", "") == "array"
            is_returned = is_used and any(
                isinstance(code.statement(read), ast.Return) for read in code.variable(parameter).reads
            )
            if is_array and (is_returned or not takes_an_array(code, parameter)):
                raise Refusal(f"`{parameter.arg}` is a tensor only because `{function.name}` is traced")
