"""When the program is stopped, what it is left to see, and what is said when it cannot run."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import pytest

from tests.confirm.helpers import GRAPH, flag, write
from tfleaklint.confirm import ConfirmOptions, compare_runs, confirm, render_evidence


def test_an_endless_program_is_stopped_and_the_fix_is_checked(
    folder: Path, python: str, capfd: pytest.CaptureFixture[str]
) -> None:
    main = write(folder / "main.py", GRAPH, "while True:\n    print(sess.run(x + x))\n")
    other = write(folder / "other.py", GRAPH, "while True:\n    sess.run(x - x)\n")
    options, progress = ConfirmOptions("main.py", python, timeout=600), []
    files = [str(main), str(other)]
    before = confirm([flag(main, "x + x"), flag(other, "x - x")], files, options, progress=progress.append)
    assert [finding.verdict for finding in before.findings] == ["confirmed", "not-reached"]
    assert "until it had shown enough" in before.notes[0]
    assert progress[0].startswith("Running main.py: ")
    assert capfd.readouterr() == ("", "")
    shown = render_evidence(before.findings[0])
    assert shown[0].startswith("1 node a turn over ")
    assert [line.split()[0] for line in shown[-4:]] == ["nodes", "memory", "time/turn", "projection"]
    assert shown[-1].startswith("projection to 10,000 turns (not measured): 10,000 nodes")
    assert compare_runs(before, before).lines[-1] == "main.py still grows."

    write(main, GRAPH, "z = x + x\nwhile True:\n    print(sess.run(z))\n")
    after = confirm([], files, ConfirmOptions(python=python, timeout=600), before=before)
    assert "until it had shown enough" in after.notes[0]
    assert compare_runs(before, after).lines[-1].startswith("After the fix: the growth is gone.")

    write(main, "raise KeyError\n")
    broken = confirm([], files, options, before=before)
    assert compare_runs(before, broken).lines[-1].startswith("After the fix: main.py failed, so it is not known")


def test_a_false_finding_and_a_loop_that_never_runs_both_settle(folder: Path, python: str) -> None:
    main = write(folder / "main.py", GRAPH, "n = 0\nwhile True:\n    n = n + 1\n    x = tf.negative(x)\n")
    result = confirm([flag(main, "n + 1"), flag(main, "negative")], [str(main)], ConfirmOptions(None, python, 600))
    assert [finding.verdict for finding in result.findings] == ["not-confirmed", "confirmed"]
    assert result.findings[0].evidence["reason"] == "it added no node to a graph"
    assert result.findings[1].evidence["ran_between_turns"] is False
    assert "until it had shown enough" in result.notes[0]


def test_a_busy_first_turn_is_not_taken_for_many_clean_ones(folder: Path, python: str) -> None:
    main = write(
        folder / "main.py",
        GRAPH,
        """\
        import time
        def load(weights):
            for weight in weights:
                sess.run(weight.assign(1.0))
        weights = [tf.Variable(0.0) for _ in range(4)]
        for epoch in range(1):
            load(weights)
        for step in range(3):
            sess.run(x + x, {x: sum([n for n in range(200)])})
            time.sleep(0.5)
        """,
    )
    slow = flag(main, "x + x", "TFL102", (main, "for step"))
    result = confirm([slow], [str(main)], ConfirmOptions(python=python))
    assert [finding.verdict for finding in result.findings] == ["confirmed"]
    young = flag(main, "    load(weights)", "TFL103", (main, "for epoch"), (main, "weight.assign"))
    (finding,) = confirm([young], [str(main)], ConfirmOptions(python=python)).findings
    assert (finding.verdict, finding.evidence["executions"]) == ("not-reached", 1)


def test_a_kill_loses_no_evidence_and_acquits_nothing(folder: Path, python: str) -> None:
    main = write(
        folder / "main.py",
        GRAPH,
        """\
        import os
        for step in range(5):
            sess.run(x + x)
            step = step * 2
        os.kill(os.getpid(), 9)
        """,
    )
    result = confirm([flag(main, "x + x"), flag(main, "step * 2")], [str(main)], ConfirmOptions(python=python))
    assert [finding.verdict for finding in result.findings] == ["confirmed", None]
    assert result.findings[0].evidence["turns"] == 5
    assert result.errors[0].startswith("main.py was ended by signal 9")


def test_a_module_and_the_processes_that_it_launches_run_as_without_us(
    folder: Path, python: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    write(folder / "hooks/sitecustomize.py", "import builtins\nbuiltins.CUSTOMIZED = True\n")
    monkeypatch.setenv("PYTHONPATH", str(folder / "hooks"))
    write(folder / "job/__init__.py", "")
    write(
        folder / "job/launch.py",
        """\
        import json, subprocess, sys
        boot = [path for path in sys.path if path.endswith("boot")]
        with open("seen.json", "w") as seen:
            json.dump([__name__, sys.argv[1:], "tensorflow" in sys.modules, CUSTOMIZED, boot], seen)
        subprocess.check_call([sys.executable, "worker.py"])
        """,
    )
    worker = write(folder / "worker.py", GRAPH, "for _ in range(3):\n    sess.run(x + x)\n")
    result = confirm([flag(worker, "x + x")], [str(worker)], ConfirmOptions("-m job.launch --name 'a b'", python))
    assert [finding.verdict for finding in result.findings] == ["confirmed"]
    assert json.loads((folder / "seen.json").read_text()) == ["__main__", ["--name", "a b"], False, True, []]


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        ("import not_installed_here\n", "No module named 'not_installed_here'"),
        ("print 'python 2'\n", "SyntaxError"),
        ("input()\n", "EOFError"),
        ("print('usage: main.py DATA')\nraise SystemExit(3)\n", "exit status 3:\n    usage: main.py DATA"),
        (GRAPH + "sess.run(tf.read_file('no-such-data.csv'))\n", "sess.run(tf.read_file('no-such-data.csv'))"),
    ],
)
def test_a_program_that_fails_to_start_is_an_error(folder: Path, python: str, start: str, cause: str) -> None:
    main = write(folder / "main.py", start, "while True:\n    sess.run(x + x)\n")
    result = confirm([flag(main, "x + x")], [str(main)], ConfirmOptions(python=python))
    assert [finding.verdict for finding in result.findings] == [None]
    (error,) = result.errors
    assert error.startswith("main.py failed with exit status")
    assert cause in error
    assert "session.py" not in error and "graphs.py" not in error


def test_a_failure_is_an_error_even_without_findings(folder: Path, python: str) -> None:
    main = write(folder / "main.py", "for _ in range(3):\n    1 / 0\n")
    (error,) = confirm([], [str(main)], ConfirmOptions(python=python)).errors
    assert "ZeroDivisionError" in error


def test_a_program_that_is_too_slow_to_import_tensorflow_is_an_error(folder: Path, python: str) -> None:
    main = write(folder / "main.py", "import time\nwhile True:\n    time.sleep(1)\n")
    result = confirm([flag(main, "sleep")], [str(main)], ConfirmOptions(python=python, timeout=0.3))
    assert result.errors == ("main.py had not imported TensorFlow after 0.3 s; allow it longer with --timeout",)
    assert result.findings[0].verdict is None


@pytest.mark.parametrize(
    ("init", "cause"),
    [("", "never imported"), ("import tensorflow.python.framework.ops\n", "has no attribute 'finalize'")],
)
def test_unknown_internals_are_an_error(folder: Path, init: str, cause: str) -> None:
    write(folder / "tensorflow/__init__.py", "__version__ = '9.0'\n", init)
    write(folder / "tensorflow/python/framework/ops.py", "class Graph:\n    pass\n")
    main = write(folder / "main.py", "import tensorflow\nwhile True:\n    n = 1\n")
    result = confirm([flag(main, "n = 1")], [str(main)], ConfirmOptions(python=sys.executable))
    (error,) = result.errors
    assert "does not know the internals of TensorFlow 9.0" in error
    assert cause in error
    assert result.findings[0].verdict is None
