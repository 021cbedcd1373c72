"""Where an object may come from, over every binding and caller, and so whether what a call runs is in sight."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from tfleaklint import knowledge
from tfleaklint.analysis.flow import purity
from tfleaklint.analysis.flow.callgraph import named_by
from tfleaklint.analysis.flow.code import Code, is_quiet_package
from tfleaklint.analysis.flow.definitions import is_self
from tfleaklint.analysis.flow.tree import FUNCTIONS, Variable, arguments, last_name, receiver
from tfleaklint.analysis.shapes import own_nodes
from tfleaklint.analysis.signatures import default_of
from tfleaklint.analysis.values import Bound, Class, Const, Function, Instance, Module, Plain, Tensor
from tfleaklint.knowledge import trait

MOST_ORIGINS = 1500
_FRESH = (ast.Constant, ast.JoinedStr, ast.Compare, ast.UnaryOp, ast.Slice)
Sources = Iterator[ast.AST | None]
"""None stands for something that is not in sight."""


@dataclass
class Origins:
    nodes: dict[ast.AST, None] = field(default_factory=dict)
    libraries: set[str] = field(default_factory=set)
    """The canonical names of the library functions and objects among them."""
    is_whole: bool = True
    """Every one of them is in sight."""


def origins(code: Code, node: ast.AST) -> Origins:
    """All that may have made an object, held it, or been made into it."""
    return code.once(_origins, code.variable(node) if isinstance(node, ast.Name) and not code.external(node) else node)


def _origins(code: Code, start: ast.AST | Variable) -> Origins:
    found = Origins()
    pending: list[ast.AST | None] = list(given_to(code, start)) if isinstance(start, Variable) else [start]
    while pending:
        node = pending.pop()
        if node is None or len(found.nodes) > MOST_ORIGINS:
            found.is_whole = False
        elif node not in found.nodes:
            found.nodes[node] = None
            if name := code.external(node):
                found.libraries.add(name)
            if not name or not isinstance(node, (ast.Name, ast.Attribute)):
                pending += sources(code, node)
    return found


def sources(code: Code, node: ast.AST) -> Sources:
    """One step back from an expression. A container stands for its items too, and a function for its results."""
    if is_fresh(code, node):
        return
    if isinstance(node, ast.Name):
        yield from code.once(_given_to, code.variable(node))
    elif isinstance(node, ast.Attribute):
        yield from _kept_as(code, node)
    elif isinstance(node, ast.Call):
        yield node.func
        if not isinstance(code.value(node.func), (Function, Bound, Class)):
            yield from arguments(node)
    elif isinstance(node, FUNCTIONS):
        yield from node.decorator_list
        results = (each for each in own_nodes(node) if isinstance(each, (ast.Return, ast.Yield, ast.YieldFrom)))
        yield from (each.value for each in results if each.value)
    elif isinstance(node, ast.ClassDef):
        yield from (*node.bases, *node.decorator_list)
    elif isinstance(node, ast.Yield):
        yield None
    else:
        skipped = [getattr(node, name, None) for name in ("slice", "test", "target")]
        yield from (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr) and each not in skipped)


def is_fresh(code: Code, node: ast.AST) -> bool:
    """Whether it gives a new object that shares nothing with what it was made from."""
    if isinstance(node, _FRESH) or node in code.runs:
        return True
    if isinstance(node, ast.BinOp):
        return isinstance(code.value(node), (Const, Plain, Tensor))
    if not isinstance(node, ast.Call):
        return False
    if name := code.library_name(node):
        copies = name.startswith("numpy.") and name in trait("copying-functions") and not node.keywords
        copies = copies and all(code.external(each) != "builtins.object" for each in node.args)
        if copies or is_listed(name, "fresh-functions"):
            return True
    return purity.builds_tensors(code, node)


def is_listed(name: str, listing: str) -> bool:
    """Whether a trait has a dotted name, or a module or class that holds it."""
    parts = name.split(".")
    return any(".".join(parts[:end]) in trait(listing) for end in range(1, len(parts) + 1))


def given_to(code: Code, variable: Variable) -> Sources:
    """All that a variable is bound to, and that is put into it under its own name."""
    if not variable.bindings:
        yield from _of_modules(code, variable.name)
    for binding in variable.bindings:
        if isinstance(binding, ast.arg):
            yield from _passed(code, binding)
        elif isinstance(binding, ast.alias):
            yield from _of_modules(code, binding.name, is_module=isinstance(code.parent(binding), ast.Import))
        elif isinstance(binding, (*FUNCTIONS, ast.ClassDef)):
            yield binding
        else:
            yield from _stored(code, binding)
    for read in variable.reads:
        yield from put_into(code, read)


def _given_to(code: Code, variable: Variable) -> list[ast.AST | None]:
    return list(given_to(code, variable))


def put_into(code: Code, container: ast.AST) -> Sources:
    parent = code.parent(container)
    if isinstance(parent, ast.Subscript) and parent.value is container and isinstance(parent.ctx, ast.Store):
        yield from _stored(code, parent)
    elif isinstance(parent, ast.Attribute) and parent.attr in trait("collecting-methods") | trait("container-changers"):
        call = code.parent(parent)
        yield from arguments(call) if isinstance(call, ast.Call) and call.func is parent else ()


def _stored(code: Code, target: ast.AST) -> Sources:
    for child, holder in code.steps(target):
        if isinstance(holder, (ast.For, ast.AsyncFor, ast.comprehension)):
            yield holder.iter
        elif isinstance(holder, ast.withitem):
            yield holder.context_expr
        elif isinstance(holder, ast.Match):
            yield holder.subject
        elif isinstance(holder, (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.NamedExpr)):
            owner = code.parent(holder)
            if isinstance(owner, ast.ClassDef) and isinstance(holder, ast.AnnAssign):  # A dataclass's field.
                yield from (each for call in code.calls(owner.name) for each in arguments(call))
            if holder.value is not None:
                yield _matching(child, target, holder.value)
        elif not isinstance(holder, ast.stmt):
            continue
        return


def _matching(targets: ast.AST, target: ast.AST, value: ast.expr) -> ast.expr:
    """`b` for `y` in `x, y = a, b`."""
    if isinstance(targets, ast.Tuple) and isinstance(value, ast.Tuple) and len(targets.elts) == len(value.elts):
        pairs = dict(zip(targets.elts, value.elts, strict=True))
        if not any(isinstance(each, ast.Starred) for pair in pairs.items() for each in pair):
            return next((each for name, each in pairs.items() if name is target), value)
    return value


def _passed(code: Code, parameter: ast.arg) -> Sources:
    function = code.namespace(parameter)
    if is_self(code, parameter):
        yield code.parent(function)
        return
    calls = code.call_sites(function)
    if not calls or not isinstance(function, FUNCTIONS) or code.is_handed_on(function):
        yield None
    if isinstance(function, (*FUNCTIONS, ast.Lambda)):
        yield from filter(None, [default_of(function.args, parameter)])
        for call in calls:
            bound = code.bound(call, function)
            given = bound.get(parameter)
            yield from [given] if given else (each for each in arguments(call) if each not in bound.values())


def module_variables(code: Code, name: str) -> list[Variable]:
    found = (tree.variables.get((tree.source.tree, name)) for tree in code.trees_with(name))
    return [each for each in found if each is not None]


def _of_modules(code: Code, name: str, *, is_module: bool = False) -> Sources:
    """What an import of a name may bring."""
    stem = name.rpartition(".")[2]
    if stem in code.module_names:
        return
    own = [each for variable in module_variables(code, name) for each in variable.bindings]
    own = [each for each in own if not isinstance(each, ast.alias) and not is_module]
    if not own:
        yield None
    for binding in own:
        yield from [binding] if isinstance(binding, (*FUNCTIONS, ast.ClassDef)) else _stored(code, binding)


def _kept_as(code: Code, node: ast.Attribute) -> Sources:
    yield from code.once(_fields, node.attr)
    yield from named_by(code, node)
    if isinstance(code.value(node.value), Module):
        yield from _of_modules(code, node.attr)
    elif not is_field(code, node):
        yield node.value
    elif is_namespace(code, node.value):
        yield from (each.value for each in code.keywords(node.attr))


def _fields(code: Code, name: str) -> list[ast.AST | None]:
    stores = [*code.attribute_stores(name), *_class_variables(code, name)]
    filled = [each for read in code.attribute_reads(name) for each in put_into(code, read)]
    return [each for store in stores for each in _stored(code, store)] + filled


def _class_variables(code: Code, name: str) -> list[ast.AST]:
    variables = (each for tree in code.trees_with(name) for each in tree.class_variables.get(name, ()))
    return [binding for each in variables for binding in each.bindings if isinstance(binding, ast.Name)]


def is_field(code: Code, node: ast.Attribute) -> bool:
    """Whether only a store that names it, or reflection, sets an attribute. A library's object sets its own."""
    owner, value = node.value, code.value(node.value)
    if isinstance(value, Module) or is_namespace(code, owner):
        return True
    is_own = isinstance(value, (Instance, Class))
    is_own |= isinstance(owner, ast.Name) and any(is_self(code, each) for each in code.variable(owner).bindings)
    return is_own and bool(
        code.once(_fields, node.attr) or code.definitions(node.attr) or code.attribute_stores(node.attr)
    )


