"""Random eager loops made of the shapes that have fixes, mixed with the hazards that those must respect."""

from random import Random
from textwrap import indent

from tests.fixes.pruning import needed

SET_UP = """\
import os

import numpy as np
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import backend as K

STEPS = int(os.environ["STEPS"])
data = np.ones((2, 2), np.float32)
labels, scores = tf.constant([0, 1, 1]), tf.constant([0.2, 0.6, 0.4])
weight = tf.Variable(1.0)
limits, kept, scale = [0.5], [], 2.0
def build():
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1, kernel_initializer="ones")])
    model.compile(loss="mse", optimizer="sgd")
    return model
def halve(values):
    return np.asarray(values, np.float64) / 2
def third(values):
    return values.numpy() / 3
def make(factor):
    @tf.function
    def times(values):
        return values * factor
    return times
@tf.function
def total(values):
    return tf.reduce_sum(values)
@tf.function
def mean(values):
    return tf.reduce_sum(values) / len(values)
def draw():
    return tf.random.uniform([2], 0, 5, tf.int32)
def recall(given):
    metric = keras.metrics.Recall()
    metric.update_state(given, scores)
    return metric.result().numpy()
"""
METRICS = [
    "AUC()",
    "Precision()",
    "Recall(thresholds=limits)",
    "Recall(thresholds=0.1 + step / 99)",
    "AUC(num_thresholds=STEPS)",
]
AFTER_UPDATE = ["print({n}.result().numpy())"] * 4 + [
    "print({n}.name, {n}.result().numpy())",
    "kept[:] = kept or [{n}]\nprint(kept[0].result().numpy())",
    "print({n}(labels, 1 - scores).numpy())",
]
STATEMENTS = [
    "print(tf.random.normal([2]).numpy().shape)",
    "print(draw().numpy().dtype)",
    "print(sorted(tf.random.shuffle(labels).numpy()))",
    "print(tf.nn.dropout(scores, 0.5).numpy().shape)",
    "print(tf.py_function(halve, [scores * step], tf.float32).numpy())",
    "print(tf.py_function(third, [data], tf.float32).numpy())",
    "print(tf.py_function(third, [scores], [tf.float32])[0].numpy())",
    "print(make(2.0)(scores).numpy())",
    "print(make(scale)(scores).numpy())",
    "print(total(tf.ones([step + 1])).numpy())",
    "print(mean(tf.ones([step + 1])).numpy())",
    "print(total(step).numpy())",
    "print(recall(labels * (step % 2)))",
    "print(K.eval(weight * 2))",
    "print(keras.layers.Dropout(0.5)(scores, training=step > 99).numpy())",
    "@tf.function\ndef {n}(values):\n    return values * scale\nprint({n}(scores).numpy())",
]
WITH_A_MODEL = [
    "print(model.predict(np.array([[step, 1.0]]), verbose=0).round(3))",
    "{n} = model.predict(np.array([[step, 1.0]]), verbose=0)\n{n}[0, 0] += 1\nprint({n}.round(3))",
    "model.fit(np.array([[step, 1.0]]), np.array([[1.0]]), verbose=0)",
    "print(round(model.evaluate(np.array([[step, 1.0]]), np.array([[1.0]]), verbose=0), 3))",
]
KEPT_HISTORY = "histories.append(build().fit(data, data[:, :1], epochs=2, verbose=0))"
HISTORY_READS = ["[each.history['loss'] for each in histories]", "[each.epoch for each in histories]", "len(histories)"]
DISTURBANCES = ["limits[0] *= 0.7", "scale += 1", "K.set_value(weight, step)", "if step == 1:\n    continue"]
BLOCKS = ["if step % 2 == 0:", "if STEPS < 0:", "for inner in range(2):"]
FRAMES = ["{loop}", "{loop}", "def main():\n    global scale\n{inside}\nmain()"]


def program(seed):
    """A program, and the number of steps for which to run it."""
    random = Random(seed)
    statements = [_statement(random, f"made_{number}") for number in range(random.randint(1, 2))]
    start, end = "tf.random.set_seed(3)\n" * (random.random() < 0.5), ""
    if (chance := random.random()) < 0.1:
        start += "model = build()\n"
        statements.append(random.choice(WITH_A_MODEL).format(n="guess"))
    elif chance < 0.14:
        start, end = start + "histories = []\n", f"print({random.choice(HISTORY_READS)})\n"
        statements = [KEPT_HISTORY]
    statements += random.sample(DISTURBANCES, random.choice([0, 0, 1, 2]))
    random.shuffle(statements)
    loop = "for step in range(STEPS):\n" + indent("\n".join(statements), " " * 4)
    frame = random.choice(FRAMES).format(loop=loop, inside=indent(loop, " " * 4))
    end += "print(keras.metrics.AUC().name)\n" * (random.random() < 0.1)
    rest, steps = f"{start}{frame}\n{end}", random.choice([0, 3, 3, 3])
    return (SET_UP if random.random() < 0.1 else needed(SET_UP, rest)) + rest, steps


def _statement(random, name):
    if random.random() < 0.35:
        made = (
            f"{name} = keras.metrics.{random.choice(METRICS)}\n{name}.update_state(labels, scores * (step % 3) / 2)\n"
        )
        statement = made + random.choice(AFTER_UPDATE).format(n=name)
    else:
        statement = random.choice(STATEMENTS).format(n=name)
    return f"{random.choice(BLOCKS)}\n{indent(statement, ' ' * 4)}" if random.random() < 0.25 else statement
