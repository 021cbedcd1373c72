"""State made per turn, in eager mode."""

import tensorflow as tf
from registry import EAGER, mechanism, needs

from programs.common import X, Y, clear_session, keras


@mechanism(window=8, modes=EAGER)
def layer(turns):
    """A layer with weights, made and called."""
    for _ in turns:
        keras.layers.Dense(8)(X)


layer.after_each_turn(clear_session)


@layer.cure
def hoist(turns):
    """Made once."""
    dense = keras.layers.Dense(8)
    for _ in turns:
        dense(X)


@mechanism(window=8, modes=EAGER)
def named_layer(turns):
    """A layer with weights and the same `name=` each time."""
    for _ in turns:
        keras.layers.Dense(8, name="head")(X)


@mechanism(window=8, modes=EAGER)
def layer_without_weights(turns):
    """A layer with no weights, made and called."""
    for _ in turns:
        keras.layers.Flatten()(X)


@mechanism(window=8, modes=EAGER)
def dropout_layer(turns):
    """A `Dropout` layer, made and called."""
    for _ in turns:
        keras.layers.Dropout(0.5)(X, training=True)


@dropout_layer.cure
def hoist(turns):
    """Made once."""
    dropout = keras.layers.Dropout(0.5)
    for _ in turns:
        dropout(X, training=True)


@mechanism(window=8, modes=EAGER)
def loss_object(turns):
    """A loss object, made and called."""
    for _ in turns:
        keras.losses.MeanSquaredError()(Y, Y)


@mechanism(window=8, modes=EAGER)
def mean_metric(turns):
    """A `Mean` metric, made and updated."""
    for _ in turns:
        keras.metrics.Mean().update_state(Y)


@mechanism(window=8, modes=EAGER)
def accuracy_metric(turns):
    """A `BinaryAccuracy` metric, made and updated."""
    for _ in turns:
        keras.metrics.BinaryAccuracy().update_state(Y, Y)


@mechanism(window=4, modes=EAGER)
def named_metric(turns):
    """An `AUC` metric with the same `name=` each time."""
    for _ in turns:
        keras.metrics.AUC(name="auc").update_state(Y, Y)


@mechanism(window=4, modes=EAGER)
def metric(turns):
    """An `AUC` metric, made and updated."""
    for _ in turns:
        keras.metrics.AUC().update_state(Y, Y)


def _one_metric(turns, reset):
    auc = keras.metrics.AUC()
    needs(auc, reset)
    for _ in turns:
        getattr(auc, reset)()
        auc.update_state(Y, Y)


@metric.cure
def reset_state(turns):
    """Made once, with `reset_state()`."""
    _one_metric(turns, "reset_state")


@metric.cure
def reset_states(turns):
    """Made once, with `reset_states()`."""
    _one_metric(turns, "reset_states")


@mechanism(window=4, modes=EAGER)
def optimizer(turns):
    """An `Adam` optimizer, made and applied."""
    weights = tf.Variable(Y)
    for _ in turns:
        keras.optimizers.Adam().apply_gradients([(tf.constant(Y), weights)])


@optimizer.cure
def hoist(turns):
    """Made once."""
    weights, adam = tf.Variable(Y), keras.optimizers.Adam()
    for _ in turns:
        adam.apply_gradients([(tf.constant(Y), weights)])


@mechanism(window=10, modes=EAGER)
def variable(turns):
    """A `tf.Variable`, made and read."""
    for _ in turns:
        tf.Variable(Y).numpy()


@variable.cure
def assign(turns):
    """Made once, with `assign`."""
    kept = tf.Variable(Y)
    for _ in turns:
        kept.assign(Y).numpy()


@mechanism(window=10, modes=EAGER)
def renamed_variable(turns):
    """A `tf.Variable` with a new name each time."""
    for turn in turns:
        tf.Variable(Y, name=f"weights_{turn}").numpy()


@renamed_variable.cure
def same_name(turns):
    """The same name each time."""
    for _ in turns:
        tf.Variable(Y, name="weights").numpy()


@mechanism(window=8, modes=EAGER)
def lookup_table(turns):
    """A `StaticHashTable`, made and read."""
    keys = tf.range(100)
    for _ in turns:
        tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, keys), -1).lookup(keys)


@lookup_table.cure
def hoist(turns):
    """Made once."""
    keys = tf.range(100)
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, keys), -1)
    for _ in turns:
        table.lookup(keys)


@mechanism(window=8, modes=EAGER)
def summary_writer(turns):
    """A TF 2 summary writer, made and dropped."""
    for turn in turns:
        with tf.compat.v2.summary.create_file_writer("logs").as_default():
            tf.compat.v2.summary.write("loss", 1.0, step=turn)
