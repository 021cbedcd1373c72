import json

import pytest

from tests.fronts import lay_out
from tfleaklint import check
from tfleaklint.requirements import with_guess
from tfleaklint.source import read_source

KERAS_2_BAR = "4/4 [==============================] - 0s 12ms/step\n"
KERAS_3_BAR = "\x1b[1m4/4\x1b[0m \x1b[32m━━━━━━━━━━━━━━━━━━━━\x1b[0m\x1b[37m\x1b[0m \x1b[1m0s\x1b[0m 12ms/step\n"
SATISFIED = "Requirement already satisfied: tensorflow>=2.1 in /usr/lib/dist-packages (from a==1.0.0) (2.12.0)\n"


def notebook(*runs):
    cells = [{"cell_type": "code", "source": code, "outputs": [output]} for code, output in runs]
    return read_source("a.ipynb", json.dumps({"metadata": {"colab": {}}, "cells": cells}))


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([("print(tf.__version__)", "A warning\n2.5.0-dev20201121\n")], "2.5"),
        ([("print('TF version: ', tf.__version__, np.__version__)", "TF version:  2.8.0\r\n1.21.0\n")], "2.8"),
        ([("print(tf.__version__)\nprint(np.__version__)", "2.8.0\n1.21.0\n")], ""),
        ([("print(tf.__version__ if tf else torch.__version__)", "2.8.0+cu128\n")], ""),
        ([("print(np.__version__)", "1.21.0\n")], ""),
        ([("!pip install a", SATISFIED)], "2.12"),
        ([("!pip install a", SATISFIED.replace("tensorflow", "tensorflow-hub"))], ""),
        ([("!pip install a", SATISFIED + "Successfully installed six-1.16.0 tensorflow-2.1.0 wrapt-1.12.1")], "2.1"),
        ([("print(tf.__version__)", "2.4.1"), ("!pip install a", SATISFIED)], "2.4"),
        ([("m.predict(x)", KERAS_2_BAR)], "<=2.15"),
        ([("m.predict(x)", KERAS_2_BAR), ("m.predict(x)", KERAS_3_BAR)], ""),
        ([("import keras", "Using Theano backend.\n")], "+theano"),
    ],
)
def test_the_release_in_what_was_printed(runs, expected):
    assert notebook(*((code, {"text": [text]}) for code, text in runs)).shown_release == expected


def test_the_release_in_a_result():
    assert notebook(("tf.__version__", {"data": {"text/plain": ["'2.3.1'"]}})).shown_release == "2.3"


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ({"traceback": ["/usr/local/lib/python3.7/dist-packages/keras/a.py in f()"]}, "3.7"),
        ({"text": "Downloading h5py-3.1.0-cp36-cp36m-manylinux1_x86_64.whl"}, "3.6"),
        ({"text": "Downloading psutil-5.9.5-cp36-abi3-manylinux1_x86_64.whl"}, ""),
        ({"text": 'spacy 3.4.1 requires a<4.2; python_version < "3.8", but you have a 4.3.0'}, "3.7"),
        ({"text": """Ignoring a: markers 'python_version < "3.8"' don't match your environment"""}, ""),
        ({"text": [1, None], "data": 2, "traceback": {}}, ""),
    ],
)
def test_the_python_in_other_outputs(output, expected):
    assert notebook(("a", output)).python_version == expected


@pytest.mark.parametrize(
    ("known", "shown", "expected"),
    [
        (None, "", ""),
        (None, "2.5", "2.5?"),
        ("2", "2.5", "2.5?2"),
        ("2", "<=2.15", "2<=2.15?2"),
        ("2.4?2", "2.5", "2.5?2"),
        ("2.4?", "<=2.15", "2.4?"),
        ("2.15", "2.5", "2.15"),
        ("2.15", "+theano", "2.15"),
        ("2", "+theano", "2"),
        ("2", "1.15", "2"),
        ("2<=2.11", "2.15", "2<=2.11"),
        ("2<=2.11", "<=2.15", "2<=2.11"),
        (None, "+theano", "+theano?"),
        ("1", "+theano", "1+theano?1"),
    ],
)
def test_what_a_notebook_shows_overrules_a_guess_and_no_pin(known, shown, expected):
    assert with_guess(known, shown) == expected


LOOP = "import keras\nwhile True:\n    keras.Sequential([keras.layers.Dense(1, input_dim=1)]).fit(x, y)\n"


@pytest.mark.parametrize(("printed", "codes"), [("", ["TFL201"]), ("2.5.0", [])])
def test_a_printed_release_decides_the_cost(tmp_path, printed, codes):
    code = "import tensorflow as tf\nprint(tf.__version__)\n" + LOOP.replace("import", "from tensorflow import")
    cell = {"cell_type": "code", "source": code, "outputs": [{"text": printed}]}
    lay_out(tmp_path, {".git/HEAD": "", "a.ipynb": json.dumps({"cells": [cell]})})
    assert [each.code for each in check([tmp_path], cache=False)] == codes


@pytest.mark.parametrize(("required", "codes"), [("keras", ["TFL201"]), ("keras\ntheano", [])])
def test_keras_on_theano_keeps_no_graph(tmp_path, required, codes):
    lay_out(tmp_path, {".git/HEAD": "", "requirements.txt": required, "a.py": LOOP})
    assert [each.code for each in check([tmp_path], cache=False)] == codes
