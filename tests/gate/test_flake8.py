import multiprocessing

import pytest
from flake8.main import cli

from tests.fronts import CALLER, CLEAN, HELPER, LEAK, NOTE, lay_out, run
from tfleaklint.engine import Checker


def reported(folder, *arguments, stdin=""):
    done = run(folder, "--format", "%(path)s:%(row)d:%(col)d %(code)s", *arguments, stdin=stdin, program="flake8")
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
    done = run(lay_out(tmp_path, {"pyproject.toml": "[tool.tfleaklint]\nignor = []"}), program="flake8")
    assert done.returncode == 2
    assert "did you mean `ignore`" in done.stderr


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_the_project_is_analysed_once(tmp_path, monkeypatch, capfd, jobs):
    check, log = Checker.check, tmp_path / "log"

    def logged(self, files, **keywords):
        with log.open("a") as file:  # A file, because flake8's workers are other processes.
            print(len(files), file=file)
        return check(self, files, **keywords)

    monkeypatch.setattr(Checker, "check", logged)
    monkeypatch.setattr(multiprocessing, "Pool", multiprocessing.get_context("fork").Pool)
    monkeypatch.chdir(lay_out(tmp_path, {f"{name}.py": LEAK for name in "abcde"}))
    assert cli.main(["--jobs", jobs]) == 1
    assert (capfd.readouterr().out.count("TFL102"), log.read_text()) == (5, "5\n")
