"""Spellings, star imports and version signs."""

from __future__ import annotations

import random
from functools import cache

import pytest

from tests.support.forking import Answers, run_forked
from tfleaklint.knowledge import aliases, canonical, exports, version_sign
from tfleaklint.knowledge.reader import rows

# These all exist in TensorFlow 1.15 with Keras 2.3.1, where each is checked to be the object that it is mapped to.
REAL_SPELLINGS = {
    "tensorflow.compat.v1.math.add": "tf.math.add",
    "tensorflow.python.ops.math_ops.cast": "tf.cast",
    "tensorflow.python.ops.nn.relu": "tf.nn.relu",
    "tensorflow.python.ops.rnn_cell.LSTMCell": "tf.nn.rnn_cell.LSTMCell",
    "tensorflow.python.framework.ops.reset_default_graph": "tf.reset_default_graph",
    "tensorflow.python.client.session.Session": "tf.Session",
    "tensorflow.python.training.saver.Saver": "tf.train.Saver",
    "tensorflow.python.data.Dataset.from_tensors": "tf.data.Dataset.from_tensors",
    "tensorflow.contrib.layers.python.layers.layers.batch_norm": "tf.contrib.layers.batch_norm",
    "tensorflow.contrib.slim.python.slim.nets.vgg.vgg_16": "slim.nets.vgg.vgg_16",
    "tensorflow.python.keras.engine.training.Model": "keras.Model",
    "tensorflow.python.keras.optimizer_v2.adam.Adam": "keras.optimizers.Adam",
    "tensorflow.contrib.keras.layers.Dense": "keras.layers.Dense",
    "keras.engine.topology.Layer": "keras.layers.Layer",
    "keras.layers.core.Dense": "keras.layers.Dense",
    "keras.layers.merge.concatenate": "keras.layers.concatenate",
    "keras.backend.tensorflow_backend.set_session": "keras.backend.set_session",
    "keras.callbacks.callbacks.Callback": "keras.callbacks.Callback",
    "keras.utils.data_utils.Sequence": "keras.utils.Sequence",
}
OTHER_SPELLINGS = {
    "tensorflow": "tf",
    "tensorflow.compat.v1": "tf",
    "tensorflow.compat.v2.compat.v1.Session": "tf.Session",
    "tensorflow.compat.as_bytes": "tf.compat.as_bytes",
    "tensorflow.compat.v1.keras.backend": "keras.backend",
    "tensorflow.python.ops.variables.Variable": "tf.Variable",
    "tensorflow.python.ops.gen_math_ops.mat_mul": "tf.raw_ops.MatMul",
    "tensorflow.python.no.such.thing": "tf.python.no.such.thing",
    "tf_keras.models.load_model": "keras.models.load_model",
    "keras.saving.load_model": "keras.saving.load_model",
    "keras.src.layers.core.dense.Dense": "keras.layers.Dense",
    "keras.engine.sequential.Sequential.from_config": "keras.Sequential.from_config",
    "keras.applications.vgg16.VGG16": "keras.applications.vgg16.VGG16",
    "tf_slim.conv2d": "slim.conv2d",
    "tensorflow.contrib.slim": "slim",
    "tensorflow_datasets.load": "tfds.load",
    "tensorflow_hub.KerasLayer": "hub.KerasLayer",
    "tensorflow_addons.image": "tensorflow_addons.image",
    "tensorflow_probability.distributions.Normal": "tf.contrib.distributions.Normal",
    "keras_tuner.Hyperband": "keras_tuner.Hyperband",
    "numpy.add": "numpy.add",
}
SIGNS = {
    "tensorflow.Session": 1,
    "tensorflow.placeholder": 1,
    "tensorflow.train.AdamOptimizer": 1,
    "tensorflow.app.run": 1,
    "tensorflow.contrib.layers.flatten": 1,
    "tensorflow.keras.backend.get_session": 1,
    "tensorflow.data.AUTOTUNE": 2,
    "tensorflow.config.list_physical_devices": 2,
    "tensorflow.optimizers.Adam": 2,
    "tensorflow.compat.v1.Session": None,
    "tensorflow.function": None,
    "tensorflow.GradientTape": None,
    "tensorflow.keras.layers.Dense": None,
    "tensorflow.python.ops.math_ops": None,
    "tensorflow.train": None,
    "tensorflow": None,
}
STAR_MODULES = ["tensorflow.keras.layers", "tensorflow.keras.models", "tensorflow.nn"]
# Every generated sign, but for the ops, which are many and alike.
GENERATED_SIGNS = [f"tensorflow.{name}" for _, name in rows("signs") if not name.startswith("raw_ops.")]
SAMPLED_SIGNS = random.Random(0).sample(GENERATED_SIGNS, 200)


