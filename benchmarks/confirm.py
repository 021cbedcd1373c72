"""Times --confirm: how soon a leak is confirmed or named, and how much the probe slows a clean loop.

    python benchmarks/confirm.py --python TF_PYTHON [--repeats N] [--memray]

Exits with 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from subprocess import DEVNULL

MOST_EXTRA_SECONDS = 2.0
MOST_NAMING_SECONDS = 5.0
MOST_SLOWDOWN = 0.10
BLOCKS, STEPS = 200, 25
# Whether glibc gives a step's tensors back to the system, and faults them in again, depends on the heap's layout. One
# more import changes that, and a step's time by a third. So it is switched off, for every process alike.
STEADY_MALLOC = {"MALLOC_TRIM_THRESHOLD_": str(1 << 30), "MALLOC_MMAP_THRESHOLD_": str(32 << 20)}

# Leaves without the interpreter's shutdown, as a stopped program does.
IMPORT = "import os, tensorflow.compat.v1; os._exit(0)"

ENDLESS = """\
import tensorflow.compat.v1 as tf
tf.disable_v2_behavior()
x = tf.Variable(tf.constant(1))
y = tf.constant(2)
sess = tf.Session()
sess.run(tf.global_variables_initializer())
while True:
    print(sess.run(x+y))
"""

LEAK = """\
import time
import numpy as np
import tensorflow as tf

tf.compat.v1.enable_eager_execution()
kept, weights = [], tf.ones((250, 250))
with open("started", "w") as file:
    file.write(repr(time.time()))
for step in range(10**7):
    kept.append(weights * step)
    time.sleep(0.001)
"""

MODES = {
    "graph": """\
import tensorflow.compat.v1 as tf
tf.disable_v2_behavior()
x = tf.placeholder(tf.float32, [None, 64])
hidden = tf.nn.relu(tf.matmul(x, tf.Variable(tf.random_normal([64, 128], stddev=0.1))))
loss = tf.reduce_mean(tf.square(tf.matmul(hidden, tf.Variable(tf.zeros([128, 1]))) - 1))
train = tf.train.GradientDescentOptimizer(0.01).minimize(loss)
sess = tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1))
sess.run(tf.global_variables_initializer())

def step(batch):
    return sess.run([train, loss], {x: batch})
""",
    "eager": """\
import tensorflow as tf
tf.compat.v1.enable_eager_execution()
tf.config.threading.set_intra_op_parallelism_threads(1)
first, second = tf.ones((64, 128)), tf.ones((128, 1))

def step(batch):
    hidden = tf.nn.relu(tf.matmul(batch, first))
    return float(tf.reduce_mean(tf.matmul(hidden, second)))
""",
}
# A machine's speed drifts by more than the probe costs. So two processes take turns, a few steps at a time.
TAKING_TURNS = f"""
import socket, sys, time
import numpy as np

with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as line:
    for order in line.makefile():
        batch = np.ones((int(order), 64), "float32")
        start = time.process_time()
        for _ in range({STEPS}):
            step(batch)
        line.sendall(b"%f\\n" % (time.process_time() - start))
