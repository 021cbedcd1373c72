"""The fixes for eager mode, servers, searches and pools.

safe  the safe fix cures it, and the output stays
same  only the unsafe fix cures it, and the output stays
left  nothing edits it
"""

import re
from functools import cache

import pytest

from tests.fixes.harness import PRELUDE, fix, fix_project, read_cases, run_all
from tests.support.interpreters import tensorflow_python

CASES = read_cases("modern.txt", PRELUDE)
EDITED = [case for case in CASES if case.expected != "left"]
STEPS = 3
BUILDER = """\
import tensorflow as tf
from tensorflow import keras


def build(units=1):
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(units)])
    model.compile("sgd", "mse")
    return model


"""


@cache
def fixed(case):
    return fix(case.text, unsafe=True, tf_version="2.22")


@cache
def runs():
    jobs = [(text, STEPS) for case in EDITED for text in (case.text, fixed(case).text)]
    return run_all(tensorflow_python("latest"), jobs, "eager")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_tier(case):
    result = fixed(case)
    assert result.before
    if case.expected == "left":
        assert result.text == case.text
        assert all(each.fix_withheld for each in result.remaining)
    else:
        assert not result.remaining
        assert (not fix(case.text, tf_version="2.22").remaining) == (case.expected == "safe")
        assert sorted(re.findall("#.*", result.text)) == sorted(re.findall("#.*", case.text))


@pytest.mark.parametrize("case", EDITED, ids=lambda case: case.name)
def test_in_tensorflow(case):
    before, after = (runs()[text, STEPS] for text in (case.text, fixed(case).text))
    assert (before.error, after.error) == (None, None)
    assert after.printed == before.printed


HANDLER = "import flask\napp = flask.Flask('a')\n@app.route('/')\ndef answer():\n    {}\n    return str(model(1))\n"
SEARCH = """\
import optuna
def objective(trial):
    return build(trial.suggest_int("units", 1, 9)).fit([1], [1], epochs=2).history["loss"][-1]
optuna.create_study().optimize(objective, n_trials=500)
"""
POOL = """\
import multiprocessing, sys
def train(units):
    return build(units).fit([1], [1], epochs=2).history["loss"][-1]
with multiprocessing.Pool(2) as pool:
    print(pool.map(train, range(int(sys.argv[1]))))
"""
PAGE = "units = {}\nmodel = build(units)\nst.write(model(st.slider('x')))\n"


@pytest.mark.parametrize(
    ("text", "version", "written"),
    [
        (HANDLER.format("model = build()"), "2.22", "@functools.lru_cache(maxsize=None)\ndef build("),
        (HANDLER.format("model = keras.applications.VGG16()"), "2.22", "    model = _get_model()\n"),
        (HANDLER.format("model = build(int(flask.request.args['n']))"), "2.22", None),
        (HANDLER.format("model = build(); model.fit(1, 1)"), "2.22", None),
        (HANDLER.format("model = build(); model.layers[0].bias.assign_add([1.0])"), "2.22", None),
        (HANDLER.format("model = keras.metrics.AUC(); model.update_state([1], [0.5])"), "2.22", None),
        (PAGE.format("2"), "2.22", "@st.cache_resource\ndef build("),
        (SEARCH, "2.22", "def objective(trial):\n    keras.backend.clear_session()\n"),
        (SEARCH, "2.15", None),
        (SEARCH.replace("n_trials=500", "n_trials=500, n_jobs=4"), "2.22", None),
        (
            POOL,
            "2.15",
            "Pool(2, maxtasksperchild=1) as pool:\n    print(pool.map(train, range(int(sys.argv[1])), chunksize=1))",
        ),
    ],
)
def test_what_a_framework_repeats(text, version, written):
    text = "import streamlit as st\n" * ("st.write" in text) + BUILDER + text
    result = fix(text, unsafe=True, tf_version=version)
    assert result.before
    assert (written in result.text and not result.remaining) if written else result.text == text


def test_a_writer_is_closed_after_its_last_use():
    text = "import sys\nimport tensorflow as tf\nsess = tf.Session()\nfor path in sys.stdin:\n"
    text += "    writer = tf.summary.FileWriter(path)\n"
    text += "    writer.add_summary(sess.run('loss:0'))\n"
    assert fix(text + "    print(path)\n", unsafe=True).text == text + "    writer.close()\n    print(path)\n"
    assert fix(text + "writer.flush()\n", unsafe=True).text == text + "writer.flush()\n"
    skipping = text + "    if not path:\n        continue\n    writer.flush()\n"
    assert fix(skipping, unsafe=True).text == skipping


def test_an_import_goes_below_the_environment_that_it_reads():
    top = 'import os\nos.environ["TF_USE_LEGACY_KERAS"] = "1"\nfrom trainer import build\n'
    loop = 'for name in os.listdir("."):\n    build().fit([1], [1], epochs=2)\n'
    main = fix_project({"main.py": top + loop, "trainer.py": BUILDER}, unsafe=True, tf_version="2.22")["main.py"].text
    assert top + "from tensorflow.keras import backend as K\n" in main
