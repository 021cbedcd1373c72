"""Whether the names in an expression stand for the same things on every turn of a loop."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Collection

from tfleaklint.analysis.flow import order, purity
from tfleaklint.analysis.flow.aliases import sure_change_to
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import definition_chain, is_setting, may_be_missing
from tfleaklint.analysis.flow.meanwhile import meanwhile
from tfleaklint.analysis.flow.origins import is_field, is_listed
from tfleaklint.analysis.flow.reach import reach_of
from tfleaklint.analysis.flow.sharing import Role, is_fixed
from tfleaklint.analysis.flow.tree import (
    FUNCTIONS,
    Assignment,
    Variable,
    built_by,
    is_dotted,
    last_name,
    names_assigned,
    sole_target,
)
from tfleaklint.analysis.resources import Graph
from tfleaklint.analysis.values import (
    Bound,
    Class,
    External,
    Function,
    Generator,
    Instance,
    Mapping,
    Module,
    Sequence,
    Tensor,
    Unknown,
    integer_of,
)
from tfleaklint.fixes.safety.effects import BuildEffects
from tfleaklint.fixes.safety.objects import require_steady_object
from tfleaklint.fixes.verdicts import Doubt, Refusal
from tfleaklint.knowledge import is_tensorflow, trait

_DIVISIONS = (ast.Div, ast.FloorDiv, ast.Mod)
_ATTRIBUTE_SETTERS = sorted(trait("attribute-setters"))


class Invariance:
    """`add` raises a `Refusal` for an expression that changes."""

    def __init__(self, code: Code, loop: ast.AST, holes: Collection[ast.AST] = ()) -> None:
        self.code = code
        self.loop = loop
        self.reach = reach_of(code, loop)
        self.meanwhile = meanwhile(code, loop)
        self.effects = BuildEffects(code, holes)
        self.doubts: list[Doubt] = []
        self.doubted: list[ast.expr] = []
        self.operands: list[ast.expr] = []
        self.needs: list[Assignment] = []
        """The loop's own assignments on which it rests, each of them the same on every turn."""
        self.fragile = False
        """It may fail where the program would not have evaluated it."""
        self.settled_in: ast.If | None = None
        """The block that builds one of its operands on the first turn, so that it cannot come earlier."""

    def add(self, expression: ast.AST) -> Invariance:
        known = len(self.effects.helpers)
        self.effects.add(expression)
        self.fragile |= bool(self.effects.savers) and _may_have_no_variables(self.code)
        for holder in (expression, *self.effects.helpers[known:]):
            for part in holder.body if isinstance(holder, FUNCTIONS) else [holder]:
                self._check(part, holder)
        return self

    def _check(self, node: ast.AST, holder: ast.AST) -> None:
        """Names that `holder` binds for itself are its own affair."""
        if node in self.effects.holes:
            return
        if isinstance(node, ast.Name):
            self._name(node, holder)
        elif isinstance(node, ast.Attribute):
            self._attribute(node)
        self.fragile |= self._may_raise(node)
        for child in ast.iter_child_nodes(node):
            self._check(child, holder)
        if isinstance(node, (ast.Name, ast.Attribute)) and self._is_operand(node, holder):
            self._operand(node)
        if isinstance(node, (ast.Name, ast.Attribute)) and isinstance(node.ctx, ast.Load):
            self._prove_unchanged(node, holder)

    def _prove_unchanged(self, node: ast.Name | ast.Attribute, holder: ast.AST) -> None:
        """Nothing that runs between turns may be able to change an object, or the attribute that holds it."""
        code, parent, value = self.code, self.code.parent(node), self.code.value(node)
        if isinstance(node, ast.Name) and code.within(code.variable(node).scope, holder):
            return
        is_called = getattr(parent, "func", None) is node
        if isinstance(value, (Function, Bound)) or (
            is_called and (isinstance(node, ast.Attribute) or code.external(node))
        ):
            return
        is_owner = isinstance(parent, ast.Attribute) and is_field(code, parent)
        if is_fixed(code, node) or (isinstance(parent, ast.Attribute) and code.external(node) and not is_owner):
            return
        if isinstance(parent, ast.Attribute) and isinstance(value, Class) and not is_owner:
            return
        place = self.meanwhile.change_to(node, Role.OWNER if is_owner else Role.ITSELF)
        if place := place or (None if is_owner else self._call_of_own_library(node)):
            self._doubt(
                parent if is_owner and isinstance(parent, ast.expr) else node,
                f"{code.quote(place)} ({code.line(place)}) can reach it",
            )

    def _call_of_own_library(self, node: ast.expr) -> ast.AST | None:
        """A library's functions may change its own objects, as `warnings.simplefilter` does `warnings.filters`."""
        code, name = self.code, self.code.external(node)
        if not name or is_setting(code, node) or last_name(node).isupper() or is_listed(name, "steady-objects"):
            return None
        package = name.partition(".")[0] + "."
        return next((each for each in self.reach.calls if code.library_name(each).startswith(package)), None)

    def _is_operand(self, node: ast.Name | ast.Attribute, holder: ast.AST) -> bool:
        code, parent = self.code, self.code.parent(node)
        if not is_dotted(node) or (isinstance(parent, ast.Call) and parent.func is node):
            return False
        if isinstance(node, ast.Name) and code.within(code.variable(node).scope, holder):
            return False
        if isinstance(code.value(node), (External, Module, Instance)) and not is_setting(code, node):
            return False
        if isinstance(parent, ast.Attribute) and not isinstance(code.value(node), Tensor):
            return not is_setting(code, parent)
        return True

    def _name(self, node: ast.Name, holder: ast.AST) -> None:
        code, variable = self.code, self.code.variable(node)
        if code.within(variable.scope, holder):
            # In Python 2 a list comprehension's variable outlives it.
            if isinstance(variable.scope, ast.ListComp) and self._is_named_outside(variable):
                raise Refusal(f"in Python 2 the comprehension also sets `{node.id}` around it")
            return
        inside = [each for each in variable.bindings if code.within(each, self.loop)]
        home = code.tree(node).namespace(variable.scope)
        for binding in variable.bindings:
            if code.namespace(binding) is not home:
                self._written_elsewhere(node, binding)
        if home is not code.namespace(self.loop):
            self._rebound_around(node, variable)
        if isinstance(variable.scope, ast.Module):
            self._module_name(node, variable)
        if inside:
            self._bound_in_loop(node, inside)
        elif variable.bindings:
            place = self.loop if code.tree(node) is code.tree(self.loop) else node
            self.fragile |= not order.is_bound_at(code, variable, place)
        elif not hasattr(builtins, node.id) and not isinstance(code.value(node), External):
            self.fragile = True

    def _rebound_around(self, node: ast.Name, variable: Variable) -> None:
        """The scope around a generator, or around a thread's function, goes on while the loop runs."""
        code = self.code
        if len(variable.bindings) > 1 and self.meanwhile.is_open:
            self._doubt(node, f"{code.line(variable.bindings[-1])} can rebind it while the loop runs")

    def _is_named_outside(self, variable: Variable) -> bool:
        tree = self.code.tree(variable.scope)
        return tree.source.python2 and (self.code.namespace(variable.scope), variable.name) in tree.variables

    def _module_name(self, node: ast.Name, variable: Variable) -> None:
        for store in self.code.attribute_stores(node.id):
            if isinstance(self.code.value(store.value), (Module, Unknown, External)):
                self._written_elsewhere(node, store)
        is_code = isinstance(self.code.value(node), (External, Module, Function, Class))
        if not is_code and (place := self.meanwhile.rebinding_of(variable)):
            self._doubt(node, f"{self.code.quote(place)} ({self.code.line(place)}) runs code that can rebind it")
        if way := self.reach.reflection(*trait("name-setters")):
            self._doubt(node, f"`{way}` can rebind it")

    def _written_elsewhere(self, node: ast.expr, store: ast.AST) -> None:
        code = self.code
        if store in self.reach.nodes:
            raise Refusal(f"{code.quote(node)} is rebound while the loop runs ({code.line(store)})")
        if self.meanwhile.may_run(store):
            self._doubt(node, f"{code.line(store)} can rebind it while the loop runs")

    def _bound_in_loop(self, node: ast.Name, inside: list[ast.AST]) -> None:
        code = self.code
        reaching = [each for each in inside if order.may_reach(code, each, node)] or inside
        if any(code.builds(code.statement(each)) for each in reaching) and (last := order.last_set(code, node)):
            reaching = [last]
        assignment = code.statement(reaching[0])
        changes = Refusal(f"`{node.id}` changes from turn to turn")
        if len(reaching) > 1 or not isinstance(assignment, Assignment) or reaching[0] not in names_assigned(assignment):
            raise changes
        if isinstance(assignment, ast.AugAssign) and not code.builds(assignment):
            raise changes
        if isinstance(assignment, ast.Assign) and (guard := self._settling_block(assignment, node)):
            self.settled_in = guard
        elif not order.dominates(code, reaching[0], node):
            raise changes
        elif assignment not in self.needs:
            try:
                self.add(built_by(assignment))
            except Refusal as refusal:
                raise refusal if code.holds_op(built_by(assignment)) else changes from None
            self.needs.append(assignment)

    def _settling_block(self, assignment: ast.Assign, read: ast.Name) -> ast.If | None:
        code, guard = self.code, order.first_use_guard(self.code, assignment)
        test = guard.test if guard else None
        flag = test.left if isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Is) else None
        if guard is None or not isinstance(flag, ast.Name) or assignment not in guard.body or guard.orelse:
            return None
        stores = [each for each in code.variable(flag).bindings if code.within(each, self.loop)]
        settles = len(stores) == 1 and code.parent(stores[0]) in guard.body
        return guard if settles and order.precedes(code, guard, read) else None

    def _attribute(self, node: ast.Attribute) -> None:
        code, owner = self.code, self.code.value(node.value)
        is_librarys = isinstance(owner, Tensor) or getattr(owner, "spelling", "").startswith(("tensorflow", "keras"))
        patched = is_librarys and any(last_name(each.value) != "self" for each in code.attribute_stores(node.attr))
        is_called = getattr(code.parent(node), "func", None) is node
        if isinstance(owner, Graph) and not is_called:
            raise Refusal(f"{code.quote(node)} changes as the graph grows")
        patched |= isinstance(owner, Tensor) and not is_called and bool(self.reach.reflection(*_ATTRIBUTE_SETTERS))
        if is_librarys and (not patched or node.attr in trait("steady-tensor-attributes")):
            return
        decorated = any(isinstance(each, FUNCTIONS) and each.decorator_list for each in code.definitions(node.attr))
        decorated |= _is_descriptor(code, owner, node.attr)
        if decorated and not code.function_called(code.parent(node) or node):
            raise Refusal(f"{code.quote(node)} may be a property, which runs code each time")
        for hook in ("__getattr__", "__getattribute__"):
            if isinstance(owner, Instance) and owner.cls and owner.cls.find(hook):
                raise Refusal(f"{code.quote(node)} may run `{hook}` each time")
        stores = code.attribute_stores(node.attr)
        for store in stores:
            if not sets_up_new_object(code, store) and not _is_other_class(code, owner, store):
                self._written_elsewhere(node, store)
        if isinstance(owner, Module) and owner.path:
            self._attribute_of_module(node, owner)
        elif stores:
            self.fragile |= not order.is_set_by_constructor(code, node.attr)
        self.fragile |= may_be_missing(code, node.value)
        if way := self.reach.reflection(*_ATTRIBUTE_SETTERS):
            self._doubt(node, f"`{way}` can rebind it")

    def _attribute_of_module(self, node: ast.Attribute, module: Module) -> None:
        if self.reach.reflection("reload"):
            self._doubt(node, "`reload` can rebind it")
        for unit in self.code.program.units:
            if unit.path == module.path and node.attr in unit.shared_names:
                tree = self.code.open(unit)
                for binding in tree.look_up(node.attr, unit.source.tree).bindings:
                    if self.code.namespace(binding) is not unit.source.tree:
                        self.fragile = True
                        self._written_elsewhere(node, binding)

    def _operand(self, node: ast.Name | ast.Attribute) -> None:
        code = self.code
        self.operands.append(node)
        self.fragile |= may_be_missing(code, node) or _may_not_fit(code, node)
        if any(last_name(each) == "get_collection_ref" for each in definition_chain(code, node)):
            raise Refusal(f"{code.quote(node)} is the graph's own list, which grows with the collection")
        if isinstance(code.value(node), Generator) or any(
            isinstance(each, ast.GeneratorExp) or code.library_name(each) in purity.ONE_PASS
            for each in definition_chain(code, node)
        ):
            raise Refusal(f"{code.quote(node)} is used up as it is read")
        if self.reach.reflection("set_shape"):
            self._doubt(node, "the loop calls `set_shape`")
        if place := sure_change_to(code, node, self.reach):
            raise Refusal(f"{code.quote(node)} is changed in place while the loop runs ({code.line(place)})")
        require_steady_object(code, node, self.reach)

    def _doubt(self, node: ast.expr, cause: str) -> None:
        name = self.code.quote(node)
        self.doubted.append(node)
        self.doubts.append(Doubt(f"{name} may change: {cause}", f"{name} is the same on every turn"))

    def _may_raise(self, node: ast.AST) -> bool:
        """Whether plain Python in the expression fails for some values, such as those that leave a loop empty."""
        code = self.code
        if code.builds(node):
            return False
        if isinstance(node, ast.BinOp) and isinstance(node.op, _DIVISIONS):
            return not isinstance(node.right, ast.Constant)
        if isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Slice):
            whole, index = code.value(node.value), integer_of(code.value(node.slice))
            if code.builds(node.value) or not isinstance(node.slice, ast.Constant):
                return not code.builds(node.value)
            if isinstance(whole, Sequence) and whole.items is not None and index is not None:
                return index >= len(whole.items) or len(list(definition_chain(code, node.value))) > 2
            return not (isinstance(whole, Mapping) and self._has_key(node.value, node.slice.value))
        if isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Pow, ast.LShift, ast.RShift)):
            return not isinstance(getattr(node.right, "value", None), int) or not isinstance(node.right, ast.Constant)
        is_python = (
            isinstance(node, ast.Call) and not is_tensorflow(code.library_name(node)) and not code.function_called(node)
        )
        return is_python and code.name_of(node) not in trait("infallible-functions")

    def _has_key(self, mapping: ast.expr, key: object) -> bool:
        made = [each for each in definition_chain(self.code, mapping) if not is_dotted(each)]
        return bool(made) and all(
            isinstance(each, ast.Dict) and any(isinstance(k, ast.Constant) and k.value == key for k in each.keys)
            for each in made
        )


