"""How the time of `--fix` grows with the findings in one loop. Usage: python benchmarks/fix_scaling.py [FEW]"""

from __future__ import annotations

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

FACTOR, MOST = 10, 13
LEAKS = {
    "distinct": "print(sess.run(x + {n}))",
    "alike": "print(sess.run(x * {n}.5))",
    "named": "op_{n} = tf.square(x - {n})\n    print(sess.run(op_{n}))",
    "first-turn": "print(sess.run(tf.nn.top_k(row, {n})))",
    "fed": "print(sess.run(x * step + {n}))",
}
"""`alike` ops all want the same name."""
START = """\
import sys

import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
x = tf.constant(1.0)
row = tf.ones([5000])
sess = tf.Session()
for step in range(int(sys.argv[1])):
"""


def program(kind: str, leaks: int) -> str:
    return START + "".join(f"    {LEAKS[kind].format(n=n)}\n" for n in range(1, leaks + 1))


def seconds(kind: str, leaks: int) -> float:
    """CPU time of the whole command, which must leave no finding."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.py").write_text(program(kind, leaks), encoding="utf-8")
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [sys.executable, "-m", "tfleaklint", "--fix", "--unsafe-fixes", "--no-cache", "main.py"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    few, worst = int(sys.argv[1]) if sys.argv[1:] else 60, 0.0
    print(f"| Leaks | {few} | {few * FACTOR} | Ratio |\n|---|---|---|---|")
    for kind in LEAKS:
        short, long = seconds(kind, few), seconds(kind, few * FACTOR)
        worst = max(worst, long / short)
        print(f"| {kind} | {short:.1f} s | {long:.1f} s | {long / short:.1f} |", flush=True)
    return int(worst > MOST)


if __name__ == "__main__":
    sys.exit(main())
