import json
import subprocess
import sys

import pytest

from tests.fronts import (
    CALLER,
    CLEAN,
    HELPER,
    LEAK,
    LOOP,
    NOTE,
    SETUP,
    findings,
    flagged,
    lay_out,
    notebook,
    run,
    script,
)
from tfleaklint import __version__
from tfleaklint.catalogue import RULES
from tfleaklint.cli.arguments import parse
from tfleaklint.cli.flags import parse_flags


def test_findings_go_to_stdout_sorted_and_the_summary_to_stderr(tmp_path):
    files = {"z.py": LEAK, "ok.py": CLEAN, "mes essais/é.ipynb": notebook("# Title", SETUP, LOOP), "bad.py": "def ("}
    done = run(lay_out(tmp_path, files))
    places = [line.split(" TFL")[0] for line in done.stdout.splitlines()]
    assert places[1:] == ["mes essais/é.ipynb:cell 3:2:20:", "z.py:6:20:"]
    assert done.stdout.startswith("bad.py:1:")
    assert (done.returncode, done.stderr) == (1, "Checked 4 files: 2 errors, 1 note.\n")


@pytest.mark.parametrize(
    ("source", "flags", "status", "lines"),
    [(CLEAN, [], 0, 0), (NOTE, [], 0, 1), (LEAK, ["--exit-zero"], 0, 1), (LEAK, ["--ignore", "op-in-fetch"], 0, 0)],
    ids=["clean", "note", "exit-zero", "ignored"],
)
def test_exit_status(tmp_path, source, flags, status, lines):
    done = run(lay_out(tmp_path, {"a.py": source}), *flags)
    assert (done.returncode, len(done.stdout.splitlines())) == (status, lines)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["absent.py", "--exit-zero"], "absent.py: no such file"),
        (["--selct", "TFL1"], "--select"),
        (["--select"], "requires an argument"),
        (["--select", "TFL107"], "did you mean `TFL106`"),
        (["--explain", "op-in-fech"], "did you mean `op-in-fetch`"),
        (["--jobs", "many"], "--jobs: expected a number"),
        (["--run", "a.py"], "--run needs --confirm"),
        (["--confirm", "-"], "needs files"),
        (["--isolated", "--config", "a.toml"], "cannot be used with"),
    ],
)
def test_bad_usage_exits_with_2(tmp_path, flags, cause):
    done = run(tmp_path, *flags, NO_COLOR="1", _TYPER_FORCE_DISABLE_TERMINAL="1")
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_paths_are_relative_to_the_working_directory(tmp_path):
    lay_out(tmp_path, {"src/train.py": CALLER, "src/helper.py": HELPER, "docs/index.md": ""})
    [found] = findings(tmp_path / "docs", str(tmp_path / "src" / "train.py"))
    assert (found["code"], found["path"], found["line"], found["column"]) == ("TFL103", "../src/train.py", 7, 9)
    assert (found["related"][-1]["path"], found["related"][-1]["line"]) == ("../src/helper.py", 5)


def test_full_shows_the_trail_with_its_source(tmp_path):
    shown = run(lay_out(tmp_path, {"train.py": CALLER, "helper.py": HELPER}), "--output-format", "full").stdout
    for line in ("7 |     z = double(x)", "6 | while True:", "5 |     return tf.multiply(t, 2)", "  = help: "):
        assert line in shown


def test_stdin_stands_in_for_its_file(tmp_path):
    lay_out(tmp_path, {"src/train.py": CLEAN, "src/helper.py": HELPER})
    [named] = findings(tmp_path, "--stdin-filename", "src/train.py", "-", stdin=CALLER)
    [unnamed] = findings(tmp_path, "-", stdin=LEAK)
    assert [(found["path"], found["code"]) for found in (named, unnamed)] == [
        ("src/train.py", "TFL103"),
        ("-", "TFL102"),
    ]


def test_settings_hold_for_their_own_folder(tmp_path):
    graph_only_in_tf1 = "import tensorflow as tf\nx = tf.constant(1)\nwhile True:\n    tf.keras.backend.eval(x + 1)\n"
    files = {
        "pyproject.toml": '[tool.tfleaklint]\ntf-version = "2"\nper-file-ignores = { "demo/*" = ["TFL1"] }',
        "old/pyproject.toml": '[tool.tfleaklint]\ntf-version = "1.15"',
        **dict.fromkeys(["a.py", "old/a.py"], graph_only_in_tf1),
        **dict.fromkeys(["b.py", "demo/b.py"], LEAK),
    }
    assert flagged(lay_out(tmp_path, files)) == ["b.py TFL102", "old/a.py TFL102"]
    assert flagged(tmp_path, "--tf-version", "1.15") == ["a.py TFL102", "b.py TFL102", "old/a.py TFL102"]
    assert "demo/b.py TFL102" in flagged(tmp_path, "--isolated")


