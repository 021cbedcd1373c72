"""Which inputs of an op can be placeholders, and of what type. An input that is not listed here is never fed."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import is_plain, reaching_definitions, updates, values
from tfleaklint.analysis.flow.origins import put_into
from tfleaklint.analysis.flow.tree import COMPREHENSIONS, argument, arguments, is_dotted, receiver, spreads
from tfleaklint.analysis.values import Const, Container, External, Plain, Tensor, Value, leaves
from tfleaklint.fixes.feeding import contents
from tfleaklint.fixes.feeding.contents import python_type
from tfleaklint.fixes.feeding.inputs import inputs_listed
from tfleaklint.fixes.safety import families
from tfleaklint.fixes.safety.families import name_of
from tfleaklint.fixes.verdicts import Refusal
from tfleaklint.knowledge import trait

_BATCH_DECODERS = trait("batch-decoders")
_DECODERS = _BATCH_DECODERS | trait("decoders")
_INDEXED = {name: int(place) for name, place in (each.split(":") for each in trait("index-inputs"))}
_PAIRS = families.BINARY | families.COMPARISONS | trait("same-type-ops")
ANY_SHAPE = families.UNARY | families.CONVERSIONS | families.REDUCTIONS | trait("any-shape-ops")
"""These can be built on a first input of which not even the rank is known."""
KNOWN_RANK = trait("known-rank-ops")
_JOINERS = trait("joining-ops")
_FIRST_INPUTS = trait("first-input-keywords")
_SECOND_INPUTS = trait("second-input-keywords")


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
    is_listed: bool = False
    """Its own op is known to take the placeholder."""
    component: int | None = None
    """Which of its types it has, where `like` is a queue."""


def inputs_of(code: Code, node: ast.AST) -> Iterator[tuple[ast.expr, ast.AST]]:
    """The largest parts of an op's expression that build nothing, each with the op that takes it."""
    for part in _parts(code, node):
        if isinstance(part, (ast.List, ast.Tuple)) and _is_list_of_inputs(code, part, node):
            pairs = name_of(code, node) == "apply_gradients" and all(isinstance(each, ast.Tuple) for each in part.elts)
            for item in [half for each in part.elts for half in getattr(each, "elts", ())] if pairs else part.elts:
                yield from inputs_of(code, item) if code.holds_op(item) and item not in code.runs else [(item, node)]
        elif code.library_name(part) == "tf.train.GradientDescentOptimizer":
            yield from inputs_of(code, part)
        elif isinstance(part, (ast.Lambda, *COMPREHENSIONS)) or part in code.runs or not code.holds_op(part):
            yield part, node
        else:
            yield from inputs_of(code, part)


def _is_list_of_inputs(code: Code, part: ast.List | ast.Tuple, op: ast.AST) -> bool:
    is_first = isinstance(op, ast.Call) and name_of(code, op) in _JOINERS and op.args[:1] == [part]
    return is_first and not any(isinstance(each, ast.Starred) for each in part.elts)


def _parts(code: Code, node: ast.AST) -> list[ast.expr]:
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
    if not is_plain(code, value) or contents.may_be_none(code, value):
        raise Refusal(f"{code.quote(value)} changes from turn to turn, and may not be a value that can be fed")
    if any(isinstance(leaf, Tensor) for each in _put_into(code, value) for leaf in leaves(code.value(each))):
        raise Refusal(f"{code.quote(value)} may hold a tensor, which cannot be fed")
    slot = Slot(value, value, op, is_scalar=is_number(code, value))
    if isinstance(op, ast.Subscript) and value is not op.value and op in code.ops:
        return _index(code, slot, op)
    if isinstance(op, (ast.BinOp, ast.Compare)):
        pair = [op.left, op.right] if isinstance(op, ast.BinOp) else [op.left, *op.comparators]
        if op in code.ops and len(pair) == 2:
            return _beside(code, slot, pair)
    if isinstance(op, ast.Call) and not spreads(op) and not code.function_called(op):
        fill = _item if name_of(code, op) in _JOINERS else _fill
        if _listed(code, slot, op) or fill(code, slot, op):
            return slot
    raise Refusal(f"{code.quote(value)} changes from turn to turn, and {code.quote(op)} needs it in order to be built")


