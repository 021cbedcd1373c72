"""Counts how often the flagged statements run, which tells "did not grow" from "was never reached".

Tracing slows a program, so it is on only while there is a statement left to count.
"""

import atexit
import contextlib
import sys
import threading
from types import FrameType
from typing import Any, Dict, Iterator, List, Set, Tuple

from . import journal, stacks

MOST_HITS = 1000


class _Statement:
    def __init__(self, index: int) -> None:
        self.index = index
        self.hits = 0
        # One execution of a statement can enter its lines several times, but each instruction only once.
        self.entries: Dict[Tuple[str, int], int] = {}

    def enter(self, frame: FrameType) -> None:
        key = frame.f_code.co_name, frame.f_lasti
        count = self.entries[key] = self.entries.get(key, 0) + 1
        if count > self.hits and self in _unfinished:
            self.hits = count
            # A comprehension inside the statement makes hits too, but not at its first instruction.
            journal.write("hit", self.index, key == next(iter(self.entries)))
            if count >= MOST_HITS:
                _unfinished.discard(self)


_statements: Dict[str, Dict[int, List[_Statement]]] = {}
_unfinished: Set[_Statement] = set()
_by_filename: Dict[str, Dict[int, List[_Statement]]] = {}


def watch(ranges: List[Tuple[str, int, int]]) -> None:
    for index, (path, first, last) in enumerate(ranges):
        statement = _Statement(index)
        _unfinished.add(statement)
        for line in range(first, last + 1):
            _statements.setdefault(path, {}).setdefault(line, []).append(statement)
    if ranges and sys.gettrace() is None:
        threading.settrace(_on_call)
        sys.settrace(_on_call)
        atexit.register(sys.settrace, None)  # The last destructors run after this module has been emptied.


def _on_call(frame: FrameType, event: str, _: Any) -> Any:
    try:
        return _on_line if _by_filename[frame.f_code.co_filename] else None
    except KeyError:
        path = stacks.user_path(frame.f_code.co_filename)
        _by_filename[frame.f_code.co_filename] = _statements.get(path, {})
        if path in _statements:
            journal.write("loaded", path)
        return _on_call(frame, event, None)


def _on_line(frame: FrameType, event: str, _: Any) -> Any:
    if event == "line":
        for statement in _by_filename[frame.f_code.co_filename].get(frame.f_lineno, ()):
            statement.enter(frame)
        if not _unfinished:
            sys.settrace(None)
    return None  # Keeps this function in place.


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """For long stretches of library code."""
    tracing = sys.gettrace() is _on_call
    if tracing:
        sys.settrace(None)
    try:
        yield
    finally:
        if tracing:
            sys.settrace(_on_call)
