"""No process outlives the watch, however it ends."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.confirm.helpers import wait_until, write
from tfleaklint.confirm import ConfirmOptions, confirm

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="daemons are followed only on Linux")

FAMILY = """\
    import os, signal, subprocess, time
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    child = subprocess.Popen(["sleep", "300"], start_new_session=True)
    daemon = subprocess.check_output("setsid sleep 300 >/dev/null 2>&1 & echo $!", shell=True)
    with open("pids.tmp", "w") as file:
        print(os.getpid(), child.pid, int(daemon), file=file)
    os.rename("pids.tmp", "pids")
"""
FOR_EVER = "while True:\n    time.sleep(0.1)\n"


@pytest.fixture(autouse=True)
def _stand_in_for_tensorflow(folder: Path) -> None:
    write(folder / "tensorflow.py", "")


def survivors(folder: Path) -> list[int]:
    pids = [int(pid) for pid in (folder / "pids").read_text().split()]
    assert len(pids) == 3
    return [pid for pid in pids if psutil.pid_exists(pid)]


@pytest.mark.parametrize(("ending", "timeout"), [("", 60), (FOR_EVER, 4)], ids=["its own end", "the time limit"])
def test_nothing_is_left_after(folder: Path, ending: str, timeout: float) -> None:
    main = write(folder / "main.py", FAMILY, ending)
    confirm([], [str(main)], ConfirmOptions("main.py", sys.executable, timeout))
    assert survivors(folder) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_after_we_are_ended(folder: Path, number: int) -> None:
    write(folder / "main.py", FAMILY, FOR_EVER)
    scratch = folder / "scratch"
    scratch.mkdir()
    code = (
        "import signal, sys; from tfleaklint.confirm import *;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "confirm([], [], ConfirmOptions('main.py', sys.executable))"
    )
    environment = {**os.environ, "TMPDIR": str(scratch)}
    with subprocess.Popen([sys.executable, "-c", code], env=environment, stderr=subprocess.DEVNULL) as ours:
        wait_until((folder / "pids").exists)
        ours.send_signal(number)
    if number == signal.SIGINT:
        assert survivors(folder) == []
    wait_until(lambda: not survivors(folder) and not any(scratch.iterdir()))
