"""Running statements: blocks, branches, `try` and `with`."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any, Final

from tfleaklint.analysis.interpreter import (
    containers,
    definitions,
    guards,
    imports,
    limits,
    loops,
    names,
    operators,
    options,
)
from tfleaklint.analysis.interpreter.conditions import Condition, FirstUse
from tfleaklint.analysis.interpreter.machine import FALLS, RAISES, RETURNS, SHOWN_BY_USE, Flow, Machine
from tfleaklint.analysis.interpreter.signs import show
from tfleaklint.analysis.mentions import dotted
from tfleaklint.analysis.shapes import own_nodes
from tfleaklint.analysis.trace import Branch, Elsewhere, Region
from tfleaklint.analysis.values import NONE, UNKNOWN, Container, External, Tensor, Value, join, sole
from tfleaklint.knowledge import trait

_LOOK_UP_ERRORS: Final = frozenset(
    {"AttributeError", "KeyError", "NameError", "LookupError", "UnboundLocalError", "ValueError"}
)


def run_block(m: Machine, block: list[ast.stmt]) -> Flow:
    frame = m.frame
    context = m.context
    undecided = context.undecided_since
    opened: list[Region] = []
    # What has happened since the last `continue` is on the way out, if the block ends by leaving.
    region = context.region
    first = len(region.children)
    continues = frame.continues
    flow = FALLS
    for statement in block:
        frame.statement = statement
        flow = m.statements[type(statement)](m, statement)
        if frame.exited:
            frame.exited, flow = False, Flow.EXITS
        if flow is not FALLS:
            break
        if frame.rest_condition is not None:
            opened.append(m.enter(Branch(frame.rest_condition)))
            frame.rest_condition = None
        if frame.continues != continues:
            region, first, continues = context.region, len(context.region.children), frame.continues
    while opened:
        m.leave(opened.pop())
    context.undecided_since = undecided
    if flow is not FALLS and context.loops and flow >= Flow.BREAKS and frame.continues == continues:
        _mark_way_out(m, region, first, flow)
    return flow


def _mark_way_out(m: Machine, region: Region, first: int, flow: Flow) -> None:
    running = m.context.loops[m.frame.loop_depth :]
    if flow == Flow.EXITS:
        since = 0
    elif not running or (flow == Flow.RAISES and m.frame.tries):
        return
    else:
        since = running[-1 if flow == Flow.BREAKS else 0].start
    for node in region.children[first:]:
        node.leaves = min(node.leaves, since)


def run_branch(m: Machine, region: Region, block: list[ast.stmt]) -> Flow:
    context = m.context
    undecided = context.undecided_since
    outer = m.enter(region)
    context.undecided_since = region.start
    flow = run_block(m, block)
    context.undecided_since = undecided
    m.leave(outer)
    return flow


def run_alternatives(m: Machine, options: list[tuple[Region, list[ast.stmt]]]) -> list[Flow]:
    """Run blocks of which exactly one runs, and keep what those that fall through leave behind."""
    scope, context = m.frame.scope, m.context
    before = scope.names
    started = context.runtime_started, context.eager_runtime_started, context.driver_started
    after: dict[str, Value] | None = None
    flows, outcomes = [], []
    for region, block in options:
        flow, outcome, left = FALLS, started, before
        if block:
            scope.names = before.copy()
            flow = run_branch(m, region, block)
            outcome, left = (
                (context.runtime_started, context.eager_runtime_started, context.driver_started),
                scope.names,
            )
            context.runtime_started, context.eager_runtime_started, context.driver_started = started
        flows.append(flow)
        if flow < RETURNS:
            after = names.join_names(after, left) if after is not None else left if block else left.copy()
            outcomes.append(outcome)
    scope.names = before if after is None else after
    if outcomes.count(started) < len(outcomes):
        runtime, eager, driver = (each[0] if all(each) else None for each in zip(*outcomes, strict=True))
        context.runtime_started, context.eager_runtime_started, context.driver_started = runtime, eager, driver
    return flows


def _if(m: Machine, node: ast.If) -> Flow:
    decided, when_true, when_false = guards.test(m, node.test)
    if decided is not None:
        if m.frame.unit is m.entry:
            _run_dormant(m, node.orelse if decided else node.body)
        block = node.body if decided else node.orelse
        return run_block(m, block) if block else FALLS
    eager = guards.asks_if_eager(m, node.test)
    if eager is not None:
        return _by_mode(m, *((node.body, node.orelse) if eager else (node.orelse, node.body)))
    taken, other = Branch(when_true), Branch(when_false)
    if m.context.loops:
        taken.is_periodic = guards.is_periodic(m, node.test)
        taken.period = limits.period(m, node.test)
        usually = options.usual_truth(m, node.test)
        taken.is_optional, other.is_optional = usually is False, usually is True
    first, second = run_alternatives(m, [(taken, node.body), (other, node.orelse)])
    taken.rival, other.rival = other, taken
    if (first is FALLS) != (second is FALLS):
        taken.ends_the_call, other.ends_the_call = first >= RETURNS, second >= RETURNS
        m.frame.rest_condition = when_false if first else when_true
    elif when_false and not first and getattr(when_false, "state", "") == "none" and _returns_if_still_good(m, node):
        m.frame.rest_condition = when_false
    return first if first <= second else second


def _returns_if_still_good(m: Machine, node: ast.If) -> bool:
    """`if hasattr(self, "op"): if fits(self.op): return`. A check that cannot be followed is taken to pass."""
    check = node.body[-1]
    if node.orelse or not isinstance(check, ast.If) or check.orelse or not isinstance(check.body[-1], ast.Return):
        return False
    return not any(isinstance(each, ast.Compare) for each in ast.walk(check.test)) and check.test not in m.guards


def _by_mode(m: Machine, if_eager: list[ast.stmt], if_graph: list[ast.stmt]) -> Flow:
    """Code written for both modes shows nothing of the program's. Only in graphs does it matter what a value is."""
    frame, signs = m.frame, set(m.signs)
    before, result = frame.scope.names, frame.result
    frame.scope.names = dict(before)
    eager_flow = run_branch(m, Elsewhere(), if_eager)
    eager_names, eager_result = frame.scope.names, frame.result
    frame.scope.names, frame.result = before, result
    graph_flow = run_branch(m, Branch(None), if_graph)
    m.signs -= SHOWN_BY_USE - signs
    if eager_flow == Flow.RAISES and graph_flow < Flow.RAISES and not m.context.traced:
        show(m, "needs a graph")
    elif bool(eager_flow) != bool(graph_flow) and frame.signs_before is None:
        frame.signs_before = signs
    if graph_flow < Flow.RAISES:
        return graph_flow
    frame.scope.names, frame.result = eager_names, eager_result
    return eager_flow


