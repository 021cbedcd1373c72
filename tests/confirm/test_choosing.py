"""Which programs run, and in which interpreter."""

from __future__ import annotations

import sys
import venv
from pathlib import Path

import pytest

from tests.confirm.helpers import flag, write
from tfleaklint.confirm import ConfirmOptions, confirm
from tfleaklint.confirm.interpreter import choose_interpreter
from tfleaklint.confirm.places import Places
from tfleaklint.confirm.programs import EntryPoints

HELPER = "import tensorflow as tf\ntf.disable_v2_behavior()\nFLAGS = tf.flags.FLAGS\ndef step():\n    tf.ones(1)\n"


def entry_points(folder: Path) -> EntryPoints:
    files = sorted(map(str, folder.rglob("*.py")))
    return EntryPoints(files, Places(files))


@pytest.mark.parametrize(
    ("code", "is_entry"),
    [
        (HELPER, False),
        (HELPER + "step()\n", True),
        (HELPER + "if __name__ == '__main__':\n    tf.app.run()\n", True),
        ("import tensorflow as tf\nwith tf.Session():\n    pass\n", True),
        ("import keras\nmodel = keras.Sequential()\nmodel.fit()\n", True),
    ],
)
def test_what_can_be_an_entry_point(folder: Path, code: str, is_entry: bool) -> None:
    path = write(folder / "code.py", code)
    assert entry_points(folder).is_entry(str(path)) is is_entry


def test_a_flagged_module_is_run_through_the_only_script_that_imports_it(folder: Path) -> None:
    helper = write(folder / "lib/helper.py", HELPER)
    write(folder / "middle.py", "from lib import helper\n")
    train = write(folder / "train.py", "import middle\nmiddle.helper.step()\n")
    write(folder / "tidy.py", "for name in []:\n    pass\n")
    assert entry_points(folder).for_finding(flag(helper, "tf.ones")).path == str(train)
    assert entry_points(folder).without_findings().path == str(train)

    write(folder / "evaluate.py", "import middle\nmiddle.helper.step()\n")
    files = sorted(map(str, folder.rglob("*.py")))
    result = confirm([flag(helper, "tf.ones")], files, ConfirmOptions())
    assert result.errors == (f"{Path('lib/helper.py')} is not a script; name the program that uses it with --run",)
    assert (result.runs, result.findings[0].verdict) == ((), None)
    assert confirm([], files, ConfirmOptions()).notes[0].startswith("Nothing was run")


def test_a_script_with_relative_imports_is_run_as_a_module(folder: Path) -> None:
    write(folder / "src/app/__init__.py", "")
    train = write(folder / "src/app/jobs/train.py", "from .. import data\nwhile True:\n    data.step()\n")
    program = entry_points(folder).for_finding(flag(train, "data.step"))
    assert (program.start, program.folder) == (("-m", "app.jobs.train"), str(folder / "src"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (ConfirmOptions(run="missing.py 1"), "--run names missing.py, which does not exist"),
        (ConfirmOptions(run="main.py 'open"), "cannot be split into words"),
        (ConfirmOptions(run=" "), "--run takes 'SCRIPT ARG...'"),
        (ConfirmOptions(run="-m"), "--run takes 'SCRIPT ARG...'"),
        (ConfirmOptions(run="no-such-launcher main.py"), "does not exist, here or on the PATH"),
        (ConfirmOptions(run="main.py > log"), "--run uses no shell"),
        (ConfirmOptions(python="no/such/python"), "--python names no/such/python, which does not exist"),
        (ConfirmOptions(python="main.py"), "is not a Python that can be run"),
    ],
)
def test_bad_options_are_named(folder: Path, options: ConfirmOptions, message: str) -> None:
    main = write(folder / "main.py", "while True:\n    step()\n")
    result = confirm([flag(main, "step")], [str(main)], options)
    assert message in result.errors[0]
    assert result.findings[0].verdict is None


def test_the_active_environment_is_used_and_must_have_tensorflow(folder: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(variable, raising=False)
    assert choose_interpreter(None) == sys.executable
    venv.create(folder / "env", symlinks=sys.platform != "win32")
    monkeypatch.setenv("VIRTUAL_ENV", str(folder / "env"))
    assert choose_interpreter(sys.executable) == sys.executable
    assert choose_interpreter("env") == choose_interpreter(None)
    main = write(folder / "main.py", "with open('started', 'w'):\n    step()\n")
    result = confirm([flag(main, "step")], [str(main)], ConfirmOptions())
    assert result.errors[0].startswith(f"{choose_interpreter(None)} has no TensorFlow")
    assert result.errors[0].startswith(str(folder / "env"))
    assert not (folder / "started").exists()
