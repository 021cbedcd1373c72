"""Times tfleaklint beside flake8 and Ruff on 184,000 lines of TensorFlow code, in one run and on the same cores.

    python benchmarks/speed.py [--runs 5] [--no-scaling]

It installs the three linters, and three packages to lint, in a temporary folder; the packages are never imported.
Each time is the median of whole commands. Exits with 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ("tensor2tensor==1.15.7", "stable-baselines==2.10.2", "tensorpack==0.11")
MOST_IMPORTED = "tensor2tensor/layers/common_layers.py"
EDITED_FILES, COPIES = 20, 10
Command = Sequence[str | Path]


def install(folder: Path, *requirements: str | Path) -> Path:
    """The programs of a new environment. flake8 gets its own, where it does not find our plugin."""
    subprocess.run([sys.executable, "-m", "uv", "venv", "-q", "--python", sys.executable, folder], check=True)
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    pip("--python", programs / "python", "--compile-bytecode", *requirements)
    return programs


def pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "uv", "pip", "install", "-q", *arguments], check=True)


def run(command: Command, folder: Path, *, watch_memory: bool = False) -> tuple[float, bytes, int]:
    """Seconds, output, and the peak of resident bytes summed over all processes."""
    with tempfile.TemporaryFile() as output:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(command, cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
        while watch_memory and process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
            time.sleep(0.1)
        process.communicate()
        seconds = time.perf_counter() - start
        if process.returncode not in (0, 1):
            sys.exit(f"{' '.join(map(str, command))} ended with {process.returncode}")
        output.seek(0)
        return seconds, output.read(), peak


def after_edit(command: Command, code: Path, path: Path) -> float:
    """The time with a function added to the top of one file, which moves all its lines."""
    original = path.read_bytes()
    future = original.rfind(b"from __future__ import")
    start = original.index(b"\n", future) + 1 if future >= 0 else 0
    path.write_bytes(original[:start] + b"def added(a):\n    return a + 1\n" + original[start:])
    seconds = run(command, code)[0]
    path.write_bytes(original)
    run(command, code)
    return seconds


def measure(scratch: Path, runs: int, scaling: bool) -> list[bool]:
    ours, others = install(scratch / "ours", ROOT), install(scratch / "others", "flake8", "ruff")
    code = scratch / "code"
    pip("--no-deps", "--target", code, *PACKAGES)
    (code / ".git").mkdir()
    files = sorted(code.rglob("*.py"))
    lines = sum(path.read_bytes().count(b"\n") for path in files)
    print(f"{len(files)} files, {lines:,} lines, {os.cpu_count()} cores, Python {sys.version.split()[0]}")

    def median(command: Command, folder: Path = code) -> float:
        return statistics.median(run(command, folder)[0] for _ in range(runs))

    def side_by_side() -> tuple[float, ...]:
        shutil.rmtree(code / ".tfleaklint_cache", ignore_errors=True)
        commands = [others / "flake8", "--isolated", "."], lint, [*lint, "--no-cache", "--output-format", "sarif"]
        return tuple(run(command, code)[0] for command in commands)

    def row(title: str, seconds: float, factor: int | None = None) -> bool:
        target = f", must reach {factor}" if factor else ""
        print(f"{title:<44}{seconds:7.2f} s  {flake8 / seconds:5.1f} times as fast as flake8{target}", flush=True)
        return flake8 / seconds >= (factor or 0)

    lint = [ours / "tfleaklint", "."]
    # In turns, so that a machine whose speed drifts slows both alike.
    flake8, cold, with_fixes = map(statistics.median, zip(*(side_by_side() for _ in range(runs)), strict=True))
    row("flake8", flake8)
    row("Ruff, no cache", median([others / "ruff", "check", "--isolated", "--no-cache", "."]))
    met = [row("cold", cold, 2)]
    row("cold, with fixes worked out", with_fixes)
    met.append(row("nothing changed", median(lint), 20))
    edits = [after_edit(lint, code, path) for path in random.Random(0).sample(files, EDITED_FILES)]
    met.append(row(f"one file changed, median of {EDITED_FILES} at random", statistics.median(edits), 8))
    row("one file changed, the slowest of those", max(edits))
    row(f"{Path(MOST_IMPORTED).name} changed", after_edit(lint, code, code / MOST_IMPORTED))
    if run(lint, code)[1] != run([*lint, "--no-cache"], code)[1]:
        sys.exit("the cache changed the findings")

    small = scratch / "small"
    small.mkdir()
    example = (ROOT / "examples" / "train.py").read_text(encoding="utf-8").splitlines(keepends=True)
    (small / "train.py").write_text("".join(example + [f"rate_{n} = {n} / 100\n" for n in range(50 - len(example))]))
    script = median([ours / "tfleaklint", "--no-cache", "train.py"], small)
    imports = median([ours / "python", "-c", "import libcst, typer, networkx"], small)
    theirs = median([others / "flake8", "--isolated", "train.py"], small)
    print(f"a 50-line script: {script:.2f} s; flake8 {theirs:.2f} s; importing libcst, typer, networkx {imports:.2f} s")
    met.append(script <= imports + 0.3)

    if scaling:
        large = scratch / "large"
        for copy in range(COPIES):
            shutil.copytree(code, large / f"copy{copy}", ignore=shutil.ignore_patterns(".*"))
        (large / ".git").mkdir()
        seconds, _, peak = run(lint, large, watch_memory=True)
        print(f"{COPIES} times the code: {seconds:.1f} s, {seconds / cold:.1f} times as long; {peak / 1e9:.2f} GB")
        met.append(seconds <= 12 * cold and peak <= 2e9)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--no-scaling", action="store_true", help="skip the run on ten times the code")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        return int(not all(measure(Path(scratch).resolve(), max(arguments.runs, 1), not arguments.no_scaling)))


if __name__ == "__main__":
    sys.exit(main())
