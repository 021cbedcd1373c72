"""The programs of `tests/cases/fix`: each `hoist` is cured safely, each `feed` unsafely, and no `hazard` is broken."""

from __future__ import annotations

import json
import re

import pytest

from tests.fixes.harness import HERE, fix, run_all
from tests.support.interpreters import tensorflow_python

FOLDER = HERE.parent / "cases" / "fix"
KINDS = {each["name"]: each["kind"] for each in json.loads((FOLDER / "manifest.json").read_text(encoding="utf-8"))}
FEW, MANY = 4, 7


def versions(name: str) -> tuple[str, str, str]:
    text = re.sub(r" +# (leak|via)\b", "", (FOLDER / name / "main.py").read_text(encoding="utf-8"))
    return text, fix(text).text, fix(text, unsafe=True).text


@pytest.mark.parametrize("version", ["1.15", "latest"])
def test_all_are_cured_or_left_working(version: str) -> None:
    texts = {name: versions(name) for name in KINDS}
    cured = {name: texts[name][1 if kind == "hoist" else 2] for name, kind in KINDS.items() if kind != "hazard"}
    jobs = [(text, FEW) for each in texts.values() for text in each] + [(text, MANY) for text in cured.values()]
    runs = run_all(tensorflow_python(version), jobs)
    for name, kind in KINDS.items():
        before, safe, unsafe = (runs[text, FEW] for text in texts[name])
        assert (before.error, safe.error, unsafe.error) == (None, None, None), name
        assert safe.printed == before.printed, name
        assert kind == "hazard" or unsafe.printed == before.printed, name
    assert [name for name, text in cured.items() if runs[text, MANY].nodes != runs[text, FEW].nodes] == []
