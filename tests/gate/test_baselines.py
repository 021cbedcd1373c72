import json

import pytest

from tests.fronts import CLEAN, LEAK, SETUP, flagged, lay_out, run

SETTINGS = '[tool.tfleaklint]\nbaseline = "known.json"'
TRAINING = "for step in range(1000):\n    print(sess.run(x + y))\n"


def recorded(folder):
    return [entry["path"] for entry in json.loads((folder / "known.json").read_text())["findings"]]


def test_an_old_project_adopts_the_gate(tmp_path):
    old = lay_out(tmp_path / "old", {"src/a.py": SETUP + TRAINING})
    done = run(old, "--baseline", "known.json", "--update-baseline")
    assert (done.returncode, done.stdout, recorded(old)) == (0, "", ["src/a.py"])

    moved = lay_out(old.rename(tmp_path / "moved"), {"src/a.py": "# A new first line.\n" + SETUP + TRAINING})
    done = run(moved / "src", "--baseline", "../known.json")
    assert (done.returncode, done.stderr) == (0, "Checked 1 file: no new findings (1 in the baseline).\n")

    lay_out(moved, {"src/a.py": SETUP + TRAINING * 2, "pyproject.toml": SETTINGS})
    done = run(moved)
    assert (done.returncode, [line[:13] for line in done.stdout.splitlines()]) == (1, ["src/a.py:8:20"])
    assert len(flagged(moved, "--no-baseline")) == 2
    assert run(moved, "src", program="flake8").stdout == done.stdout


@pytest.mark.parametrize(
    "env", [{}, {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}], ids=["utf8", "ascii"]
)
def test_accented_names_match_in_any_locale_and_composition(tmp_path, env):
    settings = SETTINGS + '\nextend-exclude = ["d\u00e9mo"]'
    lay_out(tmp_path, {"pyproject.toml": settings, "\u00e9.py": LEAK, "de\u0301mo/a.py": LEAK, "b.py": CLEAN})
    run(tmp_path, "--update-baseline", **env)
    (tmp_path / "\u00e9.py").rename(tmp_path / "e\u0301.py")
    run(tmp_path, "--update-baseline", "b.py", **env)
    assert recorded(tmp_path) == ["\u00e9.py"]
    assert run(tmp_path, **env).returncode == 0


def test_an_update_changes_only_what_the_run_could_see(tmp_path):
    lay_out(tmp_path, {"pyproject.toml": SETTINGS, **dict.fromkeys(["kept.py", "cured.py", "deleted.py"], LEAK)})
    run(tmp_path, "--update-baseline")
    lay_out(tmp_path, {"cured.py": CLEAN})
    (tmp_path / "deleted.py").unlink()
    run(tmp_path, "--update-baseline", "cured.py")
    assert recorded(tmp_path) == ["kept.py"]
    run(tmp_path, "--update-baseline", "--select", "TFL3")
    assert recorded(tmp_path) == ["kept.py"]


@pytest.mark.parametrize(("content", "cause"), [('{"version": 1, "fin', "damaged"), ('{"version": 9}', "newer")])
@pytest.mark.parametrize("flags", [[], ["--update-baseline"]])
def test_a_damaged_or_newer_baseline_is_an_error_and_stays(tmp_path, content, cause, flags):
    done = run(lay_out(tmp_path, {"pyproject.toml": SETTINGS, "known.json": content, "a.py": CLEAN}), *flags)
    assert (done.returncode, (tmp_path / "known.json").read_text()) == (2, content)
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(["--baseline", "known.json"], "--update-baseline"), (["--update-baseline"], "--baseline FILE")],
)
def test_a_baseline_needs_both_a_name_and_a_file(tmp_path, flags, cause):
    done = run(lay_out(tmp_path, {"a.py": LEAK}), *flags)
    assert done.returncode == 2
    assert cause in done.stderr
