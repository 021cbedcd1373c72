"""Reports each op that is added to a graph and the runs in between, and finalizes the graph on a third turn."""

import re
import sys
import threading
from typing import Any, Dict, List, Optional, Sequence, Set, Tuple

from . import inspection, journal, memory, stacks
from .following import follower
from .patching import Notes, new_token, observe, replace, report_failure

FINALIZE_ON_TURN = 3
MOST_USES = 3
"""The runner asks no more than whether an op ran never, once, twice or often."""

_FLUSH_SECONDS = 0.25
_VARIABLES = ("Variable", "VariableV2", "VarHandleOp")
_CHECKS = ("IsVariableInitialized", "VarIsInitializedOp")
_SAVER_SCOPE = re.compile(r"(.*/)?save(_\d+)?/")


class _Builder:
    """One stack of user frames, in one graph."""

    def __init__(self) -> None:
        self.visits = 0
        self.was_refused = False
        self._bursts: Dict[int, int] = {}

    def begins_visit(self, stack: stacks.Stack, burst: int) -> bool:
        """A visit is a new call by the user, or a library's loop that is back at the same place after a run."""
        begins = stack.is_new_call() or not self.visits or self._bursts.get(stack.whole, burst) != burst
        if begins:
            self.visits += 1
            self._bursts = {}
        self._bursts[stack.whole] = burst
        return begins


class _Watch:
    """What the probe remembers of one graph."""

    def __init__(self) -> None:
        self.token = new_token()
        self.builders: Dict[str, _Builder] = {}
        self.bursts: Dict[int, int] = {}  # by thread: the first op since its last run
        self.fetched: Dict[int, int] = {}  # by op, since the graph last grew
        self.unreported: Dict[Tuple[int, int], int] = {}  # runs, by thread and place
        self.quiet_runs = 0
        self.flushed_at = 0.0

    def flush(self) -> None:
        self.flushed_at = journal.now()
        runs, self.unreported = self.unreported, {}
        for (thread, place), count in list(runs.items()):
            journal.write_detail("runs", self.token, thread, place, count, [])


_watches = Notes(on_death=lambda watch: watch.flush())
_finalizing = threading.RLock()
_running = threading.local()
_graph_modules: List[Any] = []
_nodes = 0
_is_latecomer = False  # Graphs were built before the watch began.
_began = journal.now()


def _watch(graph: Any) -> _Watch:
    watch: _Watch = _watches.get(graph) or _watches.attach(graph, _Watch())
    return watch


def current_scope() -> int:
    """The graph that new ops would go to; 0 in eager mode."""
    if not _graph_modules or _graph_modules[0].context.executing_eagerly():
        return 0
    return _watch(_graph_modules[0].get_default_graph()).token


def patch_graph(ops: Any) -> None:
    global _is_latecomer
    _is_latecomer = hasattr(sys.modules.get("tensorflow"), "__version__")
    for needed in ("finalize", "_unsafe_unfinalize", "building_function"):
        getattr(ops.Graph, needed)
    check = ops.Graph._check_not_finalized

    def check_not_finalized(graph: Any) -> Any:
        with _finalizing:  # Another thread must never find the graph finalized by us.
            return check(graph)

    replace(ops.Graph, "_check_not_finalized", check_not_finalized)
    observe(ops.Graph, "_create_op_helper", "ops", _built)
    _graph_modules.append(ops)
    journal.after_fork.append(_renew_lock)
    inspection.counters["nodes"] = nodes_built


def _renew_lock() -> None:
    global _finalizing
    _finalizing = threading.RLock()


def nodes_built() -> int:
    return _nodes


def flush_all() -> None:
    for watch in _watches.values():
        watch.flush()


def _built(graph: Any, op: Any, *_: Any) -> None:
    global _nodes
    if graph.building_function:
        return
    _nodes += 1
    if journal.is_full():
        return
    follower.wake()  # The loop that builds must be seen, though it comes straight after a level one.
    watch, stack, thread = _watch(graph), stacks.Stack(), stacks.thread_token()
    watch.flush()
    watch.fetched, watch.quiet_runs = {}, 0
    name = stack.name
    builder = watch.builders.setdefault(name, _Builder())
    if builder.begins_visit(stack, watch.bursts.setdefault(thread, op._id)):
        journal.write_detail("visit", watch.token, thread, name, op._id, memory.resident()[0])
        # Other threads may have counted their visits meanwhile.
        if builder.visits >= FINALIZE_ON_TURN and not builder.was_refused:
            builder.was_refused = True
            journal.write_detail("finalized", name, _refusal(graph))
    journal.write_detail("op", watch.token, thread, name, op._id, _role(op), *_inputs(op))


