"""What is listed as removed after TensorFlow 2.15 or earlier is gone from the newest release."""

import json
import subprocess

import pytest

from tests.support.interpreters import tensorflow_python
from tfleaklint.knowledge import canonical, last_release_with
from tfleaklint.knowledge.reader import libraries

LAST = {name: last for each in libraries() for last, names in each.get("last-release", {}).items() for name in names}
TRY_EACH = """
import json, sys
import tensorflow as tf
keras, model, metric = tf.keras, tf.keras.Sequential, tf.keras.metrics.Mean
def works(name):
    try:
        return eval(name.replace("optimizers(lr=)", "optimizers.Adam(lr=0.1)")) is not None
    except (AttributeError, ValueError):
        return False
print(json.dumps([name for name in sys.argv[1:] if works(name)]))
"""


@pytest.mark.parametrize("version", ["2.15", "latest"])
def test_removed_names(version):
    names = [name for name in LAST if "." in name]
    command = [tensorflow_python(version), "-c", TRY_EACH, *names]
    working = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert working == [name for name in names if LAST[name] == version]


@pytest.mark.parametrize(
    ("spelled", "last"),
    [
        ("tensorflow.compat.v1.estimator.Estimator", "2.15"),
        ("tensorflow.keras.backend.learning_phase", "2.15"),
        ("tensorflow.keras.wrappers.scikit_learn.KerasClassifier", "2.12"),
        ("keras.wrappers.SKLearnClassifier", None),
    ],
)
def test_a_removed_name_is_known_as_it_is_spelled(spelled, last):
    assert last_release_with(canonical(spelled)) == last
