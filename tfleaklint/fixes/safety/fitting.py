"""Whether an op is sure to be built without an error, from the types and static shapes that the source shows."""

from __future__ import annotations

import ast
from collections.abc import Collection
from typing import NamedTuple

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import reaching_definitions
from tfleaklint.analysis.flow.tree import Tree, argument, arguments, is_none, last_name, receiver, spreads
from tfleaklint.analysis.values import Tensor
from tfleaklint.fixes.feeding.contents import python_type
from tfleaklint.fixes.safety import families
from tfleaklint.knowledge import trait

Shape = tuple[int | str | None, ...]
"""None is a size that the graph leaves open, and so fits any. A string is one that the source does not show."""
OPEN: Shape = ("...",)
"""The graph leaves even the rank open."""
_FLOATS, _INTEGERS = ("float32", "float64"), ("int32", "int64")
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow)
DEEPEST = 12


class Form(NamedTuple):
    dtype: str = ""
    shape: Shape | None = None
    is_python: bool = False
    """A Python value, which takes on the type of the tensor beside it."""
    is_sure: bool = False
    """Given its operands, it is built without an error."""

    @property
    def is_numeric(self) -> bool:
        return self.dtype in (*_FLOATS, *_INTEGERS)


def cannot_fail(code: Code, op: ast.AST, holes: Collection[ast.AST] = ()) -> bool:
    if code.function_called(op):
        return True  # The helper's own ops are asked about.
    if families.name_of(code, op) in families.INFALLIBLE:
        return isinstance(op, ast.Call) and not arguments(op)
    forms = _Forms(code, holes)
    return forms.of(op, DEEPEST).is_sure and (len(forms.homes) < 2 or not code.uses("Graph", *trait("graph-resets")))


