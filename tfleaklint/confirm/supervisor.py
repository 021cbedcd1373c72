"""A process between us and the program, so that nothing outlives the watch even if we are killed.

Usage: supervisor.py SCRATCH. It starts the command of SCRATCH/order, and writes its exit status to SCRATCH/status. When
SCRATCH/ask appears, or the runner is gone, it sees every descendant out, and lists in SCRATCH/forced those that it had
to end itself.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import psutil

_BEAT_SECONDS = 0.03
_WRITING_SECONDS = 5.0
_GRACE_SECONDS = 1.0
_PR_SET_CHILD_SUBREAPER = 36
_KILL_ON_JOB_CLOSE, _EXTENDED_LIMITS = 0x2000, 9


class _Family:
    """The program's processes. Those with a journal have the probe, and obey the order to stop."""

    def __init__(self, journals: Path) -> None:
        self._journals = journals
        self._began = psutil.Process().create_time()
        self._probed: dict[str, psutil.Process | None] = {}

    def probed(self) -> list[psutil.Process]:
        """Without /proc, nothing else tells of a daemon whose parent has gone."""
        with contextlib.suppress(OSError):
            known, self._probed = self._probed, dict.fromkeys(os.listdir(self._journals))
            self._probed.update({name: known[name] if name in known else self._find(name) for name in self._probed})
        return [process for process in self._probed.values() if process and _is_alive(process)]

    def _find(self, name: str) -> psutil.Process | None:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(int(name))
            if process.create_time() >= self._began:
                return process
        return None

    def everyone(self) -> list[psutil.Process]:
        found = {*self.probed(), *psutil.Process().children(recursive=True)}
        for process in self.probed():
            with contextlib.suppress(psutil.Error):
                found.update(process.children(recursive=True))
        return [process for process in found if _is_alive(process)]

    def launchers(self) -> list[psutil.Process]:
        """Those that wait for a probed process, and have no probe themselves."""
        probed, above = self.probed(), set()
        for process in probed:
            with contextlib.suppress(psutil.Error):
                above.update(process.parents())
        return [process for process in self.everyone() if process in above and process not in probed]


def main(scratch: Path) -> None:
    order = json.loads((scratch / "order").read_text(encoding="ascii"))
    _keep_descendants()
    family, stop, runner = _Family(scratch / "journals"), scratch / "stop", psutil.Process(order["runner"])
    signal.signal(signal.SIGTERM, lambda *_: (scratch / "ask").touch())
    environment = {**os.environ, **order["environment"]}
    try:
        program = subprocess.Popen(order["command"], cwd=order["folder"], env=environment, start_new_session=True)
    except OSError as error:
        _tell(scratch / "status", f"does not start: {error.strerror}")
        return
    beats, status = 0, None
    # The runner only asks, since a launcher must stand still before the order reaches the probes.
    while not (scratch / "ask").exists() and (beats % 10 or _is_alive(runner)):
        time.sleep(_BEAT_SECONDS)
        beats += 1
        if status is None and (status := program.poll()) is not None:
            _tell(scratch / "status", status)
        if beats % 10 == 0:
            family.probed()
        if beats % 250 == 0:
            _reap(program)
    forced = _see_out(family, stop, order["patience"])
    program.poll()
    _reap(program)
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(program.pid, signal.SIGKILL)
    if _is_alive(runner):
        _tell(scratch / "forced", forced)
    else:
        shutil.rmtree(scratch, ignore_errors=True)


def _see_out(family: _Family, stop: Path, patience: float) -> list[tuple[int, str, bool]]:
    """Gives the id and name of each that was ended while it might have been writing, and whether it took a kill.

    Never SIGINT, on which many programs save over their checkpoint.
    """
    # A shell script would go on to its next command, and other launchers pass a signal on to the program.
    launchers, others = family.launchers(), family.everyone()
    _each(launchers, psutil.Process.suspend)
    with contextlib.suppress(OSError):
        stop.touch()
    _wait(lambda: not family.probed() or (stop.parent / "hurry").exists(), patience)
    stubborn = family.probed()

    def left() -> list[psutil.Process]:
        return [process for process in {*others, *family.everyone()} if _is_alive(process)]

    def writers() -> list[psutil.Process]:
        return [each for each in left() if each not in launchers and each not in stubborn and _is_writing(each)]

    _wait(lambda: not writers(), _WRITING_SECONDS)
    names = {process: _name(process) for process in left()}
    risked = [*stubborn, *writers()]
    _each(left(), psutil.Process.terminate)
    _each(launchers, psutil.Process.resume)
    _wait(lambda: not left(), _GRACE_SECONDS)
    killed = left()

    def are_all_killed() -> bool:
        _each(left(), psutil.Process.kill)
        return not left()

    _wait(are_all_killed, 30)
    return [(each.pid, names.get(each, "a process"), each in killed) for each in {*risked, *killed}]


def _wait(is_done: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not is_done() and time.monotonic() < deadline:
        time.sleep(_BEAT_SECONDS)


def _each(processes: list[psutil.Process], action: Callable[[psutil.Process], None]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            action(process)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and (sys.platform == "win32" or process.status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False


def _name(process: psutil.Process) -> str:
    try:
        return process.name()
    except psutil.Error:
        return "a process"


def _is_writing(process: psutil.Process) -> bool:
    """Only Linux tells how a file was opened."""
    if sys.platform != "linux":
        return False
    try:
        return any(file.mode in ("w", "r+") and file.fd > 2 for file in process.open_files())
    except psutil.Error:
        return False


def _tell(path: Path, news: object) -> None:
    with contextlib.suppress(OSError):
        path.with_suffix(".part").write_text(json.dumps(news), encoding="ascii")
        path.with_suffix(".part").replace(path)


def _reap(program: subprocess.Popen[bytes]) -> None:
    """Orphans that we adopted would stay as zombies."""
    if sys.platform == "linux":
        for child in psutil.Process().children():
            if child.pid != program.pid:
                with contextlib.suppress(OSError):
                    os.waitpid(child.pid, os.WNOHANG)


def _keep_descendants() -> None:
    """On Linux an orphan becomes our child. On Windows all are in a job, which ends them when we end."""
    with contextlib.suppress(ImportError, OSError, AttributeError):
        import ctypes

        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        elif sys.platform == "win32":
            kernel = ctypes.WinDLL("kernel32")
            kernel.CreateJobObjectW.restype = ctypes.c_void_p
            job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
            # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, whose flags follow two 64-bit times.
            limits = (ctypes.c_uint32 * (36 if ctypes.sizeof(ctypes.c_void_p) == 8 else 28))()
            limits[4] = _KILL_ON_JOB_CLOSE
            kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, limits, ctypes.sizeof(limits))
            kernel.AssignProcessToJobObject(job, ctypes.c_void_p(-1))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
