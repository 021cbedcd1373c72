"""Tells the user's frames from the libraries', and gives each distinct stack of user frames a name."""

import itertools
import os
import sys
import threading
from types import FrameType
from typing import Any, Dict, Iterable, List, Optional, Set, Tuple

from . import journal

Frame = Tuple[str, int, int]
"""A real path, a line and an instruction."""

checked_files: Set[str] = set()
"""These are the user's, wherever they lie."""

_START_FOLDER = os.getcwd()
_EVENT_LOOP = os.path.join("asyncio", "events.py")
_libraries = [os.path.realpath(os.path.dirname(path)) + os.sep for path in (os.__file__, __file__)]
_user_paths: Dict[str, str] = {}
_names: Dict[Tuple[Tuple[Frame, ...], bool, bool], str] = {}
_serial = itertools.count()
_thread = threading.local()
_first_thread = threading.get_ident()


def add_library(folders: Iterable[str]) -> None:
    _libraries.extend(os.path.realpath(folder) + os.sep for folder in folders)


def user_path(filename: str) -> str:
    """The real path of a user's file; empty for a library's."""
    path = _user_paths.get(filename)
    if path is None:
        path = os.path.realpath(os.path.join(_START_FOLDER, filename))
        if path not in checked_files and _is_library(filename, path):
            path = ""
        _user_paths[filename] = path
    return path


def _is_library(filename: str, path: str) -> bool:
    parts = path.split(os.sep)
    return (
        filename.startswith("<")
        or path.startswith(tuple(_libraries))
        or "site-packages" in parts
        or "dist-packages" in parts
        or parts[-1].startswith("__autograph_generated_file")
        or not os.path.isfile(path)
    )


class _Mark:
    """Sits in a frame's tracing slot to show that the frame was seen. Ids are reused, and a reference would leak."""

    def __call__(self, *_: Any) -> None:
        return None


_SEEN = _Mark()


class Stack:
    """The calling thread's stack at this moment."""

    __slots__ = ("_callee", "_in_keras", "_in_task", "frames", "whole")

    def __init__(self) -> None:
        frames: List[Frame] = []
        whole = []
        self._in_keras = self._in_task = False
        self._callee = frame = sys._getframe(1)
        while True:
            filename = frame.f_code.co_filename
            path = user_path(filename)
            if path:
                frames.append((path, frame.f_lineno or 0, frame.f_lasti))
            else:
                whole.append((filename, frame.f_lasti))
                self._in_keras = self._in_keras or "keras" + os.sep in filename
                self._in_task = self._in_task or filename.endswith(_EVENT_LOOP)
                if not frames:
                    self._callee = frame
            if frame.f_back is None:
                break
            frame = frame.f_back
        self.frames = _tidy(frames)
        self.whole = hash(tuple(whole))

    @property
    def name(self) -> str:
        return _name(self.frames, self._in_keras, self._in_task or threading.get_ident() != _first_thread)

    def is_new_call(self) -> bool:
        """Whether this is the first time that anyone asks during the user's current call into a library."""
        new = self._callee.f_trace is not _SEEN
        if self._callee.f_trace is None:
            self._callee.f_trace = _SEEN
        return new


def user_frames() -> Tuple[Frame, ...]:
    """The quick part of `Stack`, for what happens on every step of a healthy program."""
    frames = []
    frame: Optional[FrameType] = sys._getframe(1)
    while frame is not None:
        path = user_path(frame.f_code.co_filename)
        if path:
            frames.append((path, frame.f_lineno or 0, frame.f_lasti))
        frame = frame.f_back
    return _tidy(frames)


def _tidy(frames: List[Frame]) -> Tuple[Frame, ...]:
    """Recursion is a loop, so its frames count once. A thread with no user code stands for the call that began it."""
    return tuple(dict.fromkeys(frames)) or getattr(threading.current_thread(), "_tfleaklint_origin", ())


def _name(frames: Tuple[Frame, ...], in_keras: bool, detached: bool) -> str:
    key = frames, in_keras, detached
    name = _names.get(key)
    if name is None:
        # With the process id, a name stays unique among forked children, which inherit the earlier ones.
        name = f"{os.getpid()}.{next(_serial)}"
        journal.write("stack", name, [frame[:2] for frame in reversed(frames)], *key[1:])
        name = _names.setdefault(key, name)
    return name


def thread_token() -> int:
    """Unlike a thread's ident, this is never reused."""
    token: Optional[int] = getattr(_thread, "token", None)
    if token is None:
        token = _thread.token = next(_serial)
    return token


def follow_threads() -> None:
    original = threading.Thread.start

    def start(self: Any) -> None:
        self._tfleaklint_origin = user_frames()
        original(self)

    threading.Thread.start = start  # type: ignore[method-assign]
