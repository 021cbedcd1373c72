"""Code that calls the user's functions: servers, tuners, callbacks, threads and child processes."""

from __future__ import annotations

import ast
from functools import cache

from tfleaklint.analysis.interpreter import calls, containers, iteration, loops
from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.models import sessions
from tfleaklint.analysis.models.registry import Weight, cued_by, handles, loops_for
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
from tfleaklint.knowledge import Repeater, trait

_FOLDS = Repeater("fold", "scikit-learn calls {} for every fold")
_REQUESTS = Repeater("request", "the server calls {} for every request")
_RESCHEDULING = Repeater("call", "{} schedules itself again")


@cache
def _remembered() -> frozenset[str]:
    return trait("remembered-makers") | trait("process-pools") | trait("thread-pools") | trait("image-generators")


@cache
def _estimator_endings() -> tuple[str, ...]:
    return (*trait("model-wrappers"), *trait("estimator-pipelines"))


def result_of(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Resource | None:
    """An object whose methods will matter, remembered by what made it."""
    if name.endswith(_estimator_endings()):
        return _estimator(m, name, arguments, node)
    is_app = name.partition(".")[0] in m.knowledge.repeaters.app_packages and name.rpartition(".")[2][:1].isupper()
    if not is_app and name not in _remembered():
        return None
    made = Resource("framework", m.site(node), m.tick())
    made.maker = name
    return made


def _estimator(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Resource | None:
    """A scikit-learn estimator that has a Keras model built for every fit."""
    if name.rpartition(".")[2] in trait("model-wrappers"):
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
    repeaters = m.knowledge.repeaters
    if repeater := repeaters.calls.get(name):
        given = [value for value in map(sole, arguments.all()) if isinstance(value, (Function, Bound, Instance))]
        for function in given[:1]:
            m.repeated.append((function, m.site(node), repeater))
    elif by_keyword := repeaters.keywords.get(name):
        for keyword, repeater in by_keyword.items():
            if keyword in arguments.keywords:
                m.repeated.append((arguments.keywords[keyword], m.site(node), repeater))
    elif name.rpartition(".")[2] in trait("searches") and (wrapper := _wrapper_among(arguments)):
        m.repeated.append((wrapper.attributes["build_fn"], m.site(node), _FOLDS))


def note_scheduled(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> None:
    if name.rpartition(".")[2] in trait("schedulers"):
        for given in map(sole, arguments.all()):
            if (given.callee if isinstance(given, Bound) else given) is m.frame.function:
                m.repeated.append((given, m.site(node), _RESCHEDULING))


def note_decorator(m: Machine, expression: ast.expr, function: Value) -> None:
    called = m.seen.get(expression.func if isinstance(expression, ast.Call) else expression)
    if isinstance(called, Method) and called.receiver.maker:
        name = f"{called.receiver.maker}().{called.name}"
    elif isinstance(called, External):
        name = called.name
    else:
        return
    if repeater := m.knowledge.repeaters.decorator(name):
        m.repeated.append((function, m.site(expression), repeater))


def worker_base(cls: Class) -> str | None:
    return next((name for name in cls.foreign_bases if name in (*trait("processes"), "threading.Thread")), None)


@handles(" ".join([*trait("processes"), "threading.Thread"]))
def _start_worker(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    given, keywords = sole(arguments.get(3, "args") or UNKNOWN), sole(arguments.get(4, "kwargs") or UNKNOWN)
    passed = Arguments(list(given.items or ()) if isinstance(given, Sequence) else [], incomplete=True)
    if isinstance(keywords, Mapping):
        passed.keywords = {str(key): value for key, value in keywords.items.items()}
    target = arguments.get(1, "target") or UNKNOWN
    if name in trait("processes"):
        with m.elsewhere(traced=False):
            calls.call(m, target, passed, node)
    else:
        calls.call(m, target, passed, node)
    return UNKNOWN


@cued_by("member", ["add_url_rule"], Weight.AT_ONCE)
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
    if spelled in trait("processes"):
        return _start_worker(m, spelled, arguments, node)
    if receiver.maker in trait("image-generators") and name.startswith("flow"):
        return iteration.Iterable(iteration.Items(Plain("array"), "endless"))
    if name == "Pool":
        return result_of(m, "multiprocessing.Pool", arguments, node)
    if name == "enter_context":
        entered = sessions.enter(m, arguments.first(), node)
        sessions.leave(m, arguments.first(), node)
        return entered
    if name == "callback" and receiver.maker == "contextlib.ExitStack":
        calls.call(m, arguments.first(), Arguments(arguments.positional[1:], arguments.keywords), node)
        return UNKNOWN
    if name == "add_url_rule" and (view := arguments.get(2, "view_func")):
        m.repeated.append((view, m.site(node), _REQUESTS))
    if receiver.maker in trait("process-pools") and arguments.positional:
        with m.elsewhere(traced=False):
            calls.call(m, arguments.first(), Arguments(incomplete=True), node)
        return UNKNOWN
    if receiver.maker in trait("thread-pools") and name == "submit":
        calls.call(m, arguments.first(), Arguments(arguments.positional[1:], arguments.keywords), node)
        return UNKNOWN
    return map_over(m, name, arguments, node) if receiver.maker in trait("thread-pools") and "map" in name else None


def call_for_each(m: Machine, function: Value, items: Value, node: ast.AST) -> None:
    if isinstance(sole(function), (Function, Bound)):
        map_over(m, "", Arguments([function, items]), node)


@loops_for(["apply_along_axis"])
@handles("numpy.apply_along_axis")
def _apply_along_axis(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    call_for_each(m, arguments.first("func1d"), Plain("array"), node)
    return Plain("array", arguments.turn)


@handles("map_structure", "tf.nest.", weight=Weight.INERT)
@handles("tf.contrib.framework.nest.map_structure", weight=Weight.INERT)
def _map_structure(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    parts = [join_all(leaves(each)) or UNKNOWN for each in arguments.positional[1:]]
    result = sole(calls.call(m, arguments.first("func"), Arguments(parts, incomplete=arguments.incomplete), node))
    return join(altered(result, nested=True), UNKNOWN) if isinstance(result, Tensor) else unknown(m.turn)


@loops_for(["map", "imap", "imap_unordered", "starmap", "map_async"])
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