"""


def timed(command: list[str], folder: Path) -> tuple[float, subprocess.CompletedProcess[str]]:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return time.perf_counter() - start, done


def confirm_command(script: str, python: str) -> list[str]:
    flags = ["--confirm", "--python", python, "--no-cache", "--isolated", "--output-format", "json"]
    return [sys.executable, "-m", "tfleaklint", script, *flags]


def confirm(script: str, python: str, folder: Path) -> tuple[float, list[tuple[str, str]]]:
    seconds, done = timed(confirm_command(script, python), folder)
    if done.returncode not in (0, 1) or not done.stdout:
        sys.exit(done.stderr)
    return seconds, [(finding["code"], finding["verdict"]) for finding in json.loads(done.stdout)]


def time_to_confirm(python: str, folder: Path, repeats: int) -> bool:
    (folder / "endless.py").write_text(ENDLESS)
    imports, wholes = [], []
    for _ in range(repeats):
        imports.append(timed([python, "-c", IMPORT], folder)[0])
        seconds, verdicts = confirm("endless.py", python, folder)
        if verdicts != [("TFL102", "confirmed")]:
            sys.exit(f"the endless loop gave {verdicts}")
        wholes.append(seconds)
    extra = median(wholes) - median(imports)
    print(f"endless leak: import {median(imports):.2f} s, whole command {median(wholes):.2f} s, ", end="")
    print(f"{extra:+.2f} s (at most {MOST_EXTRA_SECONDS:+.2f} s)")
    return extra <= MOST_EXTRA_SECONDS


def time_to_name(python: str, folder: Path, repeats: int) -> bool:
    (folder / "leak.py").write_text(LEAK)
    waits = []
    for _ in range(repeats):
        if (verdicts := confirm("leak.py", python, folder)[1]) != [("TFL105", "confirmed")]:
            sys.exit(f"the leak gave {verdicts}")
        waits.append(time.time() - float((folder / "started").read_text()))
    print(f"250 KB a turn: named {median(waits):.2f} s after the loop's start (at most {MOST_NAMING_SECONDS:g} s)")
    return median(waits) <= MOST_NAMING_SECONDS


def mean_steps(python: str, folder: Path, mode: str, *, memray: bool) -> dict[str, float]:
    """The processor time of a step, bare and under each tool."""
    (folder / "clean.py").write_text(MODES[mode] + TAKING_TURNS)
    with socket.create_server(("127.0.0.1", 0)) as server, contextlib.ExitStack() as stack:
        server.settimeout(600)
        port = str(server.getsockname()[1])
        commands = {
            "bare": [python, "clean.py", port],
            "--confirm": [*confirm_command("clean.py", python), "--no-stop", "--run", f"clean.py {port}"],
            **({"memray": [python, "-m", "memray", "run", "-fo", "clean.bin", "clean.py", port]} if memray else {}),
        }
        lines, processes, variables = {}, [], {**os.environ, **STEADY_MALLOC}
        for name, command in commands.items():
            processes.append(subprocess.Popen(command, cwd=folder, env=variables, stdout=DEVNULL, stderr=DEVNULL))
            lines[name] = stack.enter_context(stack.enter_context(server.accept()[0]).makefile("rw"))

        def step_seconds(name: str, rows: int) -> float:
            print(rows, file=lines[name], flush=True)
            return float(lines[name].readline()) / STEPS

        rows = 64
        for _ in range(20):
            rows = max(1, int(rows * 0.001 / step_seconds("bare", rows)))
        for name in commands:
            step_seconds(name, rows)
        blocks = [{name: step_seconds(name, rows) for name in commands} for _ in range(BLOCKS)]
    if any(process.wait() for process in processes):
        sys.exit("the clean loop failed, or had a finding")
    return {name: sum(block[name] for block in blocks) / BLOCKS for name in commands}


def slowdown(python: str, folder: Path, mode: str, repeats: int, *, memray: bool) -> bool:
    """Two bare processes differ by several percent, so one pair settles nothing."""
    runs = [mean_steps(python, folder, mode, memray=memray) for _ in range(repeats)]
    shares = {name: [run[name] / run["bare"] - 1 for run in runs] for name in runs[0] if name != "bare"}
    figures = ", ".join(
        f"{median(each):+.1%} ({min(each):+.1%} to {max(each):+.1%}) under {name}" for name, each in shares.items()
    )
    step = median(run["bare"] for run in runs)
    print(f"clean {mode} loop: {step * 1e3:.2f} ms a step, {figures} (at most {MOST_SLOWDOWN:+.0%})")
    return median(shares["--confirm"]) <= MOST_SLOWDOWN


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--python", required=True, help="an interpreter that has TensorFlow")
    parser.add_argument("--repeats", type=int, default=5, help="runs of each program; the median counts")
    parser.add_argument("--memray", action="store_true", help="time memray too, which the interpreter must have")
    arguments = parser.parse_args()
    python = os.path.abspath(arguments.python) if os.sep in arguments.python else arguments.python
    with tempfile.TemporaryDirectory() as scratch:
        met = [timing(python, Path(scratch), arguments.repeats) for timing in (time_to_confirm, time_to_name)]
        met += [slowdown(python, Path(scratch), mode, arguments.repeats, memray=arguments.memray) for mode in MODES]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
