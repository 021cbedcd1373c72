"""The programs of `tests/cases/hazards`, each of which a fix once broke or only silenced."""

import json
import os
from functools import cache

import pytest

from tests.fixes.harness import GRAPH_PRELUDE, HERE, fix, fix_project, run_all
from tests.support.interpreters import tensorflow_python

FOLDER = HERE.parent / "cases" / "hazards"
CASES = json.loads((FOLDER / "manifest.json").read_text(encoding="utf-8"))
FEW, MANY = 12, 13


@cache
def versions(name):
    """The files as they are, after the safe fixes and after all."""
    files = {path.name: path.read_text(encoding="utf-8") for path in (FOLDER / name).glob("*.py")}
    return files, fix_project(files, unsafe=False), fix_project(files, unsafe=True)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="each program needs a process of its own")
@pytest.mark.parametrize("version", ["1.15", "2.15"])
def test_none_is_broken_or_silenced(version):
    edited = {}
    for name in (each["name"] for each in CASES if version in each["runs_on"]):
        files, safe, unsafe = versions(name)
        if unsafe["main.py"].text != files["main.py"]:
            edited[name] = files["main.py"], safe["main.py"].text, unsafe["main.py"].text
    jobs = [(text, FEW) for each in edited.values() for text in each] + [(each[2], MANY) for each in edited.values()]
    runs = run_all(tensorflow_python(version), jobs, "forked")
    for name, texts in edited.items():
        before, safe, unsafe = (runs[text, FEW] for text in texts)
        assert (before.error, safe.error, unsafe.error) == (None, None, None), name
        assert safe.printed == before.printed, name
        assert runs[texts[2], MANY].nodes == unsafe.nodes or versions(name)[2]["main.py"].remaining, name


def test_a_plug_in_may_change_what_it_is_given():
    files, safe, unsafe = versions("plugin_importlib")
    assert safe["base.py"].text == files["base.py"]
    assert "scale_ph: self.scale" in unsafe["base.py"].text


def test_kept_ops_go_with_their_graph():
    text = (
        GRAPH_PRELUDE
        + "def save(s):\n    tf.train.Saver().save(s, './m')\ndef trial():\n    tf.reset_default_graph()\n"
    )
    text += (
        "    s = tf.Session()\n    s.run(tf.Variable(1.0).initializer)\n    for _ in range(STEPS):\n        save(s)\n"
    )
    result = fix(text + "trial()\ntrial()\n", unsafe=True)
    assert "    if key not in _savers:\n        _savers.clear()\n" in result.text
    assert not result.remaining


@pytest.mark.parametrize("name", ["partial_memoise", "pins_graphs", "key_counter", "clear_class_weights"])
def test_what_would_not_cure_is_not_offered(name):
    files, _, unsafe = versions(name)
    assert unsafe["main.py"].text == files["main.py"]
    assert unsafe["main.py"].before
    assert all(each.fix is None and each.fix_withheld for each in unsafe["main.py"].before)