def _run_dormant(m: Machine, block: list[ast.stmt]) -> None:
    """Look at the loops that a constant switches off, since users flip such constants."""
    frame = m.frame
    if not block or m.context.loops or block[0] in m.visited:
        return
    m.visited[block[0]] = frame.unit
    if any(isinstance(node, (ast.For, ast.While)) for node in own_nodes(ast.Module(block, []))):
        before, result, graphs = frame.scope.names, frame.result, list(m.context.graphs)
        frame.scope.names = dict(before)
        with m.elsewhere(traced=False):
            m.context.graphs = graphs
            run_block(m, block)
        frame.scope.names, frame.result = before, result


def _match(m: Machine, node: ast.Match) -> Flow:
    m.evaluate(node.subject)
    for case in node.cases:
        for pattern in ast.walk(case.pattern):
            if isinstance(pattern, (ast.MatchAs, ast.MatchStar)) and pattern.name:
                names.bind(m, pattern.name, UNKNOWN, pattern)
    return min(run_alternatives(m, [(Branch(None), block) for block in (*(case.body for case in node.cases), [])]))


def _try(m: Machine, node: ast.Try) -> Flow:
    frame = m.frame
    frame.tries += bool(node.handlers)
    flow = run_block(m, node.body)
    frame.tries -= bool(node.handlers)
    flow = flow or run_block(m, node.orelse)
    continues, finished = frame.continues, dict(frame.scope.names)
    options: list[tuple[Region, list[ast.stmt]]] = []
    first_use = _first_use(m, node) if m.context.loops else None
    for handler in node.handlers:
        if handler.name:
            frame.scope.names[handler.name] = UNKNOWN
        looks_up = _catches_missing(handler, node)
        branch = Branch(first_use if looks_up else None)
        branch.on_error = not (flow or looks_up or _catches_end_of_data(m, handler))
        options.append((branch, handler.body))
    flows = run_alternatives(m, [(Branch(None), []), *options])[1:]
    if any(isinstance(statement, (ast.Import, ast.ImportFrom)) for statement in node.body):
        frame.scope.names.update({name: value for name, value in finished.items() if value is not UNKNOWN})
    # A handler goes on to the next turn only when the body's own work has failed.
    frame.continues = continues
    if flow and FALLS in flows:
        if flow in (Flow.BREAKS, Flow.RETURNS) and any(_catches_missing(each, node) for each in node.handlers):
            frame.rest_condition = first_use
        flow = FALLS
    pending, frame.rest_condition = frame.rest_condition, None
    flow = run_block(m, node.finalbody) or flow
    frame.rest_condition = None if flow else pending
    return flow


