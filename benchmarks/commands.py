"""Installing and timing whole commands, for the benchmarks."""

from __future__ import annotations

import os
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
"""184,000 lines."""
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


def unpack(folder: Path, *packages: str) -> list[Path]:
    """Make a project of packages, which are never imported, and give its modules."""
    pip("--no-deps", "--target", folder, *packages)
    (folder / ".git").mkdir()
    (folder / "pyproject.toml").touch()
    return sorted(folder.rglob("*.py"))
