import multiprocessing
import subprocess
import sys

import pytest
from flake8.main import cli

from tests.fronts import CALLER, CLEAN, HELPER, LEAK, NOTE, lay_out, run
from tfleaklint.engine import Checker, Outcome


def reported(folder, *arguments, stdin="", **env):
    flags = ["-m", "flake8", "--format", "%(path)s:%(row)d:%(col)d %(code)s", *arguments]
    done = run(folder, *flags, stdin=stdin, program=sys.executable, **env)
    assert (done.stderr, done.returncode) == ("", int(bool(done.stdout)))
    return [line.removeprefix("./") for line in done.stdout.splitlines()]


def test_it_reports_across_modules_and_leaves_syntax_errors_to_flake8(tmp_path):
    lay_out(tmp_path, {"train.py": CALLER, "helper.py": HELPER, "a.py": LEAK, "bad.py": "def ("})
    found = reported(tmp_path, "--jobs", "2")
    assert [found[0], found[1][-4:], *found[2:]] == ["a.py:6:20 TFL102", "E999", "train.py:7:9 TFL103"]
    assert reported(tmp_path, "train.py") == ["train.py:7:9 TFL103"]


def test_stdin_stands_in_for_its_file(tmp_path):
    lay_out(tmp_path, {"train.py": CLEAN, "helper.py": HELPER})
    assert reported(tmp_path, "--stdin-display-name", "train.py", "-", stdin=CALLER) == ["train.py:7:9 TFL103"]
    assert reported(tmp_path, "-", stdin=LEAK) == ["stdin:6:20 TFL102"]


def test_flake8s_selection_noqa_and_per_file_ignores_hold(tmp_path):
    config = "[flake8]\nper-file-ignores = demo.py:TFL1\n"
    lay_out(tmp_path, {".flake8": config, "a.py": LEAK, "demo.py": LEAK, "noqa.py": LEAK[:-1] + "  # noqa: TFL102\n"})
    assert reported(tmp_path) == ["a.py:6:20 TFL102"]
    assert reported(tmp_path, "--disable-noqa") == ["a.py:6:20 TFL102", "noqa.py:6:20 TFL102"]
    assert reported(tmp_path, "--select", "E,TFL3") == reported(tmp_path, "--extend-ignore", "TFL102") == []


@pytest.mark.parametrize(
    ("flags", "codes"), [([], []), (["--select=TFL"], []), (["--extend-select=TFL106,TFL301"], ["TFL106", "TFL301"])]
)
def test_opt_in_rules_and_notes_are_off_unless_asked_for(tmp_path, flags, codes):
    found = reported(lay_out(tmp_path, {"a.py": CLEAN, "note.py": NOTE}), *flags)
    assert [line.split()[1] for line in found] == codes


def test_our_own_settings_hold_too(tmp_path):
    lay_out(tmp_path, {"pyproject.toml": '[tool.tfleaklint]\nignore = ["TFL102"]', "a.py": LEAK})
    assert reported(tmp_path) == []


def test_a_bad_setting_fails_its_own_files_and_spares_the_run(tmp_path):
    lay_out(tmp_path, {"bad/pyproject.toml": "[tool.tfleaklint]\nignor = []", "bad/a.py": "import os\n", "b.py": LEAK})
    assert sorted(reported(tmp_path)) == ["b.py:6:20 TFL102", "bad/a.py:1:1 F401", "bad/a.py:1:1 TFL901"]
    assert "did you mean `ignore`" in run(tmp_path, program="flake8").stdout
    assert reported(tmp_path, "--tf-version", "nine", "b.py") == ["b.py:1:1 TFL901"]
    assert reported(tmp_path, "--select", "TFL1", "bad") == ["bad/a.py:1:1 TFL901"]
    assert reported(tmp_path, "--select", "TFL1", "--extend-ignore", "TFL901", "bad") == []


@pytest.mark.parametrize("check", [lambda *_, **__: 1 / 0, lambda *_, **__: Outcome((), ("division by zero",))])
def test_an_internal_error_is_a_finding(tmp_path, monkeypatch, capfd, check):
    monkeypatch.setattr(Checker, "check", check)
    monkeypatch.chdir(lay_out(tmp_path, {"a.py": "import os\n"}))
    assert cli.main([]) == 1
    theirs, ours = sorted(capfd.readouterr().out.splitlines())
    assert "TFL901" in ours and ours.endswith("division by zero") and "F401" in theirs


@pytest.mark.parametrize("release", ["4.0.1", "5.0.4", "6.1.0"])
def test_older_releases_of_flake8(tmp_path, release):
    if release < "5" and sys.version_info >= (3, 12):
        pytest.skip("flake8 4 does not itself start on this Python")
    install = ["-m", "uv", "pip", "install", "--python", sys.executable, "--target", "old", f"flake8=={release}"]
    subprocess.run([sys.executable, *install], cwd=tmp_path, check=True, capture_output=True)
    project = lay_out(tmp_path / "project", {"train.py": CALLER, "helper.py": HELPER, "a.py": "import os\n" + CLEAN})
    old = {"PYTHONPATH": str(tmp_path / "old")}
    assert run(project, "-m", "flake8", "--version", program=sys.executable, **old).stdout.startswith(release)
    unused, leak = "a.py:1:1 F401", "train.py:7:9 TFL103"
    assert reported(project, "--jobs", "2", **old) == [unused, leak]
    assert reported(project, "--select", "F", **old) == [unused]
    assert reported(project, "--select", "TFL106", "a.py", **old) == ["a.py:7:1 TFL106"]
    assert reported(project, "--tf-version", "1.15", "-", stdin=LEAK, **old) == ["stdin:6:20 TFL102"]


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_the_project_is_analysed_once(tmp_path, monkeypatch, capfd, jobs):
    check, log = Checker.check, tmp_path / "log"

    def logged(self, files, **keywords):
        with log.open("a") as file:  # A file, because flake8's workers are other processes.
            print(len(files), file=file)
        return check(self, files, **keywords)

    monkeypatch.setattr(Checker, "check", logged)
    monkeypatch.setattr(multiprocessing, "Pool", multiprocessing.get_context("fork").Pool)
    names = [*(f"{name}.py" for name in "abcd"), "sub/e.py", "sub/old_f.py", "build/g.py", "h.txt"]
    monkeypatch.chdir(lay_out(tmp_path, dict.fromkeys(names, LEAK)))
    assert cli.main(["--jobs", jobs, "--extend-exclude", "./build,old_*"]) == 1
    assert (capfd.readouterr().out.count("TFL102"), log.read_text()) == (5, "5\n")
