"""Graphs and sessions."""

import numpy as np
import tensorflow.compat.v1 as tf
from registry import GRAPH, mechanism


def _initialized():
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session


@mechanism(window=100, modes=GRAPH)
def graph_node(turns):
    """One node added to a graph, and not run."""
    x = tf.placeholder(tf.float32)
    for _ in turns:
        tf.negative(x)


@mechanism(window=10, modes=GRAPH)
def graph_op(turns):
    """An op built and run: `sess.run(x + y)`."""
    x, y = tf.Variable(1), tf.Variable(2)
    session = _initialized()
    for _ in turns:
        session.run(x + y)


@graph_op.cure
def hoist(turns):
    """Built once."""
    total = tf.Variable(1) + tf.Variable(2)
    session = _initialized()
    for _ in turns:
        session.run(total)


@mechanism(window=5, modes=GRAPH)
def graph_op_on_array(turns):
    """An op built on an array of 100 KB, and run."""
    session = tf.Session()
    for turn in turns:
        session.run(tf.argmax(np.full(25_600, turn, "float32") + np.arange(25_600, dtype="float32")))


@graph_op_on_array.cure
def feed(turns):
    """Built once, and fed."""
    x, session = tf.placeholder(tf.float32), tf.Session()
    largest = tf.argmax(x)
    for turn in turns:
        session.run(largest, {x: np.full(25_600, turn, "float32")})


@mechanism(window=10, modes=GRAPH)
def graph_assign(turns):
    """`sess.run(v.assign(value))`."""
    variable = tf.Variable(0.0)
    session = _initialized()
    for turn in turns:
        session.run(variable.assign(float(turn)))


@graph_assign.cure
def load(turns):
    """`v.load(value, sess)`."""
    variable = tf.Variable(0.0)
    session = _initialized()
    for turn in turns:
        variable.load(float(turn), session)


def _sessions(turns, opened):
    """A new session for each turn, which holds a variable of 1 MB."""
    variable = tf.Variable(tf.random_uniform([512, 512]))
    for _ in turns:
        session = opened()
        session.run(variable.initializer)
        yield session


@mechanism(window=4, modes=GRAPH)
def interactive_session(turns):
    """An `InteractiveSession` with a variable of 1 MB, left open."""
    for _ in _sessions(turns, tf.InteractiveSession):
        pass


@interactive_session.cure
def close(turns):
    """`close()`."""
    for session in _sessions(turns, tf.InteractiveSession):
        session.close()


@mechanism(window=4, modes=GRAPH)
def session_kept(turns):
    """A `Session` with a variable of 1 MB, kept open in a list."""
    return list(_sessions(turns, tf.Session))


@session_kept.cure
def close(turns):
    """`close()`."""
    kept = []
    for session in _sessions(turns, tf.Session):
        kept.append(session)
        session.close()


@mechanism(window=4, modes=GRAPH)
def session_dropped(turns):
    """A `Session` with a variable of 1 MB, dropped unclosed."""
    for _ in _sessions(turns, tf.Session):
        pass


@mechanism(window=10, modes=GRAPH)
def file_writer(turns):
    """A `FileWriter`, left open."""
    for turn in turns:
        tf.summary.FileWriter(f"logs/{turn}").flush()


@file_writer.cure
def close(turns):
    """`close()`."""
    for turn in turns:
        tf.summary.FileWriter(f"logs/{turn}").close()
