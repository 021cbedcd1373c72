"""Unsafe fixes for Keras models that are made on every turn."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from functools import cache, partial

import libcst as cst

from tfleaklint.analysis.flow import order
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import is_setting, values
from tfleaklint.analysis.flow.origins import given_to, is_listed, origins
from tfleaklint.analysis.flow.reach import Reach, reach_from, reach_of, reach_onward, repeated_code, statements_after
from tfleaklint.analysis.flow.tree import (
    LOOPS,
    Variable,
    argument,
    arguments,
    is_named_as_settings,
    last_name,
    receiver,
    spreads,
)
from tfleaklint.analysis.mentions import is_docstring
from tfleaklint.analysis.resources import Dataset, Model, Resource, Traced
from tfleaklint.analysis.trace import Event, Loop
from tfleaklint.analysis.values import (
    Bound,
    Const,
    Container,
    External,
    Function,
    Instance,
    Method,
    Module,
    Plain,
    Tensor,
    Value,
    alternatives,
    integer_of,
    text_of,
)
from tfleaklint.facts import ModelMade
from tfleaklint.fixes import pieces
from tfleaklint.fixes.moving import Move, best_move, place
from tfleaklint.fixes.safety import graphs, naming
from tfleaklint.fixes.safety.effects import BuildEffects
from tfleaklint.fixes.safety.invariance import Invariance
from tfleaklint.fixes.target import Target
from tfleaklint.fixes.verdicts import Doubt, Proposal, Refusal, proposal
from tfleaklint.fixes.writing import building, spelling
from tfleaklint.fixes.writing.caching import Cache
from tfleaklint.fixes.writing.changes import Changes
from tfleaklint.fixes.writing.placing import Placer
from tfleaklint.knowledge import trait

_CHANGE_A_MODEL = trait("model-changers")
_COLLECTORS = trait("collecting-methods")
_PARTS = trait("model-members")
_SAME_FILE = Doubt("the file, or the model, may change between turns", "neither the file nor the model changes")
_OTHER_SESSIONS = trait("session-changers")
_THREADS = Doubt(
    "in graph mode each of a server's threads has its own Keras session, and only one would have the weights",
    "TensorFlow 2 runs it, or the server has one thread",
)
_CLEARED = Doubt(
    "`clear_session()` also resets layer names, TensorFlow 1's graph seed and session, and the precision policy",
    "nothing rests on the seed, the session, the layer names or the precision policy that it resets",
)


def load_once(code: Code, target: Target) -> Proposal:
    assert target.turn is not None and target.event is not None
    model, call, turn = target.event.subject, target.event.site.node, target.turn
    if not (isinstance(model, Model) and model.how == "loaded" and isinstance(call, ast.Call)) or spreads(call):
        raise Refusal
    code.open(target.event.site.unit)
    if turn.loop.is_a_script:
        raise Refusal
    reach = reach_from(code, repeated_code(code, turn.loop))
    require_no_change(code, reach.calls)
    _require_one_session(code, reach)
    if other := reach.call_named(*trait("file-changers"), "Input") or next(
        (each for each in reach.calls if _may_write_file(code, each, call)), None
    ):
        raise Refusal(f"{code.quote(other)} ({code.line(other)}) may change the model or its file")
    for part in reach.changed:
        store = code.parent(part)
        if isinstance(store, ast.Attribute) and not isinstance(store.ctx, ast.Load) and not is_setting(code, store):
            raise Refusal(f"{code.quote(store)} ({code.line(store)}) may change the model")
    if target.effects[0].calls or turn.loop.framework:
        return _cache_load(code, call, model, turn.loop)
    loops = pieces.loops_to_leave(code, call, turn.loop.site.node)
    move = best_move(loops, lambda loop: _plan_load(code, call, loop))
    placer = Placer(code, move)
    action = placer.write().replace("Build", "Call", 1)
    return proposal(action, placer.changes.edits(), [_SAME_FILE, *move.doubts], is_whole=len(target.effects) == 1)


def _may_write_file(code: Code, call: ast.Call, load: ast.Call) -> bool:
    """Whether a call may write any file, or opens the loaded one to write it."""
    if code.library_name(call) != "builtins.open":
        return is_listed(code.library_name(call), "any-file-writers")
    path, mode = argument(call, 0, "file"), argument(call, 1, "mode")
    if path is None or mode is None or text_of(code.value(mode)) in ("r", "rb", "rt"):
        return False
    text = text_of(code.value(path))
    return any(
        ast.dump(each) == ast.dump(path) or (text and text == text_of(code.value(each))) for each in arguments(load)
    )


def require_no_change(code: Code, calls: Iterable[ast.Call]) -> None:
    for each in calls:
        if last_name(each) in _CHANGE_A_MODEL and not isinstance(code.value(receiver(each)), Container):
            raise Refusal(f"{code.quote(each)} ({code.line(each)}) may change the model or its file")


def _require_one_session(code: Code, reach: Reach) -> None:
    """In graph mode a model's weights are in the session that was Keras's when it was loaded."""
    if other := reach.call_named(*_OTHER_SESSIONS):
        raise Refusal(f"{code.quote(other)} ({code.line(other)}) may give the model a session without its weights")


def _sharing_doubts(code: Code, call: ast.Call, loop: Loop) -> list[Doubt]:
    """A kept model goes to every caller, and not just to the loop's."""
    if loop.turn_kind == "fold":
        raise Refusal("scikit-learn trains the model that it is given, so each fold needs its own")
    options = (each for given in arguments(call)[1:] for each in ast.walk(given) if isinstance(each, ast.Name))
    if any(not isinstance(code.variable(each).scope, (ast.Module, ast.Lambda)) for each in options):
        raise Refusal("each call may load the model with other options")
    if not loop.framework:
        later = reach_from(code, *statements_after(code, loop.site.node))
        if code.namespace(call) in later.nodes:
            require_no_change(code, later.calls)
            _require_one_session(code, later)
        return []
    # The framework may call any other function in between, and hand it the model.
    changes = (each for name in sorted(_CHANGE_A_MODEL) for each in code.calls(name) if receiver(each) or "_" in name)
    require_no_change(code, (each for each in changes if not isinstance(code.namespace(each), ast.Module)))
    return thread_doubts(code, loop)


