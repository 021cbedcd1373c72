"""`tf.numpy_function`, or a plain call, in place of a `tf.py_function` that runs eagerly."""

from __future__ import annotations

import ast

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import is_self
from tfleaklint.analysis.flow.errors import handlers_around
from tfleaklint.analysis.flow.origins import is_listed
from tfleaklint.analysis.flow.reach import reach_from
from tfleaklint.analysis.flow.tree import argument, arguments, is_dotted
from tfleaklint.analysis.values import Bound, Function, Tensor
from tfleaklint.fixes import pieces
from tfleaklint.fixes.eager.arrays import takes_an_array
from tfleaklint.fixes.feeding.contents import may_be_composite
from tfleaklint.fixes.target import Target
from tfleaklint.fixes.verdicts import Doubt, Proposal, Refusal, proposal
from tfleaklint.fixes.writing import building, spelling
from tfleaklint.fixes.writing.building import expression
from tfleaklint.fixes.writing.changes import Changes
from tfleaklint.knowledge import trait

_AS_ARRAYS = Doubt(
    "the function is then given arrays, and no gradient flows through it",
    "it takes arrays as it takes tensors, and needs no gradient",
)
_EAGER_ONLY = Doubt("a plain call cannot be traced", "this code runs only eagerly")


def call_with_arrays(code: Code, target: Target) -> Proposal:
    call = pieces.call_of(code, target)
    function, inputs, result = (argument(call, index, name) for index, name in enumerate(("func", "inp", "Tout")))
    tf = spelling.spelled(code, call, "tensorflow")
    if function is None or inputs is None or result is None or tf is None or not isinstance(call.func, ast.Attribute):
        raise Refusal("the call is not written in a way that the fix knows")
    # `py_function` converts the result to its type, and gives a list even for one result.
    if not code.external(result).startswith("tf."):
        raise Refusal("it may return several results, which `numpy_function` does not convert to their types")
    holders = [holder for _, holder in code.holders(call)]
    is_traced = any(map(code.is_traced, holders))
    is_taped = bool(code.uses("GradientTape"))
    for types in (each.type for each in handlers_around(code, call) if each.type):
        if any(code.external(each).startswith("tf.errors.") for each in ast.walk(types)):
            raise Refusal(f"the handler at {code.line(types)} expects the error in which `py_function` wraps another")
    if may_be_composite(code, inputs):
        raise Refusal("an input may be sparse or ragged, which only `py_function` passes on")
    changes = Changes(code, call)
    if not is_taped and not is_traced and not _needs_tensors(code, function):
        pieces.require_cure(code, "py-function", "numpy-function")
        changes.rename(call.func, "numpy_function")
        if code.external(result) != "tf.string":
            dtype = changes.copy(result)
            changes.update(call, lambda node: expression("{tf}.cast({call}, {dtype})", tf=tf, call=node, dtype=dtype))
        return proposal("Call `tf.numpy_function` in place of `tf.py_function`", changes.edits(), [_AS_ARRAYS])
    if (
        is_traced
        or not isinstance(inputs, (ast.List, ast.Tuple))
        or not is_dotted(function)
        or len(arguments(call)) > 3
    ):
        raise Refusal("the function needs tensors, and cannot simply be called")
    if any(isinstance(each, ast.Starred) for each in inputs.elts):
        raise Refusal("its inputs are not all in sight")
    given = [
        changes.copy(each)
        if isinstance(code.value(each), Tensor)
        else expression("{tf}.convert_to_tensor({x})", tf=tf, x=changes.copy(each))
        for each in inputs.elts
    ]
    plain = building.call(changes.copy(function), given)
    changes.replace(
        call,
        expression("{tf}.convert_to_tensor({x}, {dtype})", tf=tf, x=plain, dtype=changes.copy(result)),
        is_atom=True,
    )
    return proposal(f"Call {code.quote(function)} directly", changes.edits(), [_EAGER_ONLY])


def _needs_tensors(code: Code, function: ast.expr) -> bool:
    """Whether it may use what only a tensor has, such as `numpy()`. One that is not in sight may."""
    if name := code.external(function):
        return not is_listed(name, "array-functions")
    callee = code.value(function)
    callee = callee.callee if isinstance(callee, Bound) else callee
    if not isinstance(callee, Function):
        return True
    code.open(callee.unit)
    parameters = (each for each in ast.walk(callee.node.args) if isinstance(each, ast.arg) and not is_self(code, each))
    if not all(takes_an_array(code, each) for each in parameters):
        return True
    nodes = reach_from(code, function).nodes
    return any(isinstance(each, ast.Attribute) and each.attr in trait("tensor-attributes") for each in nodes)
