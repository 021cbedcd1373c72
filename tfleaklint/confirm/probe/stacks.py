"""Tells the user's frames from the libraries', and gives each distinct stack of user frames a name."""

import itertools
import os
import re
import sys
import threading
from types import FrameType
from typing import Any, Dict, Iterable, Iterator, List, Optional, Set, Tuple

from . import journal

Location = Tuple[str, int, int]
"""A real path, a line and an instruction."""

checked_files: Set[str] = set()
"""These are the user's, wherever they lie."""
checked_names: Set[str] = set()
packages: Set[str] = set()
"""The import names of TensorFlow and its kin."""
generated: Dict[str, Tuple[str, Dict[int, int]]] = {}
"""For each of AutoGraph's files: the user's file, and the line behind each of its own."""

_START_FOLDER = os.getcwd()
_EVENT_LOOP = os.path.join("asyncio", "events.py")
_GENERATED = re.compile(r"__autograph_generated_file.*")
_CELL = re.compile(r"<ipython-input-.*>|.*ipython-input-[\w-]+\.py|.*ipykernel_\d+.\d+\.py")
_INSTALLED = frozenset({"site-packages", "dist-packages"})
_LAUNCHERS = [os.path.join(sys.prefix, folder) for folder in ("bin", "Scripts")] if sys.prefix != "/" else []
_libraries: List[str] = []
_user_paths: Dict[str, str] = {}
_names: Dict[Tuple[Tuple[Location, ...], bool, bool], str] = {}
_serial = itertools.count()
_thread = threading.local()
_first_thread = threading.get_ident()


def add_library(folders: Iterable[str]) -> None:
    _libraries.extend(os.path.realpath(folder) + os.sep for folder in folders)


add_library([os.path.dirname(os.__file__), os.path.dirname(os.path.dirname(os.path.dirname(__file__))), *_LAUNCHERS])


def user_path(filename: str) -> str:
    """The real path of a user's file; empty for a library's."""
    path = _user_paths.get(filename)
    if path is None:
        if _is_installed(filename) and os.path.basename(filename) not in checked_names:
            return _user_paths.setdefault(
                filename, ""
            )  # A census asks this of thousands, and links are slow to follow.
        path = os.path.realpath(os.path.join(_START_FOLDER, filename))
        if _CELL.fullmatch(filename) and "linecache" in sys.modules:  # IPython keeps a cell's text only in memory.
            journal.write("source", path, "".join(sys.modules["linecache"].getlines(filename)))
        elif path not in checked_files and _is_library(filename, path):
            path = ""
        _user_paths[filename] = path
    return path


def _is_installed(path: str) -> bool:
    return path.startswith(tuple(_libraries)) or not _INSTALLED.isdisjoint(path.split(os.sep))


def _is_library(filename: str, path: str) -> bool:
    is_generated = filename.startswith("<") or bool(_GENERATED.match(os.path.basename(path)))
    return is_generated or _is_installed(path) or not os.path.isfile(path)


def add_generated(filename: str, line: int, source: str, source_line: int) -> None:
    path = _user_paths[filename] = user_path(source)
    if path:
        generated.setdefault(filename, (path, {}))[1][line] = source_line


def origin(filename: str, line: int) -> int:
    """The line in the user's own file."""
    if filename not in generated:
        return line
    origins = generated[filename][1]
    return origins[max((known for known in origins if known <= line), default=min(origins))]


def _location(frame: FrameType, path: str) -> Location:
    line = frame.f_lineno or 0
    return path, origin(frame.f_code.co_filename, line) if generated else line, frame.f_lasti


def user_frames_from(frame: Optional[FrameType]) -> Iterator[FrameType]:
    """Innermost first."""
    while frame is not None:
        if user_path(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


def nearest_user_frame(frame: Optional[FrameType]) -> Optional[FrameType]:
    while frame is not None and not user_path(frame.f_code.co_filename):
        frame = frame.f_back
    return frame


class _Mark:
    """Sits in the tracing slot of a library's frame. Ids are reused, and a reference to the frame would leak."""

    __slots__ = ()

    def __call__(self, *_: Any) -> None:
        return None


class Stack:
    """The calling thread's stack at this moment."""

    __slots__ = ("_callee", "_in_keras", "_in_task", "frames", "whole")

    def __init__(self) -> None:
        frames: List[Location] = []
        whole = []
        self._in_keras = self._in_task = False
        self._callee = frame = sys._getframe(1)
        while True:
            filename = frame.f_code.co_filename
            path = user_path(filename)
            if path:
                frames.append(_location(frame, path))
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
        if type(self._callee.f_trace) is _Mark:
            return False
        if self._callee.f_trace is None:
            self._callee.f_trace = _Mark()
        return True


def user_frames() -> Tuple[Location, ...]:
    """The quick part of `Stack`, for what happens on every step of a healthy program."""
    frames = []
    frame: Optional[FrameType] = sys._getframe(1)
    while frame is not None:
        path = user_path(frame.f_code.co_filename)
        if path:
            frames.append(_location(frame, path))
        frame = frame.f_back
    return _tidy(frames)


def place_of(frame: FrameType) -> Tuple[Location, ...]:
    """The user's lines that lead to a frame."""
    users = user_frames_from(frame)
    return _tidy([(*_location(user, user_path(user.f_code.co_filename))[:2], 0) for user in users])


def name_of(place: Tuple[Location, ...]) -> str:
    return _name(place, False, threading.get_ident() != _first_thread)


def _tidy(frames: List[Location]) -> Tuple[Location, ...]:
    """Recursion is a loop, so its frames count once. A thread with no user code stands for the call that began it."""
    return tuple(dict.fromkeys(frames)) or getattr(threading.current_thread(), "_tfleaklint_origin", ())


def _name(frames: Tuple[Location, ...], in_keras: bool, detached: bool) -> str:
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


def note_origin(thread: threading.Thread) -> None:
    thread._tfleaklint_origin = user_frames()  # type: ignore[attr-defined]
