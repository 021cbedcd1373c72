import json

from tests.fronts import SETUP, findings, lay_out, run
from tests.support.interpreters import tensorflow_python

PROGRAM = SETUP + "for step in range(300):\n    print('own output', sess.run(x + y))\n"


def confirming():
    return "--confirm", "--python", tensorflow_python("1.15"), "--timeout", "100"


def test_full_shows_the_evidence_and_none_of_the_programs_output(tmp_path):
    done = run(lay_out(tmp_path, {"a.py": PROGRAM}), *confirming(), "--output-format", "full")
    assert done.returncode == 1
    assert "= verdict: confirmed" in done.stdout
    assert "10,000" in done.stdout
    assert "own output 3" not in done.stdout + done.stderr


def test_confirm_with_fix_runs_before_and_after(tmp_path):
    done = run(lay_out(tmp_path, {"a.py": PROGRAM}), *confirming(), "--fix", "--output-format", "json")
    assert (done.returncode, json.loads(done.stdout)) == (0, [])
    assert "gone" in done.stderr
    assert (tmp_path / "a.py").read_text() != PROGRAM


def test_a_silenced_leak_does_not_return_as_observed_growth_but_a_hidden_one_does(tmp_path):
    hidden = "    sess.run(getattr(tf, 'dda'[::-1])(x, y))\n"
    lay_out(tmp_path, {"a.py": PROGRAM[:-1] + "  # noqa: TFL102\n" + hidden})
    [found] = findings(tmp_path, *confirming(), "--run", "a.py")
    assert (found["code"], found["line"], found["verdict"]) == ("TFL105", 7, "confirmed")


def test_an_interpreter_that_does_not_exist_is_an_error_and_the_finding_stays(tmp_path):
    done = run(lay_out(tmp_path, {"a.py": PROGRAM}), "--confirm", "--python", "./absent", "--output-format", "json")
    assert (done.returncode, [found["verdict"] for found in json.loads(done.stdout)]) == (2, [None])
    assert "absent" in done.stderr
