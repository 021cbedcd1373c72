"""Unsafe fixes for `tf.function`s that are traced on every turn."""

from __future__ import annotations

import ast
from functools import partial

import libcst as cst

from tfleaklint.analysis.flow.aliases import sure_change_to
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import is_self, values
from tfleaklint.analysis.flow.origins import is_listed
from tfleaklint.analysis.flow.reach import reach_from, reach_of
from tfleaklint.analysis.flow.tree import (
    FUNCTIONS,
    arguments,
    is_dotted,
    last_name,
    receiver,
    spreads,
)
from tfleaklint.analysis.resources import Resource, Traced
from tfleaklint.analysis.trace import Loop
from tfleaklint.analysis.values import (
    Bound,
    Class,
    Container,
    External,
    Function,
    Instance,
    Plain,
    Tensor,
    Unknown,
    Value,
    sole,
)
from tfleaklint.fixes import pieces
from tfleaklint.fixes.feeding.contents import makers, python_type
from tfleaklint.fixes.moving import Move, best_move, place
from tfleaklint.fixes.safety import families
from tfleaklint.fixes.safety.invariance import Invariance, sets_up_new_object
from tfleaklint.fixes.target import Target
from tfleaklint.fixes.verdicts import Doubt, Proposal, Refusal, proposal
from tfleaklint.fixes.writing import building, spelling
from tfleaklint.fixes.writing.builders import require_key
from tfleaklint.fixes.writing.building import expression
from tfleaklint.fixes.writing.caching import may_be_copied
from tfleaklint.fixes.writing.changes import Changes
from tfleaklint.fixes.writing.names import Names
from tfleaklint.fixes.writing.placing import Placer
from tfleaklint.knowledge import trait

_TRACED_ONCE = Doubt(
    "the function's Python code then runs on the first turn only",
    "its body has no Python side effect, and reads no Python value that changes",
)
_ANY_SIZE = Doubt("the sizes that vary are then unknown while it is traced", "nothing that it calls needs them")
_AS_TENSOR = Doubt("the function then computes in the tensor's type", "32 bits hold the number well enough")


def trace_once(code: Code, target: Target) -> Proposal:
    assert target.event is not None and target.turn is not None
    code.open(target.turn.loop.site.unit)
    loop = target.turn.loop.site.node if target.effects[0].calls else pieces.loop_of(code, target)
    made, traced = target.event.site.node, target.event.subject
    function = _function_in(traced)
    _require_no_new_objects(code, target, traced)
    if calls := target.effects[0].calls:
        code.open(target.event.site.unit)
        if len(calls) == 1 and calls[0].function and _is_a_factory(code, calls[0].function.node, made):
            return _call_once(code, calls[0].site.node, function, loop)
        return _keep_on_object(code, code.statement(made), target.turn.loop)
    if function is not None:
        code.open(function.unit)
        _require_steady_closure(code, function.node, loop)
    definition = code.statement(made)
    if isinstance(definition, FUNCTIONS):
        return _move_definition(code, definition, loop)
    if not isinstance(made, ast.Call):
        raise Refusal
    move = best_move(pieces.loops_to_leave(code, made, loop)[-1:], partial(_plan, code, made))
    placer = Placer(code, move)
    return proposal(placer.write().replace("Build", "Make", 1), placer.changes.edits(), [_TRACED_ONCE, *move.doubts])


def _is_a_factory(code: Code, factory: ast.AST, made: ast.AST) -> bool:
    """Whether all that a function does is to define others, and return the one that is traced."""
    *steps, last = factory.body if isinstance(factory, FUNCTIONS) and not factory.decorator_list else [None]
    defines = all(
        isinstance(each, ast.FunctionDef) or isinstance(getattr(each, "value", None), ast.Constant) for each in steps
    )
    return defines and isinstance(last, ast.Return) and (last.value is made or isinstance(last.value, ast.Name))


def _call_once(code: Code, call: ast.AST, function: Function | None, loop: ast.AST) -> Proposal:
    if not isinstance(call, ast.Call) or spreads(call) or function is None:
        raise Refusal("what the function is made from is not in sight")
    _require_steady_closure(code, function.node, loop, given=code.namespace(function.node))
    if made := next((each for each in reach_of(code, loop).calls if _may_make_variables_late(code, each)), None):
        raise Refusal(f"each {code.quote(made)} needs a function of its own, to make its variables in")
    move = best_move(pieces.loops_to_leave(code, call, loop)[-1:], partial(_plan, code, call))
    placer = Placer(code, move)
    return proposal(placer.write().replace("Build", "Call", 1), placer.changes.edits(), [_TRACED_ONCE, *move.doubts])


