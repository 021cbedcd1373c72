"""Refactoring a program does not change the verdict on it."""

import ast
import json
import os
import random
import shutil

import pytest

from tests.analysis.rewrites import REWRITES
from tests.analysis.snippets import lint, write
from tests.fronts import copy_cases

SEEDS = range(int(os.environ.get("TFLEAKLINT_TEST_SEEDS", 3)))


def verdict(case):
    """The rules that fail the program. The graph rules differ only in how the op is reached."""
    findings = lint(case, sorted(map(str, case.rglob("*.py"))))
    return {"graph" if code < "TFL105" else code for _, _, code, is_note in findings if not is_note}


@pytest.fixture(scope="module", params=["graph", "resources"])
def cases(request, tmp_path_factory):
    folder = copy_cases(request.param, tmp_path_factory.mktemp(request.param))
    labels = json.loads((folder / "manifest.json").read_text())
    return {folder / label["name"]: label["truth"] == "leak" for label in labels}


def test_the_verdicts_are_the_labels(cases):
    assert {case.name: bool(verdict(case)) for case in cases} == {case.name: leaks for case, leaks in cases.items()}


@pytest.mark.parametrize("rewrite", REWRITES, ids=lambda rewrite: rewrite.__name__)
def test_a_rewrite_keeps_the_verdict(cases, rewrite, tmp_path):
    tried = 0
    for case in cases:
        original = ast.unparse(ast.parse((case / "main.py").read_text()))
        before = verdict(case)
        for seed in SEEDS:
            tree = ast.parse(original)
            files = rewrite(tree, random.Random(seed)) | {"main.py": ast.unparse(tree)}
            if files["main.py"] != original:
                tried += 1
                copy = shutil.copytree(case, tmp_path / f"{case.name}-{seed}")
                write(copy, files)
                assert verdict(copy) == before, f"{case.name}, seed {seed}:\n" + "\n\n".join(files.values())
    assert tried >= len(cases) // 4
