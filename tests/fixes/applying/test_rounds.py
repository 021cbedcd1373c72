"""The rounds are driven by toy checks, which turn a pattern in the text into a finding with a fix."""

import re
from pathlib import Path

import pytest

from tests.source.helpers import edit, notebook_json
from tfleaklint.findings import Finding, Fix
from tfleaklint.fixes.applying import fix_files
from tfleaklint.fixes.applying.rounds import MAX_ROUNDS
from tfleaklint.source import read_source


def finding(*edits, applicability="safe", span=None):
    return Finding("TFL102", "error", "leak", span or edits[0].span, fix=Fix(applicability, "hoist", edits))


def matches(path, content, pattern):
    source = read_source(path, content)
    for cell in source.cells:
        for number, line in enumerate(source.cell_text(cell).splitlines(), 1):
            for match in re.finditer(pattern, line):
                yield edit(number, match.start() + 1, number, match.end() + 1, match[0], cell=cell, path=path)


def replacing(rules, **options):
    def check(overlay):
        return [
            finding(type(match)(match.span, new), **options)
            for path, content in overlay.items()
            for pattern, new in rules.items()
            for match in matches(path, content, pattern)
        ]

    return check


def fix(check, content, *, path="/project/train.py", unsafe=False, may_edit=lambda path: True):
    return fix_files(check, unsafe=unsafe, may_edit=may_edit, contents={path: content})


def once(content, findings):
    return fix(lambda overlay: findings if content in overlay.values() else [], content)


def after(outcome):
    (change,) = outcome.changes
    return change.after


def test_fixes_repeat_until_nothing_changes():
    outcome = fix(replacing({r"\ba\b": "b", r"\bb\b": "c"}), "f(a, b)\r\n")
    assert (after(outcome), outcome.changes[0].before) == (b"f(c, c)\r\n", b"f(a, b)\r\n")
    assert (outcome.fixed, outcome.remaining, outcome.problems) == (2, (), ())


def test_unsafe_fixes_need_asking_for():
    check = replacing({"a": "b"}, applicability="unsafe")
    withheld = fix(check, b"a")
    assert (withheld.changes, len(withheld.remaining), withheld.fixed) == ((), 1, 0)
    assert after(fix(check, b"a", unsafe=True)) == b"b"


def test_of_overlapping_fixes_the_first_wins_whatever_the_order_given():
    findings = [finding(edit(1, 1, 1, 4, "1")), finding(edit(1, 3, 1, 6, "2"))]
    assert after(once(b"a+b+c", findings)) == after(once(b"a+b+c", findings[::-1])) == b"1+c"


def test_a_shared_fix_applies_once():
    insertion = edit(1, 1, 1, 1, "a\n")
    outcome = once(b"a\nb\n", [finding(insertion, span=edit(line, 1, line, 2, "").span) for line in (1, 2)])
    assert (after(outcome), outcome.fixed) == (b"a\na\nb\n", 2)


def test_insertions_at_one_point_keep_the_findings_order():
    findings = [finding(edit(2, 1, 2, 2, "z"), edit(1, 1, 1, 1, "z = a\n"))]
    findings += [finding(edit(2, 4, 2, 5, "y"), edit(1, 1, 1, 1, "y = b\n"))]
    assert after(once(b"pass\na, b", findings[::-1])) == b"z = a\ny = b\npass\nz, y"


@pytest.mark.parametrize("comment", [b"", b"  # op"])
def test_two_fixes_never_introduce_one_name(comment):
    def check(overlay):
        ((path, content),) = overlay.items()
        name = "op_2" if b"op =" in content else "op"
        return [
            finding(type(match)(match.span, name), edit(1, 1, 1, 1, f"{name} = {match.text}\n"))
            for match in matches(path, content, r"(?<=\()\w\+\w")
        ]

    assert after(fix(check, b"f(a+b), f(c+d)" + comment)) == b"op_2 = c+d\nop = a+b\nf(op), f(op_2)" + comment


