"""Runs many small jobs in real TensorFlow at the price of one import."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest

from tests.support.interpreters import tensorflow_python

SERVER = Path(__file__).parent / "in_tensorflow" / "fork_server.py"


class Answers:
    """What each job returned. Asking for one that raised fails that test alone, with the job's traceback."""

    def __init__(self, outcomes: Mapping[str, dict[str, Any]]) -> None:
        self._outcomes = outcomes

    def __getitem__(self, job: str) -> Any:
        outcome = self._outcomes[job]
        if "error" in outcome:
            pytest.fail(f"{job} failed in TensorFlow:\n{outcome['error']}", pytrace=False)
        return outcome["result"]


def run_forked(version: str, function: str, jobs: Mapping[str, list[Any]]) -> Answers:
    """Calls `function` ("module.name", from in_tensorflow/) on each job's arguments, in a process apiece."""
    python = tensorflow_python(version)
    if not hasattr(os, "fork"):
        pytest.skip("these tests fork after importing TensorFlow, which this system cannot do")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "jobs.json").write_text(json.dumps(jobs), encoding="utf-8")
        environment = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "KERAS_HOME": folder, "TF_CPP_MIN_LOG_LEVEL": "3"}
        done = subprocess.run(
            [python, str(SERVER), function], cwd=folder, env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return Answers(json.loads(Path(folder, "outcomes.json").read_text(encoding="utf-8")))
