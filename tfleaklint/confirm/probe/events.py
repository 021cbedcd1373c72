"""What the probe does as the user's code runs, whichever way the interpreter tells of it."""

import threading
from types import FrameType
from typing import Any, Dict, Optional, Tuple

from . import inspection, journal, lines, stacks
from .loops import Loop
from .patching import report_failure

count = 0
"""Events so far, by which their cost is judged."""


class _Gaps(threading.local):
    """When this thread last ran unseen."""

    everywhere = 0.0
    in_thread = 0.0


gaps = _Gaps()
_files: Dict[str, Optional[Dict[Tuple[int, str], "Function"]]] = {}


def note_gap_everywhere() -> None:
    _Gaps.everywhere = journal.now()


def _unseen_at() -> float:
    return max(gaps.everywhere, gaps.in_thread)


class Function:
    """A function or module of the user's. It holds no code object, since a program may compile its code anew."""

    def __init__(self, filename: str) -> None:
        self.lines_run = 0
        self.heads: Dict[int, Loop] = {}
        """The loops, by the instruction that they jump back to."""
        self._calls: Optional[Loop] = None
        self._called_by: Any = None
        flagged = lines.by_path.get(stacks.user_path(filename), {})
        origins = stacks.generated.get(filename)
        if origins:
            flagged = {line: flagged[origin] for line, origin in origins[1].items() if origin in flagged}
        self._flagged = flagged

    def enter(self, frame: FrameType) -> None:
        """A library that calls this function again, before it returns to the user's code, is a loop."""
        caller = frame.f_back
        if caller is not None and function_of(caller):
            return
        outer = stacks.nearest_user_frame(caller)
        owner = outer and function_of(outer)
        called_by = (id(outer), outer.f_lasti, owner.lines_run) if outer and owner else ()
        if called_by == self._called_by:
            if self._calls is None:
                line = stacks.origin(frame.f_code.co_filename, frame.f_code.co_firstlineno)
                kind = "loop" if frame.f_code.co_filename in stacks.generated else "calls"
                self._calls = Loop(kind, (line, line), _unseen_at)
            self._calls.tick(frame)
        self._called_by = called_by

    def found_loop(self, frame: FrameType, head: int, first_line: int, last_line: int) -> None:
        filename = frame.f_code.co_filename
        span = stacks.origin(filename, first_line), stacks.origin(filename, last_line)
        self.heads[head] = Loop("loop", span, _unseen_at)

    def line(self, frame: FrameType, instruction: int) -> None:
        global count
        count += 1
        self.lines_run += 1
        if self._flagged:
            statements = self._flagged.get(frame.f_lineno)
            if statements or lines.running:
                lines.move(frame, statements)
        if instruction in self.heads:
            self.heads[instruction].tick(frame)
        if inspection.active:
            _inspect(frame)

    def leave(self, frame: FrameType) -> None:
        if lines.running:
            lines.move(frame, None)
        if inspection.active:
            _inspect(stacks.nearest_user_frame(frame.f_back))


def _inspect(frame: Optional[FrameType]) -> None:
    try:
        inspection.on_line(frame)
    except Exception as error:
        report_failure("loops", error)


def is_users(filename: str) -> bool:
    if filename not in _files:
        path = stacks.user_path(filename)
        _files[filename] = {} if path else None
        if path in lines.by_path:
            journal.write("loaded", path)
    return _files[filename] is not None


def function_of(frame: FrameType) -> Optional[Function]:
    code = frame.f_code
    functions = _files[code.co_filename] if is_users(code.co_filename) else None
    if functions is None:
        return None
    key = code.co_firstlineno, code.co_name
    return functions.get(key) or functions.setdefault(key, Function(code.co_filename))


def reconsider(filename: str) -> None:
    _files.pop(filename, None)