def may_be_graph_mode(code: Code) -> bool:
    return code.program.graph_mode or not code.program.costs.everywhere(lambda each: each.has("eager-by-default"))


def thread_doubts(code: Code, loop: Loop) -> list[Doubt]:
    if loop.turn_kind != "request" or not may_be_graph_mode(code):
        return []
    if code.program.graph_mode:
        raise Refusal(_THREADS.reason)
    return [_THREADS]


def _plan_load(code: Code, call: ast.Call, loop: ast.AST) -> Move:
    if change := next(
        (each for each in reach_of(code, loop).calls if last_name(each).startswith(tuple(trait("saving-prefixes")))),
        None,
    ):
        raise Refusal(f"{code.quote(change)} ({code.line(change)}) may change the model or its file")
    _require_one_session(code, reach_of(code, loop))
    invariance = Invariance(code, loop)
    for part in (call.func, *arguments(call)):
        invariance.add(part)
    # The file may be missing in just those cases in which the loop does not get here.
    invariance.fragile = True
    move = place(code, [call], invariance)
    if reach_of(code, loop).call_named(*trait("file-waiters")):
        raise Refusal("the loop seems to wait for the file to change")
    return move


def _cache_load(code: Code, call: ast.Call, model: Model, loop: Loop) -> Proposal:
    if not model.same_every_turn or order.first_use_guard(code, call) or code.uses(*graphs.RESETS):
        raise Refusal
    path = next(iter(arguments(call)), None)
    if path is None or not (
        is_setting(code, path) or all(isinstance(each, (Const, Plain)) for each in values(code, path))
    ):
        raise Refusal("the file may not be the same on every call")
    if any(
        last_name(item.context_expr) == "as_default"
        for each in code.lineage(call)
        for item in getattr(each, "items", ())
    ):
        raise Refusal("each model may be meant for another graph")
    BuildEffects(code).add(path)
    doubts = [_SAME_FILE, *_sharing_doubts(code, call, loop)]
    cache = Cache(code, [call], None)
    name = cache.write([cache.changes.value(path, 0)], [], [], {})
    return proposal(f"Load each file once, and keep its model in `{name}`", cache.changes.edits(), doubts)


