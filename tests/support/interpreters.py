"""Finds the interpreters that hold each TensorFlow under test."""

from __future__ import annotations

import os
from pathlib import Path

import pytest

VERSIONS = ("1.15", "2.15", "latest")
ENVIRONMENTS = Path(__file__).resolve().parents[2] / ".envs"


def tensorflow_python(version: str) -> str:
    """The Python that has TensorFlow `version`. Without one the test is skipped, or fails under CI=true."""
    if version not in VERSIONS:
        raise ValueError(f"unknown TensorFlow version {version!r}; choose from {', '.join(VERSIONS)}")
    pairs = (item.partition("=") for item in os.environ.get("TFLEAKLINT_TEST_PYTHONS", "").split(","))
    chosen = {name.strip(): path.strip() for name, _, path in pairs}.get(version)
    if chosen:
        if not Path(chosen).is_file():
            pytest.fail(f"TFLEAKLINT_TEST_PYTHONS names {chosen} for TensorFlow {version}, which does not exist")
        return chosen
    # The set-up writes this file last, so a half-installed environment is never used.
    ready = ENVIRONMENTS / f"tf-{version}" / "ready"
    if ready.is_file():
        return str(ready.parent / ready.read_text(encoding="utf-8").splitlines()[0])
    reason = f"no TensorFlow {version}: run `python tools/test.py`, or set TFLEAKLINT_TEST_PYTHONS={version}=PYTHON"
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason, allow_module_level=True)
