"""Reports Keras models and their compilations, open sessions, and traces of tf.functions."""

import contextlib
import functools
import os
import sys
import threading
from types import FrameType
from typing import Any, Dict, Iterator, Optional, Set, Tuple

from . import eager, graphs, holders, journal, memory, meter, stacks
from .following import follower
from .patching import Notes, assign, new_token, observe, replace, report_failure, unconverted

_clears = 0
_tallies: Dict[Tuple[str, str, str], int] = {}
_alive: Dict[str, Set[int]] = {}
_traced_from: Set[str] = set()
_count_trace = eager.count_calls("traces")
_thread = threading.local()


def report(kind: str, stack: str, keeper: str, value: int, detail: float = 0) -> None:
    """`keeper`, which is what keeps things of this kind, now has `value` of them from this stack."""
    journal.write_detail("count", kind, stack, keeper, value, detail, memory.resident()[0])


def _tally(kind: str, stack: str, keeper: str) -> int:
    if journal.is_full():
        return 0
    count = _tallies[kind, stack, keeper] = _tallies.get((kind, stack, keeper), 0) + 1
    return count


def _keras_state() -> str:
    """Changes whenever Keras forgets its models: in graph mode with the graph, otherwise with clear_session."""
    graph = graphs.current_scope()
    return f"graph {graph}" if graph else f"eager {_clears}"


def _collect_now_and_then(count: int) -> None:
    """What only awaits the garbage collector must not pass for something that the program keeps."""
    if count >= 16 and count & (count - 1) == 0:
        meter.collect()


def _release(entry: Tuple[Set[int], int]) -> None:
    entry[0].discard(entry[1])


def _keep_track(notes: Notes, subject: Any, group: str) -> int:
    """Add the subject to a group that it leaves when it dies, and give the group's size."""
    alive, token = _alive.setdefault(group, set()), new_token()
    alive.add(token)
    notes.attach(subject, (alive, token))
    return len(alive)


_models = Notes(on_death=_release)
_compiled = Notes()
_sessions = Notes(on_death=_release)
_functions = Notes()


def patch_model(module: Any) -> Optional[bool]:
    if getattr(module.Model, "__module__", None) != module.__name__:
        return False
    holders.model_classes.append(module.Model)
    # Keras reads the signature of __init__, so that one is left alone.
    original = module.Model.__new__

    def new(cls: Any, *args: Any, **kwargs: Any) -> Any:
        model = original(cls) if original is object.__new__ else original(cls, *args, **kwargs)
        try:
            _made_model(model)
        except Exception as error:
            report_failure("models", error)
        return model

    assign(module.Model, "__new__", staticmethod(unconverted(functools.wraps(original)(new))))
    return None


def _made_model(model: Any) -> None:
    # A Keras 3 Sequential makes a model of its own each time it is built.
    is_inner = any(name == "sequential.py" and frame.f_code.co_name == "build" for name, frame in _library_frames())
    if _models.get(model) is None and not is_inner:
        stack, state = stacks.Stack().name, _keras_state()
        count = _tally("models", stack, state)
        _collect_now_and_then(count)
        alive = _keep_track(_models, model, f"models {stack} {state}")
        report("models", stack, state, count, count - alive)


def patch_compile(module: Any) -> None:
    # The class that compiles has had three names.
    owners = [vars(module).get(name) for name in ("Model", "Trainer", "BaseTrainer")]
    observe(
        next(owner for owner in owners if owner and "compile" in vars(owner)), "compile", "compiles", _compiled_model
    )


def _compiled_model(model: Any, *_: Any) -> None:
    stack, keeper = stacks.Stack().name, f"{_compiled.attach(model, new_token())} {_keras_state()}"
    report("compiles", stack, keeper, _tally("compiles", stack, keeper))


def patch_clear(module: Any) -> Optional[bool]:
    if getattr(vars(module).get("clear_session"), "__globals__", None) is not vars(module):
        return False
    observe(module, "clear_session", "clears", _cleared)
    return None


def _cleared(*_: Any) -> None:
    global _clears
    _clears += 1


def patch_sessions(module: Any) -> None:
    observe(module.BaseSession, "__init__", "sessions", _opened)
    observe(module.BaseSession, "close", "sessions", _closed)


def _opened(session: Any, *_: Any) -> None:
    stack = stacks.Stack().name
    group = f"sessions {stack}"
    _collect_now_and_then(len(_alive.get(group, ())))
    report("sessions", stack, "", _keep_track(_sessions, session, group))


def _closed(session: Any, *_: Any) -> None:
    entry = _sessions.get(session)
    if entry:
        _release(entry)


class _Function:
    def __init__(self) -> None:
        self.token = str(new_token())
        self.origin = stacks.Stack().name
        self.traced = False


def patch_function(module: Any) -> Optional[bool]:
    if module.Function.__module__ != module.__name__:
        return False
    observe(module.Function, "__init__", "functions", lambda function, *_: _functions.attach(function, _Function()))
    return None


def patch_tracing(module: Any) -> None:
    original = module.func_graph_from_py_func

    def trace(*args: Any, **kwargs: Any) -> Any:
        if getattr(_thread, "tracing", False):  # Branches and inner functions are part of the outer trace.
            return original(*args, **kwargs)
        _thread.tracing = True
        began, stack = meter.clocks()[1], stacks.Stack().name
        # A loop that is unrolled shows in the first trace. The later ones are timed, so they run at full speed.
        pausing = follower.paused if stack in _traced_from else contextlib.ExitStack
        _traced_from.add(stack)
        try:
            with pausing():
                graph = original(*args, **kwargs)
        finally:
            _thread.tracing = False
        try:
            _traced(stack, meter.clocks()[1] - began)
        except Exception as error:
            report_failure("traces", error)
        return graph

    replace(module, "func_graph_from_py_func", trace)


def _traced(stack: str, seconds: float) -> None:
    function = _function_being_traced()
    if function is None:
        return
    _count_trace()
    report("traces", stack, function.token, _tally("traces", stack, function.token), seconds)
    if not function.traced:
        function.traced = True
        report("functions", function.origin, "", _tally("functions", function.origin, ""), seconds)


def _function_being_traced() -> Optional[_Function]:
    """Found on the stack, so that calls which need no trace cost nothing."""
    for name, frame in _library_frames():
        if name in ("def_function.py", "polymorphic_function.py"):
            function: Optional[_Function] = _functions.get(frame.f_locals.get("self"))
            if function:
                return function
    return None


def _library_frames() -> Iterator[Tuple[str, FrameType]]:
    """Those below the user's innermost call, with their files' names."""
    frame: Optional[FrameType] = sys._getframe(1)
    while frame is not None and not stacks.user_path(frame.f_code.co_filename):
        yield os.path.basename(frame.f_code.co_filename), frame
        frame = frame.f_back