def _keep_on_object(code: Code, definition: ast.stmt, loop: Loop) -> Proposal:
    """A function that a method defines on each call, and that takes from the method only `self` and plain values."""
    method = code.namespace(definition)
    first = method.args.args[:1] if isinstance(method, FUNCTIONS) else []
    if not isinstance(definition, ast.FunctionDef) or not first or not is_self(code, first[0]):
        raise Refusal("it is made in a function that the loop calls, which has no object to keep it on")
    taken: dict[str, ast.Name] = {}
    for read in (each for each in ast.walk(definition) if isinstance(each, ast.Name)):
        bindings = code.variable(read).bindings if code.variable(read).scope is method else first
        if bindings != first and not all(isinstance(each, ast.alias) for each in bindings):
            if len(bindings) > 1 or not isinstance(bindings[0], ast.arg):
                raise Refusal(f"the function reads `{read.id}`, which is new on each call of the method")
            require_key(code, read, loop)
            taken[read.id] = read
    _require_steady_closure(code, definition, loop.site.node, given=method)
    if may_be_copied(code, is_tied=False):
        raise Refusal("the object may be copied or listed, and a traced function would go with it")
    if _may_be_sealed(code, method):
        raise Refusal("the object may take no new attribute")
    changes, names, owner = Changes(code, definition), Names(code, definition, anywhere=True), first[0].arg
    name = names.fresh(f"_{definition.name.strip('_')}")
    body = [changes.take(definition), building.assignment(f"{owner}.{name}", definition.name)]
    test = expression(f'not hasattr({owner}, "{name}")')
    if taken:
        mark, key = names.fresh(f"{name}_for"), building.together([cst.Name(each) for each in taken])
        test = expression(f'not hasattr({owner}, "{name}") or {owner}.{mark} != {{key}}', key=key)
        body.append(building.assignment(f"{owner}.{mark}", key))
    changes.append(
        [definition], [building.guarded(test, body), building.assignment(definition.name, f"{owner}.{name}")]
    )
    return proposal(f"Define `{definition.name}` once, and keep it on `{owner}`", changes.edits(), [_TRACED_ONCE])


def _may_be_sealed(code: Code, method: ast.AST) -> bool:
    """As a named tuple, a frozen dataclass and a class with slots are."""
    owners = (code.value(receiver(each)) for each in code.call_sites(method))
    classes = [each for owner in owners if isinstance(owner, Instance) and owner.cls for each in owner.cls.lineage]
    if any(each.is_tuple or each.find("__slots__") or each.find("__setattr__") for each in classes):
        return True
    definitions = [code.parent(method), *(each.site.node for each in classes)]
    has_options = any(
        getattr(each, "keywords", ()) for cls in definitions for each in getattr(cls, "decorator_list", ())
    )
    return has_options or (code.parent(method), "__slots__") in code.tree(method).variables


def _require_no_new_objects(code: Code, target: Target, traced: Value) -> None:
    """One function is traced again for each new object that it is given, with nothing left to show it."""
    assert target.turn is not None
    for call in (each for each in target.turn.events("traced call") if each.subject is traced):
        code.open(call.site.unit)
        made = (each.node for given, _ in call.arguments if given for each in makers(code, given))
        for each in filter(None, made):
            if isinstance(each, ast.Call) and is_listed(code.library_name(each), "opaque-objects"):
                raise Refusal(f"{code.quote(each)} may be a new object on each turn, which needs a trace of its own")


def _function_in(traced: Value) -> Function | None:
    inner = sole(traced.inner) if isinstance(traced, Traced) and traced.inner else None
    inner = inner.callee if isinstance(inner, Bound) else inner
    return inner if isinstance(inner, Function) else None