def _is_descriptor(code: Code, owner: object, name: str) -> bool:
    member = owner.cls.find(name) if isinstance(owner, Instance) and owner.cls else None
    has_getter = isinstance(member, Instance) and member.cls is not None and member.cls.find("__get__") is not None
    return has_getter or any(last_name(sole_target(code.parent(call))) == name for call in code.calls("property"))


def _may_have_no_variables(code: Code) -> bool:
    """A `Saver` cannot be built in a graph that has none."""
    sites = [each.site for each in code.events if "variables" in each.flags or each.kind == "variable"]
    for site in sites:
        code.open(site.unit)
        tests = (each.test for each in code.lineage(site.node) if isinstance(each, ast.If))
        if all(map(order.is_main_test, tests)):
            return False
    return bool(sites)


def _may_not_fit(code: Code, operand: ast.expr) -> bool:
    """Whether it is a list that may still be empty, or a parameter for which callers give different tensors."""
    made = [each for each in definition_chain(code, operand) if not is_dotted(each)]
    if any(isinstance(each, ast.List) and not each.elts for each in made):
        return True
    bindings = code.variable(operand).bindings if isinstance(operand, ast.Name) else []
    is_parameter = any(isinstance(each, ast.arg) for each in bindings)
    return is_parameter and sum(isinstance(code.value(each), Tensor) for each in made) > 1