def clear(code: Code, target: Target) -> Proposal:
    """At the top of the body, so that the last turn's model can still be used after the loop."""
    assert target.turn is not None and target.event is not None
    loop, node = target.turn.loop, repeated_code(code, target.turn.loop)
    doubts = [_CLEARED, *_release_doubts(code, target)]
    if target.has_unseen_callers and not loop.framework:
        doubts.append(Doubt("", "its callers, which are not in sight, use no model of their own afterwards"))
    code.open(target.event.site.unit)
    if not isinstance(node, (*LOOPS, ast.FunctionDef)) or isinstance(node, ast.FunctionDef) != bool(loop.framework):
        raise Refusal("the loop has no body to which a statement can be added")
    if loop.framework and (loop.turn_kind != "trial" or _runs_in_threads(code, node)):
        raise Refusal("the framework may be using another model at the same time")
    _require_no_scope(code, node.body[0])
    _require_no_survivor(code, target, loop)
    if _looks_up_numbered_names(code):
        raise Refusal("the program looks up automatic names, whose numbers `clear_session()` would start again")
    _require_distinct_names(code, node)
    first = next((each for each in node.body if not is_docstring(each)), node.body[0])
    changes = Changes(code, first)
    backend = spelling.keras_backend(code, changes, first, _keras_package(code, target.event))
    lines = [building.statement("{backend}.clear_session()", backend=backend)]
    if not code.program.costs.everywhere(lambda each: each.has("clear-session-collects")):
        lines.append(_collection(changes, first))
    insert = changes.insert_above if changes.starts_line(first) else changes.lead_in
    insert(first, lines)
    return proposal("Clear Keras's session at the start of each turn", changes.edits(), doubts, is_whole=True)


def _runs_in_threads(code: Code, objective: ast.AST) -> bool:
    counts = (each for name in trait("thread-count-keywords") for each in code.keywords(name))
    searches = (code.parent(each) for each in counts if integer_of(code.value(each.value)) != 1)
    return any(objective in reach_from(code, each).nodes for each in searches if each)


def _require_distinct_names(code: Code, repeated: ast.AST) -> None:
    """After `clear_session()` automatic names start again, and a model may not have two layers of one name."""
    later = reach_onward(code, repeated)
    configs = (each for each in code.calls("get_config") if isinstance(code.value(receiver(each)), Model))
    if listed := next((each for each in configs if each in later.nodes), None):
        raise Refusal(f"{code.quote(listed)} ({code.line(listed)}) gives names that `clear_session()` would repeat")
    loaded = later.call_named("load_model")
    joins = (each for each in later.calls if code.library_name(each) in trait("model-types"))
    if loaded and (joined := next(joins, None)) and code.namespace(joined) is code.namespace(loaded):
        raise Refusal(
            f"{code.quote(joined)} ({code.line(joined)}) may join loaded layers to new ones of the same names"
        )


def _release_doubts(code: Code, target: Target) -> list[Doubt]:
    fact = target.fact
    if not isinstance(fact, ModelMade) or not fact.keeps_memory:
        raise Refusal
    row = "model-trained" if fact.is_trained else "model-built"
    costs = code.program.costs.given(row)
    if costs.leaks(row, "clear-session"):
        raise Refusal(f"on TensorFlow {costs.release} `clear_session()` does not release such a model")
    elsewhere = costs.differs(lambda other: other.leaks(row, "clear-session"))
    return [Doubt("", f"it does not run {elsewhere}, where this cures nothing")] if elsewhere else []


def _looks_up_numbered_names(code: Code) -> bool:
    layers = (
        name for call in code.calls("get_layer") for each in arguments(call) for name in naming.names_in(code, each)
    )
    metrics = [
        name
        for word in trait("numbered-metrics")
        for tree in code.trees_with(word)
        for each in tree.texts
        if (name := naming.pattern_of(code, each)).removeprefix("val_").startswith(word)
    ]
    return any(map(naming.NUMBERED.fullmatch, (*layers, *metrics)))


def _collection(changes: Changes, place: ast.stmt) -> cst.BaseStatement:
    return building.statement("{gc}.collect()", gc=spelling.standard_module(changes.code, changes, place, "gc"))


def _keras_package(code: Code, event: Event) -> str:
    made = code.value(getattr(event.site.node, "func", None))
    bases = [code.value(each) for each in getattr(getattr(getattr(made, "site", None), "node", None), "bases", ())]
    for each in (made, *bases):
        if isinstance(each, External) and (found := re.match(r"(.*?keras)\.", each.spelling)):
            return found[1]
    raise Refusal("it is not clear which Keras the model belongs to")


