"""Plain memory: the line, the holder and the answer. These programs need no TensorFlow, and so are quick."""

from __future__ import annotations

import sys
from dataclasses import replace

import pytest

from tests.confirm.helpers import BLOCK, flag, line_of, write
from tfleaklint.confirm import ConfirmOptions, compare_runs, confirm, pacing
from tfleaklint.confirm.machine import Memory, machine_memory

LEAKS = {
    "list": ("kept = []", "kept.append(block())", "kept", "deque(maxlen=N)"),
    "attribute": (
        "class Auditor:\n    def __init__(self):\n        self.seen = {}\nauditor = Auditor()",
        "auditor.seen[step] = block()",
        "auditor.seen",
        "delete the entries",
    ),
    "queue": ("import queue\njobs = queue.Queue()", "jobs.put(block())", "jobs", "its reader"),
    "cache": ("import functools\nload = functools.lru_cache(None)(lambda n: block())", "load(step)", "load", "maxsize"),
    "exception": (
        "errors = []\ndef fail():\n    batch = block()\n    try:\n        1 / 0\n"
        "    except Exception as error:\n        return error",
        "errors.append(fail())",
        "errors",
        "traceback",
    ),
    "native": ("import sqlite3\nstore = sqlite3.connect(':memory:')\nstore.execute('create table t (b)')",
        "store.execute('insert into t values (?)', [b'x' * 100_000])", None, "child process"),
}  # fmt: skip
LEVEL = {
    "a float a step": ("losses = []", "losses.append(step / 3)"),
    "a ring": ("import collections\nring = collections.deque(maxlen=30)", "ring.append(block())"),
    "a sawtooth": ("pending = []", "pending = [*pending, block()] if step % 20 else []"),
    "cycles": ("", "cycle = [block()]; cycle.append(cycle)"),
    "data that is loaded first": ("data = []\nfor _ in range(100):\n    data.append(block())", "sum(data[step % 100])"),
    "a comprehension": ("data = [block() for _ in range(100)]", "sum(data[step % 100])"),
}


def run(folder, before, turn, turns=150, findings=lambda _: [], earlier=None):
    main = write(
        folder / "main.py", BLOCK, f"{before}\nfor step in range({turns}):\n    scratch = block()\n    {turn}\n"
    )
    result = confirm(findings(main), [str(main)], ConfirmOptions("main.py", sys.executable), before=earlier)
    assert result.errors == ()
    return main, result


@pytest.fixture(autouse=True)
def _stand_in_for_tensorflow(folder):
    write(folder / "tensorflow.py", "")


@pytest.mark.parametrize(("before", "turn", "holder", "advice"), LEAKS.values(), ids=LEAKS)
def test_a_leak_has_its_line_holder_and_remedy(folder, before, turn, holder, advice):
    main, result = run(folder, before, turn)
    (found,) = result.findings
    assert (found.code, found.span.line, found.verdict) == ("TFL105", line_of(main, turn), "confirmed")
    assert (found.evidence["counted"], found.evidence["holder"]) == ("bytes", holder)
    assert found.evidence["bytes_per_turn"] == pytest.approx(100_000, rel=0.15)
    assert found.loop.line == line_of(main, "for step")
    assert advice in found.message
    assert result.notes[-2].startswith("Memory grows by ")
    assert "of free memory would run out in" in result.notes[-1]


@pytest.mark.parametrize(("before", "turn"), LEVEL.values(), ids=LEVEL)
def test_a_level_loop_is_called_so(folder, before, turn):
    main, result = run(folder, before, turn)
    assert result.findings == ()
    answer = result.runs[0].answer
    assert answer.lines[0].startswith(
        f"Memory is level over 150 turns of the loop at main.py:{line_of(main, 'for step')}"
    )


def test_a_buffer_with_a_capacity_is_no_leak_while_it_fills(folder):
    _, result = run(folder, "import collections\nring = collections.deque(maxlen=1000)", "ring.append(block())")
    assert result.findings == ()
    assert "while `ring` fills, and will level off at its 1,000 elements, about 100 MB" in result.notes[-1]