def sets_up_new_object(code: Code, store: ast.Attribute) -> bool:
    function = code.namespace(store)
    if not isinstance(function, FUNCTIONS) or function.name != "__init__" or not function.args.args:
        return False
    again = [call for call in code.calls("__init__") if getattr(code.namespace(call), "name", "") != "__init__"]
    return not again and isinstance(store.value, ast.Name) and store.value.id == function.args.args[0].arg


def _is_other_class(code: Code, owner: object, store: ast.Attribute) -> bool:
    """Whether a store is to `self` in a class that has nothing to do with the owner's."""
    holder = code.parent(code.namespace(store))
    if not (isinstance(owner, Instance) and owner.cls and isinstance(holder, ast.ClassDef)) or holder.bases:
        return False
    related = any(each.site.node is holder for each in owner.cls.lineage)
    return not related and last_name(store.value) == "self" and isinstance(store.value, ast.Name)


def may_be_invariant(code: Code, node: ast.AST, loop: ast.AST) -> bool:
    return _doubts_of(code, node, loop) is not None


def is_invariant(code: Code, node: ast.AST, loop: ast.AST) -> bool:
    return _doubts_of(code, node, loop) == []


def _doubts_of(code: Code, node: ast.AST, loop: ast.AST) -> list[Doubt] | None:
    try:
        return Invariance(code, loop).add(node).doubts
    except Refusal:
        return None
