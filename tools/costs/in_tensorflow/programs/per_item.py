"""One model, one step per turn."""

import tensorflow as tf
from registry import EAGER, mechanism

from programs.common import X, Y, build, compiled, keras


@mechanism(window=3)
def predict_per_item(turns):
    """`predict` on one batch."""
    model = build()
    for _ in turns:
        model.predict(X, verbose=0)


@predict_per_item.cure
def call_model(turns):
    """`model(x)`."""
    model = build()
    for _ in turns:
        model(tf.constant(X))


@predict_per_item.cure
def predict_on_batch(turns):
    """`predict_on_batch`."""
    model = build()
    for _ in turns:
        model.predict_on_batch(X)


@mechanism(window=2)
def fit_per_item(turns):
    """`fit` on one batch."""
    model = compiled()
    for _ in turns:
        model.fit(X, Y, verbose=0)


@fit_per_item.cure
def train_on_batch(turns):
    """`train_on_batch`."""
    model = compiled()
    for _ in turns:
        model.train_on_batch(X, Y)


@mechanism(window=2)
def evaluate_per_item(turns):
    """`evaluate` on one batch."""
    model = compiled()
    for _ in turns:
        model.evaluate(X, Y, verbose=0)


@evaluate_per_item.cure
def test_on_batch(turns):
    """`test_on_batch`."""
    model = compiled()
    for _ in turns:
        model.test_on_batch(X, Y)


@mechanism(window=10, modes=EAGER)
def add_loss_per_step(turns):
    """`add_loss` on a lasting model, whose losses are then summed."""
    model = build()
    for _ in turns:
        model.add_loss(lambda: tf.reduce_sum(model.weights[0]))
        model(X)
        sum(model.losses)


@add_loss_per_step.cure
def local_sum(turns):
    """The term added to the step's own loss."""
    model = build()
    for _ in turns:
        model(X)
        sum([*model.losses, tf.reduce_sum(model.weights[0])])


def _training_step():
    weights, optimizer = tf.Variable(Y), keras.optimizers.SGD()

    def step():
        optimizer.apply_gradients([(tf.constant(Y), weights)])

    step()
    return step


@mechanism(window=2, modes=EAGER)
def training_function_per_turn(turns):
    """A `tf.function` that applies gradients, made and called."""
    step = _training_step()
    for _ in turns:
        tf.function(step)()


@training_function_per_turn.cure
def hoist(turns):
    """Made once."""
    step = tf.function(_training_step())
    for _ in turns:
        step()
