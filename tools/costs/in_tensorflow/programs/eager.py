"""Eager ops."""

import numpy as np
import tensorflow.compat.v2 as tf
from registry import EAGER, mechanism, needs


@mechanism(window=20, modes=EAGER)
def unseeded_random(turns):
    """A `tf.random` op, with no seed."""
    for _ in turns:
        tf.random.uniform([4])


@mechanism(window=20, modes=EAGER)
def seeded_random(turns):
    """A `tf.random` op, after `tf.random.set_seed`."""
    tf.random.set_seed(1)
    for _ in turns:
        tf.random.uniform([4])


@seeded_random.cure
def generator(turns):
    """`tf.random.Generator`."""
    needs(tf.random, "Generator")
    tf.random.set_seed(1)
    random = tf.random.Generator.from_seed(1)
    for _ in turns:
        random.uniform([4])


@seeded_random.cure
def stateless(turns):
    """A stateless op."""
    tf.random.set_seed(1)
    for turn in turns:
        tf.random.stateless_uniform([4], seed=[1, turn])


@seeded_random.cure
def op_seed(turns):
    """The same `seed=` on every call."""
    tf.random.set_seed(1)
    for _ in turns:
        tf.random.uniform([4], seed=2)


@seeded_random.cure
def in_function(turns):
    """Inside one `tf.function`."""
    tf.random.set_seed(1)
    draw = tf.function(lambda: tf.random.uniform([4]))
    for _ in turns:
        draw()


@seeded_random.cure
def clear_session(turns):
    """`clear_session()` on every turn."""
    tf.random.set_seed(1)
    for _ in turns:
        tf.random.uniform([4])
        tf.keras.backend.clear_session()


@mechanism(window=20, modes=EAGER)
def reseeded_random(turns):
    """`tf.random.set_seed` and then a `tf.random` op."""
    for turn in turns:
        tf.random.set_seed(turn)
        tf.random.uniform([4])


@mechanism(window=20, modes=EAGER)
def changing_op_seed(turns):
    """A `tf.random` op with a new `seed=`, and no global seed."""
    for turn in turns:
        tf.random.uniform([4], seed=turn)


@mechanism(window=20, modes=EAGER)
def seeded_shuffle(turns):
    """`tf.random.shuffle`, after a global seed."""
    tf.random.set_seed(1)
    for _ in turns:
        tf.random.shuffle(tf.range(4))


@mechanism(window=20, modes=EAGER)
def seeded_nn_dropout(turns):
    """`tf.nn.dropout`, after a global seed."""
    tf.random.set_seed(1)
    for _ in turns:
        tf.nn.dropout(tf.ones([4]), 0.5)


@mechanism(window=20, modes=EAGER)
def seeded_image_op(turns):
    """`tf.image.random_brightness`, after a global seed."""
    tf.random.set_seed(1)
    for _ in turns:
        tf.image.random_brightness(tf.ones([4, 4, 3]), 0.5)


@seeded_image_op.cure
def stateless(turns):
    """`stateless_random_brightness`."""
    needs(tf.image, "stateless_random_brightness")
    tf.random.set_seed(1)
    for turn in turns:
        tf.image.stateless_random_brightness(tf.ones([4, 4, 3]), 0.5, seed=[1, turn])


def _loss(weights):
    return tf.reduce_mean(tf.square(tf.random.uniform([128, 128]) * weights))


@mechanism(window=10, modes=EAGER)
def tape_around_loop(turns):
    """A step on 64 KB of data, under one tape that is open around the loop."""
    weights = tf.Variable(tf.ones([128]))
    with tf.GradientTape(persistent=True) as tape:
        for _ in turns:
            loss = _loss(weights)
            with tape.stop_recording():
                tape.gradient(loss, weights)


@tape_around_loop.cure
def tape_per_step(turns):
    """A tape for each step."""
    weights = tf.Variable(tf.ones([128]))
    for _ in turns:
        with tf.GradientTape() as tape:
            loss = _loss(weights)
        tape.gradient(loss, weights)


def _through(turns, wrapper):
    for _ in turns:
        wrapper(np.tanh, [tf.constant(np.random.rand(256, 256).astype("float32"))], tf.float32)


@mechanism(window=10, modes=EAGER)
def py_function(turns):
    """`tf.py_function` on 256 KB, called eagerly."""
    _through(turns, tf.py_function)


@py_function.cure
def numpy_function(turns):
    """`tf.numpy_function`."""
    _through(turns, tf.numpy_function)


@py_function.cure
def direct_call(turns):
    """The function called directly."""
    _through(turns, lambda function, inputs, _: function(*inputs))


@mechanism(window=500, modes=EAGER)
def python_scalar(turns):
    """An op on a new Python number."""
    x = tf.ones([4])
    for turn in turns:
        x * (turn + 0.5)


@mechanism(window=20, modes=EAGER)
def changing_attribute(turns):
    """An op with a new attribute, such as the `alpha` of `leaky_relu`."""
    x = tf.ones([4])
    for turn in turns:
        tf.nn.leaky_relu(x, alpha=turn / 1000)


@changing_attribute.cure
def tensor(turns):
    """The same, computed from tensors."""
    x = tf.ones([4])
    for turn in turns:
        tf.maximum(x, x * (turn / 1000))


@mechanism(window=20, modes=EAGER)
def eager_print(turns):
    """`tf.print` of a new Python value beside a tensor."""
    x = tf.ones([4])
    for turn in turns:
        tf.print("step", turn, x)


@eager_print.cure
def python_print(turns):
    """Python's `print`."""
    x = tf.ones([4])
    for turn in turns:
        print("step", turn, x)