def _refusal(graph: Any) -> Optional[str]:
    """TensorFlow's answer to this op on a finalized graph. The program does not see it, so it cannot swallow it."""
    with _finalizing:
        already = graph.finalized
        graph.finalize()
        try:
            graph._check_not_finalized()
        except RuntimeError as error:
            return f"RuntimeError: {error}"
        finally:
            if not already:
                graph._unsafe_unfinalize()
    return None


def _role(op: Any) -> str:
    kind = op.type
    if kind in _VARIABLES:
        return "variable"
    return "upkeep" if kind in _CHECKS or _SAVER_SCOPE.match(op.name) else ""


def _inputs(op: Any) -> Tuple[List[int], List[int]]:
    try:
        return [tensor.op._id for tensor in op.inputs], [other._id for other in op.control_inputs]
    except (KeyError, ValueError):  # An imported op can come before its inputs.
        return [], []


def patch_runs(module: Any) -> None:
    session = module.BaseSession
    do_run, call_tf, call = session._do_run, session._call_tf_sessionrun, session._Callable.__call__
    callable_fetches = Notes()

    def run(self: Any, handle: Any, targets: Any, fetches: Any, *args: Any, **kwargs: Any) -> Any:
        _ran(self, (targets, fetches))
        _running.reported = True
        try:
            return do_run(self, handle, targets, fetches, *args, **kwargs)
        finally:
            _running.reported = False

    def run_directly(self: Any, *args: Any, **kwargs: Any) -> Any:
        if not getattr(_running, "reported", False):  # make_callable, whose fetches are opaque by now
            _ran(self, None)
        return call_tf(self, *args, **kwargs)

    def prepared(self: Any, owner: Any, options: Any) -> None:
        names = [name.partition(":")[0] for name in (*options.fetch, *options.target)]
        callable_fetches.attach(self, [owner.graph.get_operation_by_name(name)._id for name in names])

    def run_callable(self: Any, *args: Any, **kwargs: Any) -> Any:
        _ran(self._session, None, callable_fetches.get(self))
        return call(self, *args, **kwargs)

    replace(session, "_do_run", run)
    replace(session, "_call_tf_sessionrun", run_directly)
    observe(session._Callable, "__init__", "runs", prepared)
    replace(session._Callable, "__call__", run_callable)


def _ran(session: Any, wanted: Optional[Tuple[Any, Any]], ids: Optional[Sequence[int]] = None) -> None:
    try:
        if wanted:
            ids = [op._id for op in wanted[0]] + [tensor.op._id for tensor in wanted[1]]
        graph = session.graph
        watch = _watch(graph)
        if not _nodes and graph.version and not _is_latecomer:
            raise LookupError("ops reach the graph without passing Graph._create_op_helper")
        _report_run(watch, None if ids is None else set(ids))
    except Exception as error:
        report_failure("runs", error)


def _report_run(watch: _Watch, ids: Optional[Set[int]]) -> None:
    """A run that tells something new is written at once. The steps of a healthy loop are only counted."""
    thread, place = stacks.thread_token(), hash(stacks.user_frames())
    news = watch.bursts.pop(thread, None) is not None or not watch.quiet_runs
    for op in (0,) if ids is None else ids:
        uses = watch.fetched.get(op, 0)
        if uses < MOST_USES:
            watch.fetched[op] = uses + 1
            news = True
    watch.quiet_runs += 1
    if news:
        for builder, first_op in list(watch.bursts.items()):
            if ids and max(ids) >= first_op:  # Another thread built what this one runs.
                watch.bursts.pop(builder, None)
        watch.flush()
        journal.write_detail("runs", watch.token, thread, place, 1, None if ids is None else sorted(ids))
        return
    watch.unreported[thread, place] = watch.unreported.get((thread, place), 0) + 1
    doubled = watch.quiet_runs & (watch.quiet_runs - 1) == 0
    if doubled or journal.now() - watch.flushed_at > max(_FLUSH_SECONDS, (watch.flushed_at - _began) / 32):
        watch.flush()
