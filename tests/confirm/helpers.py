"""Findings made by hand, so that these tests do not depend on the analysis."""

from __future__ import annotations

import re
import shutil
import textwrap
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tfleaklint.findings import Finding, Span, Step

PROGRAMS = Path(__file__).with_name("programs")
GRAPH = """\
import tensorflow.compat.v1 as tf
tf.disable_v2_behavior()
x = tf.constant(1.0)
sess = tf.Session()
"""
BLOCK = "def block():\n    return bytearray(b'x') * 100_000\n"


class Marker(NamedTuple):
    path: Path
    line: int
    truth: str
    words: list[str]


def markers(path: Path) -> list[Marker]:
    found = (re.search(r"# (leak|clean|rare) (.*)", line) for line in path.read_text().splitlines())
    return [Marker(path, number, match[1], match[2].split()) for number, match in enumerate(found, 1) if match]


def copy_program(name: str, folder: Path) -> Path:
    return Path(shutil.copy(PROGRAMS / name, folder))


def write(path: Path, *parts: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(map(textwrap.dedent, parts)), encoding="utf-8")
    return path


def span(path: Path, line: int, cell: int | None = None) -> Span:
    return Span(str(path), cell, line, 1, line, 2)


def line_of(path: Path, text: str) -> int:
    (number,) = [number for number, line in enumerate(path.read_text("utf-8").splitlines(), 1) if text in line]
    return number


def flag(path: Path, text: str, code: str = "TFL102", *trail: tuple[Path, str]) -> Finding:
    """A finding on the one line that holds `text`. Its trail goes from its loop to its cause."""
    steps = tuple(Step(span(file, line_of(file, words)), "") for file, words in trail)
    loop, cause = steps[0].span if steps else None, steps[-1].span if len(steps) > 1 else None
    return Finding(code, "error", text, span(path, line_of(path, text)), steps, loop=loop, cause=cause)


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
