"""Ops by what their construction needs to know of their inputs. Names are the last part of a canonical name."""

from __future__ import annotations

import ast
from collections.abc import Collection

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.purity import words
from tfleaklint.analysis.flow.tree import last_name

UNARY = words(
    "abs negative square sqrt rsqrt exp log log1p sign round floor ceil sin cos tan tanh sigmoid relu relu6 elu selu "
    "softplus reciprocal identity stop_gradient logical_not is_nan is_finite zeros_like ones_like"
)
BINARY = words(
    "add subtract sub multiply mul divide div truediv floordiv mod floormod pow maximum minimum squared_difference"
)
COMPARISONS = words("equal not_equal less less_equal greater greater_equal logical_and logical_or")
CONVERSIONS = words("cast to_float to_double to_int32 to_int64 convert_to_tensor constant convert_image_dtype")
REDUCTIONS = words(
    "reduce_sum reduce_mean reduce_max reduce_min reduce_prod reduce_all reduce_any argmax argmin count_nonzero "
    "sum mean max min size shape"
)
ASSIGNMENTS = words("assign assign_add assign_sub")
INFALLIBLE = words(
    "get_next dequeue no_op merge_all merge_all_summaries global_variables_initializer local_variables_initializer "
    "tables_initializer initialize_all_variables"
)
"""Building these cannot fail, whatever the data."""
_ANY_SIZE = UNARY | BINARY | COMPARISONS | CONVERSIONS | REDUCTIONS | ASSIGNMENTS | INFALLIBLE
_ANY_SIZE |= words("softmax clip_by_value l2_loss minimize variables_initializer Saver value read_value group")


def name_of(code: Code, op: ast.AST) -> str:
    """An operator has no name."""
    return code.library_name(op).rpartition(".")[2] or (last_name(op) if isinstance(op, ast.Call) else "")


def is_arithmetic(op: ast.AST) -> bool:
    return isinstance(op, (ast.BinOp, ast.UnaryOp, ast.Compare)) and not isinstance(getattr(op, "op", op), ast.MatMult)


def takes_any_size(code: Code, op: ast.AST, holes: Collection[ast.AST]) -> bool:
    """Whether an op can be built on an input that is empty. An index that is fed is checked only when it is run."""
    if isinstance(op, ast.Subscript):
        return op.slice in holes
    return is_arithmetic(op) or name_of(code, op) in _ANY_SIZE
