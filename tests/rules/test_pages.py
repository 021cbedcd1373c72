"""Every rule has a complete page, and the linter reports exactly what the page's examples mark."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.rules.pages import BAD, EXAMPLES, GOOD, Example, example, sections
from tests.support.interpreters import tensorflow_python
from tfleaklint.catalogue import RULES

ROOT = Path(__file__).parents[2]
SECTIONS = ["What it does", "Why is this bad?", BAD, GOOD, "Not reported", "Fix safety"]


def lint(item: Example, folder: Path, *flags: str) -> list[tuple[int, str, str]]:
    (folder / "example.py").write_text(item.code, encoding="utf-8")
    command = [sys.executable, "-m", "tfleaklint", "example.py", "--isolated", "--no-cache", "--output-format", "json"]
    command += " ".join(re.findall(r"The example needs `(.+)`", RULES[item.rule].page())).split()
    done = subprocess.run(
        [*command, "--extend-select", item.rule, *flags], cwd=folder, capture_output=True, text=True, check=False
    )
    assert done.returncode in (0, 1), done.stderr
    return [(f["line"], f["code"], "note" if f["severity"] == "note" else "error") for f in json.loads(done.stdout)]


def test_there_is_one_page_for_each_rule() -> None:
    assert sorted(path.name for path in (ROOT / "rules").iterdir()) == [f"{code}.md" for code in RULES]


@pytest.mark.parametrize("code", RULES)
def test_page_is_complete_and_agrees_with_the_catalogue(code: str) -> None:
    rule = RULES[code]
    title, _, default = rule.page().splitlines()[:3]
    assert title == f"# {rule.name} ({code})"
    assert default.startswith("Off by default" if rule.opt_in else f"Default: {rule.severity}")
    assert [name for name in sections(rule.page()) if name != "Basis"] == SECTIONS
    assert [marked[1:] for marked in example(code, BAD).marked] == [(code, "error")]
    assert example(code, GOOD).marked == []


@pytest.mark.parametrize("item", EXAMPLES, ids=str)
def test_example_gives_the_marked_findings(item: Example, tmp_path: Path) -> None:
    # The point of TFL105's example is that only a run can see its leak.
    assert lint(item, tmp_path) == [marked for marked in item.marked if marked[1] != "TFL105"]


@pytest.mark.parametrize("code", [code for code in RULES if code != "TFL105"])
def test_fix_is_as_safe_as_the_page_says(code: str, tmp_path: Path) -> None:
    promise, item = sections(RULES[code].page())["Fix safety"].strip(), example(code, BAD)
    flags = ("--fix",) if promise.startswith("`--fix`") else ("--fix", "--unsafe-fixes")
    remains = any(found == code for _, found, _ in lint(item, tmp_path, *flags))
    assert remains is promise.startswith("There is no fix")
    if not remains and "--unsafe-fixes" in flags:
        assert lint(item, tmp_path, "--fix") == item.marked


@pytest.mark.parametrize("item", [item for item in EXAMPLES if item.rule == "TFL105"], ids=str)
def test_observed_growth_example_under_confirm(item: Example, tmp_path: Path) -> None:
    flags = ("--confirm", "--run", "example.py", "--python", tensorflow_python("1.15"))
    assert lint(replace(item, code=item.with_turns(200)), tmp_path, *flags) == item.marked
