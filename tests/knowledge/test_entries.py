"""The tables are well formed, and the data files take precedence."""

from __future__ import annotations

import re
from collections import Counter

import pytest

from tfleaklint.knowledge import FLAGS, KINDS, Entry, aliases, canonical, exports, lookup, version_sign
from tfleaklint.knowledge.reader import libraries, rows

# What the generator does not list: class methods, other packages, private names, and names gone before 1.15.
UNLISTED = re.compile(
    r"\.(Dataset|Iterator|Model|Sequential)\.|^(tfds|hub|tf\.python|tf\.contrib\.(deprecated|tpu))\."
    r"|^tf\.contrib\.data\.T\w+Dataset$|^keras\.layers\.Merge$"
)


def test_generated_rows_are_well_formed() -> None:
    for returns, flags, *names in rows("calls"):
        assert returns in KINDS
        assert flags == "-" or set(flags.split(",")) <= FLAGS.keys()
        assert names
        assert [canonical(name) for name in names] == names
    counts = Counter(name for row in rows("calls") for name in row[2:])
    assert [name for name, count in counts.items() if count > 1] == []


def test_the_data_files_name_things_that_exist() -> None:
    ours = [library for library in libraries() if library.get("short-name") in ("tf", "keras", "slim")]
    listed = [name for library in ours for table in library["functions"] for name in table["names"]]
    listed += [name for library in ours for names in library.get("calls", {}).values() for name in names]
    names = (name for name in listed if not UNLISTED.search(name))
    missing = (name for name in names if not exports(*name.rsplit(".", 1)))
    assert [name for name in missing if version_sign("tensorflow" + name.removeprefix("tf")) != 1] == []


def test_a_listed_name_covers_its_aliases() -> None:
    assert "tf.dtypes.cast" in aliases("tf.cast")
    assert lookup("tf.dtypes.cast") == Entry("tensor", frozenset({"op", "passthrough"}))
    assert lookup("keras.layers.Input") == Entry("tensor", frozenset({"op"}))


@pytest.mark.parametrize(
    ("name", "returns"),
    [
        ("keras.Sequential", "model"),
        ("keras.models.Model", "model"),
        ("keras.models.model_from_yaml", "model"),
        ("keras.applications.ResNet50", "model"),
        ("keras.applications.vgg16.VGG16", "model"),
        ("keras.layers.Conv2D", "layer"),
        ("keras.optimizers.legacy.Adam", "optimizer"),
        ("tf.contrib.rnn.LSTMCell", "cell"),
        ("tf.distribute.MirroredStrategy", "strategy"),
        ("tf.feature_column.numeric_column", "feature_column"),
        ("keras.utils.image_dataset_from_directory", "dataset"),
        ("tfds.load", "dataset"),
    ],
)
def test_objects_that_are_not_ops(name: str, returns: str) -> None:
    entry = lookup(name)
    assert entry is not None
    assert (entry.returns, "op" in entry.flags) == (returns, False)


@pytest.mark.parametrize("name", ["tf.float32", "tf.nn", "tf.no_such_thing", "numpy.add", "tf.io.gfile.exists", ""])
def test_unknown_names(name: str) -> None:
    assert lookup(name) is None
