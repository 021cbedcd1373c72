"""Tries layer widths with Keras, in eager mode. No model's memory is given back."""

import numpy as np
from tensorflow import keras


def build(width):
    model = keras.Sequential([keras.Input((8,)), keras.layers.Dense(width, "relu"), keras.layers.Dense(1)])
    model.compile("adam", "mse")
    return model


x = np.random.default_rng(0).normal(size=(256, 8))
y = x.sum(axis=1)

for width in range(8, 200, 8):
    model = build(width)
    print(width, model.fit(x, y, verbose=0).history["loss"])
