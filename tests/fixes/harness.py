"""Fixing programs with the real checker, and running them in real TensorFlow."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from tfleaklint.engine import Checker, Options
from tfleaklint.findings import Finding
from tfleaklint.fixes.applying import fix_files

HERE = Path(__file__).parent
PRELUDE = 'import os\n\nimport numpy as np\nimport tensorflow as tf\n\nSTEPS = int(os.environ["STEPS"])\n'
GRAPH_PRELUDE = """\
import os

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
STEPS = int(os.environ["STEPS"])
"""
_OPT_IN = ("TFL106", "TFL205", "TFL503")


@dataclass(frozen=True)
class Fixed:
    text: str
    before: tuple[Finding, ...]
    remaining: tuple[Finding, ...]


def fix_project(files: Mapping[str, str], *, unsafe: bool, tf_version: str | None = None) -> dict[str, Fixed]:
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: os.path.join(os.path.realpath(folder), name) for name in files}
        for name, text in files.items():
            Path(paths[name]).write_bytes(text.encode())
        checker, rounds = Checker(Options(tf_version=tf_version, cache=False, jobs=1)), []

        def check(overlay: Mapping[str, bytes]) -> tuple[Finding, ...]:
            outcome = checker.check(list(paths.values()), contents=overlay)
            assert not outcome.errors, outcome.errors
            rounds.append(tuple(each for each in outcome.findings if each.code not in _OPT_IN))
            return rounds[-1]

        outcome = fix_files(check, unsafe=unsafe, may_edit=lambda path: True)
    assert not outcome.problems
    changed = {change.path: change.after.decode() for change in outcome.changes}
    return {name: Fixed(changed.get(paths[name], text), rounds[0], rounds[-1]) for name, text in files.items()}


def fix(text: str, *, unsafe: bool = False, name: str = "main.py", tf_version: str | None = None) -> Fixed:
    return fix_project({name: text}, unsafe=unsafe, tf_version=tf_version)[name]


@dataclass(frozen=True)
class Run:
    printed: str
    error: str | None
    nodes: int
    kept: int = 0
    """Its nodes and, in a fork, the traces, variables, seeds and Python functions that eager mode keeps."""


def run_all(python: str, jobs: Iterable[tuple[str, int]], mode: str = "graph") -> dict[tuple[str, int], Run]:
    """Each job is a program and its number of steps."""
    distinct = list(dict.fromkeys(jobs))
    with tempfile.TemporaryDirectory() as folder:
        asked, answered = Path(folder, "jobs.json"), Path(folder, "answers.json")
        asked.write_text(json.dumps(distinct), encoding="utf-8")
        environment = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "KERAS_HOME": folder, "TF_CPP_MIN_LOG_LEVEL": "3"}
        command = [python, str(HERE / "in_tensorflow.py"), mode, str(asked), str(answered)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        results = json.loads(answered.read_text(encoding="utf-8"))
    return {job: Run(**result) for job, result in zip(distinct, results, strict=True)}


@dataclass(frozen=True)
class Case:
    name: str
    expected: str
    text: str


def read_cases(name: str, prelude: str) -> list[Case]:
    """A file holds programs under lines of the form `### name: expectation`. What precedes the first is shared."""
    shared, *parts = re.split(r"(?m)^### (\w+): (\w+)\n", (HERE / "programs" / name).read_text(encoding="utf-8"))
    triples = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    return [Case(title, expected, prelude + shared + body) for title, expected, body in triples]
