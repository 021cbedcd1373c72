"""Runs a command under the supervisor, and keeps the end of its output for error messages."""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import psutil

PATIENCE_SECONDS = 30.0
"""How long a program has to come to a safe place to stop."""
_NEW_PROCESS_GROUP, _NO_WINDOW = 0x200, 0x8000000
_KEPT_BYTES = 32768
_SHOWN_LINES = 12
# TensorFlow's frames alone would fill the lines that are shown, and the probe's would draw the blame.
_LIBRARY_FRAME = re.compile(
    r'^  File ".*\b(site-packages|dist-packages|tfleaklint.confirm.probe)\b.*\n(    .*\n)*', re.MULTILINE
)


class _Tail:
    """Drains a pipe, so that a program that prints for ever neither blocks nor fills a disk."""

    def __init__(self, pipe: IO[bytes] | None) -> None:
        self._kept = b""
        self._thread = threading.Thread(target=self._drain, args=(pipe,), daemon=True)
        self._thread.start()

    def _drain(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := os.read(pipe.fileno(), 65536):
                self._kept = (self._kept + chunk)[-_KEPT_BYTES:]

    def lines(self) -> list[str]:
        self._thread.join(1)
        text = _LIBRARY_FRAME.sub("", self._kept.decode(errors="replace"))
        lines = [line for line in text.splitlines() if line.strip()]
        starts = [number for number, line in enumerate(lines) if line.startswith("Traceback (most recent")]
        return lines[max(starts, default=0) :][-_SHOWN_LINES:]


class Supervised:
    """A running command, with these variables added to our own. After `stop`, neither it nor any descendant is left."""

    def __init__(self, command: Sequence[str], folder: str, environment: Mapping[str, str], scratch: Path) -> None:
        self._scratch = scratch
        order = {"command": command, "folder": folder, "environment": dict(environment)}
        order_text = json.dumps({**order, "runner": os.getpid(), "patience": PATIENCE_SECONDS})
        (scratch / "order").write_text(order_text, encoding="ascii")
        self._supervisor = subprocess.Popen(
            [sys.executable, str(Path(__file__).with_name("supervisor.py")), str(scratch)],
            stdin=None if _has_input() else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            **out_of_reach(),
        )
        self._output, self._errors = _Tail(self._supervisor.stdout), _Tail(self._supervisor.stderr)

    @property
    def has_ended(self) -> bool:
        """The command itself. What it started may live on."""
        return (self._scratch / "status").exists() or self._supervisor.poll() is not None

    def has_descendants(self) -> bool:
        try:
            return any(map(is_alive, (each.pid for each in psutil.Process(self._supervisor.pid).children())))
        except psutil.Error:
            return False

    def stop(self) -> list[tuple[int, str, bool]]:
        """Gives the processes that had to be ended by force. A second Ctrl-C gives up the wait for a safe moment."""
        (self._scratch / "ask").touch()
        while True:
            try:
                self._supervisor.wait()
                return self._read("forced") or []
            except KeyboardInterrupt:
                (self._scratch / "hurry").touch()

    def failure(self) -> str | None:
        """For a command that ended by itself: how it failed, with its last words."""
        status = self._read("status")
        if status == 0:
            return None
        if status is None or isinstance(status, str):
            how = status or "could not be watched to its end"
        elif status < 0:
            how = f"was ended by signal {-status} ({signal.strsignal(-status)})"
        else:
            how = f"failed with exit status {status}"
        said = self._errors.lines() or self._output.lines()
        return "\n    ".join([f"{how}:", *said]) if said else how

    def _read(self, name: str) -> Any:
        try:
            return json.loads((self._scratch / name).read_text(encoding="ascii"))
        except (OSError, ValueError):
            return None


def out_of_reach(platform: str = sys.platform) -> dict[str, Any]:
    """How to start a process that Ctrl-C does not reach: in a session, or a hidden console, of its own."""
    return {"creationflags": _NEW_PROCESS_GROUP | _NO_WINDOW} if platform == "win32" else {"start_new_session": True}


def is_alive(pid: int) -> bool:
    try:
        process = psutil.Process(pid)
        return sys.platform == "win32" or process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _has_input() -> bool:
    """A terminal is not passed on: the program's prompts are not shown."""
    try:
        os.fstat(0)
    except OSError:
        return False
    return not os.isatty(0)
