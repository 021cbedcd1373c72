"""Tries learning rates with Keras, in eager mode. No model's memory is given back."""

import numpy as np
from tensorflow import keras


def build(rate):
    model = keras.Sequential([keras.Input((8,)), keras.layers.Dense(64, "relu"), keras.layers.Dense(1)])
    model.compile(keras.optimizers.Adam(rate), "mse")
    return model


x = np.random.default_rng(0).normal(size=(256, 8))
y = x.sum(axis=1)

for rate in np.logspace(-4, -1, 100):
    model = build(rate)
    print(rate, model.fit(x, y, verbose=0).history["loss"])
