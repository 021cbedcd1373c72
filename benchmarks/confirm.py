"""Times --confirm: how soon an endless leak is confirmed, and how much the probe slows a clean loop.

    python benchmarks/confirm.py --python TF_PYTHON [--repeats N]

Exits with 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

MOST_EXTRA_SECONDS = 2.0
MOST_SLOWDOWN = 0.10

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

# Two processes differ by more than the probe costs. So one process alternates between the probe's hooks and the
# methods that they wrap, on a model that it sizes to take 1 ms a step.
CLEAN = """\
import json, statistics, time
import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.python.client.session import BaseSession

tf.disable_v2_behavior()
x = tf.placeholder(tf.float32, [None, 64])
hidden = tf.nn.relu(tf.matmul(x, tf.Variable(tf.random_normal([64, 128], stddev=0.1))))
loss = tf.reduce_mean(tf.square(tf.matmul(hidden, tf.Variable(tf.zeros([128, 1]))) - 1))
train = tf.train.GradientDescentOptimizer(0.01).minimize(loss)
sess = tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1))
sess.run(tf.global_variables_initializer())
hooks = {name: vars(BaseSession)[name] for name in ("_do_run", "_call_tf_sessionrun")}


def step_seconds(rows, probed):
    for name, hook in hooks.items():
        setattr(BaseSession, name, hook if probed else hook.__wrapped__)
    feed, times = {x: np.ones((rows, 64), "float32")}, []
    for _ in range(50):
        start = time.perf_counter()
        sess.run([train, loss], feed)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


rows = 64
for _ in range(15):
    rows = max(1, int(rows * 0.001 / step_seconds(rows, False)))
pairs = [(step_seconds(rows, False), step_seconds(rows, True)) for _ in range(60)]
with open("steps.json", "w") as file:
    json.dump(pairs, file)
"""


def timed(command: list[str], folder: Path) -> tuple[float, subprocess.CompletedProcess[str]]:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return time.perf_counter() - start, done


def confirm(script: str, python: str, folder: Path) -> tuple[float, list[tuple[str, str]]]:
    flags = ["--confirm", "--python", python, "--no-cache", "--isolated", "--output-format", "json"]
    seconds, done = timed([sys.executable, "-m", "tfleaklint", script, *flags], folder)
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


def slowdown(python: str, folder: Path) -> bool:
    (folder / "clean.py").write_text(CLEAN)
    if verdicts := confirm("clean.py", python, folder)[1]:
        sys.exit(f"the clean loop gave {verdicts}")
    pairs: list[list[float]] = json.loads((folder / "steps.json").read_text())
    bare, share = median(bare for bare, _ in pairs), median(probed / bare - 1 for bare, probed in pairs)
    print(f"clean loop: {bare * 1e3:.2f} ms a step, {share:+.1%} under the probe (at most {MOST_SLOWDOWN:+.0%})")
    return share <= MOST_SLOWDOWN


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--python", required=True, help="an interpreter that has TensorFlow")
    parser.add_argument("--repeats", type=int, default=5, help="runs of the endless leak; the median counts")
    arguments = parser.parse_args()
    python = os.path.abspath(arguments.python) if os.sep in arguments.python else arguments.python
    with tempfile.TemporaryDirectory() as scratch:
        met = [time_to_confirm(python, Path(scratch), arguments.repeats), slowdown(python, Path(scratch))]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
