"""Times `sess.run(x + y)` in a loop, before and after --fix.

    python benchmarks/fix_gain.py --python TF_PYTHON [--steps N]

Exits with 1 if the fix leaves the graph growing or changes the result.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

PROGRAM = """\
import json, resource, sys, time
import tensorflow.compat.v1 as tf
tf.disable_eager_execution()
x, y = tf.Variable(1), tf.Variable(2)
sess = tf.Session()
sess.run(tf.global_variables_initializer())
def reading():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.process_time(), peak, sess.graph.version
total, start = 0, reading()
for step in range(int(sys.argv[1])):
    total += int(sess.run(x + y))
print(json.dumps([tf.__version__, total] + [after - before for before, after in zip(start, reading())]))
"""
MOST_NODES_OF_ONE_OP = 3


class Measures(NamedTuple):
    version: str
    total: int
    seconds: float
    megabytes: float
    nodes: int


def measure(python: str, script: Path, steps: int) -> Measures:
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "TF_CPP_MIN_LOG_LEVEL": "3"}
    done = subprocess.run([python, script, str(steps)], env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return Measures(*json.loads(done.stdout.splitlines()[-1]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--python", required=True, help="an interpreter that has TensorFlow")
    parser.add_argument("--steps", type=int, default=2000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "leak.py")
        script.write_text(PROGRAM, encoding="utf-8")
        before = measure(args.python, script, args.steps)
        subprocess.run([sys.executable, "-m", "tfleaklint", "--isolated", "--no-cache", "--fix", script], check=True)
        after = measure(args.python, script, args.steps)
    print(f"TensorFlow {before.version}, {args.steps} steps")
    for title, each in (("before", before), ("after", after)):
        print(f"{title:6} {each.seconds:7.2f} s of CPU {each.megabytes:5.0f} MB more {each.nodes:6} nodes more")
    print(f"{before.seconds / after.seconds:.0f} times as fast")
    return int(after.total != before.total or after.nodes > MOST_NODES_OF_ONE_OP)


if __name__ == "__main__":
    sys.exit(main())