def test_a_list_that_is_trimmed_later_is_waited_for(folder):
    _, result = run(folder, "import time\nkept = []", "kept.append(block()); del kept[:-250]; time.sleep(0.008)", 400)
    assert (result.findings, result.runs[0].ended) == ((), True)


def test_two_leaks_in_one_loop_get_their_own_shares(folder):
    _, result = run(folder, "a, b = [], []", "a.append(block())\n    b.append(block() * 3)")
    shares = {found.evidence["holder"]: round(found.evidence["bytes_per_turn"], -5) for found in result.findings}
    assert shares == {"a": 100_000, "b": 300_000}


def test_growth_belongs_to_the_loop_on_whose_turns_it_happens(folder):
    main, result = run(folder, "kept = []", "kept.append(block())\n    for batch in range(6):\n        block()", 60)
    (found,) = result.findings
    assert (found.loop.line, round(found.evidence["bytes_per_turn"], -5)) == (line_of(main, "for step"), 100_000)


@pytest.mark.parametrize(("turns", "turn"), [(0, "pass"), (3, "pass"), (6, "kept.append(block())")])
def test_a_short_run_says_so(folder, turns, turn):
    _, result = run(folder, "kept = []", turn, turns)
    assert result.findings == ()
    assert result.notes[-1].startswith("The run was too short to tell")


def test_a_flagged_line_is_not_confirmed_by_the_leak_beside_it(folder):
    def findings(main):
        return [flag(main, text, "TFL206", (main, "for step")) for text in ("scratch = ", "a.append")]

    _, result = run(folder, "a, b = [], []", "a.append(block())\n    b.append(block())", findings=findings)
    verdicts = [(found.code, found.verdict) for found in result.findings]
    assert verdicts == [("TFL206", "not-confirmed"), ("TFL206", "confirmed"), ("TFL105", "confirmed")]


def test_a_finding_that_costs_time_is_judged_by_its_time(folder):
    def findings(main):
        return [
            replace(flag(main, text, "TFL208", (main, "for step")), cost="time") for text in ("scratch = ", "sleep")
        ]

    _, result = run(folder, "import time", "time.sleep(0.02)", 12, findings)
    quick, slow = result.findings
    assert (quick.verdict, slow.verdict, slow.evidence["counted"]) == ("not-confirmed", "confirmed", "seconds")
    assert slow.evidence["seconds_per_turn"] >= 0.02


@pytest.mark.parametrize(
    ("turn", "turns", "words", "is_proved"),
    [
        ("pass", 30, "the growth is gone. Memory is level over 30 turns of the loop at main.py:5", True),
        ("kept.append(block())", 30, "KB a turn over 30 turns, held by kept", False),
        ("pass", 5, "had only 5 turns, so it is not known", False),
        ("pass", 0, "did not run again, so it is not known", False),
    ],
)
def test_growth_is_gone_only_if_its_loop_is_level_again(folder, turn, turns, words, is_proved):
    _, before = run(folder, "kept = []", "kept.append(block() * 15)", 30)
    _, after = run(folder, "kept = []\n", turn, turns, earlier=before)
    comparison = compare_runs(before, after)
    assert words in comparison.lines[1]
    assert comparison.is_proved is is_proved


def test_a_containers_limit_is_the_machines_memory(folder):
    write(folder / "memory.stat", "anon 30000000\nfile 5\n")
    write(folder / "memory.max", "100000000\n")
    assert machine_memory(folder) == (100_000_000, 70_000_000)
    write(folder / "memory.max", "max\n")
    assert machine_memory(folder).total > 100_000_000


def test_a_finding_that_is_never_reached_does_not_let_a_leak_fill_the_machine(folder, monkeypatch):
    monkeypatch.setattr(pacing, "machine_memory", lambda: Memory(10**9, 10**6))
    turn = "kept.append(block()); time.sleep(0.01)\nprint('never')"
    _, result = run(folder, "import time\nkept = []", turn, 10**6, lambda main: [flag(main, "never", "TFL206")])
    assert "until memory was nearly used up" in result.notes[0]
