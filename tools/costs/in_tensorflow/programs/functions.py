"""Tracing."""

import tensorflow.compat.v2 as tf
from registry import EAGER, mechanism, needs_parameter


def _body(x):
    return tf.reduce_sum(tf.square(tf.cast(x, tf.float32) * 2 + 1))


def _with_option(name):
    needs_parameter(tf.function, name)
    return tf.function(_body, **{name: True})


def _with_signature(shape):
    return tf.function(_body, input_signature=[tf.TensorSpec(shape)])


@mechanism(window=3, modes=EAGER)
def function_per_turn(turns):
    """A `tf.function` of four ops, made and called."""
    for _ in turns:
        tf.function(_body)(tf.ones([4]))


@function_per_turn.cure
def hoist(turns):
    """Made once."""
    function = tf.function(_body)
    for _ in turns:
        function(tf.ones([4]))


@mechanism(window=2, modes=EAGER)
def function_with_custom_gradient(turns):
    """A `tf.function` that uses a `tf.custom_gradient`, made and called."""
    doubled = tf.custom_gradient(lambda x: (x * 2, lambda upstream: upstream * 2))
    for _ in turns:
        tf.function(lambda x: doubled(x))(tf.ones([4]))


def _on_numbers(turns, function):
    for turn in turns:
        function(float(turn))


@mechanism(window=3, modes=EAGER)
def retrace_on_value(turns):
    """A `tf.function` called with a new Python number."""
    _on_numbers(turns, tf.function(_body))


@retrace_on_value.cure
def tensor(turns):
    """A tensor in its place."""
    function = tf.function(_body)
    _on_numbers(turns, lambda number: function(tf.constant(number)))


@retrace_on_value.cure
def input_signature(turns):
    """`input_signature`."""
    _on_numbers(turns, _with_signature([]))


@retrace_on_value.cure
def reduce_retracing(turns):
    """`reduce_retracing=True`."""
    _on_numbers(turns, _with_option("reduce_retracing"))


def _on_shapes(turns, function):
    for turn in turns:
        function(tf.ones([turn + 1]))


@mechanism(window=3, modes=EAGER)
def retrace_on_shape(turns):
    """A `tf.function` called with a new shape."""
    _on_shapes(turns, tf.function(_body))


@retrace_on_shape.cure
def input_signature(turns):
    """`input_signature`."""
    _on_shapes(turns, _with_signature([None]))


@retrace_on_shape.cure
def reduce_retracing(turns):
    """`reduce_retracing=True`."""
    _on_shapes(turns, _with_option("reduce_retracing"))


@retrace_on_shape.cure
def experimental_relax_shapes(turns):
    """`experimental_relax_shapes=True`."""
    _on_shapes(turns, _with_option("experimental_relax_shapes"))


@mechanism(window=1, modes=EAGER)
def xla_on_shape(turns):
    """A new shape under `jit_compile=True`, with an `input_signature`."""
    needs_parameter(tf.function, "jit_compile")
    _on_shapes(turns, tf.function(_body, input_signature=[tf.TensorSpec([None])], jit_compile=True))


@xla_on_shape.cure
def pad(turns):
    """Padded to one shape."""
    needs_parameter(tf.function, "jit_compile")
    function = tf.function(_body, jit_compile=True)
    _on_shapes(turns, lambda x: function(tf.pad(x, [[0, 64 - len(x)]])))


def _descend(weights):
    with tf.GradientTape() as tape:
        loss = _body(weights)
    weights.assign_sub(0.01 * tape.gradient(loss, weights))


@mechanism(window=4, modes=EAGER)
def loop_unrolled(turns):
    """A small training step in a Python loop under `tf.function`."""
    weights = tf.Variable(tf.ones([4]))

    @tf.function(autograph=False)  # which unrolls a Python loop all the same, but would trace the meter too
    def train():
        for _ in turns:
            _descend(weights)

    train.get_concrete_function()


@loop_unrolled.cure
def trace_the_step(turns):
    """Only the step under `tf.function`."""
    weights = tf.Variable(tf.ones([4]))
    step = tf.function(lambda: _descend(weights))
    for _ in turns:
        step()


@mechanism(window=2, modes=EAGER)
def vectorized_map(turns):
    """`tf.vectorized_map` in eager mode, which traces on every call."""
    for _ in turns:
        tf.vectorized_map(_body, tf.ones([4, 4]))


@vectorized_map.cure
def in_function(turns):
    """Inside one `tf.function`."""
    function = tf.function(lambda rows: tf.vectorized_map(_body, rows))
    for _ in turns:
        function(tf.ones([4, 4]))


def _jacobian(x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = x * x
    return tape.jacobian(y, x)


@mechanism(window=1, modes=EAGER)
def jacobian(turns):
    """`tape.jacobian` in eager mode, which traces on every call."""
    for _ in turns:
        _jacobian(tf.ones([4]))


@jacobian.cure
def in_function(turns):
    """Inside one `tf.function`."""
    function = tf.function(_jacobian)
    for _ in turns:
        function(tf.ones([4]))
