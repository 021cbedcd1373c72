"""Which inputs of an op can be placeholders, and of what type. An input that is not listed here is never fed."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from tfleaklint.analysis.values import Const, External, Plain, Tensor, Value
from tfleaklint.fixes.reading.code import Code
from tfleaklint.fixes.reading.origins import is_plain, origins, sources, values
from tfleaklint.fixes.reading.purity import words
from tfleaklint.fixes.reading.tree import COMPREHENSIONS, argument, arguments, is_dotted, last_name, receiver, spreads
from tfleaklint.fixes.safety import families
from tfleaklint.fixes.safety.families import name_of
from tfleaklint.fixes.verdicts import Refusal

_DECODERS = words(
    "read_file decode_jpeg decode_png decode_gif decode_bmp decode_image decode_raw decode_base64 decode_wav "
    "parse_single_example parse_tensor to_number string_to_number length"
)
_INDEXED = {"one_hot": 0, "gather": 1, "embedding_lookup": 1}
_PAIRS = families.BINARY | families.COMPARISONS | words("matmul clip_by_value")
ANY_SHAPE = (
    families.UNARY
    | families.CONVERSIONS
    | families.REDUCTIONS
    | words("softmax log_softmax l2_loss l2_normalize transpose expand_dims reshape squeeze top_k cumsum")
    | words("encode_png encode_jpeg")
)
"""These can be built on a first input of which not even the rank is known."""
KNOWN_RANK = words(
    "resize resize_images resize_bilinear resize_bicubic resize_nearest_neighbor rgb_to_grayscale flip_left_right "
    "per_image_standardization ctc_decode"
)
_FIRST_INPUTS = words("x t a input input_tensor tensor value logits features image images contents filename indices")
_SECOND_INPUTS = words("y b ids indices input_length clip_value_min")


@dataclass
class Slot:
    node: ast.expr
    """What the placeholder stands in for."""
    value: ast.expr
    """What is fed."""
    op: ast.AST
    dtype: str = ""
    """The name of a type, such as `int32`. With neither this nor `like`, the first value decides."""
    like: ast.expr | None = None
    """A tensor of the same type, or the type itself."""
    is_scalar: bool = False
    has_rank: bool = False
    keeps_shapes: bool = False
    """What is built on it has the static shape that it had."""
    role: str = "value"


def inputs_of(code: Code, node: ast.expr) -> Iterator[tuple[ast.expr, ast.AST]]:
    """The largest parts of an op's expression that build nothing, each with the op that takes it."""
    for part in _parts(code, node):
        if isinstance(part, (ast.Lambda, *COMPREHENSIONS)) or part in code.runs or not code.holds_op(part):
            yield part, node
        else:
            yield from inputs_of(code, part)


def _parts(code: Code, node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.Call):
        holder = receiver(node)
        is_input = holder is not None and not isinstance(code.value(holder), External)
        return [*([holder] if holder and is_input else []), *arguments(node)]
    if isinstance(node, ast.Subscript):
        indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        ends = [[each.lower, each.upper, each.step] if isinstance(each, ast.Slice) else [each] for each in indices]
        return [node.value, *(end for each in ends for end in each if end is not None)]
    if isinstance(node, (ast.Lambda, *COMPREHENSIONS)):
        return []
    return [each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)]


def slot_for(code: Code, value: ast.expr, op: ast.AST) -> Slot:
    if not is_plain(code, value):
        raise Refusal(f"{code.quote(value)} changes from turn to turn, and may not be a value that can be fed")
    slot = Slot(value, value, op, is_scalar=is_number(code, value))
    if isinstance(op, ast.Subscript) and value is not op.value and op in code.ops:
        return _index(code, slot, op)
    if isinstance(op, (ast.BinOp, ast.Compare)):
        pair = [op.left, op.right] if isinstance(op, ast.BinOp) else [op.left, *op.comparators]
        if op in code.ops and len(pair) == 2:
            return _beside(code, slot, pair)
    if isinstance(op, ast.Call) and not spreads(op) and not code.function_called(op) and _fill(code, slot, op):
        return slot
    raise Refusal(f"{code.quote(value)} changes from turn to turn, and {code.quote(op)} needs it in order to be built")