def _put_into(code: Code, value: ast.expr) -> list[ast.AST | None]:
    reads = code.variable(value).reads if isinstance(value, ast.Name) else []
    is_list = isinstance(code.value(value), Container)
    return [each for read in reads if is_list for each in put_into(code, read)]


def _index(code: Code, slot: Slot, op: ast.Subscript) -> Slot:
    if not isinstance(code.parent(slot.value), ast.Slice) and not contents.is_one_index(code, slot.value):
        raise Refusal(f"{code.quote(slot.value)} may be a tuple, a mask or a slice rather than one index")
    slot.dtype, slot.is_scalar, slot.role = "int32", True, "index"
    # The indices of one subscript are packed together, and so must have one type.
    if tensors := [each for each in _parts(code, op)[1:] if isinstance(code.value(each), Tensor)]:
        slot.dtype, slot.like = "", tensors[0]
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


def _listed(code: Code, slot: Slot, call: ast.Call) -> bool:
    name, parameters = name_of(code, call), inputs_listed(code.library_name(call))
    given = [argument(call, index, each.name) for index, each in enumerate(parameters)]
    if slot.value not in given or not (found := parameters[given.index(slot.value)]).kind:
        return False
    is_typed = argument(call, len(parameters), "dtype") is not None and name not in trait("inputs-of-a-fixed-type")
    if is_typed and found.kind in ("float32", "own") and found.shape == "[]":
        return False
    slot.is_scalar, slot.has_rank, slot.role = found.shape == "[]", found.shape == "[?]", found.name
    if found.kind == "own":
        _own_type(code, slot)
    elif found.kind.startswith("="):
        slot.like = given[int(found.kind[1:])]
    else:
        slot.dtype = found.kind
    slot.is_listed = True
    slot.keeps_shapes = name.startswith("scatter") or (found.shape == "[]" and found.kind in ("float32", "=0"))
    return True


def _item(code: Code, slot: Slot, call: ast.Call) -> bool:
    """One of the tensors that an op joins, that a queue takes, or that an optimizer applies."""
    holder, queue = code.parent(slot.value), receiver(call)
    items = holder.elts if isinstance(holder, (ast.List, ast.Tuple)) else [slot.value]
    slot.is_listed = True
    if name_of(code, call) == "apply_gradients":
        slot.like, slot.keeps_shapes = items[-1], True
        return isinstance(holder, ast.Tuple) and code.parent(holder) in call.args[:1] and items[0] is slot.value
    if call.args[:1] not in ([holder], [slot.value]):
        return False
    if name_of(code, call) == "enqueue":
        # A list in a name would be taken for several components.
        is_one = holder is not call or slot.is_scalar or getattr(code.value(slot.value), "kind", "") in ("array", "str")
        slot.like, slot.component, slot.keeps_shapes = queue, items.index(slot.value), True
        return is_one and queue is not None and is_dotted(queue)
    slot.like = next((each for each in items if isinstance(code.value(each), Tensor)), None)
    return slot.like is not None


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
        if code.holds_op(given[0]):
            return False  # A slice of a variable is assigned by an op that needs the slice's shape.
        slot.like, slot.keeps_shapes, slot.is_scalar = given[0], True, False
    elif name in _DECODERS and place == 0:
        is_one = name not in _BATCH_DECODERS or python_type(code, value) == "string"
        slot.dtype, slot.is_scalar, slot.keeps_shapes = "string", is_one, is_one
        slot.role = "path" if name == "read_file" else "contents"
    elif _INDEXED.get(name) == place:
        if any(each.arg in trait("rank-keywords") for each in call.keywords):
            return False
        slot.dtype, slot.role = "int64", "indices"
    elif name == "divide" and not any(isinstance(code.value(each), Tensor) for each in given):
        return False  # Of two Python numbers it gives a third, which has no type of its own.
    elif name in _PAIRS and 0 <= place <= 1 + (name == "clip_by_value"):
        _beside(code, slot, given[: 2 + (name == "clip_by_value")])
    elif name in trait("constant-makers") and place == 0:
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
    if contents.may_change_type(code, slot.value):
        raise Refusal(f"{code.quote(slot.value)} may take values that no one type holds")
    slot.dtype = python_type(code, slot.value)
    slot.is_scalar |= bool(slot.dtype)
    if not slot.dtype and contents.may_start_empty(code, slot.value):
        # An empty list counts as one of floats, so the first value cannot be left to choose the type.
        kinds = {python_type(code, each.node) for each in contents.makers(code, slot.value, 1)}
        if kinds not in ({"string"}, {"float32"}):
            raise Refusal(
                f"{code.quote(slot.value)} may be an empty list at first, whose type would not hold later ones"
            )
        slot.dtype = kinds.pop()
    if not slot.dtype and not slot.has_rank:
        slot.like = _fetched_as(code, slot.value)
    return slot


