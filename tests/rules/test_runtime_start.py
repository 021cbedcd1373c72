"""TFL502 blames exactly the statements that start real TensorFlow's eager runtime."""

from __future__ import annotations

from pathlib import Path

import pytest

from tests.support.forking import Answers, run_forked
from tfleaklint.engine import Checker, Options

IMPORTS = "import numpy as np\nimport tensorflow as tf\n"
SETTING = '\ntf.config.set_visible_devices([], "GPU")\n'
STATEMENTS = [
    "tf.constant(1)",
    "tf.Variable(1.0)",
    "tf.random.normal([2])",
    "tf.convert_to_tensor(np.ones(2))",
    "tf.data.Dataset.range(2)",
    "tf.keras.optimizers.Adam()",
    "tf.keras.metrics.Mean()",
    "tf.distribute.MirroredStrategy()",
    "tf.config.list_logical_devices()",
    "tf.keras.Sequential([tf.keras.Input((2,)), tf.keras.layers.Dense(1)])",
    "tf.config.list_physical_devices()",
    "tf.random.set_seed(1)",
    "tf.keras.mixed_precision.set_global_policy('float32')",
    "tf.keras.layers.Dense(1)",
    "tf.keras.Sequential()",
    "tf.keras.Input((2,))",
    "tf.keras.losses.MeanSquaredError()",
    "tf.keras.initializers.HeNormal()",
    "tf.keras.backend.clear_session()",
    "tf.function(lambda x: tf.square(x))",
    "tf.TensorSpec([2])",
    "tf.io.gfile.exists('a')",
    "with tf.Graph().as_default(): tf.constant(1)",
]


@pytest.fixture(scope="module")
def starts_runtime() -> Answers:
    jobs = {statement: [IMPORTS + statement, "runtime_started", 1] for statement in STATEMENTS}
    return run_forked("latest", "meters.measure", jobs)


@pytest.mark.parametrize("statement", STATEMENTS)
def test_statement(statement: str, starts_runtime: Answers, tmp_path: Path) -> None:
    path = tmp_path / "example.py"
    path.write_text(IMPORTS + statement + SETTING, encoding="utf-8")
    findings = Checker(Options(cache=False, jobs=1)).check([str(path)]).findings
    assert any(finding.code == "TFL502" for finding in findings) is starts_runtime[statement]