def _require_no_scope(code: Code, first: ast.stmt) -> None:
    """`clear_session()` raises inside a graph's or a strategy's block, whoever opened it."""
    for _, holder in code.holders(first):
        for item in holder.items if isinstance(holder, ast.With) else ():
            if code.library_name(item.context_expr) != "builtins.open":
                raise Refusal(f"`clear_session()` may raise inside {code.quote(item.context_expr)}")
    if code.uses(*trait("graph-holders")):
        raise Refusal("`clear_session()` would pull the graph from under a session or a thread")


def _require_no_survivor(code: Code, target: Target, loop: Loop) -> None:
    """Nothing from before a `clear_session()` may be used after it."""
    node, outermost = repeated_code(code, loop), loop
    if place := next(filter(None, (_put_away(code, each) for each in reach_from(code, node).nodes)), None):
        raise Refusal(f"{code.quote(place)} ({code.line(place)}) may be used after `clear_session()`")
    current: Loop | None = loop
    while current is not None:
        for (owner, name), writes in current.writes.items():
            if any(_is_keras(each.value, graph_mode=False) for each in writes) and not _is_remade(
                code, loop, owner, name
            ):
                raise Refusal("a model from an earlier turn may be used after `clear_session()`")
        outermost, current = current, current.parent
    graph_mode = may_be_graph_mode(code)
    later = reach_from(code, node, *statements_after(code, node))
    if cached := next((each for each in later.nodes if _caches_tensorflow(code, each)), None):
        raise Refusal(f"the cache at {code.line(cached)} keeps what `clear_session()` would break")
    is_older = cache(partial(_is_keras, graph_mode=graph_mode, before=loop.start))
    for each in later.nodes:
        if isinstance(each, (ast.Name, ast.Attribute)) and isinstance(each.ctx, ast.Load):
            # The analysis does not go into what Keras calls, such as a loss, so the name's origins are asked.
            for value in (
                alternatives(code.program.seen[each]) if each in code.program.seen else _unseen_values(code, each)
            ):
                if is_older(value) and not _is_own(code, each, later):
                    raise Refusal(f"{code.quote(each)} is older than the turn, and `clear_session()` would break it")
        if isinstance(each, ast.Attribute) and each.attr == "name" and _may_be_keras(code, each.value):
            raise Refusal(f"{code.quote(each)} is numbered automatically, and `clear_session()` would start again")
        if isinstance(each, ast.Attribute) and each.attr == "model" and _may_be_history(code, each.value):
            raise Refusal(f"{code.quote(each)} may be an earlier turn's model, which `clear_session()` would break")
    if outermost is not loop and isinstance(node, ast.FunctionDef):
        raise Refusal("a model from an earlier turn may be used after `clear_session()`")


def _caches_tensorflow(code: Code, node: ast.AST) -> bool:
    if trait("caching-decorators").isdisjoint(map(code.name_of, getattr(node, "decorator_list", ()))):
        return False
    results = (code.value(each.value) for each in ast.walk(node) if isinstance(each, ast.Return))
    return any(_is_keras(each, graph_mode=may_be_graph_mode(code)) for each in results)


def _unseen_values(code: Code, node: ast.AST) -> list[Value]:
    """What a name of an enclosing scope was given. A function's own names are made after it is called."""
    if not isinstance(node, ast.Name) or code.variable(node).scope is code.namespace(node):
        return []
    return code.once(_given_values, code.variable(node))


def _given_values(code: Code, variable: Variable) -> list[Value]:
    given = (each for each in given_to(code, variable) if isinstance(each, ast.expr))
    return [value for each in given for value in alternatives(code.value(each))]


def _may_be_keras(code: Code, node: ast.expr) -> bool:
    made = (code.value(each) for each in origins(code, node).nodes)
    return any(_is_keras(each, graph_mode=False) for each in (code.value(node), *made))


def _put_away(code: Code, node: ast.AST) -> ast.AST | None:
    """The model, or part of one, that a node yields or puts in a collection."""
    given: list[ast.AST | None] = []
    if isinstance(node, ast.Yield):
        given.append(node.value)
    elif isinstance(node, ast.Call) and last_name(node) in _COLLECTORS:
        given += node.args
    elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript):
        given.append(node.value)
    return next((each for each in given if each and _holds_model(code, each)), None)