def _require_steady_closure(code: Code, function: ast.AST, loop: ast.AST, given: ast.AST | None = None) -> None:
    """One trace freezes what the body reads from outside, so none of that may be rebound by the loop.

    The names of the function `given` are the caller's to judge.
    """
    body, turn = reach_from(code, function), reach_of(code, loop)
    if body.call_named("Variable"):
        raise Refusal("a function that makes variables can be traced only once")
    if made := next((call for call in turn.calls if _may_make_variables_late(code, call)), None):
        raise Refusal(f"each {code.quote(made)} may make its variables when it is traced, which only a first trace can")
    stores = {last_name(each) for each in turn.nodes if isinstance(each, ast.Attribute) and _is_update(code, each)}
    for node in body.nodes:
        if isinstance(node, ast.Attribute) and node.attr in stores:
            raise Refusal(f"the function reads {code.quote(node)}, which changes from turn to turn")
        if isinstance(node, ast.Name) and _is_outside(code, code.variable(node).scope, function, given):
            bindings = [each for each in code.variable(node).bindings if each is not function]
            change = sure_change_to(code, node, turn)
            if any(each in turn.nodes for each in bindings) or (change and _is_data(code, node)):
                raise Refusal(f"the function reads `{node.id}`, which changes from turn to turn")


def _is_outside(code: Code, scope: ast.AST, function: ast.AST, given: ast.AST | None) -> bool:
    """Whether a scope's names are there before a function is called. Those of what it calls are not."""
    return (
        scope is not given
        and not code.within(scope, function)
        and (isinstance(scope, ast.Module) or code.within(function, scope))
    )


def _may_make_variables_late(code: Code, call: ast.Call) -> bool:
    made, callee = code.value(call), code.value(call.func)
    is_keras = isinstance(made, Resource) and made.kind in ("model", "layer", "optimizer", "cell")
    return (is_keras and isinstance(callee, External)) or (isinstance(made, Instance) and isinstance(callee, Class))


def _is_data(code: Code, node: ast.AST) -> bool:
    return isinstance(code.value(node), (Container, Plain))


def _is_update(code: Code, node: ast.Attribute) -> bool:
    return not isinstance(node.ctx, ast.Load) and not sets_up_new_object(code, node)


def _plan(code: Code, made: ast.Call, loop: ast.AST) -> Move:
    invariance = Invariance(code, loop)
    for part in (made.func, *arguments(made)):
        if not isinstance(part, ast.Lambda):
            add_option(invariance, part)
    return place(code, [made], invariance)


def add_option(invariance: Invariance, part: ast.expr) -> None:
    """`TensorSpec`s and the decorator's own call build nothing, so only the names in them matter."""
    if isinstance(part, ast.Call) and invariance.code.library_name(part).startswith(("tf.", "keras.")):
        parts = [part.func, *arguments(part)]
    elif isinstance(part, (ast.List, ast.Tuple)):
        parts = part.elts
    else:
        invariance.add(part)
        return
    for each in parts:
        add_option(invariance, each)


def _move_definition(code: Code, definition: ast.FunctionDef | ast.AsyncFunctionDef, loop: ast.AST) -> Proposal:
    block, variable = code.block(definition), code.variable(definition)
    if block is not getattr(loop, "body", None) or len(block) == 1 or len(variable.bindings) > 1:
        raise Refusal(f"`{definition.name}` is not simply defined once on every turn")
    invariance = Invariance(code, loop)
    for part in (*definition.decorator_list, *definition.args.defaults, *filter(None, definition.args.kw_defaults)):
        add_option(invariance, part)
    if invariance.fragile or invariance.needs or invariance.settled_in:
        raise Refusal("its decorators or defaults may not be ready before the loop")
    changes = Changes(code, definition)
    changes.insert_above(loop, [changes.take(definition), building.BLANK_LINE])
    if block[0] is definition:
        changes.close_gap_above(definition, with_body=True)
    for following in block[block.index(definition) + 1 :][:1]:
        changes.close_gap_above(following)
    return proposal(
        f"Define `{definition.name}` once, before the loop", changes.edits(), [_TRACED_ONCE, *invariance.doubts]
    )


