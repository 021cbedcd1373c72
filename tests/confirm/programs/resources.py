"""Models, sessions, traces, stages and caches: leaks and their clean twins. TensorFlow 1 runs the first three."""

import collections
import functools
import itertools

import numpy as np
import tensorflow as tf

keras = tf.keras
TURNS = 8
ROWS = np.ones((2, 1), "float32")


def models():
    for _ in range(TURNS):
        model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])  # leak TFL201 model_per_turn 1 8
        model.compile("sgd", "mse")
        model.predict_on_batch(ROWS)
    for _ in range(TURNS):
        keras.backend.clear_session()
        keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])  # clean TFL201 model_cleared

    @functools.lru_cache(None)
    def cached(width):
        return keras.Sequential([keras.Input((1,)), keras.layers.Dense(width)])

    for turn in range(30):
        cached(1 + turn % 3)  # clean TFL201 model_cached


def compilations():
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    for _ in range(TURNS):
        model.compile("sgd", "mse")  # leak TFL203 compile_per_turn 1 8
        model.train_on_batch(ROWS, ROWS)
    for _ in range(TURNS):
        other = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
        other.compile("sgd", "mse")  # clean TFL203 each_model_compiled_once


def sessions():
    graph, kept, pool = tf.Graph(), [], collections.deque(maxlen=3)
    with graph.as_default():
        ones = tf.reduce_sum(tf.random.uniform((256, 256)))
    for _ in range(24):
        kept.append(tf.compat.v1.Session(graph=graph))  # leak TFL202 session_kept 1 24
        kept[-1].run(ones)
    for _ in range(TURNS):
        kept.append(tf.compat.v1.Session(graph=graph))  # clean TFL202 session_closed
        kept[-1].close()
    for _ in range(TURNS):
        tf.compat.v1.Session(graph=graph)  # clean TFL202 session_dropped
    for _ in range(20):
        pool.append(tf.compat.v1.Session(graph=graph))  # clean TFL202 session_pool


def traces():
    scale = tf.function(lambda factor: factor * tf.ones(1))
    for turn in range(TURNS):
        scale(turn)  # leak TFL402 python_number 1 8
    for turn in range(TURNS):
        scale(tf.constant(float(turn)))  # clean TFL402 tensor_argument
    for turn in range(30):
        scale(0.5 + turn % 3)  # clean TFL402 few_values
    for _ in range(TURNS):

        @tf.function  # leak TFL401 function_per_turn 1 8
        def step():
            return tf.ones(1)

        step()
    for _ in range(TURNS):
        tf.function(lambda: tf.ones(1))  # clean TFL401 function_never_traced


def stages():
    base = data = tf.data.Dataset.range(8000)  # With few elements, the pass itself would hide what a stage costs.
    for _ in range(24):
        data = data.shuffle(1000)  # leak TFL303 stage_per_turn 1 24
        list(data.batch(8000))
    for _ in range(TURNS):
        data = base
        data = data.shuffle(4)  # clean TFL303 stage_on_a_base
        list(data.batch(8000))


def caches():
    def numbers(source):
        signature = {"n": tf.TensorSpec((), tf.int64)}, tf.TensorSpec((), tf.int64)
        return tf.data.Dataset.from_generator(lambda: (({"n": n}, -n) for n in source), output_signature=signature)

    def check(data, count):
        """The probe must hand on the very same elements."""
        assert [(int(a["n"]), int(b)) for a, b in itertools.islice(data, 30)] == [(n, -n) for n in range(count)]

    check(numbers(itertools.count()).cache(), 30)  # leak TFL302 endless_generator 1 -
    check(numbers(range(25)).cache(), 25)  # clean TFL302 finite_generator
    list(tf.data.Dataset.range(25).repeat(2).cache())  # clean TFL302 finite_repeat
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    endless = tf.data.Dataset.from_tensors((ROWS, ROWS)).repeat().cache()  # leak TFL302 read_by_keras 1 -
    assert endless.cardinality() == tf.data.INFINITE_CARDINALITY
    model.fit(endless, steps_per_epoch=10, verbose=0)


models()
compilations()
sessions()
if tf.executing_eagerly():
    traces()
    stages()
    caches()
