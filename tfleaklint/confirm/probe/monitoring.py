"""Follows the user's code with `sys.monitoring`, from Python 3.12 on. Libraries run at full speed."""

import contextlib
import sys
import weakref
from types import CodeType, FrameType
from typing import Any, Dict, Iterator, Optional, Tuple

from . import events, stacks

EVENT_SECONDS = 1.2e-6

_api: Any = getattr(sys, "monitoring", None)
_tool: Optional[int] = None
_resting = False
_followed: Dict[int, Tuple[Any, events.Function, Dict[int, Any]]] = {}
"""By code object: a weak reference to it, its function, and the line of each instruction."""


def _local_events() -> int:
    kinds = _api.events
    return 0 if _resting else int(kinds.LINE | kinds.JUMP | kinds.PY_RETURN | kinds.PY_YIELD)


def _follow(frame: FrameType) -> Optional[events.Function]:
    code = frame.f_code
    key = id(code)
    if key not in _followed:
        function = events.function_of(frame)
        if function is None:
            return None
        ranges = code.co_lines()
        lines = {offset: line for start, end, line in ranges for offset in range(start, end, 2)}
        _followed[key] = weakref.ref(code, lambda _, forget=_followed.pop: forget(key)), function, lines  # type: ignore[misc]
        _api.set_local_events(_tool, code, _local_events())
    return _followed[key][1]


def _on_start(code: CodeType, _: int) -> Any:
    frame = sys._getframe(1)
    function = _follow(frame)
    if function is None:
        return _api.DISABLE
    events.count += 1
    function.enter(frame)
    return None


def _on_line(code: CodeType, _: int) -> None:
    frame = sys._getframe(1)
    _followed[id(code)][1].line(frame, frame.f_lasti)


def _on_jump(code: CodeType, source: int, target: int) -> Any:
    if target > source:
        return _api.DISABLE
    _, function, lines = _followed[id(code)]
    frame = sys._getframe(1)
    if target not in function.heads:
        function.found_loop(frame, target, lines[target] or frame.f_lineno, lines[source] or frame.f_lineno)
    if lines[source] != lines[target]:
        return _api.DISABLE  # The line that follows is an event of its own.
    function.line(frame, target)
    return None


def _on_leave(code: CodeType, *_: Any) -> None:
    if id(code) in _followed:
        _followed[id(code)][1].leave(sys._getframe(1))


def _switch() -> None:
    if _tool is None:
        return
    _api.set_events(_tool, 0 if _resting else _api.events.PY_START)
    for reference, _, _ in list(_followed.values()):
        code = reference()
        if code is not None:
            _api.set_local_events(_tool, code, _local_events())


def start(frame: Optional[FrameType]) -> None:
    global _tool
    _tool = next(tool for tool in (4, 3, 2, 5, 1, 0) if _api.get_tool(tool) is None)
    _api.use_tool_id(_tool, "tfleaklint")
    kinds = _api.events
    for kind, callback in (
        (kinds.PY_START, _on_start),
        (kinds.LINE, _on_line),
        (kinds.JUMP, _on_jump),
        (kinds.PY_RETURN, _on_leave),
        (kinds.PY_YIELD, _on_leave),
    ):
        _api.register_callback(_tool, kind, callback)
    for user in stacks.user_frames_from(frame):
        _follow(user)
    _api.restart_events()  # An earlier watch has disabled some.
    _switch()


def stop() -> None:
    global _tool
    if _tool is not None:
        rest()
        _api.free_tool_id(_tool)
        _tool = None


def keep_watch() -> None:
    """Monitoring cannot be lost."""


def rest() -> None:
    global _resting
    _resting = True
    _switch()


def wake() -> None:
    global _resting
    if _resting and _tool is not None:
        _resting = False
        events.note_gap_everywhere()
        for top in sys._current_frames().values():
            for user in stacks.user_frames_from(top):
                _follow(user)
        _switch()


def reconsider(filename: str) -> None:
    """Code that has not yet run is judged when it does."""


@contextlib.contextmanager
def paused() -> Iterator[None]:
    yield