class _Forms:
    def __init__(self, code: Code, holes: Collection[ast.AST]) -> None:
        self.code, self.holes = code, holes
        self._known: dict[ast.AST, Form] = {}
        self.homes: set[object] = set()
        """For each tensor that it starts from, what decides its graph. An op cannot join two graphs."""

    def of(self, node: ast.AST | None, depth: int) -> Form:
        if node is None or not depth:
            return Form()
        if node not in self._known:
            self._known[node] = Form()
            self._known[node] = self._read(node, depth - 1)
        return self._known[node]

    def _read(self, node: ast.AST, depth: int) -> Form:
        code = self.code
        if node in self.holes:
            return Form("int32", OPEN, is_python=True, is_sure=True)
        if python := python_type(code, node):
            return Form(python, (), is_python=True)
        if isinstance(node, (ast.Name, ast.Attribute)):
            updated = isinstance(node, ast.Name) and any(
                isinstance(code.parent(each), ast.AugAssign) for each in code.variable(node).bindings
            )
            forms = {self.of(each, depth)._replace(is_sure=False) for each in reaching_definitions(code, node)}
            return forms.pop() if len(forms) == 1 and not updated else Form()
        if isinstance(node, (ast.List, ast.Tuple)):
            return self._literal([self.of(each, depth) for each in node.elts])
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            return _sure(form := self.of(node.operand, depth), form.is_numeric)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult):
            return _product(self.of(node.left, depth), self.of(node.right, depth))
        if isinstance(node, ast.BinOp) and isinstance(node.op, _ARITHMETIC):
            form = self._pair(node.left, node.right, depth)
            return form._replace(dtype="") if isinstance(node.op, ast.Div) and form.dtype not in _FLOATS else form
        if isinstance(node, ast.Compare) and len(node.ops) == 1:
            return self._pair(node.left, node.comparators[0], depth)._replace(dtype="bool")
        if isinstance(node, ast.Subscript):
            return self._slice(self.of(node.value, depth), node.slice)
        return self._call(node, depth) if isinstance(node, ast.Call) and not spreads(node) else Form()

    def _literal(self, items: list[Form]) -> Form:
        shapes, types = {each.shape for each in items}, {each.dtype for each in items}
        if len(shapes) != 1 or not all(each.is_python and each.is_numeric for each in items) or shapes & {None, OPEN}:
            return Form()
        return Form(min(types), (len(items), *(items[0].shape or ())), is_python=True)

    def _pair(self, left: ast.AST, right: ast.AST, depth: int) -> Form:
        one, other = sorted((self.of(left, depth), self.of(right, depth)), key=lambda each: each.is_python)
        if one.is_python and (one.shape, other.shape) != ((), ()):
            return Form()
        shape = _broadcast(one.shape, other.shape)
        converts = other.is_python and other.is_numeric and (other.dtype in _INTEGERS or one.dtype in _FLOATS)
        is_alike = one.is_numeric and (one.dtype == other.dtype or converts)
        fits = shape is not None or other.shape in ((), OPEN) or one.shape == () or ast.dump(left) == ast.dump(right)
        dtype = "" if one.is_python and one.dtype != other.dtype else one.dtype
        return Form(
            dtype,
            shape,
            is_python=one.is_python and not isinstance(self.code.parent(left), ast.Call),
            is_sure=is_alike and fits,
        )

    def _slice(self, whole: Form, index: ast.expr) -> Form:
        indices = index.elts if isinstance(index, ast.Tuple) else [index]
        if whole.shape in (None, OPEN) or len(indices) > len(whole.shape or ()):
            return Form(whole.dtype, is_python=whole.is_python)
        kept: list[int | str | None] = []
        for each, size in zip(indices, whole.shape or (), strict=False):
            place = each.value if isinstance(each, ast.Constant) and type(each.value) is int else None
            if isinstance(each, ast.Slice) and not (each.lower or each.upper or each.step):
                kept.append(size)
            elif each not in self.holes and (
                place is None or isinstance(size, str) or (size is not None and place >= size)
            ):
                return Form(whole.dtype, is_python=whole.is_python)
        return Form(whole.dtype, (*kept, *(whole.shape or ())[len(indices) :]), whole.is_python, is_sure=True)

    def _call(self, call: ast.Call, depth: int) -> Form:
        code, name, holder = self.code, families.name_of(self.code, call), receiver(call)
        is_method = holder is not None and isinstance(code.value(holder), Tensor)
        if not is_method and not code.library_name(call).startswith("tf."):
            return Form()
        if name in trait("shaped-makers") | trait("constant-makers") or name == "Variable":
            blocks = (
                each for each in code.lineage(call) if isinstance(each, ast.With) and _may_enter_graph(code, each)
            )
            self.homes.add((getattr(code.value(call), "graph", None), next(blocks, None)))
            return _as_it_may_be_now(code, self._made(call, name, depth))
        given = [holder, *call.args] if holder and is_method else list(call.args)
        first = self.of(given[0] if given else None, depth)._replace(is_python=False)
        extra = len(given) + len(call.keywords)
        if name in families.BINARY | families.ASSIGNMENTS | families.COMPARISONS and len(given) == 2:
            form, other = self._pair(given[0], given[1], depth), self.of(given[1], depth)
            is_sure = (
                form.is_sure
                and extra == 2
                and not name.startswith("logical")
                and not self.of(given[0], depth).is_python
            )
            if name in families.ASSIGNMENTS:
                is_variable = getattr(code.value(given[0]), "kind", "") == "variable"
                return _sure(
                    first, is_sure and is_variable and first.shape is not None and other.shape in (first.shape, OPEN)
                )
            dtype = (
                "bool"
                if name in families.COMPARISONS
                else ""
                if "div" in name and form.dtype not in _FLOATS
                else form.dtype
            )
            return Form(dtype, form.shape, is_sure=is_sure)
        if name == "matmul" and len(given) == 2:
            return _product(first, self.of(given[1], depth)) if extra == 2 else Form(first.dtype)
        if name == "cast":
            dtype = self._dtype(argument(call, 1, "dtype"))
            return Form(
                dtype, first.shape, is_sure=first.dtype in (*_FLOATS, *_INTEGERS, "bool") and bool(dtype) and extra == 2
            )
        if name in trait("float-ops"):
            return _sure(first, first.dtype in _FLOATS and extra == 1) if extra == 1 else Form()
        if name in trait("total-ops") or name in trait("last-axis-ops"):
            return self._reduced(call, name, first)
        return Form(first.dtype) if name in trait("type-keeping-ops") else Form()

    def _reduced(self, call: ast.Call, name: str, first: Form) -> Form:
        dtype = "int64" if name.startswith("arg") else first.dtype
        axis, extra = argument(call, 1, "axis"), len(arguments(call))
        if name in trait("total-ops") and extra == 1:
            return Form(dtype, (), is_sure=first.is_numeric)
        place = 0 if axis is None else getattr(axis, "value", None)
        if first.shape in (None, OPEN) or type(place) is not int or extra > 1 + (axis is not None):
            return Form(dtype if extra <= 1 + (axis is not None) else "")
        shape = first.shape or ()
        is_sure = first.is_numeric and place < len(shape) and not isinstance(shape[place], str) and shape[place] != 0
        if name == "softmax":
            return _sure(first, is_sure and first.dtype in _FLOATS)
        return Form(dtype, shape[:place] + shape[place + 1 :], is_sure=is_sure)

    def _made(self, call: ast.Call, name: str, depth: int) -> Form:
        if name in trait("shaped-makers"):
            place = 1 if name in trait("shape-second-makers") else 0
            given = argument(call, 0 if name == "placeholder" else None, "dtype")
            given = given or (argument(call, place + 1, "dtype") if name in trait("type-after-shape-makers") else None)
            shape, is_short = argument(call, place, "shape"), len(call.args) <= place + 1 + (given in call.args[1:])
            if not is_short or (name == "get_variable" and shape is None):
                return Form()
            sizes = OPEN if name == "placeholder" and (shape is None or is_none(shape)) else self._shape(shape)
            is_sure = sizes is not None and all(isinstance(each, int) for each in sizes) and len(arguments(call)) == 1
            return Form(self._dtype(given) if given else "float32", sizes, is_sure=is_sure)
        start, given = (
            self.of(call.args[0] if call.args else None, depth),
            argument(call, None if name == "Variable" else 1, "dtype"),
        )
        is_plain = len(call.args) <= 2 and all(each.arg in ("dtype", "name", "trainable") for each in call.keywords)
        dtype = self._dtype(given) if given else start.dtype
        return Form(dtype, start.shape if is_plain else None, is_sure=start.is_python and len(arguments(call)) == 1)

    def _dtype(self, node: ast.AST | None) -> str:
        name = self.code.external(node).rpartition(".")[2] if node else ""
        return name if name in (*_FLOATS, *_INTEGERS, "bool") else ""

    def _shape(self, node: ast.AST | None) -> Shape | None:
        return (
            tuple(map(self._size, node.elts))
            if isinstance(node, (ast.List, ast.Tuple)) and not any(isinstance(each, ast.Starred) for each in node.elts)
            else None
        )

    def _size(self, node: ast.expr) -> int | str | None:
        if is_none(node):
            return None
        fixed = whole_number(self.code, node)
        is_named = isinstance(node, ast.Name) and len(self.code.variable(node).bindings) == 1
        is_settled = is_named and isinstance(self.code.variable(node).scope, ast.Module)
        return fixed if fixed is not None and fixed >= 0 else f"{id(self.code.variable(node) if is_settled else node)}"


