"""What memray says of the programs in tests/cases/measured: the line that allocated most of what was never freed.

TF_PYTHON benchmarks/memray_answers.py

The interpreter must have TensorFlow and memray. TensorFlow is imported once, and each program runs in a fork.
"""

from __future__ import annotations

import gc
import json
import os
import runpy
import sys
import tempfile
from collections import Counter
from pathlib import Path

import memray
import tensorflow as tf

CASES = Path(__file__).resolve().parent.parent / "tests" / "cases" / "measured"


def record(script: Path, steps: int, capture: Path) -> None:
    if pid := os.fork():
        if os.waitpid(pid, 0)[1]:
            sys.exit(f"{script} failed")
        return
    os.environ["STEPS"] = str(steps)
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    with memray.Tracker(capture):
        _names = runpy.run_path(str(script), run_name="__main__")
        gc.collect()
    os._exit(0)


def largest_line(script: Path, capture: Path) -> tuple[int, int]:
    sizes: Counter[int] = Counter()
    for allocation in memray.FileReader(capture).get_leaked_allocation_records():
        lines = [line for _, path, line in allocation.stack_trace() if path == str(script)]
        # Address space that is only reserved, as for a thread's stack, would top every list.
        if lines and allocation.allocator != memray.AllocatorType.MMAP:
            sizes[lines[0]] += allocation.size
    return sizes.most_common(1)[0]


def main() -> None:
    assert tf.keras.Model  # Keras is loaded lazily.
    totals: Counter[str] = Counter()
    for case in json.loads((CASES / "manifest.json").read_text()):
        script = CASES / case["name"] / "main.py"
        with tempfile.TemporaryDirectory() as scratch:
            record(script, case["steps"], Path(scratch, "capture"))
            line, size = largest_line(script, Path(scratch, "capture"))
        is_marked = script.read_text().splitlines()[line - 1].endswith(("# leak", "# via"))
        totals["leaks whose largest line is a marked one"] += is_marked
        totals["level programs with over 1 MB on one line"] += case["truth"] == "clean" and size > 1e6
        print(
            f"{case['name']:24} {case['truth']:6} line {line:2} {size / 1e6:6.1f} MB {'marked' * is_marked}", flush=True
        )
    print(*(f"{name}: {count}" for name, count in totals.items()), sep="\n")


if __name__ == "__main__":
    main()
