"""Runs a command under the supervisor, and keeps the end of its output for error messages."""

from __future__ import annotations

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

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
        self._status_file = scratch / "status"
        order = {"command": command, "folder": folder, "environment": dict(environment)}
        (scratch / "order").write_text(json.dumps(order), encoding="ascii")
        # In a session of its own, Ctrl-C reaches only us, and the clean-up cannot be interrupted.
        self._supervisor = subprocess.Popen(
            [sys.executable, str(Path(__file__).with_name("supervisor.py")), str(scratch)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        self._output, self._errors = _Tail(self._supervisor.stdout), _Tail(self._supervisor.stderr)

    def ends_within(self, seconds: float) -> bool:
        try:
            self._supervisor.wait(seconds)
        except subprocess.TimeoutExpired:
            return False
        return True

    def stop(self) -> None:
        if self._supervisor.stdin:
            # A pipe that closes without a word means that we were killed.
            with contextlib.suppress(OSError), self._supervisor.stdin as orders:
                if self._supervisor.poll() is None:
                    orders.write(b"stop")
        self._supervisor.wait()

    def failure(self) -> str | None:
        """For a command that ended by itself: how it failed, with its last words."""
        try:
            status = json.loads(self._status_file.read_text(encoding="ascii"))
        except (OSError, ValueError):
            status = None
        if status == 0:
            return None
        if status is None:
            how = "could not be watched to its end"
        elif status < 0:
            how = f"was ended by signal {-status} ({signal.strsignal(-status)})"
        else:
            how = f"failed with exit status {status}"
        said = self._errors.lines() or self._output.lines()
        return "\n    ".join([f"{how}:", *said]) if said else how
