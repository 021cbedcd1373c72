"""What TensorFlow holds in eager mode, a count that costs nothing, and caches of known size."""

import numpy as np
import tensorflow as tf

keras = tf.keras
TURNS = 24
ROWS = tf.ones((128, 256))


def kernels():
    tf.random.set_seed(1)
    for _ in range(TURNS):
        tf.random.uniform((2,))  # leak TFL105 kernel cache
    tf.random.set_seed(None)
    for turn in range(TURNS):
        tf.nn.leaky_relu(ROWS[0], alpha=turn / 100)  # leak TFL605


def variables():
    for _ in range(TURNS):
        keras.layers.Dense(1)(ROWS)  # leak TFL105 variables


def tape():
    weight = tf.Variable(1.0)
    with tf.GradientTape():
        for _ in range(TURNS):
            tf.tanh(weight * ROWS)  # leak TFL105 gradient tape


def python_functions():
    for _ in range(TURNS):
        tf.py_function(np.tanh, [ROWS[0]], tf.float32)  # leak TFL105 `py_function`s


def submodels():
    inputs = keras.Input((4,))
    outputs = keras.layers.Dense(2)(inputs)
    for _ in range(TURNS):
        keras.Model(inputs, outputs)(ROWS[:1, :4])  # clean TFL201 memory was level


def caches():
    numbers = tf.data.Dataset.range(10**6)
    numbers.map(lambda _: tf.zeros((224, 224, 3))).cache()  # leak TFL301 cache
    numbers.take(100).cache()  # clean TFL301 8 bytes an element; all 100 take 800 bytes
    list(numbers.take(9).filter(lambda n: n < 5).map(tf.as_string).cache())  # clean TFL301 all 5 take 5 bytes


def batches():
    class Snapshots(keras.callbacks.Callback):
        kept = []

        def on_train_batch_end(self, batch, logs=None):
            self.kept.append(self.model.get_weights())  # leak TFL105 Snapshots.kept

    model = keras.Sequential([keras.Input((256,)), keras.layers.Dense(256)])
    model.compile("sgd", "mse")
    model.fit(ROWS, ROWS, batch_size=4, verbose=0, callbacks=[Snapshots()])


for part in (kernels, variables, tape, python_functions, submodels, caches, batches):
    part()
