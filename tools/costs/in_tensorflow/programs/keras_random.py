"""Random numbers through Keras."""

import tensorflow as tf
from registry import EAGER, mechanism, needs

from programs.common import X, keras


@mechanism(window=20, modes=EAGER)
def keras_seeded_random(turns):
    """A `tf.random` op, after `keras.utils.set_random_seed`."""
    needs(keras.utils, "set_random_seed")
    keras.utils.set_random_seed(1)
    for _ in turns:
        tf.random.uniform([4])


def _dropout(turns):
    layer = keras.layers.Dropout(0.5)
    for _ in turns:
        layer(X, training=True)


@mechanism(window=10, modes=EAGER)
def seeded_dropout_layer(turns):
    """One `Dropout` layer called in training, after `tf.random.set_seed`."""
    tf.compat.v2.random.set_seed(1)
    _dropout(turns)


@seeded_dropout_layer.cure
def in_function(turns):
    """Inside one `tf.function`."""
    tf.compat.v2.random.set_seed(1)
    layer = keras.layers.Dropout(0.5)
    step = tf.function(lambda: layer(X, training=True))
    for _ in turns:
        step()


@mechanism(window=10, modes=EAGER)
def keras_seeded_dropout_layer(turns):
    """One `Dropout` layer called in training, after `keras.utils.set_random_seed`."""
    needs(keras.utils, "set_random_seed")
    keras.utils.set_random_seed(1)
    _dropout(turns)


@mechanism(window=10, modes=EAGER)
def seeded_keras_random(turns):
    """`keras.random.uniform`, after `keras.utils.set_random_seed`."""
    needs(keras, "random")
    keras.utils.set_random_seed(1)
    for _ in turns:
        keras.random.uniform([4])


@mechanism(window=10, modes=EAGER)
def seeded_backend_random(turns):
    """`keras.backend.random_normal`, after `tf.random.set_seed`."""
    needs(keras.backend, "random_normal")
    tf.compat.v2.random.set_seed(1)
    for _ in turns:
        keras.backend.random_normal([4])


@mechanism(window=10, modes=EAGER)
def backend_random(turns):
    """`keras.backend.random_normal`, with no seed."""
    needs(keras.backend, "random_normal")
    for _ in turns:
        keras.backend.random_normal([4])


@backend_random.cure
def generator(turns):
    """`tf.random.Generator`."""
    needs(tf.random, "Generator")
    random = tf.random.Generator.from_seed(1)
    for _ in turns:
        random.normal([4])