def is_namespace(code: Code, node: ast.AST) -> bool:
    """Whether it is a library's bare holder of attributes, as parsed options are."""
    if name := code.external(node):
        return is_listed(name, "namespaces") and name.endswith("FLAGS")
    if not isinstance(node, ast.Name):
        return False
    made = code.once(_given_to, code.variable(node))
    return bool(made) and all(each is not None and _makes_namespace(code, each, 4) for each in made)


def _makes_namespace(code: Code, node: ast.AST, patience: int) -> bool:
    if isinstance(node, ast.Call) and not code.function_called(node):
        return last_name(node) in trait("namespace-makers") and not code.definitions(last_name(node))
    if isinstance(node, ast.Attribute) or not patience:
        return bool(code.external(node)) and is_namespace(code, node)
    earlier = list(sources(code, node)) if isinstance(node, (ast.Name, ast.Call, *FUNCTIONS)) else []
    return bool(earlier) and all(each is not None and _makes_namespace(code, each, patience - 1) for each in earlier)


def is_known(name: str) -> bool:
    """Whether a library is one of which we know that it changes only what it is given."""
    return (is_quiet_package(name) or knowledge.is_tensorflow(name)) and not is_listed(name, "dynamic-functions")


def is_in_sight(code: Code, call: ast.Call) -> bool:
    """Whether all that a call may run is the program's own code, or a known library's."""
    if call in code.runs or call in code.ops or code.is_library_method(call.func):
        return True
    if name := code.library_name(call):
        return is_known(name) or is_listed(name, "looks-up-by-name")
    made = origins(code, call.func)
    return made.is_whole and all(map(is_known, made.libraries))