def _catches_end_of_data(m: Machine, handler: ast.ExceptHandler) -> bool:
    if handler.type is None:
        return False
    caught = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    # An import may have given one another name.
    values = [names.read(m, each) for each in caught if isinstance(each, ast.Name)]
    spelled = [*map(dotted, caught), *(value.name for value in values if isinstance(value, External))]
    return any(name.rpartition(".")[2] in trait("end-of-data-errors") for name in spelled)


def _catches_missing(handler: ast.ExceptHandler, node: ast.Try) -> bool:
    """Whether a handler is the other half of a look-up, as in `try: op = self._op` / `except AttributeError:`."""
    caught = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    if any(isinstance(name, ast.Name) and name.id in _LOOK_UP_ERRORS for name in caught):
        return True
    only = node.body[0]
    looks_up = isinstance(getattr(only, "value", None), (ast.Name, ast.Attribute, ast.Subscript))
    return len(node.body) == 1 and looks_up


def _first_use(m: Machine, node: ast.Try) -> Condition:
    looked_up = getattr(node.body[0], "value", None)
    if isinstance(looked_up, ast.Subscript):
        return guards.missing_key(m, looked_up.value, m.seen.get(looked_up.slice, UNKNOWN))
    owner = m.seen.get(looked_up.value, UNKNOWN) if isinstance(looked_up, ast.Attribute) else UNKNOWN
    return FirstUse(sole(owner).born)


def _with(m: Machine, node: ast.With) -> Flow:
    graphs, scopes = m.context.graphs, m.context.variable_scopes
    depth, scope_depth, tapes = len(graphs), len(scopes), m.context.tapes
    managers = []
    for item in node.items:
        managers.append(sole(m.evaluate(item.context_expr)))
        value = m.hooks.enter(m, managers[-1], item.context_expr)
        if item.optional_vars is not None:
            names.assign(m, item.optional_vars, value)
    flow = run_block(m, node.body)
    m.frame.statement = node
    del graphs[depth:], scopes[scope_depth:]
    m.context.tapes = tapes
    for manager, item in zip(managers, node.items, strict=True):
        m.hooks.leave(m, manager, item.context_expr)
    return flow


def _assign(m: Machine, node: ast.Assign) -> Flow:
    source = node.value
    value = m.seen[source] = m.expressions[type(source)](m, source)
    for target in node.targets:
        if m.context.loops:
            stepped = type(source) is ast.BinOp and _is_same_place(target, source.left)
            names.assign(m, target, value, stepped=stepped)
            if type(target) is ast.Name:
                names.remember_origin(m, target.id, source)
        elif type(target) is ast.Name:
            names.bind(m, target.id, value, target)
        else:
            names.assign(m, target, value)
    return FALLS


