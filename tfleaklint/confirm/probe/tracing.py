"""Follows the user's code with `sys.settrace`, before Python 3.12.

Tracing doubles the time of all Python code, TensorFlow's too. So it is switched off for the length of a call into a
library, and on again by the destructor of a mark that dies with the call's frame. A call site earns that by showing, a
few times, that its frame dies as it returns and that the library runs no loop over the user's code.
"""

import contextlib
import sys
import threading
from types import FrameType
from typing import Any, Dict, Iterator, Optional

from . import events, inspection, journal, lines, stacks

EVENT_SECONDS = 1.2e-6
_CAN_SKIP_LINES = hasattr(FrameType, "f_trace_lines")  # From Python 3.7 on.
_TRIALS = 2
_TRIALS_WITH_CALLBACKS = 32
_RESUMABLE = 0x20 | 0x80 | 0x200  # generators and coroutines

_ident = threading.get_ident
_libraries: Dict[str, bool] = {}
_main = threading.main_thread().ident
_enabled = False
_resting = False
_displaced: Any = None


class _Site:
    """One instruction of the user's that calls a library."""

    __slots__ = ("calls_back", "is_unfit", "trials")

    def __init__(self) -> None:
        self.trials = 0
        self.calls_back = self.is_unfit = False

    def can_go_unseen(self) -> bool:
        if not self.calls_back:
            return self.trials >= _TRIALS
        return self.trials >= _TRIALS_WITH_CALLBACKS and not inspection.active and not lines.unfinished


class _Trial(stacks.Mark):
    __slots__ = ("_counts", "_outcome")

    def __init__(self, outcome: Any) -> None:
        self._outcome = outcome
        self._counts = events.callbacks, events.repeated_callbacks

    def __del__(self, finalizing: Any = sys.is_finalizing) -> None:
        if not finalizing():
            self._outcome += events.callbacks > self._counts[0], events.repeated_callbacks > self._counts[1]


class _Absence(stacks.Mark):
    """Tracing is off in one thread for as long as this lives."""

    __slots__ = ("_caller", "_instruction", "_site", "_thread")

    def __init__(self, site: _Site, caller: FrameType) -> None:
        self._site, self._caller, self._instruction, self._thread = site, id(caller), caller.f_lasti, _ident()

    def __del__(self, finalizing: Any = sys.is_finalizing) -> None:
        if finalizing():
            return
        frame = sys._getframe().f_back
        if frame is not None and id(frame) == self._caller and frame.f_lasti == self._instruction:
            if _enabled:
                sys.settrace(_on_call)
            return
        self._site.is_unfit = True  # A traceback kept the frame.
        if _ident() == self._thread:
            _recover(frame)


class _Activation:
    """The local trace function of one frame of the user's."""

    __slots__ = ("_function", "_line", "_trial", "instruction")

    def __init__(self, function: events.Function) -> None:
        self._function = function
        self.instruction = self._line = -1
        self._trial: Any = None

    def __call__(self, frame: FrameType, event: str, _: Any) -> None:
        if self._trial:
            self._judge_trial()
        if event == "line":
            instruction, function = frame.f_lasti, self._function
            if instruction <= self.instruction and instruction not in function.heads:
                function.found_loop(frame, instruction, frame.f_lineno, self._line)
            self.instruction, self._line = instruction, frame.f_lineno
            function.line(frame, instruction)
        elif event == "return":
            self._function.leave(frame)

    def _judge_trial(self) -> None:
        (site, outcome), self._trial = self._trial, None
        calls_back, loops = outcome or (True, True)
        site.trials += 1
        site.calls_back |= calls_back
        site.is_unfit |= loops

    def call_library(self, frame: FrameType, callee: FrameType) -> Optional[stacks.Mark]:
        if self._trial:
            self._judge_trial()
        sites = self._function.sites
        site = sites.get(frame.f_lasti) or sites.setdefault(frame.f_lasti, _Site())
        if site.is_unfit or callee.f_code.co_flags & _RESUMABLE:
            return None
        if site.can_go_unseen():
            if site.calls_back:
                events.gaps.in_callbacks = journal.now()
            sys.settrace(None)
            return _Absence(site, frame)
        self._trial = site, []
        if _CAN_SKIP_LINES:
            callee.f_trace_lines = False
        return _Trial(self._trial[1])


def _on_call(frame: FrameType, event: str, _: Any) -> Any:
    events.count += 1
    if frame.f_code.co_filename in _libraries:
        caller = frame.f_back
        if caller is not None and type(caller.f_trace) is _Activation:
            return caller.f_trace.call_library(caller, frame)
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
    function.enter(frame)
    return _Activation(function)


def _adopt(frame: Optional[FrameType]) -> None:
    """Trace this thread from here on, in the frames that are already running too."""
    for user in stacks.user_frames_from(frame):
        function = events.function_of(user)
        user.f_trace = _Activation(function) if function else None
    sys.settrace(_on_call)


def _recover(frame: Optional[FrameType]) -> None:
    """Trace again, unless the thread is still within what it was to run unseen."""
    if not _enabled or sys.gettrace() is not None or (_resting and _ident() == _main) or _pauses.depth:
        return
    outer = frame
    while outer is not None:
        if type(outer.f_trace) is _Absence:
            return
        outer = outer.f_back
    events.gaps.in_thread = journal.now()
    _adopt(frame)


class _Errand:
    """Run by the main thread between two instructions. Only a thread itself can change its tracing."""

    is_queued = False

    def __bool__(self) -> bool:
        self.is_queued = False
        if not _resting:
            _recover(sys._getframe().f_back)
        elif sys.gettrace() is _on_call:
            sys.settrace(None)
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
    if "ctypes" in sys.modules and _enabled:
        _errand.queue()


def rest() -> None:
    global _resting
    _resting = "ctypes" in sys.modules
    keep_watch()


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
