"""Follows the user's code with `sys.settrace`, before Python 3.12.

Tracing doubles the time of all Python code, TensorFlow's too, so the main thread does without it while the probe rests.
Other threads never do: nothing could make them take it up again.
"""

import contextlib
import sys
import threading
from types import FrameType
from typing import Any, Dict, Iterator, Optional

from . import events, journal, stacks

EVENT_SECONDS = 2e-6
"""With what the lines of a library's function lose, which are no events."""
_HAS_STALE_LINES = sys.version_info < (3, 10)
"""A frame that has a trace function keeps the line of its last event, in tracebacks too."""

_ident = threading.get_ident
_libraries: Dict[str, bool] = {}
_main = threading.main_thread().ident
_enabled = False
_resting = False
_displaced: Any = None


class _Activation:
    """The local trace function of one frame of the user's."""

    __slots__ = ("_function", "_instruction", "_line")

    def __init__(self, function: events.Function, instruction: int = -1, line: int = -1) -> None:
        self._function, self._instruction, self._line = function, instruction, line

    def __call__(self, frame: FrameType, event: str, _: Any) -> None:
        if event == "line":
            instruction, function = frame.f_lasti, self._function
            if instruction <= self._instruction and instruction not in function.heads:
                function.found_loop(frame, instruction, frame.f_lineno, self._line)
            self._instruction, self._line = instruction, frame.f_lineno
            function.line(frame, instruction)
            if _resting and _ident() == _main:
                _let_go(frame)
        elif event == "return":
            self._function.leave(frame)
            if _HAS_STALE_LINES:  # A generator may go on while the probe rests.
                frame.f_trace = None


def _on_call(frame: FrameType, event: str, _: Any) -> Any:
    events.count += 1
    if _resting and _ident() == _main:
        _let_go(frame)
        return None
    if frame.f_code.co_filename in _libraries:
        return None
    if not _enabled:
        sys.settrace(None)
        return None
    function = events.function_of(frame)
    if function is None:
        _libraries[frame.f_code.co_filename] = True
        return None
    if type(frame.f_trace) is _Activation:  # A generator goes on.
        return None
    if _HAS_STALE_LINES and frame.f_lasti >= 0:  # So does this one.
        return _Activation(function, frame.f_lasti, frame.f_lineno)
    function.enter(frame)
    return _Activation(function)


def _adopt(frame: Optional[FrameType]) -> None:
    """Trace this thread from here on, in the frames that are already running too."""
    for user in stacks.user_frames_from(frame):
        function = events.function_of(user)
        user.f_trace = None  # Or the next assignment would keep a stale line.
        user.f_trace = _Activation(function) if function else None
    sys.settrace(_on_call)


def _let_go(frame: FrameType) -> None:
    """In this order, since an errand may come between any two instructions."""
    for user in stacks.user_frames_from(frame):
        user.f_trace = None
    sys.settrace(None)


def _recover(frame: Optional[FrameType]) -> None:
    """Trace again after a rest, or after an exception in a trace function, on which Python drops it."""
    if _enabled and sys.gettrace() is None and not _resting and not _pauses.depth:
        events.gaps.in_thread = journal.now()
        _adopt(frame)


class _Errand:
    """Run by the main thread between two instructions. Only a thread itself can change its tracing."""

    is_queued = False

    def __bool__(self) -> bool:
        try:
            _recover(sys._getframe().f_back)
        finally:
            # No sooner: if one is queued while another runs, Python 3.11 spins for ever on the next traced call.
            self.is_queued = False
        return False

    def queue(self) -> None:
        if not self.is_queued:
            import ctypes

            self.is_queued = True
            api = ctypes.pythonapi
            if api.Py_AddPendingCall(api.PyObject_IsTrue, ctypes.py_object(self)):
                self.is_queued = False


_errand = _Errand()


class _Pauses(threading.local):
    depth = 0


_pauses = _Pauses()


def start(frame: Optional[FrameType]) -> None:
    global _enabled, _displaced
    _enabled = True
    frames = [(user, user.f_trace) for user in stacks.user_frames_from(frame)]
    _displaced = sys.gettrace(), vars(threading).get("_trace_hook"), frames
    threading.settrace(_on_call)
    _adopt(frame)


def stop() -> None:
    """Hands tracing back to the debugger or coverage tool that had it."""
    global _enabled, _displaced
    if _enabled:
        _enabled = False
        (tracer, for_threads, frames), _displaced = _displaced, None
        threading.settrace(for_threads)
        sys.settrace(tracer)
        for frame, local in frames:
            frame.f_trace = local


def keep_watch() -> None:
    """Called now and then from another thread, in case the main one has lost its tracing."""
    if "ctypes" in sys.modules and _enabled and not _resting:
        _errand.queue()


def rest() -> None:
    global _resting
    _resting = "ctypes" in sys.modules  # Without it, no errand could end the rest.


def wake() -> None:
    global _resting
    if _resting:
        _resting = False
        if _ident() == _main:
            _recover(sys._getframe().f_back)
        keep_watch()


def reconsider(filename: str) -> None:
    _libraries.pop(filename, None)


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """For long stretches of library code."""
    tracing = sys.gettrace() is _on_call
    _pauses.depth += 1
    if tracing:
        sys.settrace(None)
    try:
        yield
    finally:
        _pauses.depth -= 1
        if tracing and _enabled:
            sys.settrace(_on_call)


def _forked() -> None:
    global _main
    _main = _ident()
    _errand.is_queued = False
    wake()


journal.after_fork.append(_forked)
