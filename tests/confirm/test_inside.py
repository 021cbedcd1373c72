"""`watch()`, `%%tfleaklint` and `pytest --tfleaklint`, each in a real process of its kind."""

from __future__ import annotations

import json
import subprocess
import sys

from jupyter_client.manager import KernelManager

from tests.confirm.helpers import BLOCK, write
from tests.fronts import ROOT, environment

ENVIRONMENT = environment(PYTHONPATH=str(ROOT), PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, env=ENVIRONMENT)


def test_watch_fills_its_report_and_leaves_the_process_as_it_was(folder):
    program = """\
        import gc, json, sys, threading, tfleaklint
        def state():
            return [sys.gettrace(), list(sys.meta_path), threading.Thread.start, gc.get_freeze_count(), open]
        kept, watch, found = [], tfleaklint.watch, []
        before = state()
        try:
            with watch() as leaking:
                for step in range(60):
                    kept.append(block())
                with watch():
                    pass
        except tfleaklint.UsageError as error:
            found.append(str(error))
        with watch() as level:
            for step in range(60):
                block()
        assert state() == before
        found += [[each.code, each.span.line, each.evidence["holder"]] for each in leaking.findings + level.findings]
        print(json.dumps([found, leaking.state, level.state, level.answer, str(leaking), leaking.svg()]))
    """
    done = python(write(folder / "main.py", BLOCK, program))
    assert done.stderr == ""
    found, *states, answer, text, picture = json.loads(done.stdout)
    assert found == ["a watch is already running in this process", ["TFL105", 11, "kept"]]
    assert states == ["grows", "level"]
    assert answer.startswith("Memory is level over 60 turns of the loop at main.py:17")
    assert text.startswith("main.py:11: TFL105 `kept.append(block())` added to `kept`")
    assert picture.startswith("<svg")


def test_the_magic_watches_a_cell_of_a_live_kernel(folder):
    manager = KernelManager(connection_file=str(folder / "kernel.json"), ip="127.0.0.1")
    manager.kernel_spec.argv[0] = sys.executable
    manager.start_kernel(env={**ENVIRONMENT, "IPYTHONDIR": str(folder)})
    client = manager.blocking_client()

    def execute(cell):
        outputs = []
        reply = client.execute_interactive(cell, output_hook=lambda each: outputs.append(each["content"]), timeout=60)
        text = "".join(each.get("text", "") for each in outputs)
        return reply["content"]["status"], text, [each["data"] for each in outputs if "data" in each]

    try:
        client.start_channels()
        client.wait_for_ready(60)
        execute(f"%load_ext tfleaklint\n{BLOCK}kept = []\ndef remember():\n    kept.append(block())")
        status, text, shown = execute("%%tfleaklint report\nfor step in range(60):\n    remember()\nlen(kept)")
        assert status == "ok"
        assert "line 6 of its cell: TFL105 `kept.append(block())` added to `kept`" in text
        assert "KB a turn of the loop at line 1 of its cell" in text
        assert shown[0]["text/plain"] == "60"
        assert "warm-up" in shown[1]["image/svg+xml"]
        assert execute("print(step, report.findings[0].evidence['holder'])")[1] == "59 kept\n"
        status, text, _ = execute("%%tfleaklint\nfor step in range(60):\n    block()\n1 / 0")
        assert (status, text.startswith("Memory is level")) == ("error", True)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_pytest_fails_a_growing_test_only_when_asked(folder):
    tests = """\
        import os, sys, pytest
        kept = []
        def steps(keep):
            for step in range(60):
                keep(block())
        def test_grows():
            steps(kept.append)
        def test_level():
            steps(len)
        @pytest.mark.tfleaklint_ignore
        def test_ignored():
            steps(kept.append)
        @pytest.mark.xfail
        def test_known():
            steps(kept.append)
        def test_fails_by_itself():
            steps(kept.append)
            assert "tfleaklint.confirm" not in sys.modules, "its own words"
    """
    write(folder / "test_job.py", BLOCK, tests)
    command = "-m", "pytest", "-q", "-p", "tfleaklint.pytest_plugin", "--strict-markers"
    assert "4 passed, 1 xpassed" in python(*command).stdout
    done = python(*command, "--tfleaklint")
    assert (done.returncode, "2 failed, 2 passed, 1 xfailed" in done.stdout) == (1, True), done.stdout
    assert "test_job.py:7: TFL105 `keep(block())` added to `kept`" in done.stdout
    assert "its own words" in done.stdout