def test_an_opt_in_rule_is_a_warning_once_selected(tmp_path):
    [found] = findings(lay_out(tmp_path, {"a.py": CLEAN}), "--select", "TFL1")
    assert (found["code"], found["severity"]) == ("TFL106", "warning")


def test_a_run_in_which_every_file_is_excluded_succeeds(tmp_path):
    done = run(
        lay_out(tmp_path, {"old/a.py": LEAK}), "--force-exclude", "--exclude=old", "--output-format=json", "old/a.py"
    )
    assert (done.returncode, done.stdout) == (0, "[]\n")


def test_statistics(tmp_path):
    lay_out(tmp_path, {"a.py": LEAK, "b.py": LEAK, "c.py": "def ("})
    done = run(tmp_path, "--statistics")
    assert (done.returncode, done.stdout) == (1, "2  TFL102  op-in-fetch\n1  TFL901  unreadable\n")
    assert findings(tmp_path, "--statistics")[0] == {"code": "TFL102", "name": "op-in-fetch", "count": 2}
    done = run(tmp_path, "--statistics", "--output-format", "sarif")
    assert len(json.loads(done.stdout)["runs"][0]["results"]) == 3
    assert done.stderr.startswith("2  TFL102")


def test_explain_version_and_help(tmp_path):
    assert run(tmp_path, "--explain", "op-in-fetch").stdout == RULES["TFL102"].page()
    assert run(tmp_path, "--explain", "TFL4").stdout.split() == [
        *("TFL401", "function-in-loop", "warning", "TFL402", "retrace-on-argument", "error"),
        *("TFL403", "retrace-on-shape", "warning", "TFL404", "loop-unrolled", "error"),
    ]
    assert run(tmp_path, "--version").stdout == f"tfleaklint {__version__}\n"
    assert "with your rights" in run(tmp_path, "-h", COLUMNS="250").stdout


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("--unsafe", "--unsafe-fixes"), ("--select TFL1,op-in-f", "TFL1,op-in-fetch"), ("--output-format s", "sarif")],
)
def test_completion(tmp_path, typed, offered):
    words = {"COMP_WORDS": f"tfleaklint {typed}", "COMP_CWORD": str(len(typed.split()))}
    assert run(tmp_path, _TFLEAKLINT_COMPLETE="complete_bash", **words).stdout.split() == [offered]


def test_the_short_cuts_past_typer_read_what_typer_reads(monkeypatch):
    argv = ["a", "--select=TFL1", "--select", "TFL2", "-qj2", "--no-force-exclude", "--fix", "-", "--", "--b"]
    quick = parse_flags(argv)
    monkeypatch.setattr("tfleaklint.cli.flags._parse_only", lambda command, argv: None)
    thorough = parse_flags(argv)
    assert json.dumps(quick, sort_keys=True) == json.dumps(thorough, sort_keys=True)
    assert (quick["force_exclude"], list(quick["paths"])) == (False, ["a", "-", "--b"])
    assert vars(parse(["a", "-"])) == vars(parse(["--", "a", "-"]))


def imported_by_a_run(folder, *argv):
    command = [sys.executable, "-X", "importtime", "-m", "tfleaklint", *argv]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "tfleaklint.linter" in imported
    assert imported.isdisjoint({"pydantic", "pygls", "rich", "tensorflow"})
    return done.stdout, imported


@pytest.mark.parametrize("argv", [["a.py"], ["--output-format=concise"]])
def test_a_run_with_nothing_changed_imports_nothing_heavy(tmp_path, argv):
    lay_out(tmp_path, {"a.py": CALLER, "helper.py": HELPER, ".gitignore": "*.log\nbuild/\n"})
    first, imported = imported_by_a_run(tmp_path, *argv)
    assert "TFL103" in first
    assert "libcst" in imported
    again, imported = imported_by_a_run(tmp_path, *argv)
    assert again == first
    assert imported.isdisjoint({"libcst", "networkx", "tfleaklint.analysis"})
    assert ("typer" in imported) == argv[0].startswith("-")


def test_code_with_no_fact_is_never_given_to_libcst(tmp_path):
    trains = "import keras\ndef train(model: keras.Model, batches):\n    for b in batches: model.train_on_batch(b)\n"
    _, imported = imported_by_a_run(lay_out(tmp_path, {"a.py": trains}))
    assert "tfleaklint.analysis.program" in imported
    assert "libcst" not in imported


@pytest.mark.skipif(sys.platform == "win32", reason="Windows deletes no working directory")
def test_a_deleted_working_directory_is_named_as_the_cause(tmp_path):
    command = ["sh", "-c", 'mkdir gone && cd gone && rmdir ../gone && exec "$0"', script("tfleaklint")]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "the working directory has been deleted" in done.stderr) == (2, True)
