from __future__ import annotations

from pathlib import Path

import pytest

from tests.support.interpreters import tensorflow_python


@pytest.fixture
def python() -> str:
    """The TensorFlow that is quickest to import, for what does not depend on the version."""
    return tensorflow_python("1.15")


@pytest.fixture
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.chdir(tmp_path)
    return tmp_path
