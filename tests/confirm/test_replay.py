"""Both runs of --confirm --fix read the same standard input."""

from __future__ import annotations

import subprocess
import sys

import pytest

from tests.confirm.helpers import GRAPH, write
from tests.fronts import environment, run

RUNS = """\
import subprocess, sys
from tfleaklint.confirm import replay
replay.MOST_BYTES = int(sys.argv[1])
source = replay.Replay()
for count in sys.argv[2:]:
    with source.from_the_start():
        code = f"import sys; lines = [line for _, line in zip(range({count}), sys.stdin)]; print(len(lines), lines[-1])"
        subprocess.run([sys.executable, "-c", code], check=True)
print(source.is_cut_short)
"""
LINES = "".join(f"{number:09}\n" for number in range(1, 50_001))


def start(*arguments, stdin=subprocess.PIPE):
    command = [sys.executable, "-c", RUNS, *map(str, arguments)]
    return subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, text=True, env=environment())


@pytest.mark.parametrize(
    ("most", "counts", "seen"),
    [
        (10**6, (3, 10**6, 10**6), "3 000000003 50000 000050000 50000 000050000 False"),
        (1000, (10**6, 10**6), "50000 000050000 100 000000100 True"),
    ],
)
def test_a_pipe_is_read_from_its_start_each_time(most, counts, seen):
    assert start(most, *counts).communicate(LINES)[0].split() == seen.split()


def test_a_pipe_that_stays_open_is_not_waited_for():
    with start(10**6, 1, 2) as process:
        print("a", file=process.stdin, flush=True)
        assert process.stdout.readline() == "1 a\n"
        print("b", file=process.stdin, flush=True)
        assert process.stdout.read().split() == ["2", "b", "False"]


def test_a_file_is_wound_back(folder):
    with write(folder / "lines", LINES).open() as file, start(0, 2, 3, stdin=file) as process:
        assert process.stdout.read().split() == ["2", "000000002", "3", "000000003", "False"]


def test_the_fix_of_a_program_that_reads_a_pipe_is_proved(folder, python):
    write(folder / "main.py", GRAPH, "import sys\nfor line in sys.stdin:\n    sess.run(tf.add(x, x))\n")
    done = run(folder, "--confirm", "--fix", "--python", python, stdin="line\n" * 40)
    assert "the growth is gone" in done.stderr
    assert done.returncode == 0
