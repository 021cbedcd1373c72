"""What becomes of an op once it is built. One op can stand in for many only if nothing tells them apart."""

from __future__ import annotations

import ast

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.order import dominates, may_reach
from tfleaklint.analysis.flow.tree import COMPREHENSIONS, FUNCTIONS, is_none, last_name, receiver, spreads
from tfleaklint.analysis.values import External, Tensor
from tfleaklint.knowledge import trait

_CARRIERS = (ast.List, ast.Tuple, ast.Starred, ast.IfExp, ast.BinOp)
_LITERALS = (ast.List, ast.Dict)
_RUNNING_METHODS = trait("running-methods")
_PARTS = trait("tensor-parts")
_LIST_CHANGERS = trait("container-changers")
_MEASURES = trait("static-measures")


class Uses:
    def __init__(self, code: Code, node: ast.AST, loop: ast.AST | None) -> None:
        self.code = code
        self.runs: list[ast.Call] = []
        self.ops: list[ast.AST] = []
        """The ops that are built on it."""
        self.kept: ast.AST | None = None
        """Where those of several turns may come together."""
        self.lost: ast.AST | None = None
        """Where it goes out of sight."""
        self.inspected: ast.AST | None = None
        """Where its name or its identity is looked at."""
        self.altered: ast.AST | None = None
        """Where the tensor object itself is changed, as by `set_shape`."""
        self.measured = False
        """Its static shape is read."""
        self.fed = False
        self.keyed = False
        """It may become a key, so that copies which were several entries would be one."""
        self.unseen_op: ast.AST | None = None
        """An operator on a part of it, which the analysis did not know for an op."""
        self._loop = loop
        self._innermost = next(iter(code.loops_around(node)), None)
        self._first = code.parent(node)
        self._done: set[ast.AST] = set()
        self._calls: dict[ast.AST, list[ast.Call]] = {}
        self._follow(node)

    def _follow(self, node: ast.AST) -> None:
        if node in self._done:
            return
        self._done.add(node)
        code, parent = self.code, self.code.parent(node)
        if isinstance(parent, ast.keyword):
            parent = code.parent(parent)
        self.measured |= _is_taken_apart(code, node, parent)
        if isinstance(node, ast.AugAssign):
            self._updated(node)
        elif isinstance(parent, ast.Call):
            self._passed(node, parent)
        elif isinstance(parent, ast.Attribute):
            self._member(parent)
        elif parent is not None and code.builds(parent):
            self._built_on(parent)
        elif isinstance(parent, ast.Assign):
            for target in parent.targets:
                self._bound(target, is_first=parent is self._first and len(parent.targets) == 1)
        elif isinstance(parent, ast.AnnAssign):
            self._bound(parent.target, is_first=parent is self._first)
        elif isinstance(parent, (ast.For, ast.comprehension)):
            self._bound(parent.target, is_first=False)
        elif isinstance(parent, ast.Return) and code.namespace(parent) in self._calls:
            for call in self._calls[code.namespace(parent)]:
                self._follow(call)
        elif parent is not None:
            self._held(node, parent)

    def _held(self, node: ast.AST, parent: ast.AST) -> None:
        if isinstance(parent, ast.Dict) and node in parent.keys:
            self.fed = True
        elif isinstance(parent, ast.Subscript) and node is parent.slice:
            self.inspected = parent
        elif isinstance(parent, ast.Subscript) and not isinstance(parent.ctx, ast.Load):
            return
        elif isinstance(parent, (*_CARRIERS, ast.Dict, ast.Subscript)):
            if (
                isinstance(node, ast.Attribute)
                and node.attr in _PARTS
                and isinstance(parent, (ast.BinOp, ast.Subscript))
            ):
                self.unseen_op = parent
            self._follow(parent)
        elif isinstance(parent, COMPREHENSIONS):
            self.keyed |= isinstance(parent, ast.SetComp) or node is getattr(parent, "key", None)
            self.kept = self.kept or (parent if parent is self._innermost else None)
            self._follow(parent)
        elif isinstance(parent, ast.Compare):
            self.inspected = self.inspected or (None if is_none(parent.comparators[0]) else parent)
        elif isinstance(parent, ast.FormattedValue):
            self.inspected = parent
        elif not isinstance(parent, ast.Expr):
            self.lost = parent

    def _built_on(self, op: ast.AST) -> None:
        self.ops.append(op)
        event = self.code.ops.get(op)
        if event is not None and "collection" in event.flags:
            self.kept = op
        self._follow(op)

    def _updated(self, update: ast.AugAssign) -> None:
        """`total += op` gathers the ops of many turns, unless each turn starts `total` anew."""
        code, target = self.code, update.target
        if isinstance(target, ast.Name) and code.builds(update):
            starts = (each for each in code.variable(target).bindings if isinstance(code.parent(each), ast.Assign))
            anew = (each for each in starts if code.loops_around(each) == code.loops_around(update))
            if any(dominates(code, each, target) for each in anew):
                self._named(target, is_first=False)
                return
        self.kept = self.lost = update

    def _member(self, attribute: ast.Attribute) -> None:
        call = self.code.parent(attribute)
        called = isinstance(call, ast.Call) and call.func is attribute
        if isinstance(call, ast.Call) and called and attribute.attr in _RUNNING_METHODS:
            self.runs.append(call)
        elif call is not None and called and self.code.builds(call):
            self._built_on(call)
        elif attribute.attr in _PARTS:
            self._follow(attribute)
        elif attribute.attr in _MEASURES:
            self.measured = True
        elif attribute.attr not in ("append", "extend"):
            self.inspected = attribute
            self.altered = attribute if attribute.attr == "set_shape" else self.altered

    def _passed(self, node: ast.AST, call: ast.Call) -> None:
        code, holder = self.code, receiver(call)
        if call in code.runs:
            if code.runs[call].fetches is node:
                self.runs.append(call)
            else:
                self.lost = call
        elif code.function_called(call) is not None:
            self._into_function(node, call)
        elif code.builds(call):
            self._built_on(call)
        elif last_name(call) in ("append", "extend") and isinstance(holder, ast.Name):
            self._collected(holder)
        elif code.library_name(call) in trait("identity-showers"):
            self.inspected = call
        elif code.library_name(call) in trait("repacking-functions"):
            self.keyed |= code.library_name(call) == "builtins.dict" and node in call.args
            self._follow(call)
        elif code.library_name(call) != "builtins.len":
            self.lost = call

    def _into_function(self, node: ast.AST, call: ast.Call) -> None:
        code, function = self.code, self.code.function_called(call)
        definition = function.node if function else None
        if not isinstance(definition, FUNCTIONS) or spreads(call) or len(code.definitions(definition.name)) != 1:
            self.lost = call
            return
        parameter = code.parameter_for(node, call)
        if parameter is None:
            self.lost = call
            return
        self._calls.setdefault(definition, []).append(call)
        self._bound(parameter, is_first=False)
        if code.builds(call):
            self._built_on(call)

    def _collected(self, holder: ast.Name) -> None:
        code, variable = self.code, self.code.variable(holder)
        made = [code.parent(each) for each in variable.bindings]
        if not made or not all(isinstance(each, ast.Assign) and isinstance(each.value, _LITERALS) for each in made):
            self.kept = self.lost = holder
            return
        anew = (each for each in variable.bindings if self._innermost in code.loops_around(each))
        if not any(dominates(code, each, holder) for each in anew):
            self.kept = holder
        for read in variable.reads:
            self._follow(read)

    def _bound(self, target: ast.AST, *, is_first: bool) -> None:
        code = self.code
        if isinstance(target, (ast.Tuple, ast.List)):
            for part in target.elts:
                self._bound(part, is_first=is_first)
            return
        if isinstance(target, (ast.Name, ast.arg)):
            self._named(target, is_first=is_first)
        elif isinstance(target, ast.Subscript) and isinstance(target.value, ast.Name):
            self._collected(target.value)
        elif isinstance(target, ast.Attribute) and not code.uses("getattr", "__dict__", "vars"):
            self.kept = target
            for read in code.attribute_reads(target.attr):
                if not isinstance(code.value(read), External):
                    self._follow(read)
        else:
            self.kept = self.lost = target

    def _named(self, target: ast.Name | ast.arg, *, is_first: bool) -> None:
        code = self.code
        variable = code.variable(target)
        for each in variable.bindings:
            if isinstance(update := code.parent(each), ast.AugAssign) and each is not target:
                if code.builds(update) and dominates(code, target, each):
                    self._built_on(update)
                elif not code.builds(update) or may_reach(code, target, each):
                    self.kept = self.lost = each
        for read in variable.reads:
            if not may_reach(code, target, read):
                continue
            # After the loop, the first name holds one op, the last. Any other name may hold an earlier one.
            afterwards = (
                is_first
                and code.namespace(read) is code.namespace(target)
                and self._loop not in set(code.lineage(read))
            )
            if not afterwards and not dominates(code, target, read):
                self.kept = self.kept or read
            self._follow(read)