def _holds_model(code: Code, node: ast.AST | None) -> bool:
    if isinstance(node, (ast.Tuple, ast.List, ast.Dict)):
        return any(_holds_model(code, each) for each in ast.iter_child_nodes(node))
    if isinstance(node, ast.Subscript) or (isinstance(node, ast.Attribute) and node.attr in _PARTS):
        return _holds_model(code, node.value)
    return _holds_model(code, receiver(node)) if last_name(node) == "get_layer" else isinstance(code.value(node), Model)


def _may_be_history(code: Code, node: ast.expr) -> bool:
    """What `fit` returns keeps its model, as a library's callback does."""
    is_known = isinstance(code.value(node), (Instance, Module, External)) or last_name(node) == "self"
    return not is_known and not is_named_as_settings(node)


def _is_own(code: Code, node: ast.AST, later: Reach) -> bool:
    """Whether a name is sure to have been given its value since the session was cleared."""
    if not isinstance(node, ast.Name):
        return False
    bindings = [each for each in code.variable(node).bindings if order.may_reach(code, each, node)]
    made = [code.parent(each) for each in bindings]
    fresh = all(isinstance(each, ast.Assign) and each in later.nodes and code.library_name(each.value) for each in made)
    return bool(made) and fresh


def _is_remade(code: Code, loop: Loop, owner: object, name: str) -> bool:
    """Whether a plain name gets a new value on every turn before the turn reads it."""
    node = loop.site.node
    tree = code.tree(node)
    if not hasattr(owner, "names") or not isinstance(node, LOOPS):
        return False
    variable = tree.look_up(name, tree.scopes[node])
    inside = [each for each in variable.bindings if code.within(each, node)]
    sure = [each for each in inside if code.statement(each) in node.body]
    if not sure or any(code.namespace(read) is not code.namespace(node) for read in variable.reads):
        return False
    before = node.body[: node.body.index(code.statement(sure[0]))]
    skips = any(order.is_exit(each) for statement in before for each in ast.walk(statement))
    reads = [
        each for each in variable.reads if code.within(each, node) or (skips and order.may_reach(code, sure[0], each))
    ]
    return all(any(order.dominates(code, each, read) for each in inside) for read in reads)


def _is_keras(value: Value, *, graph_mode: bool, before: int | None = None, depth: int = 3) -> bool:
    """Whether a value is, or holds, something that `clear_session()` breaks."""
    value = value.base if isinstance(value, Instance) and value.base is not None else value
    held: list[Value] = []
    if isinstance(value, Container):
        held = list(alternatives(value.element)) if value.element is not None else []
    elif isinstance(value, Method):
        held = [value.receiver]
    elif isinstance(value, Bound):
        held = [value.callee, *value.arguments.all()]
    elif isinstance(value, Function):
        held = list(value.defaults.values())
    elif isinstance(value, Instance):
        held = list(value.attributes.values())
    elif isinstance(value, (Tensor, Resource)) and (before is None or value.born < before):
        in_graph = graph_mode and (isinstance(value, (Tensor, Dataset, Traced)) or value.kind in _LIVE_IN_A_GRAPH)
        return in_graph or value.kind in ("model", "layer") or getattr(value, "keras", False)
    elif len(options := alternatives(value)) > 1 or options[0] is not value:
        held = list(options)
    return depth > 0 and any(_is_keras(each, graph_mode=graph_mode, before=before, depth=depth - 1) for each in held)


_LIVE_IN_A_GRAPH = ("optimizer", "session", "metric", "saver", "iterator", "callable", "queue", "table", "cell", "ema")


def collect(code: Code, target: Target) -> Proposal:
    assert target.event is not None
    code.open(target.event.site.unit)
    statement = target.event.statement
    if not isinstance(statement, ast.Expr) or statement.value is not target.event.site.node:
        raise Refusal("there is no room for a statement after it")
    changes = Changes(code, statement)
    changes.insert_below(statement, [_collection(changes, statement)])
    doubt = Doubt(
        "a full collection takes time, and runs finalizers earlier", "a collection on each turn is affordable"
    )
    return proposal("Call `gc.collect()` after `clear_session()`", changes.edits(), [doubt])
