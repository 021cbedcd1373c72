"""The model and the clean-ups that several topics share."""

import gc

import numpy as np
import tensorflow as tf

keras = tf.keras
X, Y = np.ones((8, 128), "float32"), np.ones((8, 1), "float32")


def build(names=(None, None, None)):
    """A model with four variables, which hold 260 KB."""
    inputs = keras.Input((128,))
    hidden = keras.layers.Dense(512, name=names[0])(inputs)
    return keras.Model(inputs, keras.layers.Dense(1, name=names[1])(hidden), name=names[2])


def compiled(**options):
    model = build()
    model.compile("adam", "mse", **options)
    return model


def clear_session():
    """`clear_session()`."""
    keras.backend.clear_session()


def collect():
    """`gc.collect()`."""
    gc.collect()


def clear_and_collect():
    """`clear_session()` and `gc.collect()`, as KerasTuner does."""
    keras.backend.clear_session()
    gc.collect()