def _is_same_place(first: ast.expr, second: ast.expr) -> bool:
    if isinstance(first, ast.Attribute) and isinstance(second, ast.Attribute):
        return first.attr == second.attr and _is_same_place(first.value, second.value)
    return isinstance(first, ast.Name) and isinstance(second, ast.Name) and first.id == second.id


def _annotated_assign(m: Machine, node: ast.AnnAssign) -> Flow:
    if node.value is not None:
        names.assign(m, node.target, definitions.annotated(m, node.annotation, m.evaluate(node.value)))
    return FALLS


def _augmented_assign(m: Machine, node: ast.AugAssign) -> Flow:
    old, operand = m.evaluate(node.target), m.evaluate(node.value)
    if isinstance(container := sole(old), Container):
        containers.add(m, container, containers.any_part(m, operand, node))
        container.usual_length = None
    else:
        stepped = not isinstance(node.op, ast.Mod)
        names.assign(m, node.target, operators.binary(m, node, node.op, old, operand), stepped=stepped)
    return FALLS


def _expression(m: Machine, node: ast.Expr) -> Flow:
    if type(node.value) is not ast.Constant:
        value = m.evaluate(node.value)
        if type(value) is Tensor and value.built_by is not None and value.built_by.site.node is node.value:
            value.built_by.flags |= {"discarded"}
    return FALLS


def _return(m: Machine, node: ast.Return) -> Flow:
    value = NONE if node.value is None else m.evaluate(node.value)
    m.frame.result = join(m.frame.result, value)
    return RETURNS


def _raise(m: Machine, node: ast.Raise) -> Flow:
    return RAISES


def _continue(m: Machine, node: ast.Continue) -> Flow:
    m.frame.continues += 1
    return Flow.CONTINUES


def _assert(m: Machine, node: ast.Assert) -> Flow:
    m.evaluate(node.test)
    if guards.asks_if_eager(m, node.test) is False and not m.context.traced:
        show(m, "needs a graph")
    return FALLS


def _delete(m: Machine, node: ast.Delete) -> Flow:
    for target in node.targets:
        if isinstance(target, ast.Attribute):
            m.note_write(guards.attribute_location(m.evaluate(target.value), target.attr), NONE, "remove")
        elif isinstance(target, ast.Subscript):
            containers.remove(m, m.evaluate(target.value))
    return FALLS


def _global(m: Machine, node: ast.Global | ast.Nonlocal) -> Flow:
    scope = m.frame.scope
    for name in node.names:
        holder = names.holder_of(scope.parent, name) if isinstance(node, ast.Nonlocal) and scope.parent else None
        if scope.parent is not None:
            scope.outer_names[name] = holder or names.module_scope(scope)
    return FALLS


def _nothing(m: Machine, node: ast.stmt) -> Flow:
    return FALLS


def handlers() -> dict[type, Callable[[Machine, Any], Flow]]:
    table: dict[type, Callable[[Machine, Any], Flow]] = dict.fromkeys(ast.stmt.__subclasses__(), _nothing)
    table |= {
        ast.Assign: _assign,
        ast.AnnAssign: _annotated_assign,
        ast.AugAssign: _augmented_assign,
        ast.Expr: _expression,
        ast.If: _if,
        ast.Match: _match,
        ast.For: loops.run_for,
        ast.AsyncFor: loops.run_for,
        ast.While: loops.run_while,
        ast.Try: _try,
        getattr(ast, "TryStar", ast.Try): _try,
        ast.With: _with,
        ast.AsyncWith: _with,
        ast.Return: _return,
        ast.Raise: _raise,
        ast.Break: lambda m, node: Flow.BREAKS,
        ast.Continue: _continue,
        ast.Assert: _assert,
        ast.Delete: _delete,
        ast.Global: _global,
        ast.Nonlocal: _global,
        ast.Import: imports.run_import,
        ast.ImportFrom: imports.run_import_from,
        ast.FunctionDef: definitions.define_function,
        ast.AsyncFunctionDef: definitions.define_function,
        ast.ClassDef: definitions.define_class,
    }
    return table
