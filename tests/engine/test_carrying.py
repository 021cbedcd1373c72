import random

import pytest

from tests.engine.test_cache import analysed, check, places  # noqa: F401 (a fixture)
from tests.fronts import lay_out
from tfleaklint.engine import Checker, Options
from tfleaklint.project.walking import project_files

START = "import tensorflow as tf\nimport helper\nfrom relay import *\nsess = tf.Session()\nx = tf.constant(1.0)\n"
SCRIPTS = {
    "doubling.py": START + "while True:\n    sess.run(helper.double(x))\n",
    "reading.py": START + "while True:\n    helper.read(sess, x)\n",
    "starring.py": START + "while True:\n    sess.run(late(x))\n",
    "stepping.py": START + "model = helper.Model(sess)\nwhile True:\n    model.step(x)\n",
    "training.py": START + "helper.train(sess, x, 2)\n",
    "indirect.py": "import helper\ndef main(sess, x):\n    for _ in range(500):\n        helper.read(sess, x)\n",
    "relay.py": "from helper import *\n",
}
STEP = "class Model:\n    def __init__(self, sess):\n        self.sess, self.op = sess, None\n    def step(self, x):\n"
# The forms that each part of the helper can take.
PARTS = {
    "top": ["", "# A comment.\n\n", "LIMIT = 3\n", "tf.enable_eager_execution()\n", "double = None\n"],
    "double": [
        "def double(x):\n    return x\n",
        "def double(x):\n    return x * 2\n",
        "def double(x):\n    return abs(x)\n",
    ],
    "read": ["def read(sess, x):\n    return 1\n", "def read(sess, x):\n    return sess.run(double(x))\n", ""],
    "late": ["", "def late(x):\n    return x\n", "def late(x):\n    return tf.square(x)\n"],
    "abs": ["", "def abs(x):\n    return x\n", "def abs(x):\n    return tf.abs(x)\n"],
    "Model": [STEP + "        pass\n", STEP + "        if self.op is None:\n            self.sess.run(x + 1)\n"],
    "other": ["", "def other(a):\n    return a\n", "def other(model):\n    model.op = 1\n"],
    "train": [f"def train(sess, x, n):\n    for _ in range(n):\n        sess.run({op})\n" for op in ("x", "tf.exp(x)")],
}


def helper(**forms):
    return "import tensorflow as tf\n" + "".join(PARTS[name][forms.get(name, 0)] for name in PARTS)


@pytest.fixture
def project(tmp_path):
    (tmp_path / ".git").mkdir()
    return lay_out(tmp_path, {**SCRIPTS, "helper.py": helper()})


def test_an_edit_reaches_only_the_programs_that_use_what_it_changed(project, analysed):  # noqa: F811
    assert ("doubling.py", "TFL103") not in places(project, fixes=False)
    analysed.clear()
    lay_out(project, {"helper.py": helper(top=1, other=1)})
    check(project, fixes=False)
    assert analysed == ["helper.py"]
    analysed.clear()
    lay_out(project, {"helper.py": helper(top=1, other=1, double=1)})
    assert ("doubling.py", "TFL103") in places(project, fixes=False)
    assert sorted(analysed) == ["doubling.py", "helper.py"]


def test_without_the_old_text_all_importers_are_analysed(project, analysed):  # noqa: F811
    check(project, fixes=False)
    for text in (project / ".tfleaklint_cache/texts").iterdir():
        text.write_bytes(b"damaged")
    analysed.clear()
    lay_out(project, {"helper.py": helper(top=1)})
    check(project, fixes=False)
    assert {"doubling.py", "reading.py", "helper.py"} <= set(analysed)


@pytest.mark.parametrize("fixes", [False, True])
def test_no_series_of_edits_to_definitions_makes_a_carried_result_wrong(project, fixes):
    chance, forms, outcomes = random.Random(2), {}, set()
    kept = Checker(Options(jobs=1, cache=False, fixes=fixes))
    for _ in range(25 if fixes else 90):
        name = chance.choice(list(PARTS))
        forms[name] = chance.randrange(len(PARTS[name]))
        lay_out(project, {"helper.py": helper(**forms)})
        fresh = check(project, cache=False, fixes=fixes)
        assert check(project, fixes=fixes) == kept.check(project_files(str(project))).findings == fresh, forms
        outcomes.add(fresh)
    assert len(outcomes) > 8