@pytest.mark.parametrize("broken", ["(", "print 1", "!ls"])
def test_a_fix_that_breaks_the_file_is_dropped_alone(broken):
    outcome = fix(replacing({"^a": "x", "^b": broken, "^c": "y"}), b"a\nb\nc\n")
    assert after(outcome) == b"x\nb\ny\n"
    (problem,) = outcome.problems
    assert problem.startswith("/project/train.py:2:1: the fix for TFL102 was dropped: the result does not parse")
    assert (outcome.fixed, [left.span.line for left in outcome.remaining]) == (2, [2])


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        ("/a.py", b"#!/usr/bin/python\na\n", "`#!` line"),
        ("/a.py", b"# coding: latin-1\na\n", "coding comment"),
        ("/a.py", b"from __future__ import division\n", "`__future__` import"),
        ("/a.ipynb", notebook_json("%%time\na"), "`%%` line"),
    ],
)
def test_what_must_come_first_stays_first(path, content, cause):
    insertion = edit(1, 1, 1, 1, "import gc\n", path=path, cell=1 if path.endswith("nb") else None)
    outcome = fix(lambda overlay: [finding(insertion)], content, path=path)
    assert outcome.changes == ()
    assert cause in outcome.problems[0]


def test_python_2_stays_python_2():
    assert after(fix(replacing({"a": "b"}), b"print a\n")) == b"print b\n"
    assert fix(replacing({"a": "f'{b}'"}), b"print a\n").changes == ()


def test_a_fix_that_the_encoding_cannot_hold():
    outcome = fix(replacing({"^a": "é"}), b"# coding: ascii\na\n")
    assert outcome.changes == ()
    assert "cannot hold 'é'" in outcome.problems[0]


def test_a_broken_cell_does_not_stop_fixes_in_others():
    outcome = fix(replacing({"^a": "x", "^b": "("}), notebook_json("def", "a", "b"), path="/project/lab.ipynb")
    assert after(outcome) == notebook_json("def", "x", "b")
    assert outcome.problems[0].startswith("/project/lab.ipynb:cell 3:1:1")


def test_fixes_that_never_settle_are_reported():
    outcome = fix(replacing({"a$": "aa"}), b"a")
    assert outcome.problems == (f"fixes in /project/train.py had not settled after {MAX_ROUNDS} rounds",)
    assert outcome.remaining[0].span.column == len(after(outcome))


@pytest.mark.parametrize("is_allowed", [True, False])
def test_a_fix_across_files_stands_or_falls_whole(tmp_path, is_allowed):
    other = tmp_path / "model.py"
    other.write_bytes(b"b\n")
    both = finding(edit(1, 1, 1, 2, "x"), edit(1, 1, 1, 2, "y", path=str(other)))
    outcome = fix(
        lambda overlay: [both] if b"a\n" in overlay.values() else [],
        b"a\n",
        may_edit=lambda path: is_allowed or path != str(other),
    )
    assert sorted(change.after for change in outcome.changes) == ([b"x\n", b"y\n"] if is_allowed else [])
    assert other.read_bytes() == b"b\n"


def test_a_file_saved_during_the_check_is_not_edited_at_stale_places(tmp_path):
    path = tmp_path / "train.py"
    path.write_bytes(b"a\n")

    def check(overlay):
        findings = replacing({"^a": "b"})(overlay or {str(path): path.read_bytes()})
        path.write_bytes(b"keep\na\n")
        return findings

    assert after(fix_files(check, unsafe=False, may_edit=lambda path: True)) == b"keep\nb\n"


def test_a_file_that_vanished(tmp_path):
    gone = str(Path(tmp_path, "gone.py"))
    outcome = fix_files(lambda overlay: [finding(edit(1, 1, 1, 1, "a", path=gone))], unsafe=False, may_edit=bool)
    assert outcome.problems == (f"cannot fix {gone}: No such file or directory",)
