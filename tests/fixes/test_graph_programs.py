"""Each shape and hazard, fixed and then run before and after.

hoisted  the safe fix cures it, above the loop
guarded  the safe fix cures it, by building on the first turn
fed      only the unsafe fix cures it, and the output stays
assumed  only the unsafe fix edits it, and the output may change
left     nothing edits it
partly   some of it may be edited
"""

from __future__ import annotations

import re
from collections import Counter
from functools import cache

import pytest

from tests.fixes.harness import GRAPH_PRELUDE, Case, Fixed, Run, fix, read_cases, run_all
from tests.support.interpreters import tensorflow_python

FILES = (
    *("hoists", "chains", "branches", "hazards", "hidden_changes", "unseen_changes", "edges"),
    *("feeds", "unfeedable", "inputs", "helpers"),
)
CASES = [case for name in FILES for case in read_cases(f"{name}.txt", GRAPH_PRELUDE)]
# Which fix is offered does not depend on the version, so the newer one only has to run what was written.
SUITES = {"1.15": CASES, "latest": [case for case in CASES if case.expected in ("guarded", "fed", "hoisted")]}
PAIRS = [pytest.param(version, case, id=f"{version}-{case.name}") for version in SUITES for case in SUITES[version]]
NONE, FEW, MANY = 0, 3, 4
CURED = ("hoisted", "guarded", "fed")
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


@cache
def fixed(case: Case, unsafe: bool) -> Fixed:
    if unsafe and not any(finding.fix for finding in fixed(case, False).remaining):
        return fixed(case, False)
    return fix(case.text, unsafe=unsafe)


def trip_counts(case: Case, version: str) -> tuple[int, ...]:
    """A loop with no turns shows nothing that differs between versions, nor anything where there was no edit."""
    return (NONE, FEW) if version == "1.15" and case.expected != "left" else (FEW,)


@cache
def runs(version: str) -> dict[tuple[str, int], Run]:
    jobs = []
    for case in SUITES[version]:
        texts = [case.text, fixed(case, False).text, fixed(case, True).text]
        jobs += [(text, steps) for text in texts for steps in trip_counts(case, version)]
        jobs += [(texts[-1], MANY)] if case.expected in CURED and version == "1.15" else []
    return run_all(tensorflow_python(version), jobs)


@each_case
def test_the_tier(case: Case) -> None:
    safe, unsafe = fixed(case, False), fixed(case, True)
    assert safe.before, "the program must leak for the case to show anything"
    if case.expected in ("hoisted", "guarded"):
        assert not safe.remaining
        assert (safe.text.count(" is None:") > case.text.count(" is None:")) == (case.expected == "guarded")
    elif case.expected != "partly":
        assert safe.text == case.text or (case.expected == "fed" and safe.remaining)
        assert (unsafe.text == case.text) == (case.expected == "left")
        assert case.expected != "fed" or not unsafe.remaining
    for finding in safe.remaining:
        assert finding.fix_withheld
        assert finding.fix is None or "assumes that" in finding.fix.message


@each_case
def test_comments_survive_and_a_second_run_edits_nothing(case: Case) -> None:
    text = fixed(case, True).text
    assert not Counter(re.findall("#.*", case.text)) - Counter(re.findall("#.*", text))
    assert text == case.text or fix(text, unsafe=True).text == text


@pytest.mark.parametrize(("version", "case"), PAIRS)
def test_in_tensorflow(case: Case, version: str) -> None:
    results = runs(version)
    safe, unsafe = fixed(case, False).text, fixed(case, True).text
    assert results[case.text, FEW].error is None
    for steps in trip_counts(case, version):
        before = results[case.text, steps]
        if before.error is None:
            assert (results[safe, steps].error, results[safe, steps].printed) == (None, before.printed)
            assert results[unsafe, steps].error is None
            assert case.expected != "fed" or results[unsafe, steps].printed == before.printed
    if case.expected in CURED and version == "1.15":
        assert results[unsafe, MANY].nodes == results[unsafe, FEW].nodes
