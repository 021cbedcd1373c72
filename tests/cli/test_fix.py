import json
import subprocess

import pytest

from tests.fronts import CLEAN, FED_LEAK, LEAK, LOOP, SETUP, findings, flagged, lay_out, notebook, run


def test_fix_writes_and_reports_what_remains(tmp_path):
    lay_out(tmp_path, {"a.py": LEAK, "fed.py": FED_LEAK, "lab.ipynb": notebook(SETUP, LOOP)})
    done = run(tmp_path, "--fix", "--output-format", "json")
    assert [(found["path"], found["fix"]["applicability"]) for found in json.loads(done.stdout)] == [
        ("fed.py", "unsafe")
    ]
    assert done.returncode == 1
    assert "fixed 2 findings, leaving 1 error" in done.stderr
    assert flagged(tmp_path) == ["fed.py TFL102"]
    assert (tmp_path / "fed.py").read_text() == FED_LEAK
    assert run(tmp_path, "--fix", "--unsafe-fixes").returncode == 0
    assert findings(tmp_path) == []


def test_diff_writes_nothing_and_applies_as_the_same_fix(tmp_path):
    source = ("# coding: latin-1\n# é\n" + LEAK).replace("\n", "\r\n").encode("latin-1")
    lay_out(tmp_path, {"patched/a b.py": source, "fixed/a b.py": source})
    done = run(tmp_path / "patched", "--diff")
    assert (done.returncode, (tmp_path / "patched" / "a b.py").read_bytes()) == (1, source)
    subprocess.run(["git", "apply"], cwd=tmp_path / "patched", input=done.stdout.encode(), check=True)
    assert run(tmp_path / "fixed", "--fix").returncode == 0
    assert (tmp_path / "patched" / "a b.py").read_bytes() == (tmp_path / "fixed" / "a b.py").read_bytes() != source
    done = run(tmp_path / "fixed", "--diff")
    assert (done.returncode, done.stdout) == (0, "")


def test_stdin_is_fixed_to_stdout(tmp_path):
    lay_out(tmp_path, {"a.py": CLEAN})
    done = run(tmp_path, "--fix", "--stdin-filename", "a.py", stdin=LEAK.replace("\n", "\r\n"))
    assert done.returncode == 0
    assert done.stdout.startswith(SETUP.replace("\n", "\r\n"))
    assert findings(tmp_path, "-", stdin=done.stdout) == []
    assert (tmp_path / "a.py").read_text() == CLEAN


@pytest.mark.parametrize(
    ("source", "flags", "status"),
    [(FED_LEAK, [], 1), ("import keras\ndef (", [], 1), (LEAK, ["--stdin-filename=venv/a.py", "--force-exclude"], 0)],
    ids=["no safe fix", "unreadable", "excluded"],
)
def test_stdin_comes_back_whole_when_nothing_is_fixed(tmp_path, source, flags, status):
    done = run(tmp_path, "--fix", "-", *flags, stdin=source)
    assert (done.returncode, done.stdout) == (status, source)
    assert ("TFL" in done.stderr) == bool(status)


def test_only_reported_findings_in_checked_files_are_fixed(tmp_path):
    settings = '[tool.tfleaklint]\nextend-exclude = ["old"]\nper-file-ignores = { "demo.py" = ["TFL102"] }'
    files = {"pyproject.toml": settings, "noqa.py": LEAK[:-1] + "  # noqa\n", "demo.py": LEAK, "old/a.py": LEAK}
    assert run(lay_out(tmp_path, {**files, "a.py": LEAK}), "--fix", "--select", "TFL2").returncode == 0
    assert (tmp_path / "a.py").read_text() == LEAK
    assert run(tmp_path, "--fix").returncode == 0
    assert {name: (tmp_path / name).read_text() for name in files} == files
    assert (tmp_path / "a.py").read_text() != LEAK


def test_a_file_that_cannot_be_written_keeps_its_finding_and_the_others_are_fixed(tmp_path):
    lay_out(tmp_path, {"a.py": LEAK, "b.py": LEAK})
    (tmp_path / "a.py").chmod(0o444)
    done = run(tmp_path, "--fix")
    assert (done.returncode, [line[:17] for line in done.stdout.splitlines()]) == (2, ["a.py:6:20: TFL102"])
    assert "a.py: the file is read-only" in done.stderr
    assert "fixed 1 finding, leaving 1 error" in done.stderr
