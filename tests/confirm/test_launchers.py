"""--run takes any command: shells, pytest, servers, daemons and spawned workers."""

from __future__ import annotations

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from http.client import HTTPConnection
from xml.etree import ElementTree

import psutil
import pytest

from tests.confirm.helpers import BLOCK, wait_until, write
from tests.fronts import environment, notebook, run, script
from tfleaklint.confirm import ConfirmOptions, compare_runs, confirm
from tfleaklint.confirm.commands import split_words
from tfleaklint.confirm.process import out_of_reach

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell, fork or signals")
LOOP = "for step in range(60):\n    kept.append(block())\n"
LEAK = BLOCK + "kept = []\n" + LOOP
ENDLESS = BLOCK + "import time\nkept = []\nwhile True:\n    kept.append(block())\n    time.sleep(0.01)\n"


def watched(folder, command, **options):
    files = [str(path) for pattern in ("*.py", "*.ipynb") for path in folder.glob(pattern)]
    result = confirm([], files, ConfirmOptions(command, sys.executable, **options))
    assert result.errors == ()
    return result


def holders(result):
    return [(os.path.basename(found.span.path), found.evidence["holder"]) for found in result.findings]


@posix
def test_a_shell_script_may_set_pythonpath_and_does_not_go_on_after_the_stop(folder):
    write(folder / "train.py", ENDLESS)
    write(folder / "job.sh", 'export PYTHONPATH=.\npython "$1"\ntouch next-step\n')
    assert holders(watched(folder, "job.sh train.py")) == [("train.py", "kept")]
    assert not (folder / "next-step").exists()


def test_variables_and_the_interpreters_own_flags(folder):
    write(folder / "train.py", "import os\nassert os.environ['MODE'] == 'a b'\n", LEAK)
    assert holders(watched(folder, "MODE='a b' python -u train.py")) == [("train.py", "kept")]


def test_a_python_that_shuts_the_probe_out_is_an_error(folder):
    write(folder / "train.py", LEAK)
    (error,) = confirm([], [], ConfirmOptions("python -I train.py", sys.executable)).errors
    assert "started no Python 3 that took the probe" in error


def test_pytest_as_the_launcher(folder):
    write(
        folder / "test_it.py", BLOCK, "kept = []\ndef test_steps():\n", "    " + LOOP.replace("\n ", "\n     ") + "#\n"
    )
    assert holders(watched(folder, "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest -q")) == [("test_it.py", "kept")]


def test_standard_input_passes_through_and_the_plot_is_written(folder):
    write(folder / "main.py", BLOCK, "import sys\nkept = []\nfor line in sys.stdin:\n    kept.append(block())\n")
    done = run(folder, "--confirm", "--python", sys.executable, "--plot", "a.svg", stdin="line\n" * 50)
    assert (done.returncode, done.stdout.split()[:2]) == (1, ["main.py:6:5:", "TFL105"])
    picture = ElementTree.parse(folder / "a.svg").getroot()
    memory, time = (
        [point.split(",") for point in line.get("points").split()] for line in picture.findall("{*}polyline")
    )
    assert (len(memory), len(time)) == (50, 49)
    assert float(memory[-1][1]) < float(memory[0][1]) - 50
    assert "warm-up" in picture.itertext()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--no-stop"], "--no-stop needs --confirm"),
        (["--confirm", "--no-stop", "--fix"], "--no-stop cannot be used with --fix"),
        (["--confirm", "--plot", "train.py"], "must end in .svg"),
        (["--confirm", "--plot", "absent/a.svg"], "no such folder"),
    ],
)
def test_bad_flags(folder, flags, message):
    done = run(folder, *flags)
    assert (done.returncode, message in done.stderr) == (2, True)