def _may_enter_graph(code: Code, block: ast.With) -> bool:
    return any(code.name_of(each.context_expr) not in trait("naming-scopes") for each in block.items)


def _as_it_may_be_now(code: Code, made: Form) -> Form:
    """`set_shape` fills in sizes that were left open."""
    is_open = made.shape == OPEN or None in (made.shape or ())
    return made._replace(shape=None) if is_open and code.uses("set_shape") else made


def whole_number(code: Code, node: ast.AST | None, patience: int = 4) -> int | None:
    """The value of a literal, or of a name that is only ever given one."""
    if isinstance(node, ast.Constant):
        return node.value if type(node.value) is int else None
    if not isinstance(node, ast.Name) or not patience or len(code.variable(node).bindings) != 1:
        return None
    if code.attribute_stores(node.id) or code.is_handed_on(code.variable(node).scope):
        return None
    if isinstance(code.variable(node).scope, ast.Module) and code.once(_may_rebind_unnamed, code.tree(node)):
        return None
    given = {whole_number(code, each, patience - 1) for each in reaching_definitions(code, node)}
    return given.pop() if len(given) == 1 else None


def _may_rebind_unnamed(code: Code, tree: Tree) -> bool:
    opened = (each for each in code.uses(*trait("namespace-openers"), "exec") if code.tree(each) is tree)
    # `vars(args)` opens only that object.
    return any(last_name(each) != "vars" or not getattr(code.parent(each), "args", None) for each in opened)


def is_scalar(code: Code, node: ast.AST) -> bool:
    return _Forms(code, ()).of(node, DEEPEST).shape == ()


def _sure(form: Form, is_sure: bool) -> Form:
    return form._replace(is_sure=is_sure)


def _broadcast(one: Shape | None, other: Shape | None) -> Shape | None:
    if one is None or other is None:
        return None
    if OPEN in (one, other):
        return OPEN
    longer, shorter = sorted((one, other), key=len, reverse=True)
    sizes = list(longer)
    for place, size in enumerate(shorter, len(longer) - len(shorter)):
        if sizes[place] == 1 or (sizes[place] is None and size != 1):
            sizes[place] = size
        elif size not in (1, None, sizes[place]):
            return None
    return tuple(sizes)


def _product(one: Form, other: Form) -> Form:
    left, right = one.shape or (), other.shape or ()
    if len(left) != 2 or len(right) != 2:
        return Form(one.dtype)
    fits = left[1] == right[0] or None in (left[1], right[0])
    return Form(one.dtype, (left[0], right[1]), is_sure=fits and one.dtype in _FLOATS and one.dtype == other.dtype)
