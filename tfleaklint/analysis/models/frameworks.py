"""Code that calls the user's functions: servers, tuners, callbacks, threads and child processes."""

from __future__ import annotations

import ast

from tfleaklint.analysis.interpreter import calls, containers, iteration, loops
from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.models import sessions
from tfleaklint.analysis.models.registry import handles
from tfleaklint.analysis.resources import Resource
from tfleaklint.analysis.values import (
    UNKNOWN,
    Arguments,
    Bound,
    Class,
    External,
    Function,
    Instance,
    Mapping,
    Method,
    Plain,
    Sequence,
    Tensor,
    Value,
    altered,
    join,
    join_all,
    leaves,
    sole,
    unknown,
)
from tfleaklint.knowledge import behaviour

_PROCESSES = ("multiprocessing.Process", "multiprocessing.context.Process", "multiprocessing.get_context().Process")
_PROCESS_POOLS = ("multiprocessing.Pool", "multiprocessing.pool.Pool", "concurrent.futures.ProcessPoolExecutor")
_THREAD_POOLS = (
    "multiprocessing.pool.ThreadPool",
    "multiprocessing.dummy.Pool",
    "concurrent.futures.ThreadPoolExecutor",
)
_REMEMBERED = frozenset(
    {"multiprocessing.get_context", "contextlib.ExitStack", *_PROCESS_POOLS, *_THREAD_POOLS}
    | behaviour.IMAGE_GENERATORS
    | {name.partition("()")[0] for name in behaviour.REPEATING_CALLS if "()" in name}
)