def _index(code: Code, slot: Slot, op: ast.Subscript) -> Slot:
    is_odd = (ast.Compare, ast.Tuple, ast.List, ast.BoolOp)
    if any(isinstance(each, is_odd) or last_name(each) == "slice" for each in origins(code, slot.value)):
        raise Refusal(f"{code.quote(slot.value)} may be a mask or a slice rather than an index")
    slot.dtype, slot.is_scalar, slot.role = "int32", True, "index"
    if isinstance(ends := code.parent(slot.value), ast.Slice):
        slot.role = "start" if slot.value is ends.lower else "stop" if slot.value is ends.upper else "stride"
    else:
        slot.keeps_shapes = True
    return slot


def _beside(code: Code, slot: Slot, operands: list[ast.expr]) -> Slot:
    """TensorFlow converts a plain operand to the type of the tensor beside it, or else to that of the first."""
    others = [each for each in operands if each is not slot.value]
    slot.like = next((each for each in others if isinstance(code.value(each), Tensor)), None)
    slot.keeps_shapes = slot.is_scalar and slot.like is not None
    if slot.like is None and slot.value is not operands[0]:
        slot.dtype = python_type(code, operands[0]) if isinstance(operands[0], ast.Constant) else ""
        slot.like = None if slot.dtype else operands[0]
    elif slot.like is None and not all(is_plain(code, each) for each in others):
        raise Refusal(f"the type that {code.quote(slot.value)} is converted to is not known")
    return slot if slot.like or slot.dtype else _own_type(code, slot)


def _fill(code: Code, slot: Slot, call: ast.Call) -> bool:
    name, value = name_of(code, call), slot.value
    given = _parts(code, call)
    keyword = next((each.arg for each in call.keywords if each.value is value), None)
    place = given.index(value)
    if keyword is not None:
        second = keyword in _SECOND_INPUTS and name != "one_hot"
        is_assigned = name in families.ASSIGNMENTS and keyword in ("value", "delta")
        place = 1 if second or is_assigned else 0 if keyword in _FIRST_INPUTS else -1
    if name in families.ASSIGNMENTS and place == 1 and given[0] is not value:
        slot.like, slot.keeps_shapes, slot.is_scalar = given[0], True, False
    elif name in _DECODERS and place == 0:
        slot.dtype, slot.is_scalar, slot.keeps_shapes, slot.role = "string", True, True, "contents"
        slot.role = "path" if name == "read_file" else slot.role
    elif _INDEXED.get(name) == place:
        slot.dtype, slot.role = "int64", "indices"
    elif name in _PAIRS and 0 <= place <= 1 + (name == "clip_by_value"):
        _beside(code, slot, given[: 2 + (name == "clip_by_value")])
    elif name in ("constant", "convert_to_tensor") and place == 0:
        return _constant(code, slot, call)
    elif (name in ANY_SHAPE | KNOWN_RANK and place == 0) or (name == "ctc_decode" and place == 1):
        slot.has_rank = name in KNOWN_RANK
        _own_type(code, slot)
    else:
        return False
    return True


def _constant(code: Code, slot: Slot, call: ast.Call) -> bool:
    """The placeholder takes the place of the constant itself."""
    dtype = argument(call, 1, "dtype")
    if len(arguments(call)) > 1 + (dtype is not None) or not code.library_name(call).startswith("tf."):
        return False
    slot.node, slot.like = call, dtype
    if dtype is None:
        _own_type(code, slot)
    return True


def _own_type(code: Code, slot: Slot) -> Slot:
    slot.dtype = python_type(code, slot.value)
    slot.is_scalar |= bool(slot.dtype)
    if not slot.dtype and not slot.has_rank:
        slot.like = _fetched_as(code, slot.value)
    return slot


