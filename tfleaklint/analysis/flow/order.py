"""Which bindings of a name surely come before a place, and which may reach it."""

from __future__ import annotations

import ast
from collections.abc import Set

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.tree import FUNCTIONS, Variable, built_by, is_dotted, last_name, position
from tfleaklint.analysis.interpreter.conditions import AllOf, CacheMiss, Condition, Holds
from tfleaklint.knowledge import trait

EXITS = (ast.Break, ast.Continue, ast.Return, ast.Raise)


def is_exit(node: ast.AST) -> bool:
    return isinstance(node, EXITS) or (isinstance(node, ast.Call) and last_name(node) in trait("process-enders"))


def dominates(code: Code, binding: ast.AST, node: ast.AST) -> bool:
    """Whether every way to `node` passes through the binding."""
    if code.namespace(binding) is not code.namespace(node):
        return False
    if isinstance(binding, ast.arg):
        return True
    holder = next(each for each in code.lineage(binding) if isinstance(each, (ast.stmt, ast.comprehension)))
    if isinstance(holder, ast.comprehension):
        return True
    if isinstance(holder, (ast.For, ast.With)) and any(each in holder.body for each in code.lineage(node)):
        return True
    if isinstance(holder, (ast.For, ast.While, ast.If, ast.Try, ast.Match)):
        return False
    return precedes(code, holder, node)


def precedes(code: Code, statement: ast.AST, node: ast.AST) -> bool:
    """Whether a statement has always run by the time that `node` does."""
    lineage = set(code.lineage(node))
    while True:
        block = code.block(statement)
        if block and any(code.block(each) is block and code.index(each) > code.index(statement) for each in lineage):
            return True
        parent = code.parent(statement)
        if not isinstance(parent, ast.With) or parent in lineage:
            return False
        statement = parent


def may_reach(code: Code, binding: ast.AST, read: ast.AST) -> bool:
    """Whether a read may find the value of this binding, rather than that of another."""
    if code.namespace(binding) is not code.namespace(read):
        return True
    shared = set(code.loops_around(binding)) & set(code.loops_around(read))
    earlier = position(binding) < position(read) and not _is_in_value_of(code, read, binding)
    if not earlier and not shared:
        return False
    for other in code.variable(read).bindings:
        if other is binding or isinstance(code.parent(other), ast.AugAssign) or not dominates(code, other, read):
            continue
        comes_between = earlier and position(other) < position(binding)
        if not comes_between and shared <= set(code.loops_around(other)):
            return False
    return True


def last_set(code: Code, node: ast.Name) -> ast.AST | None:
    """The binding that a name surely had last, where all those of its loop's turn stand in one straight line."""
    loops = code.loops_around(node)
    bindings = [each for each in code.variable(node).bindings if loops and code.within(each, loops[0])]
    earlier = [each for each in bindings if position(code.statement(each)) < position(code.statement(node))]
    return earlier[-1] if earlier and dominates(code, earlier[-1], node) else None


def _is_in_value_of(code: Code, read: ast.AST, binding: ast.AST) -> bool:
    if isinstance(binding, ast.arg):
        return False
    statement = code.statement(binding)
    return isinstance(statement, (ast.Assign, ast.AnnAssign)) and code.within(read, built_by(statement))


def is_bound_at(code: Code, variable: Variable, node: ast.AST) -> bool:
    """Whether a variable surely has a value just before the statement that holds `node`."""
    if any(isinstance(getattr(each, "ctx", None), ast.Del) for each in variable.bindings):
        return False
    if any(isinstance(each, ast.arg) for each in variable.bindings):
        return True
    binders = frozenset(code.statement(each) for each in variable.bindings if _always_binds(code, each))
    for child, parent in code.steps(node, variable.scope):
        block = code.block(child) if isinstance(child, ast.stmt) else []
        if block and _first_to_bind(code, block[0], binders) < code.index(child):
            return True
        if block and parent in binders and isinstance(parent, (ast.For, ast.With)) and block is parent.body:
            return True
    # A function is called once the code around it has set up what it needs.
    body = getattr(variable.scope, "body", None)
    return code.namespace(node) is not variable.scope and isinstance(body, list) and _surely_runs(body, binders)


def _first_to_bind(code: Code, first: ast.stmt, binders: frozenset[ast.stmt]) -> int:
    """The index of the first statement of a block that surely runs one of some statements, or leaves."""
    block = code.block(first)
    holders = {each for binder in binders for each in code.lineage(binder) if code.block(each) is block}
    candidates = sorted(map(code.index, holders | code.once(_raisers, first)))
    return next((each for each in candidates if _surely_runs([block[each]], binders)), len(block))


def _raisers(code: Code, first: ast.stmt) -> set[ast.AST]:
    return {each for each in code.block(first) if _surely_runs([each], frozenset())}


def _always_binds(code: Code, binding: ast.AST) -> bool:
    parent = code.parent(binding)
    only_declared = isinstance(parent, ast.AnnAssign) and parent.value is None
    return not (only_declared or isinstance(parent, ast.NamedExpr) or isinstance(binding, ast.ExceptHandler))


def _surely_runs(block: list[ast.stmt], wanted: Set[ast.stmt]) -> bool:
    """Whether no way through a block comes out at its end without running one of some statements."""
    for statement in block:
        if isinstance(statement, ast.If):
            runs = _surely_runs(statement.body, wanted) and _surely_runs(statement.orelse, wanted)
        elif isinstance(statement, ast.With):
            runs = statement in wanted or _surely_runs(statement.body, wanted)
        elif isinstance(statement, ast.Try):
            ways = [statement.body + statement.orelse, *(handler.body for handler in statement.handlers)]
            runs = all(_surely_runs(way, wanted) for way in ways)
        else:
            runs = isinstance(statement, ast.Raise) or (statement in wanted and not isinstance(statement, ast.For))
        if runs:
            return True
    return False


def is_set_by_constructor(code: Code, name: str) -> bool:
    """Whether an attribute is there as soon as its object is."""
    return any(_runs_in_constructor(code, store, 3) for store in code.attribute_stores(name))


def _runs_in_constructor(code: Code, node: ast.AST, depth: int) -> bool:
    function = code.namespace(node)
    if not isinstance(function, FUNCTIONS) or not _surely_runs(function.body, {code.statement(node)}):
        return False
    if function.name == "__init__":
        return True
    return depth > 0 and any(_runs_in_constructor(code, call, depth - 1) for call in code.calls(function.name))


def first_use_guard(code: Code, node: ast.AST) -> ast.If | None:
    """The `if kept is None:` or `if key not in kept:` in whose body a node stands, and which that body fills."""
    for child, parent in code.steps(node, code.namespace(node)):
        if isinstance(parent, ast.If) and child in parent.body and _is_absence(code.program.guards.get(parent.test)):
            targets = [each.targets[0] for each in parent.body if isinstance(each, ast.Assign)]
            stored = {ast.unparse(each.value if isinstance(each, ast.Subscript) else each) for each in targets}
            if not stored.isdisjoint(ast.unparse(each) for each in ast.walk(parent.test) if is_dotted(each)):
                return parent
    return None


def _is_absence(condition: Condition | None) -> bool:
    if isinstance(condition, AllOf):
        return all(map(_is_absence, condition.parts))
    return isinstance(condition, CacheMiss) or (isinstance(condition, Holds) and condition.state == "none")


def is_main_test(test: ast.expr) -> bool:
    return isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Eq) and last_name(test.left) == "__name__"
