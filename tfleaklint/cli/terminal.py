"""Writing to the standard streams: colour, progress, and readers that have gone away."""

from __future__ import annotations

import errno
import io
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

from tfleaklint.errors import UsageError
from tfleaklint.report.escape import inert

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE = 0.5
_REDRAW = 0.1
_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


def prepare_streams() -> None:
    """Windows gives pipes and files a code page that lacks most names, while CI logs and editors read UTF-8."""
    if sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING"):
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors=stream.errors)


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def _takes_escapes(stream: TextIO | None) -> bool:
    if stream is None or not stream.isatty() or os.environ.get("TERM") == "dumb":
        return False
    if sys.platform == "win32":
        from colorama.winterm import enable_vt_processing

        # A console prints escape sequences as they are until it is told to obey them, and an old one refuses.
        return enable_vt_processing(stream.fileno())
    return True


def wants_color(stream: TextIO | None) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    if os.environ.get("FORCE_COLOR", "0") not in ("", "0"):
        return True
    return _takes_escapes(stream)


def write(stream: TextIO | None, output: str | bytes) -> None:
    """A closed pipe is the reader's choice, so the run goes on to its own exit status."""
    if stream is None or not output:
        return
    data = memoryview(output.encode(stream.encoding, "backslashreplace") if isinstance(output, str) else output)
    try:
        while data:  # An unbuffered stream may take only a part.
            data = data[stream.buffer.write(data) or 0 :]
        stream.buffer.flush()
    except OSError as error:
        # Python flushes once more as it exits, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if error.errno not in _CLOSED_PIPE:
            raise UsageError(f"cannot write the output: {error.strerror}") from None


def say(message: str) -> None:
    write(sys.stderr, "".join(inert(line) + "\n" for line in message.split("\n")))


def say_error(message: str) -> None:
    say(f"tfleaklint: error: {message}")


def _can_redraw(quiet: bool) -> bool:
    return not quiet and _takes_escapes(sys.stderr)


class _Bar:
    """Appears only once a run has proved long. It starts no thread, because the engine forks."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _PATIENCE
        self._progress: Progress | None = None

    def update(self, done: int, total: int) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _REDRAW
        self._progress = self._progress or self._start()
        self._progress.update(self._progress.task_ids[0], completed=done, total=total, refresh=True)

    @staticmethod
    def _start() -> Progress:
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress

        progress = Progress(
            "Checking",
            BarColumn(),
            MofNCompleteColumn(),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        progress.add_task("", total=None)
        progress.start()
        return progress

    def close(self) -> None:
        if self._progress:
            self._progress.stop()


@contextmanager
def progress_bar(quiet: bool) -> Iterator[Callable[[int, int], None] | None]:
    bar = _Bar()
    try:
        yield bar.update if _can_redraw(quiet) else None
    finally:
        bar.close()


@contextmanager
def status_line(quiet: bool) -> Iterator[Callable[[str], None] | None]:
    """One line on a terminal that each message replaces."""
    if not _can_redraw(quiet):
        yield None
        return
    import shutil

    def show(message: str) -> None:
        write(sys.stderr, f"\r\x1b[K{inert(message)[: shutil.get_terminal_size().columns - 1]}")

    try:
        yield show
    finally:
        show("")