@posix
def test_no_stop_outlasts_the_proof_and_ctrl_c_gives_the_report(folder):
    catches = "try:\n    import main_loop\nexcept BaseException:\n    open('interrupted', 'w')\n"
    write(folder / "main.py", catches)
    write(folder / "main_loop.py", ENDLESS + "    if len(kept) == 350:\n        open('far', 'w').close()\n")
    command = [script("tfleaklint"), "--confirm", "--no-stop", "--run", "main.py", "--python", sys.executable]
    with subprocess.Popen(
        [*command, "--output-format", "json"],
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as ours:
        wait_until((folder / "far").exists)
        os.killpg(ours.pid, signal.SIGINT)  # As a terminal does.
        output, said = ours.communicate(timeout=60)
    assert (ours.returncode, [found["evidence"]["holder"] for found in json.loads(output)]) == (1, ["kept"])
    assert "until you interrupted it" in said and "It created far." in said
    assert not (folder / "interrupted").exists()


@posix
def test_a_daemon_is_followed_named_and_ended(folder):
    detach = """\
        import os
        if os.fork():
            os._exit(0)
        os.setsid()
        if os.fork():
            os._exit(0)
        with open("pid", "w") as file:
            file.write(str(os.getpid()))
    """
    write(folder / "main.py", detach, ENDLESS)
    result, pid = watched(folder, "main.py"), int((folder / "pid").read_text())
    assert holders(result) == [("main.py", "kept")]
    assert f"It left process {pid} in the background, which was followed." in result.notes
    assert not psutil.pid_exists(pid)


def test_a_spawned_worker_where_there_is_no_proc(folder, monkeypatch):
    """As on macOS, with the meter of last resort."""
    without_proc = """\
        import ctypes, os
        def refuse(path, *rest, opener=os.open, **keywords):
            return opener("/absent" if str(path).startswith("/proc") else path, *rest, **keywords)
        if "TFLEAKLINT_PLAN" in os.environ:
            os.open, ctypes.PyDLL = refuse, None
    """
    monkeypatch.setenv("PYTHONPATH", f"{write(folder / 'hooks/sitecustomize.py', without_proc).parent}")
    program = """\
        import multiprocessing
        kept = []
        def task(number):
            kept.append(block() * 10)
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.map(task, range(200), chunksize=1)
    """
    write(folder / "main.py", BLOCK, program)
    (found,) = watched(folder, "main.py").findings
    assert (found.evidence["memory"], found.evidence["holder"]) == ("resident", "kept")
    assert found.evidence["loop"] == "`task` at main.py:5"
    assert found.evidence["bytes_per_turn"] == pytest.approx(1_000_000, rel=0.2)


def test_what_differs_on_windows():
    line = r"""C:\jobs\train.py --out "D:\my runs\a" --tag 'x\y' \\host\share"""
    expected = [r"C:\jobs\train.py", "--out", r"D:\my runs\a", "--tag", r"x\y", r"\\host\share"]
    assert split_words(line, windows=True) == expected
    assert split_words(r"a\ b #c", windows=False) == ["a b", "#c"]
    assert out_of_reach("win32")["creationflags"] & 0x200  # CREATE_NEW_PROCESS_GROUP


SERVER = """\
    kept = []
    async def app(scope, receive, send):
        if scope["type"] == "http":
            {}
            await send({{"type": "http.response.start", "status": 200}})
            await send({{"type": "http.response.body"}})
"""


def test_a_server_is_not_called_cured_without_requests(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    over, files = threading.Event(), [str(write(folder / "app.py", BLOCK, SERVER.format("kept.append(block())")))]

    def send_requests():
        while not over.wait(0.01):
            connection = HTTPConnection("127.0.0.1", port, timeout=10)
            try:
                connection.request("GET", "/")
                connection.getresponse().read()
            except OSError:
                continue
            finally:
                connection.close()

    options = ConfirmOptions(f"uvicorn app:app --host 127.0.0.1 --port {port}", sys.executable, 60)
    threading.Thread(target=send_requests, daemon=True).start()
    try:
        before = confirm([], files, options)
    finally:
        over.set()
    assert holders(before) == [("app.py", "kept")]
    assert before.findings[0].evidence["bytes_per_turn"] == pytest.approx(100_000, rel=0.15)
    assert "a call of `app` at app.py:4" in before.notes[-2]

    write(folder / "app.py", BLOCK, SERVER.format("block()"))
    after = confirm([], files, ConfirmOptions(options.run, sys.executable, 3), before=before)
    comparison = compare_runs(before, after)
    assert not comparison.is_proved
    assert "`app` at app.py:4 did not run again" in comparison.lines[-1]


def test_a_notebook_may_run_scripts_and_notebooks(folder):
    write(folder / "tools.py", "import sys\nassert sys.argv[1:] == ['--fast'] and __name__ == '__main__'\n", BLOCK)
    write(folder / "steps.ipynb", notebook("# Steps", "%matplotlib inline\ndef train():\n    kept.append(block())"))
    cells = "%run tools.py --fast\n%run ./steps.ipynb", "kept = []", "%%time\nfor step in range(60):\n    train()"
    write(folder / "lab.ipynb", notebook(*cells))
    (found,) = watched(folder, "lab.ipynb").findings
    assert (found.span.path, found.span.cell, found.span.line) == (str(folder / "steps.ipynb"), 2, 3)
    assert (found.loop.path, found.loop.cell, found.loop.line) == (str(folder / "lab.ipynb"), 3, 2)


def test_an_exported_notebook_runs_its_folded_cells(folder):
    magics = f"get_ipython().system('touch made')\nget_ipython().run_cell_magic('time', '', {LOOP!r})\n"
    main = write(folder / "main.py", BLOCK, "kept = []\n", magics)
    (found,) = watched(folder, "main.py").findings
    assert found.span.line == 5
    assert main.read_text().splitlines()[4][found.span.column - 1 :].startswith("kept.append")
    assert not (folder / "made").exists()