def _fetched_as(code: Code, value: ast.expr) -> ast.expr | None:
    """The tensor whose result a value is."""
    made = reaching_definitions(code, value) if isinstance(value, ast.Name) else [value]
    run = code.runs.get(made[0]) if len(made) == 1 and made[0] is not None else None
    fetched = run.fetches if run else None
    if isinstance(value, ast.Name) and len(code.variable(value).bindings) != 1:
        return None
    is_tensor = isinstance(fetched, ast.expr) and is_dotted(fetched) and isinstance(code.value(fetched), Tensor)
    return (
        fetched
        if isinstance(fetched, ast.expr) and is_tensor and code.namespace(fetched) is code.namespace(value)
        else None
    )


def is_number(code: Code, node: ast.expr) -> bool:
    added = [each for each in updates(code, node) if not python_type(code, each)]
    return all(_is_number(value) for each in (node, *added) for value in values(code, each))


def _is_number(value: Value) -> bool:
    if isinstance(value, Const):
        return isinstance(value.value, (int, float))
    return isinstance(value, Plain) and value.kind == "number"


def require_tolerance(code: Code, slot: Slot, built_on: list[ast.AST], measured: bool) -> None:
    """A placeholder hides the value and much of the shape, and some ops cannot be built without them."""
    made = [each.node for each in contents.makers(code, slot.value) if each.node] if slot.has_rank else []
    if any(isinstance(part, ast.IfExp) for each in made for part in ast.walk(each)):
        raise Refusal(f"{code.quote(slot.value)} may change its rank, which a placeholder cannot")
    if slot.keeps_shapes:
        return
    if measured:
        raise Refusal("the program reads the op's static shape, which a placeholder would leave unknown")
    for op in built_on:
        name = name_of(code, op)
        fine = ANY_SHAPE | _PAIRS | families.ASSIGNMENTS | (KNOWN_RANK if slot.has_rank else frozenset())
        is_operator = isinstance(op, (ast.BinOp, ast.UnaryOp, ast.Compare, ast.Subscript))
        if is_operator or name in _INDEXED or name in _DECODERS or (op is slot.op and slot.is_listed):
            continue
        if _takes_as_listed(code, slot, op):
            continue
        if name not in fine or code.function_called(op) or _sets_axis(code, slot, op):
            raise Refusal(f"{code.quote(op)} may need a shape or a value that a placeholder would leave unknown")


def _takes_as_listed(code: Code, slot: Slot, op: ast.AST) -> bool:
    """Whether an op around the slot's own has it in an input that could itself be a placeholder."""
    if not isinstance(op, ast.Call):
        return False
    for index, each in enumerate(inputs_listed(code.library_name(op))):
        if (given := argument(op, index, each.name)) and code.within(slot.node, given):
            return each.kind == "own" and (not each.shape or (each.shape == "[?]" and slot.has_rank))
    return False


def _sets_axis(code: Code, slot: Slot, op: ast.AST) -> bool:
    """Whether a fed value is used for more than data, or meets a choice of axis that needs the rank."""
    name = name_of(code, op)
    if not isinstance(op, ast.Call) or name in _PAIRS | families.ASSIGNMENTS | {"ctc_decode"}:
        return False
    later = arguments(op)[1:]
    return any(code.within(slot.node, each) for each in later) or ("softmax" in name and bool(later))
