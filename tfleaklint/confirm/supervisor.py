"""A process between us and the program, so that nothing outlives the watch even if we are killed.

Usage: supervisor.py SCRATCH. It runs the command of SCRATCH/order until that ends, or until standard input says
anything or closes. Then it ends every descendant, and writes the command's exit status to SCRATCH/status.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

GRACE_SECONDS = 1.0
_PR_SET_CHILD_SUBREAPER = 36


def main(scratch: Path) -> None:
    order = json.loads((scratch / "order").read_text(encoding="ascii"))
    _adopt_orphans()
    over, abandoned = threading.Event(), threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: over.set())
    environment = {**os.environ, **order["environment"]}
    program = subprocess.Popen(
        order["command"], cwd=order["folder"], env=environment, stdin=subprocess.DEVNULL, start_new_session=True
    )

    def listen() -> None:
        if not os.read(0, 1):
            abandoned.set()
        over.set()

    threading.Thread(target=listen, daemon=True).start()
    while (status := program.poll()) is None and not over.wait(0.02):
        pass
    _end_descendants(program.pid)
    if abandoned.is_set():
        shutil.rmtree(scratch, ignore_errors=True)
    else:
        (scratch / "status").write_text(json.dumps(status), encoding="ascii")


def _adopt_orphans() -> None:
    """On Linux, a daemon that leaves the program's session and loses its parent is still our descendant."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _end_descendants(group: int) -> None:
    """SIGTERM, and SIGKILL for what stays. Never SIGINT, on which many programs save over their checkpoint."""
    import psutil

    asked: set[psutil.Process] = set()
    patience = time.monotonic() + GRACE_SECONDS
    while (left := psutil.Process().children(recursive=True)) and time.monotonic() < patience + 30:
        for process in left:
            with contextlib.suppress(psutil.Error):
                if time.monotonic() > patience:
                    process.kill()
                elif process not in asked:
                    process.terminate()
        asked.update(left)
        psutil.wait_procs(left, timeout=0.05)
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
