import errno
import io
import os
import pty
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.fronts import LEAK, environment, lay_out, script
from tfleaklint.cli import main, terminal
from tfleaklint.engine import Checker, Outcome


def on_terminal(folder, **env):
    ours, theirs = pty.openpty()
    with subprocess.Popen(script("tfleaklint"), cwd=folder, stdout=theirs, env=environment(TERM="xterm", **env)):
        os.close(theirs)
        output = b""
        try:
            while chunk := os.read(ours, 4096):
                output += chunk
        except OSError as error:  # How Linux says that the other end has closed.
            assert error.errno == errno.EIO
    os.close(ours)
    return output.decode()


def test_a_terminal_gets_the_full_format_in_colour_unless_no_color_is_set(tmp_path):
    lay_out(tmp_path, {"a.py": LEAK})
    assert "\x1b[1;31m^^^^^\x1b[0m" in on_terminal(tmp_path)
    plain = on_terminal(tmp_path, NO_COLOR="1")
    assert "^^^^^" in plain
    assert "\x1b" not in plain


def run_into(folder, stdout, **env):
    command = [script("tfleaklint"), "--quiet"]
    return subprocess.run(command, cwd=folder, stdout=stdout, stderr=subprocess.PIPE, env=environment(**env))


def test_a_closed_pipe_is_silent_and_keeps_the_exit_status(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    done = run_into(lay_out(tmp_path, {"a.py": LEAK}), writing, PYTHONUNBUFFERED="")
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_an_error(tmp_path):
    with open("/dev/full", "wb") as full:
        done = run_into(lay_out(tmp_path, {"a.py": LEAK}), full)
    assert (done.returncode, done.stderr) == (
        2,
        b"tfleaklint: error: cannot write the output: No space left on device\n",
    )


def test_an_ascii_terminal_gets_escapes(tmp_path):
    done = run_into(lay_out(tmp_path, {"训练.py": LEAK}), subprocess.PIPE, PYTHONIOENCODING="ascii")
    assert done.stdout.startswith(b"\\u8bad\\u7ec3.py:6:20: TFL102")


def test_ctrl_c_exits_with_130_and_no_traceback():
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([script("tfleaklint"), "-"], **pipes, preexec_fn=_default_interrupt) as process:
        process.stdin.write(b"#" * 1_000_000)  # More than a pipe holds, so this returns only once it is being read.
        process.stdin.flush()
        while psutil.Process(process.pid).status() != psutil.STATUS_SLEEPING:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (130, b"")


def _default_interrupt():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A background job inherits it as ignored.


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "patience", "shown"), [(Terminal, 0, True), (Terminal, 60, False), (io.StringIO, 0, False)]
)
def test_the_progress_bar_is_for_long_runs_on_a_terminal(monkeypatch, stream, patience, shown):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr(terminal, "_PATIENCE", patience)
    with terminal.progress_bar(quiet=False) as progress:
        if progress:
            progress(17, 40)
    assert ("17/40" in sys.stderr.getvalue()) == shown


def crash(*arguments, **keywords):
    raise ZeroDivisionError("the engine broke")


@pytest.mark.parametrize("check", [crash, lambda *arguments, **keywords: Outcome((), ("the engine broke",))])
def test_an_internal_error_exits_with_2(tmp_path, monkeypatch, capfd, check):
    monkeypatch.setattr(Checker, "check", check)
    monkeypatch.delenv("TFLEAKLINT_DEBUG", raising=False)
    monkeypatch.setattr(sys, "argv", ["tfleaklint", "--exit-zero", str(lay_out(tmp_path, {"a.py": LEAK}))])
    with pytest.raises(SystemExit, match="2"):
        main()
    assert "the engine broke" in capfd.readouterr().err