def importable(name: str, like: str) -> str:
    """A canonical name as Python spells it, in the same Keras as `like`."""
    package, _, rest = name.partition(".")
    keras = "keras" if like.startswith("keras") else "tensorflow.keras"
    return {"tf": "tensorflow", "slim": "tensorflow.contrib.slim", "keras": keras}[package] + "." + rest


@cache
def answers(version: str) -> Answers:
    names = [*SIGNS, *SAMPLED_SIGNS]
    if version == "1.15":
        names += [*REAL_SPELLINGS, *(importable(name, like) for like, name in REAL_SPELLINGS.items())]
    jobs = {"identities": ["identities", names], "star_imports": ["star_imports", STAR_MODULES]}
    return run_forked(version, "calls.answer", jobs)


@pytest.mark.parametrize(("spelling", "name"), (REAL_SPELLINGS | OTHER_SPELLINGS).items())
def test_canonical(spelling: str, name: str) -> None:
    assert canonical(spelling) == name
    assert canonical(name) == name


@pytest.mark.parametrize("spelling", REAL_SPELLINGS)
def test_a_spelling_and_its_canonical_name_are_one_object(spelling: str) -> None:
    identity = answers("1.15")["identities"]
    assert identity[spelling] is not None
    assert identity[spelling] == identity[importable(canonical(spelling), like=spelling)]


def test_aliases() -> None:
    assert {"keras.Model", "keras.models.Model"} <= set(aliases("keras.Model"))
    assert "tf.subtract" not in aliases("tf.add")
    assert aliases("numpy.add") == ("numpy.add",)


@pytest.mark.parametrize(("spelling", "sign"), [*SIGNS.items(), ("tensorflow.mul", 1), ("mine.Session", None)])
def test_version_sign(spelling: str, sign: int | None) -> None:
    assert version_sign(spelling) == sign


def test_signs_agree_with_what_each_version_has() -> None:
    first, second = answers("1.15")["identities"], answers("2.15")["identities"]
    for spelling in (*SIGNS, *SAMPLED_SIGNS):
        sign = version_sign(spelling)
        assert sign != 1 or second[spelling] is None, spelling
        assert sign != 2 or first[spelling] is None, spelling
        assert sign is not None or (first[spelling] and second[spelling]), spelling


@pytest.mark.parametrize("version", ["1.15", "2.15"])
@pytest.mark.parametrize("module", STAR_MODULES)
def test_exports_covers_a_real_star_import(module: str, version: str) -> None:
    bound = answers(version)["star_imports"][module]
    assert len(bound) > 5
    assert [name for name in bound if not exports(canonical(module), name)] == []


@pytest.mark.parametrize(
    ("module", "name", "bound"),
    [
        ("keras.layers.core", "Dense", True),
        ("keras.engine.training", "Model", True),
        ("tensorflow.python.ops.math_ops", "cast", True),
        ("keras.layers", "Sequential", False),
        ("keras.models", "train", False),
        ("numpy", "add", False),
    ],
)
def test_exports(module: str, name: str, bound: bool) -> None:
    assert exports(canonical(module), name) is bound