def _is_taken_apart(code: Code, node: ast.AST, parent: ast.AST | None) -> bool:
    """Whether Python goes through a tensor's rows, of which it needs the static number."""
    value = code.value(node)
    if not isinstance(value, Tensor) or value.nested or parent is None:
        return False
    is_unpacked = isinstance(parent, ast.Assign) and isinstance(parent.targets[0], (ast.Tuple, ast.List))
    is_listed = code.library_name(parent).startswith("builtins.") and not code.builds(parent)
    return is_unpacked or is_listed or isinstance(parent, (ast.For, ast.comprehension, ast.Starred))


class _Changes(Uses):
    """Follows only the object itself, and not what holds it or is built on it."""

    found: ast.AST | None = None

    def _follow(self, node: ast.AST) -> None:
        code, parent = self.code, self.code.parent(node)
        parent = code.parent(parent) if isinstance(parent, ast.keyword) else parent
        is_stored_into = isinstance(parent, ast.Subscript) and not isinstance(parent.ctx, ast.Load)
        if is_stored_into or (isinstance(parent, ast.Attribute) and parent.attr in _LIST_CHANGERS):
            self.found = parent
        elif isinstance(parent, ast.Return):
            namespace = code.namespace(parent)
            self._calls.setdefault(namespace, code.calls(getattr(namespace, "name", "lambda")))
            super()._follow(node)
        elif isinstance(parent, (ast.Assign, ast.AnnAssign, ast.IfExp)) or (parent and code.function_called(parent)):
            super()._follow(node)

    def _bound(self, target: ast.AST, *, is_first: bool) -> None:
        if isinstance(target, (ast.Name, ast.arg)):
            updates = map(self.code.parent, self.code.variable(target).bindings)
            self.found = next((each for each in updates if isinstance(each, ast.AugAssign)), self.found)
        if isinstance(target, (ast.Name, ast.arg, ast.Attribute, ast.Tuple)):
            super()._bound(target, is_first=is_first)

    def _built_on(self, op: ast.AST) -> None:
        return


class _Itself(Uses):
    def _built_on(self, op: ast.AST) -> None:
        return


def is_fetched_itself(code: Code, node: ast.AST) -> bool:
    return bool(_Itself(code, node, None).runs)


def change_to_result(code: Code, node: ast.AST) -> ast.AST | None:
    """Where the list that an op gives, as `tf.gradients` does, is changed in place."""
    value = code.value(node)
    is_one = isinstance(node, ast.AugAssign) or (isinstance(value, Tensor) and not value.nested)
    return None if is_one else _Changes(code, node, None).found
