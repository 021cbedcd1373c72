"""Graphs, sessions and runs, and what shows whether a program is eager."""

from __future__ import annotations

import ast

from tfleaklint.analysis.interpreter import calls, containers, signs
from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.models import gpu, ops
from tfleaklint.analysis.models.registry import Weight, argument_node, cued_by, handles
from tfleaklint.analysis.resources import Graph, GraphContext, Resource, Session, Writer
from tfleaklint.analysis.trace import NEVER, Event
from tfleaklint.analysis.values import (
    FALSE,
    NONE,
    UNKNOWN,
    Arguments,
    Const,
    Generator,
    Instance,
    Plain,
    Sequence,
    Tensor,
    Unknown,
    Value,
    altered,
    is_none,
    leaves,
    sole,
)
from tfleaklint.knowledge import trait

# Lists and strings have `+`, `*` and `%`, but of what can be run only tensors have these.
_TENSOR_OPERATORS = (ast.Sub, ast.Div, ast.Pow, ast.MatMult, ast.FloorDiv)


@handles("tf.Graph")
def _graph(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    return Graph(m.tick())


@handles("tf.get_default_graph keras.backend.get_graph", weight=Weight.INERT)
def _default_graph(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    return m.graph


@handles("tf.reset_default_graph")
def _reset_graph(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    return reset(m, name, node, ops.NO_FLAGS)


def reset(m: Machine, name: str, node: ast.AST, flags: frozenset[str]) -> Value:
    m.emit("reset", node, m.default_graph, name).flags = flags
    m.default_graph = Graph(m.tick())
    m.default_graph.is_default = True
    return NONE


@handles("tf.disable_eager_execution tf.disable_v2_behavior", weight=Weight.ON_IMPORT)
def _disable_eager(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    signs.show(m, "eager off")
    m.last_effect = m.clock  # Or a later call of the same function, in another branch, would be passed over.
    return NONE


@handles(
    "tf.enable_eager_execution tf.enable_v2_behavior tf.contrib.eager.enable_eager_execution", weight=Weight.ON_IMPORT
)
def _enable_eager(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    m.signs.add("eager on")
    containers.escape(m, arguments.first("config"))
    return NONE


@handles(
    "tf.executing_eagerly tf.executing_eagerly_outside_functions tf.contrib.eager.executing_eagerly",
    weight=Weight.INERT,
)
@handles("tf.python.eager.context.executing_eagerly", weight=Weight.INERT)
def _executing_eagerly(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    return FALSE if m.in_graph else altered(Plain("bool"), means_eager=True)


@handles("tf.GradientTape tf.contrib.eager.GradientTape", weight=Weight.IF_EAGER)
def _tape(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    note_eager_use(m, node)
    return Resource("tape", m.site(node), m.tick())


def note_eager_use(m: Machine, node: ast.AST) -> None:
    if not m.context.traced and not m.context.graphs:
        m.signs.add("eager use")
        m.emit("eager", node)


@handles("tf.Session tf.InteractiveSession")
def _session(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    session = Session("session", m.site(node), m.tick())
    session.interactive = name == "tf.InteractiveSession"
    given = sole(arguments.get(1, "graph") or NONE)
    session.graph = given if isinstance(given, Graph) else m.graph if is_none(given) else _unknown_graph(m, given)
    if session.interactive and not session.graph.is_default:
        m.context.graphs.append(session.graph)
    m.emit("session", node, session, name)
    gpu.configure(m, session, arguments.get(2, "config"), node)
    return session


@handles("MonitoredTrainingSession MonitoredSession SingularMonitoredSession Supervisor", "tf.train.")
def _monitored_session(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    session = Session("session", m.site(node), m.tick())
    session.graph = m.graph
    m.emit("finalize", node, m.graph)
    for argument in arguments.all():
        containers.escape(m, argument)
    return session


@handles("tf.get_default_session keras.backend.get_session")
def _current_session(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    session = Session("session", m.site(node), 0)
    session.graph = m.graph
    return session


@handles("keras.backend.set_session")
def _set_session(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    containers.escape(m, arguments.first("session"))
    return NONE


@handles("eval get_value batch_get_value", "keras.backend.")
def _get_value(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    return run(m, node, UNKNOWN, arguments.first("x"), argument_node(node, 0, "x"), frozenset({"backend"}))


@handles("set_value batch_set_value", "keras.backend.")
def _set_value(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    return run(m, node, UNKNOWN, None, None, frozenset({"loads"}))


@handles("keras.backend.function")
def _backend_function(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    ops.build(m, node, name, arguments.all(), kind="operation")
    signs.show(m, "graph call")
    outputs = (leaf for leaf in leaves(arguments.get(1, "outputs") or UNKNOWN) if isinstance(leaf, Tensor))
    if any(leaf.built_by and leaf.built_by.label in trait("symbolic-gradients") for leaf in outputs):
        signs.show(m, "needs a graph")
    return Resource("callable", m.site(node), m.tick())


@handles("tf.summary.FileWriter tf.train.SummaryWriter")
def _writer(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    writer = Writer("writer", m.site(node), m.tick())
    m.emit("writer", node, writer).embeds = not is_none(arguments.get(1, "graph") or NONE)
    return writer


def writer_method(m: Machine, writer: Writer, name: str, node: ast.AST) -> Value:
    writer.last_used = m.tick()
    if name in ("close", "__exit__"):
        _close(m, writer, node)
    return NONE


def tape_method(m: Machine, tape: Resource, name: str, node: ast.AST) -> Value | None:
    if name == "stop_recording":
        paused = Resource("tape paused", m.site(node), m.tick())
        paused.attributes["tape"] = tape
        return paused
    if name in ("gradient", "jacobian", "batch_jacobian", "reset"):
        tape.last_used = m.emit("gradient", node, tape, name).time
    return None


def _unknown_graph(m: Machine, value: Value) -> Graph:
    """What a call in this turn returned may well be a fresh graph."""
    graph = Graph(m.tick() if value.turn else 0)
    graph.doubtful = True
    return graph


def run(
    m: Machine,
    node: ast.AST,
    runner: Value,
    fetches: Value | None,
    fetch_node: ast.AST | None,
    flags: frozenset[str] = ops.NO_FLAGS,
) -> Value:
    """Record that a graph is run, or a model trained or asked, and give the NumPy result."""
    fetched = list(leaves(fetches)) if fetches else []
    for leaf in fetched:
        ops.confirm_tentative(leaf)
    ops.note_parts_of_model(fetched)
    if fetch_node is not None and "backend" not in flags:
        _build_untyped_fetches(m, fetch_node)
        _build_fetched_arithmetic(m, fetched, fetch_node)
    event = m.emit("run", node, runner)
    event.fetches, event.flags = fetch_node, flags
    event.arguments = tuple((None, leaf) for leaf in fetched)
    if fetched and all(isinstance(leaf, Tensor) and leaf.loads_weights for leaf in fetched):
        event.flags |= {"loads"}
    elif fetched and all(isinstance(leaf, Tensor) and leaf.initializes for leaf in fetched):
        event.flags |= {"initializes"}
    elif isinstance(fetch_node, ast.Attribute) and fetch_node.attr == "initializer":
        owner = sole(m.seen.get(fetch_node.value, UNKNOWN))
        if isinstance(owner, Resource) and owner.kind == "iterator":
            event.starts = owner
    # A session alone shows nothing: a configured one is often pasted into TF 2 programs, where it runs nothing.
    if isinstance(runner, (Session, Tensor)) and runner.graph and runner.graph.is_default and "loads" not in flags:
        signs.show(m, "default session")
    if isinstance(runner, Resource):
        runner.last_used = event.time
    m.has_run = True
    if "perhaps" not in flags:
        gpu.start_runtime(m, node)
    result = Plain("array", m.turn)
    result.predicted_by = event
    if isinstance(fetches, Sequence) and fetches.items is not None:
        return Sequence("list", [result] * len(fetches.items), m.tick())
    return result


def _build_untyped_fetches(m: Machine, node: ast.AST) -> None:
    """`sess.run(a - b)` builds an op even where nothing else shows that `a` is a tensor."""
    for fetch in node.elts if isinstance(node, (ast.List, ast.Tuple)) else [node]:
        if isinstance(m.seen.get(fetch), Unknown) and (
            (isinstance(fetch, ast.BinOp) and isinstance(fetch.op, _TENSOR_OPERATORS))
            or (isinstance(fetch, ast.UnaryOp) and isinstance(fetch.op, ast.USub))
            or (isinstance(fetch, ast.Subscript) and _slices_dimensions(fetch.slice))
        ):
            m.seen[fetch] = ops.build(m, fetch, "", [])


def _build_fetched_arithmetic(m: Machine, fetched: list[Value], written: ast.AST) -> None:
    """So does `run(a * b)`, where `run` is a helper, or `c = a * b` a few lines above `sess.run(c)`."""
    context = m.context
    for site, statement, region in (each.computed for each in fetched if isinstance(each, Unknown) and each.computed):
        if region.end == NEVER and not isinstance(m.seen.get(site.node), Tensor):
            here, context.region = context.region, region
            m.seen[site.node] = tensor = ops.build(m, written, "", [])
            assert tensor.built_by is not None
            tensor.built_by.site, tensor.built_by.statement, context.region = site, statement, here


def _slices_dimensions(index: ast.expr) -> bool:
    return isinstance(index, ast.Tuple) and any(isinstance(part, ast.Slice) for part in index.elts)


def _run_session(m: Machine, session: Value, arguments: Arguments, node: ast.AST) -> Value:
    flags = ops.NO_FLAGS if arguments.get(1, "feed_dict") else frozenset({"unfed"})
    return run(m, node, session, arguments.first("fetches"), argument_node(node, 0, "fetches"), flags)


@cued_by("member", ["run", "partial_run", "make_callable", "finalize"])
def method(m: Machine, receiver: Session | Graph, name: str, arguments: Arguments, node: ast.AST) -> Value | None:
    if isinstance(receiver, Graph):
        if name == "finalize":
            m.emit("finalize", node, receiver)
            return NONE
        return _as_default(m, receiver, node) if name == "as_default" else None
    if name in ("run", "partial_run"):
        return _run_session(m, receiver, arguments, node)
    receiver.last_used = m.tick()
    if name in ("close", "__exit__"):
        _close(m, receiver, node)
        return NONE
    if name == "make_callable":
        return Resource("callable", m.site(node), m.tick())
    if name == "__enter__":
        return enter(m, receiver, node)
    if name in ("managed_session", "prepare_or_wait_for_session"):
        for argument in arguments.all():
            containers.escape(m, argument)
        return receiver
    return Resource("default session", m.site(node), m.tick()) if name == "as_default" else UNKNOWN


def _as_default(m: Machine, graph: Graph, node: ast.AST) -> GraphContext:
    context = GraphContext("graph context", m.site(node), m.tick())
    context.graph = graph
    return context


def _close(m: Machine, session: Value, node: ast.AST) -> Event:
    if isinstance(session, (Session, Writer)):
        session.closed = True
    event = m.emit("close", node, session)
    holder = node.func.value if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else None
    event.label = getattr(holder, "id", "") or getattr(holder, "attr", "")
    return event


def method_of_unknown(m: Machine, receiver: Value, name: str, arguments: Arguments, node: ast.AST) -> Value | None:
    holder = node.func.value if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else None
    if name == "close":
        _close(m, receiver, node)
        return NONE
    if name == "join" and not arguments.positional:
        for loop in m.context.loops:
            loop.joins_threads = True
    if name == "as_default" and not arguments.all():
        # It may be a session's or a summary writer's, so it shows nothing of the mode: only whether it is fresh.
        return _as_default(m, _unknown_graph(m, receiver), node) if receiver.turn else None
    if name == "numpy" and not arguments.all() and m.uses_tensorflow(m.frame.unit):
        note_eager_use(m, node)
        return Plain("array", m.turn)
    if name == "eval" and not trait("run-keywords").isdisjoint(arguments.keywords):
        return run(m, node, receiver, receiver, holder)
    fetches_tensors = any(isinstance(leaf, Tensor) for leaf in leaves(arguments.first("fetches")))
    if name == "run" and (fetches_tensors or "feed_dict" in arguments.keywords):
        return _run_session(m, receiver, arguments, node)
    if name in trait("likely-model-runs") and m.uses_tensorflow(m.frame.unit):
        for argument in arguments.all():
            containers.escape(m, argument)
        return run(m, node, receiver, None, None, frozenset({"perhaps"}))
    if name in ("run", "eval") and m.uses_tensorflow(m.frame.unit) and (arguments.all() or name == "eval"):
        m.emit("run", node, receiver).flags = frozenset({"perhaps"})
    return None


def enter(m: Machine, manager: Value, node: ast.AST) -> Value:
    """What `with manager as value` does on the way in."""
    if isinstance(manager, (GraphContext, Session)) and manager.graph is not None:
        manager.last_used = m.tick()
        m.context.graphs.append(manager.graph)
        return manager.graph if isinstance(manager, GraphContext) else manager
    if isinstance(manager, Resource) and manager.kind == "variable scope":
        m.context.variable_scopes.append(manager)
    elif isinstance(manager, Resource) and manager.kind == "tape":
        m.context.tapes = [*m.context.tapes, manager]
    elif isinstance(manager, Resource) and manager.kind == "tape paused":
        m.context.tapes = [tape for tape in m.context.tapes if tape is not manager.attributes["tape"]]
    if isinstance(manager, Generator) and manager.is_context:
        m.context.graphs.extend(graph for graph in manager.graphs if graph not in m.context.graphs)
        return manager.element or UNKNOWN
    if isinstance(manager, Instance):
        return calls.call_special(m, manager, "__enter__", Arguments(), node) or UNKNOWN
    return UNKNOWN if isinstance(manager, Const) else manager


def leave(m: Machine, manager: Value, node: ast.AST) -> None:
    if isinstance(manager, (Session, Writer)):
        _close(m, manager, node)
    elif isinstance(manager, Instance):
        calls.call_special(m, manager, "__exit__", Arguments([UNKNOWN] * 3), node)