def pass_tensor(code: Code, target: Target) -> Proposal:
    event = target.event
    assert event is not None
    code.open(event.site.unit)
    call, function = event.site.node, _function_in(event.subject)
    numbers = [
        node
        for node, value in event.arguments
        if isinstance(node, ast.expr)
        and isinstance(held := sole(value), Plain)
        and held.kind == "number"
        and held.distinct
    ]
    if not numbers or not isinstance(call, ast.Call) or spreads(call) or function is None:
        raise Refusal("only a Python number is turned into a tensor")
    code.open(function.unit)
    changes = Changes(code, call)
    inside = changes.elsewhere(function.node)
    tf = spelling.spelled(code, call, "tensorflow") or spelling.tensorflow(code, changes, call)
    for number in numbers:
        uses = _Uses(code, _parameter(code, call, number), python_type(code, number))
        dtype = [expression("{tf}.float32", tf=tf)] if uses.needs_conversion else []
        changes.replace(number, building.call(expression("{tf}.constant", tf=tf), [changes.copy(number), *dtype]))
        for node, like in uses.casts:
            own = spelling.spelled(code, node, "tensorflow") or spelling.tensorflow(code, inside, node)
            wanted = expression("{tf}.int64", tf=own) if like is None else expression("{x}.dtype", x=inside.copy(like))
            cast = expression("{tf}.cast({value}, {dtype})", tf=own, value=inside.copy(node), dtype=wanted)
            inside.replace(node, cast, is_atom=True)
    return proposal("Pass a tensor in place of the Python number", changes.edits(), [_AS_TENSOR])


def _parameter(code: Code, call: ast.Call, given: ast.expr) -> ast.arg:
    found = code.parameter_for(given, call)
    if found is None or len(code.variable(found).bindings) > 1:
        raise Refusal(f"what the function does with {code.quote(given)} is not clear")
    return found


def _known(code: Code, node: ast.expr) -> list[Value]:
    return [each for each in values(code, node) if not isinstance(each, Unknown)]


def _is_array(value: Value) -> bool:
    return isinstance(value, Plain) and value.kind == "array"


class _Uses:
    """What a function does with a parameter. A Python number takes on the type beside it; a tensor must be cast."""

    def __init__(self, code: Code, parameter: ast.arg, python: str) -> None:
        self.code = code
        self.casts: list[tuple[ast.expr, ast.expr | None]] = []
        self._python = python
        self._needs_float = self._is_index = False
        for read in code.variable(parameter).reads:
            self._use(read)
        if self._needs_float and self._is_index:
            raise Refusal(f"`{parameter.arg}` is used both as an index and as a fraction")

    @property
    def needs_conversion(self) -> bool:
        return self._needs_float and self._python != "float32"

    def _use(self, node: ast.expr) -> None:
        code, parent = self.code, self.code.parent(node)
        while isinstance(parent, (ast.BinOp, ast.UnaryOp)) and self._is_plain_arithmetic(node, parent):
            node, parent = parent, code.parent(parent)
        keyword = parent.arg if isinstance(parent, ast.keyword) else None
        parent = code.parent(parent) if isinstance(parent, ast.keyword) else parent
        name = families.name_of(code, parent) if parent else ""
        if isinstance(parent, (ast.BinOp, ast.Compare)) and not self._decides(parent):
            self._beside(node, [each for each in ast.iter_child_nodes(parent) if isinstance(each, ast.expr)])
        elif isinstance(parent, ast.Call) and name in families.BINARY | families.ASSIGNMENTS | families.COMPARISONS:
            holder = [] if code.library_name(parent) else [receiver(parent)]
            self._beside(node, [*filter(None, holder), *parent.args[:2]])
        elif self._takes_index(parent):
            self._is_index = True
        elif keyword == "step" and code.library_name(parent or node).startswith("tf.summary."):
            self.casts.append((node, None))
        elif not (isinstance(parent, ast.Return) or code.library_name(parent or node) in trait("any-number-takers")):
            raise Refusal(f"the function may need {code.quote(node)} as a Python number ({code.line(node)})")

    def _is_plain_arithmetic(self, node: ast.AST, parent: ast.BinOp | ast.UnaryOp) -> bool:
        if isinstance(parent, ast.UnaryOp):
            return isinstance(parent.op, ast.USub)
        other = parent.left if parent.right is node else parent.right
        if not isinstance(other, ast.Constant) or type(other.value) not in (int, float):
            return False
        if isinstance(other.value, int) and abs(other.value) >= 2**16:
            raise Refusal(f"{self.code.quote(parent)} may outgrow the 32 bits of a tensor")
        self._needs_float |= isinstance(other.value, float) or isinstance(parent.op, (ast.Div, ast.Pow))
        return isinstance(parent.op, (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.Mod, ast.FloorDiv))

    def _takes_index(self, node: ast.AST | None) -> bool:
        """`t[n]`, or a loop over `tf.range(n)`, which is built in the graph whatever `n` is."""
        code = self.code
        if isinstance(node, ast.Call) and len(arguments(node)) == 1 and code.library_name(node) == "tf.range":
            return isinstance(code.parent(node), ast.For)
        wholes = _known(code, node.value) if isinstance(node, ast.Subscript) else []
        return bool(wholes) and all(isinstance(each, Tensor) and not each.nested for each in wholes)

    def _decides(self, node: ast.AST) -> bool:
        return any(child is getattr(parent, "test", None) for child, parent in self.code.steps(node))

    def _beside(self, node: ast.expr, operands: list[ast.expr]) -> None:
        typed = next(filter(None, (self._typed_like(each) for each in operands if each is not node)), None)
        if typed is None:
            raise Refusal(f"the type that {self.code.quote(node)} must have is not known ({self.code.line(node)})")
        self.casts.append((node, typed))

    def _typed_like(self, node: ast.expr) -> ast.expr | None:
        """A named tensor that has the same type as an expression."""
        code, value = self.code, self.code.value(node)
        if is_dotted(node):
            is_parameter = isinstance(node, ast.Name) and isinstance(code.variable(node).bindings[0], ast.arg)
            typed = [isinstance(each, Tensor) or (is_parameter and _is_array(each)) for each in _known(code, node)]
            return node if not isinstance(value, Unknown) and typed and all(typed) else None
        if isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Add, ast.Sub, ast.Mult, ast.MatMult)):
            return self._typed_like(node.left) or self._typed_like(node.right)
        keeps_type = families.UNARY | trait("first-input-types")
        if isinstance(node, ast.Call) and node.args and families.name_of(code, node) in keeps_type:
            return self._typed_like(node.args[0]) if code.library_name(node).startswith("tf.") else None
        return None