def _fetched_as(code: Code, value: ast.expr) -> ast.expr | None:
    """The tensor whose result a value is."""
    made = sources(code, value) if isinstance(value, ast.Name) else [value]
    run = code.runs.get(made[0]) if len(made) == 1 and made[0] is not None else None
    fetched = run.fetches if run else None
    if isinstance(value, ast.Name) and len(code.variable(value).bindings) != 1:
        return None
    is_tensor = isinstance(fetched, ast.expr) and is_dotted(fetched) and isinstance(code.value(fetched), Tensor)
    return fetched if isinstance(fetched, ast.expr) and is_tensor and code.frame(fetched) is code.frame(value) else None


def is_number(code: Code, node: ast.expr) -> bool:
    return all(map(_is_number, values(code, node)))


def _is_number(value: Value) -> bool:
    if isinstance(value, Const):
        return isinstance(value.value, (int, float))
    return isinstance(value, Plain) and value.kind == "number"


def python_type(code: Code, node: ast.AST | None, depth: int = 5) -> str:
    """The type that TensorFlow gives a value that is surely a Python int, float or string."""
    if isinstance(node, ast.Constant):
        if type(node.value) is int:
            return "int32" if abs(node.value) < 2**16 else ""
        return {float: "float32", str: "string", bytes: "string"}.get(type(node.value), "")
    if isinstance(node, ast.Call):
        return {"builtins.float": "float32", "builtins.str": "string"}.get(code.library_name(node), "")
    if isinstance(node, ast.BinOp) and depth:
        sides = {python_type(code, node.left, depth - 1), python_type(code, node.right, depth - 1)}
        if sides == {"int32"} and isinstance(node.op, (ast.Add, ast.Sub, ast.Mult, ast.Mod, ast.FloorDiv)):
            return "int32"
        return "float32" if "float32" in sides and sides <= {"float32", "int32"} else ""
    if isinstance(node, ast.Name) and depth:
        types = {_type_bound(code, each, depth - 1) for each in code.variable(node).bindings}
        return types.pop() if len(types) == 1 else ""
    return ""


def _type_bound(code: Code, binding: ast.AST, depth: int) -> str:
    parent = code.parent(binding)
    if isinstance(parent, ast.Tuple) and parent.elts[0] is binding:
        return "int32" if last_name(getattr(code.parent(parent), "iter", None)) == "enumerate" else ""
    if isinstance(parent, (ast.For, ast.comprehension)):
        return "int32" if code.library_name(parent.iter) in ("builtins.range", "builtins.xrange") else ""
    if isinstance(parent, ast.AugAssign) and isinstance(parent.op, (ast.Add, ast.Sub, ast.Mult)):
        return python_type(code, parent.value, depth)
    return python_type(code, parent.value, depth) if isinstance(parent, ast.Assign) else ""


def require_tolerance(code: Code, slot: Slot, built_on: list[ast.AST], measured: bool) -> None:
    """A placeholder hides the value and much of the shape, and some ops cannot be built without them."""
    if slot.keeps_shapes:
        return
    if measured:
        raise Refusal("the program reads the op's static shape, which a placeholder would leave unknown")
    for op in built_on:
        name = name_of(code, op)
        fine = ANY_SHAPE | _PAIRS | families.ASSIGNMENTS | (KNOWN_RANK if slot.has_rank else frozenset())
        if (
            isinstance(op, (ast.BinOp, ast.UnaryOp, ast.Compare, ast.Subscript))
            or name in _INDEXED
            or name in _DECODERS
        ):
            continue
        if name not in fine or code.function_called(op) or _sets_axis(code, slot, op):
            raise Refusal(f"{code.quote(op)} may need a shape or a value that a placeholder would leave unknown")


def _sets_axis(code: Code, slot: Slot, op: ast.AST) -> bool:
    """Whether a fed value is used for more than data, or meets a choice of axis that needs the rank."""
    name = name_of(code, op)
    if not isinstance(op, ast.Call) or name in _PAIRS | families.ASSIGNMENTS | {"ctc_decode"}:
        return False
    later = arguments(op)[1:]
    return any(code.within(slot.node, each) for each in later) or ("softmax" in name and bool(later))
