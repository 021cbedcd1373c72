"""Datasets."""

import numpy as np
import tensorflow.compat.v2 as tf
from registry import EAGER, mechanism

Dataset = tf.data.Dataset


def _read(dataset):
    for _ in dataset:
        pass


def _large(number):
    return tf.fill([256, 256], tf.cast(number, tf.float32))


@mechanism(window=2, modes=EAGER)
def dataset_rewrapped(turns):
    """`ds = ds.map(f)`, and a pass over it."""
    rows = Dataset.range(8)
    for _ in turns:
        rows = rows.map(lambda row: row + 1)
        _read(rows)


@dataset_rewrapped.cure
def from_base(turns):
    """Mapped from an unchanged base."""
    rows = Dataset.range(8)
    for _ in turns:
        _read(rows.map(lambda row: row + 1))


@dataset_rewrapped.cure
def hoist(turns):
    """Mapped once."""
    rows = Dataset.range(8).map(lambda row: row + 1)
    for _ in turns:
        _read(rows)


@mechanism(window=10, modes=EAGER)
def dataset_reshuffled(turns):
    """`ds = ds.shuffle(n)`, and a pass over it."""
    rows = Dataset.range(8)
    for _ in turns:
        rows = rows.shuffle(8)
        _read(rows)


@mechanism(window=5, modes=EAGER)
def seeded_dataset_shuffle(turns):
    """A new shuffled dataset, after a global seed."""
    tf.random.set_seed(1)
    for _ in turns:
        _read(Dataset.range(8).shuffle(8))


@mechanism(window=2, modes=EAGER)
def from_generator(turns):
    """`Dataset.from_generator`, whose closure holds 256 KB."""
    for _ in turns:
        rows = np.ones((2, 32_768), "float32")
        _read(Dataset.from_generator(lambda rows=rows: iter(rows), tf.float32))


@from_generator.cure
def reset_graph(turns):
    """`reset_default_graph()`, which `clear_session()` calls too."""
    for turn in turns:
        from_generator.run([turn])
        tf.compat.v1.reset_default_graph()


@from_generator.cure
def from_tensor_slices(turns):
    """`from_tensor_slices`."""
    for _ in turns:
        _read(Dataset.from_tensor_slices(np.ones((2, 32_768), "float32")))


@from_generator.cure
def hoist(turns):
    """Made once, over a generator that reads the turn's data."""
    current = {}
    dataset = Dataset.from_generator(lambda: iter(current["rows"]), tf.float32)
    for _ in turns:
        current["rows"] = np.ones((2, 32_768), "float32")
        _read(dataset)


def _step_through(turns, dataset):
    elements = iter(dataset)
    for _ in turns:
        next(elements)


@mechanism(window=100, modes=EAGER)  # A cache's file has a buffer, which must fill first.
def cache_in_memory(turns):
    """An element of 256 KB that passes `cache()` for the first time."""
    _step_through(turns, Dataset.range(1000).map(_large).cache())


@cache_in_memory.cure
def cache_to_file(turns):
    """`cache(path)`."""
    _step_through(turns, Dataset.range(1000).map(_large).cache("cache"))


@cache_in_memory.cure
def cache_before_map(turns):
    """`cache()` before the `map` that expands it."""
    _step_through(turns, Dataset.range(1000).cache().map(_large))


@mechanism(window=20, modes=EAGER)
def cache_of_endless(turns):
    """An element of 256 KB from `repeat().cache()`."""
    _step_through(turns, Dataset.range(4).map(_large).repeat().cache())


@cache_of_endless.cure
def cache_before_repeat(turns):
    """`cache().repeat()`."""
    _step_through(turns, Dataset.range(4).map(_large).cache().repeat())
