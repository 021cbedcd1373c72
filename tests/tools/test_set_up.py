"""The pins match pyproject.toml, and a TensorFlow that cannot be had skips tests for a user but fails CI."""

from __future__ import annotations

import re
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import interpreters

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
GROUPS = PYPROJECT["dependency-groups"]


@pytest.mark.parametrize("group", GROUPS)
def test_pins_satisfy_the_declared_requirements(group: str) -> None:
    text = (ROOT / "requirements" / f"{group}.txt").read_text(encoding="utf-8")
    pins = re.findall(r"(?m)^([\w.-]+)==(\S+).*\\\n +--hash=", text)
    declared = GROUPS[group] + (PYPROJECT["project"]["dependencies"] if group == "dev" else [])
    for wanted in map(Requirement, declared):
        versions = [version for name, version in pins if name == canonicalize_name(wanted.name)]
        assert versions, f"{wanted} is not pinned: run `python tools/lock.py`"
        assert all(version in wanted.specifier for version in versions), f"{wanted}: run `python tools/lock.py`"
    assert "/" not in text, "pins must name no index and no path"


@pytest.fixture
def environments(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> Path:
    monkeypatch.setattr(interpreters, "ENVIRONMENTS", tmp_path)
    monkeypatch.delenv("TFLEAKLINT_TEST_PYTHONS", raising=False)
    (tmp_path / "tf-1.15").mkdir()
    return tmp_path


@pytest.mark.parametrize(("ci", "outcome"), [("true", pytest.fail.Exception), ("", pytest.skip.Exception)])
@pytest.mark.usefixtures("environments")
def test_unfinished_environment(ci: str, outcome: type[BaseException], monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("CI", ci)
    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception), match=r"no TensorFlow 1\.15") as raised:
        interpreters.tensorflow_python("1.15")
    assert raised.type is outcome


def test_a_supplied_python_comes_before_a_finished_environment(
    environments: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    (environments / "tf-1.15" / "ready").write_text("bin/python\ndigest\n", encoding="utf-8")
    assert interpreters.tensorflow_python("1.15") == str(environments / "tf-1.15" / "bin" / "python")
    monkeypatch.setenv("TFLEAKLINT_TEST_PYTHONS", f"1.15={sys.executable}")
    assert interpreters.tensorflow_python("1.15") == sys.executable