def is_dynamic(code: Code, call: ast.Call) -> bool:
    """Whether a call may run any function of the program, or code that is loaded for the purpose."""
    if is_in_sight(code, call):
        return False
    names = [name] if (name := code.library_name(call)) else origins(code, call.func).libraries
    return any(is_listed(each, "dynamic-functions") for each in names)


def own_targets(code: Code, call: ast.Call) -> list[ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda]:
    """The program's own functions that a call may bind its arguments to."""
    if call in code.runs or code.library_name(call) or code.is_library_method(call.func):
        return []
    found = dict.fromkeys(named_by(code, call.func) if isinstance(call.func, (ast.Name, ast.Attribute)) else [])
    candidates: list[ast.AST] = [*found]
    if not found or (receiver(call) and code.attribute_stores(last_name(call))):
        candidates += (
            origins(code, call.func).nodes if not receiver(call) or code.attribute_stores(last_name(call)) else ()
        )
    if function := code.function_called(call):
        candidates.append(function.node)
    if any(isinstance(each, ast.ClassDef) for each in candidates):
        made, classes = code.value(call.func), [each for each in candidates if isinstance(each, ast.ClassDef)]
        bodies = [each.site.node for each in made.lineage] if isinstance(made, Class) else classes
        members = (each for cls in bodies for each in getattr(cls, "body", ()))
        candidates += [each for each in members if getattr(each, "name", "") in ("__init__", "__call__")]
    return [each for each in dict.fromkeys(candidates) if isinstance(each, (*FUNCTIONS, ast.Lambda))]