def result_of(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Resource | None:
    """An object whose methods will matter, remembered by what made it."""
    if name.endswith((*behaviour.MODEL_WRAPPERS, "pipeline.Pipeline", "pipeline.make_pipeline")):
        return _estimator(m, name, arguments, node)
    if name not in _REMEMBERED and not (
        (name.partition(".")[0] in behaviour.WEB_PACKAGES and name.rpartition(".")[2].istitle())
        or name.endswith(("FastAPI", "APIRouter", "SocketIO", "RouteTableDef"))
    ):
        return None
    made = Resource("framework", m.site(node), m.tick())
    made.maker = name
    return made


def _estimator(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Resource | None:
    """A scikit-learn estimator that has a Keras model built for every fit."""
    if name.endswith(behaviour.MODEL_WRAPPERS):
        builder = sole(arguments.get(0, "build_fn") or arguments.get(0, "model") or UNKNOWN)
        if isinstance(builder, (Function, Bound)):
            wrapper = Resource("wrapped builder", m.site(node), m.tick())
            wrapper.attributes["build_fn"] = builder
            return wrapper
    return _wrapper_among(arguments)


def _wrapper_among(arguments: Arguments) -> Resource | None:
    held = (leaf for given in arguments.all() for leaf in leaves(given))
    return next((each for each in held if isinstance(each, Resource) and each.kind == "wrapped builder"), None)


def note_call(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> None:
    if repeats := behaviour.REPEATING_CALLS.get(name):
        given = [value for value in map(sole, arguments.all()) if isinstance(value, (Function, Bound, Instance))]
        for function in given[:1]:
            m.handlers.append((function, m.site(node), repeats))
    elif name.endswith(behaviour.SEARCHES) and (wrapper := _wrapper_among(arguments)):
        m.handlers.append((wrapper.attributes["build_fn"], m.site(node), "scikit-learn calls {} for every fold"))
    elif name == "keras.callbacks.LambdaCallback":
        for keyword in behaviour.CALLBACK_METHODS:
            if keyword in arguments.keywords:
                m.handlers.append((arguments.keywords[keyword], m.site(node), "Keras calls {} throughout training"))


def note_scheduled(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> None:
    if name.rpartition(".")[2] in behaviour.SCHEDULERS:
        for given in map(sole, arguments.all()):
            if (given.callee if isinstance(given, Bound) else given) is m.frame.function:
                m.handlers.append((given, m.site(node), "{} schedules itself again"))


def note_decorator(m: Machine, expression: ast.expr, function: Value) -> None:
    called = m.seen.get(expression.func if isinstance(expression, ast.Call) else expression)
    if isinstance(called, Method) and isinstance(called.receiver, Resource):
        package, name = called.receiver.maker.partition(".")[0], called.name
    elif isinstance(called, External):
        package, name = called.name.partition(".")[0], called.name.rpartition(".")[2]
    else:
        return
    is_view = package in ("django", "rest_framework") and name in behaviour.VIEW_DECORATORS
    if is_view or (package in behaviour.WEB_PACKAGES and name in behaviour.WEB_DECORATORS):
        m.handlers.append((function, m.site(expression), "the server calls {} for every request"))


def worker_base(cls: Class) -> str | None:
    return next((name for name in cls.foreign_bases if name in (*_PROCESSES, "threading.Thread")), None)


@handles(" ".join(_PROCESSES) + " threading.Thread")
def _start_worker(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    given, keywords = sole(arguments.get(3, "args") or UNKNOWN), sole(arguments.get(4, "kwargs") or UNKNOWN)
    passed = Arguments(list(given.items or ()) if isinstance(given, Sequence) else [], incomplete=True)
    if isinstance(keywords, Mapping):
        passed.keywords = {str(key): value for key, value in keywords.items.items()}
    target = arguments.get(1, "target") or UNKNOWN
    if name in _PROCESSES:
        with m.elsewhere(traced=False):
            calls.call(m, target, passed, node)
    else:
        calls.call(m, target, passed, node)
    return UNKNOWN


def method(m: Machine, receiver: Resource, name: str, arguments: Arguments, node: ast.AST) -> Value | None:
    if receiver.kind == "graph context" and name == "__enter__":
        return sessions.enter(m, receiver, node)
    if receiver.kind == "strategy" and name in ("run", "experimental_run_v2"):
        given = sole(arguments.get(1, "args") or UNKNOWN)
        items = given.items if isinstance(given, Sequence) else None
        return calls.call(m, arguments.first("fn"), Arguments(list(items or ()), incomplete=True), node)
    if receiver.kind != "framework":
        return None
    spelled = f"{receiver.maker}().{name}"
    note_call(m, spelled, arguments, node)
    if spelled in _PROCESSES:
        return _start_worker(m, spelled, arguments, node)
    if receiver.maker in behaviour.IMAGE_GENERATORS and name.startswith("flow"):
        return iteration.Iterable(iteration.Items(Plain("array"), "endless"))
    if name == "Pool":
        return result_of(m, _PROCESS_POOLS[0], arguments, node)
    if name == "enter_context":
        entered = sessions.enter(m, arguments.first(), node)
        sessions.leave(m, arguments.first(), node)
        return entered
    if name == "callback" and receiver.maker == "contextlib.ExitStack":
        calls.call(m, arguments.first(), Arguments(arguments.positional[1:], arguments.keywords), node)
        return UNKNOWN
    if name == "add_url_rule" and (view := arguments.get(2, "view_func")):
        m.handlers.append((view, m.site(node), "the server calls {} for every request"))
    if receiver.maker in _PROCESS_POOLS and arguments.positional:
        with m.elsewhere(traced=False):
            calls.call(m, arguments.first(), Arguments(incomplete=True), node)
        return UNKNOWN
    if receiver.maker in _THREAD_POOLS and name == "submit":
        calls.call(m, arguments.first(), Arguments(arguments.positional[1:], arguments.keywords), node)
        return UNKNOWN
    return map_over(m, name, arguments, node) if receiver.maker in _THREAD_POOLS and "map" in name else None


def call_for_each(m: Machine, function: Value, items: Value, node: ast.AST) -> None:
    if isinstance(sole(function), (Function, Bound)):
        map_over(m, "", Arguments([function, items]), node)


@handles("numpy.apply_along_axis")
def _apply_along_axis(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    call_for_each(m, arguments.first("func1d"), Plain("array"), node)
    return Plain("array", arguments.turn)


@handles("map_structure", "tf.nest.")
@handles("tf.contrib.framework.nest.map_structure")
def _map_structure(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    parts = [join_all(leaves(each)) or UNKNOWN for each in arguments.positional[1:]]
    result = sole(calls.call(m, arguments.first("func"), Arguments(parts, incomplete=arguments.incomplete), node))
    return join(altered(result, nested=True), UNKNOWN) if isinstance(result, Tensor) else unknown(m.turn)


@handles("builtins.map")
def map_over(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    """`map(f, xs)` is a loop that calls `f`."""
    items = iteration.zipped(m, [iteration.items_of(m, each, node) for each in arguments.positional[1:]]).items
    result = m.sequence(None)
    with loops.looping(m, node, items.style, items.trips) as loop:
        taken = iteration.take(m, items, node, loop)
        given = list(taken.items or ()) if isinstance(taken, Sequence) else []
        containers.add(m, result, calls.call(m, arguments.first(), Arguments(given), node))
    return result
