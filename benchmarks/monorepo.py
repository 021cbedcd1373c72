"""Times one short script in a repository of 14,000 other files: cold on the command line, and edited in the server.

    python benchmarks/monorepo.py [--edits 100]

The other files are copies of the speed benchmark's packages. Exits with 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import asyncio
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import editor
from commands import PACKAGES, run, unpack

OTHER_FILES, CPU_LIMIT_SECONDS = 14_000, 2
SCRIPT = """import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
x = tf.constant({edit})
y = tf.constant(2)
with tf.Session() as sess:
    while True:
        print(sess.run({fetch}))
"""


def text_at(edit: int) -> str:
    return SCRIPT.format(edit=edit, fetch="x + y" if editor.leaks(edit) else "x")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--edits", type=int, default=100)
    edits = max(parser.parse_args().edits, 2)
    with tempfile.TemporaryDirectory() as scratch:
        packages, root = Path(scratch).resolve() / "packages", Path(scratch).resolve() / "repository"
        each = len(unpack(packages, *PACKAGES))
        copies = -(-OTHER_FILES // each)
        for copy in range(copies):
            shutil.copytree(packages, root / f"team{copy}", ignore=shutil.ignore_patterns(".*"), copy_function=os.link)
        (root / ".git").mkdir()
        script = root / "train.py"
        script.write_text(text_at(2))
        before = os.times()
        seconds, output, _ = run([sys.executable, "-m", "tfleaklint", "--no-cache", script.name], root)
        processor = sum(os.times()[2:4]) - sum(before[2:4])
        if b"TFL102" not in output:
            sys.exit("the script's leak was not found")
        print(f"one script among {copies * each:,} files, cold: {processor:.2f} s of CPU, {seconds:.2f} s in all")
        (opening, *times), _ = asyncio.run(editor.measure(script, text_at, edits))
    median = statistics.median(times)
    print(f"in the server: {opening:.0f} ms to open, and {median:.0f} ms an edit at the median")
    return int(processor > CPU_LIMIT_SECONDS or median >= editor.MEDIAN_LIMIT_MS)


if __name__ == "__main__":
    sys.exit(main())