def relax_shapes(code: Code, target: Target) -> Proposal:
    traced = target.event.subject if target.event else None
    if not isinstance(traced, Traced) or getattr(target.fact, "new", "shape") != "shape":
        raise Refusal
    code.open(traced.site.unit)
    made, function = traced.site.node, _function_in(traced)
    if (
        function is None
        or not isinstance(made, ast.expr)
        or "tf.function" not in (code.external(made), code.library_name(made))
    ):
        raise Refusal("the function, or the `tf.function` that wraps it, is not in sight")
    if isinstance(made, ast.Call) and (
        spreads(made) or any(each.arg in trait("compiling-keywords") for each in made.keywords)
    ):
        raise Refusal("XLA compiles the function anew for each shape, so only padding helps")
    code.open(function.unit)
    if read := next((each for each in reach_from(code, function.node).nodes if _reads_a_size(code, each)), None):
        raise Refusal(f"{code.quote(read)} ({code.line(read)}) needs a size that a more general trace leaves unknown")
    # A release that was not measured may be older than the newer of the two names.
    options = ["reduce-retracing"] * code.program.costs.exact + ["experimental-relax-shapes"]
    if (cure := code.program.costs.first_cure("retrace-on-shape", *options)) is None:
        raise Refusal("this TensorFlow cannot make a trace more general by itself")
    option, changes = building.keyword(cure.replace("-", "_"), cst.Name("True")), Changes(code, made)
    if isinstance(made, ast.Call):
        changes.add_to(made, [option])
    else:
        changes.update(made, lambda node: cst.Call(node, [option]))
    return proposal(f"Give the function `{cure.replace('-', '_')}=True`", changes.edits(), [_ANY_SIZE])


def _reads_a_size(code: Code, node: ast.AST) -> bool:
    """A static size of a tensor. Any may be the one that varies, but for a variable's."""
    if isinstance(node, ast.Attribute) and node.attr in trait("static-shapes") and not code.external(node):
        return getattr(code.value(node.value), "kind", "") != "variable"
    if not isinstance(node, ast.Call) or code.name_of(node) not in trait("static-size-functions"):
        return False
    given = [code.value(each) for each in node.args[:1]]
    return any(isinstance(each, (Unknown, Plain)) or (isinstance(each, Tensor) and not each.nested) for each in given)
