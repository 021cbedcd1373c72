"""A model per turn."""

import functools
import multiprocessing

import tensorflow as tf
from registry import EAGER, GRAPH, mechanism

from programs.common import X, Y, build, clear_and_collect, clear_session, collect, compiled, keras

NAMES = ("hidden", "output", "model")


def _train():
    return compiled().fit(X, Y, verbose=0)


@mechanism(window=3)
def model_built(turns):
    """A model built."""
    for _ in turns:
        build()


model_built.after_each_turn(clear_session)


@model_built.cure
def build_once(turns):
    """Built once, by a cached function, and `predict_on_batch`."""
    cached = functools.lru_cache(maxsize=None)(build)
    for _ in turns:
        cached().predict_on_batch(X)


@mechanism(window=3)
def named_model_built(turns):
    """A model built, whose layers have the same `name=` each time."""
    for _ in turns:
        build(NAMES)


@mechanism(window=1, modes=EAGER)
def named_model_trained(turns):
    """A model built and trained, whose layers have the same `name=` each time."""
    for _ in turns:
        model = build(NAMES)
        model.compile("adam", "mse")
        model.fit(X, Y, verbose=0)


@mechanism(window=3)
def model_called(turns):
    """A model built and called."""
    for _ in turns:
        build()(tf.constant(X))


model_called.after_each_turn(clear_session)


@mechanism(window=1)
def model_predicted(turns):
    """A model built, and `predict`."""
    for _ in turns:
        build().predict(X, verbose=0)


model_predicted.after_each_turn(clear_session)


@mechanism(window=1)
def model_trained(turns):
    """A model built and trained."""
    for _ in turns:
        _train()


model_trained.after_each_turn(clear_session)
model_trained.after_each_turn(collect)
model_trained.after_each_turn(clear_and_collect)


@model_trained.cure
def child_process(turns):
    """In a child process."""
    for _ in turns:
        child = multiprocessing.get_context("fork").Process(target=_train)
        child.start()
        child.join()
        assert child.exitcode == 0


@model_trained.cure(modes=GRAPH)
def fresh_graph(turns):
    """In a `Graph` and a `Session` of its own."""
    for _ in turns:
        with tf.Graph().as_default(), tf.compat.v1.Session():
            _train()


@mechanism(window=3)
def model_cloned(turns):
    """`clone_model`."""
    model = build()
    for _ in turns:
        keras.models.clone_model(model)


@mechanism(window=1, modes=EAGER)
def model_cloned_trained(turns):
    """`clone_model`, and training."""
    original = build()
    for _ in turns:
        model = keras.models.clone_model(original)
        model.compile("adam", "mse")
        model.fit(X, Y, verbose=0)


model_cloned_trained.after_each_turn(clear_session)


@mechanism(window=3)
def model_over_layers(turns):
    """A `Model` over existing layers, called."""
    model = build()
    for _ in turns:
        keras.Model(model.input, model.layers[1].output)(tf.constant(X))


@mechanism(window=1)
def model_over_layers_predicted(turns):
    """A `Model` over existing layers, and `predict`."""
    model = build()
    for _ in turns:
        keras.Model(model.input, model.layers[1].output).predict(X, verbose=0)


@mechanism(window=5)
def model_without_weights(turns):
    """A `Model` subclass with no weights, made and called."""

    class Doubler(keras.Model):
        def call(self, inputs):
            return inputs * 2

    for _ in turns:
        Doubler()(tf.constant(X))


def _train_untraced():
    """Some releases keep the trace of every training step, which would hide what the History keeps."""
    return compiled(run_eagerly=tf.executing_eagerly()).fit(X, Y, verbose=0)


@mechanism(window=1, modes=EAGER)
def model_trained_eagerly(turns):
    """A model built and trained, with `run_eagerly=True`."""
    for _ in turns:
        _train_untraced()


model_trained_eagerly.after_each_turn(clear_session)


@mechanism(window=3)
def history_kept(turns):
    """A model trained and cleared, whose `History` is kept."""
    kept = []
    for _ in turns:
        kept.append(_train_untraced())
        clear_session()


@history_kept.cure
def history_dict(turns):
    """Only `.history` kept."""
    kept = []
    for _ in turns:
        kept.append(_train_untraced().history)
        clear_session()


def _cached_calls(turns, after_each):
    @functools.lru_cache(maxsize=None)
    def size(model):
        return model.count_params()

    for _ in turns:
        size(build())
        clear_session()
        after_each(size)


@mechanism(window=2)
def model_kept(turns):
    """A model built and cleared, which a cache holds as its key."""
    _cached_calls(turns, lambda cached: None)


@model_kept.cure
def cache_clear(turns):
    """The cache emptied too."""
    _cached_calls(turns, lambda cached: cached.cache_clear())


@mechanism(window=1)
def compile_again(turns):
    """One model compiled and trained again."""
    model = build()
    for _ in turns:
        model.compile("adam", "mse")
        model.fit(X, Y, verbose=0)


compile_again.after_each_turn(clear_session, EAGER)


@compile_again.cure
def compile_once(turns):
    """Compiled once."""
    model = compiled()
    for _ in turns:
        model.fit(X, Y, verbose=0)


@compile_again.cure(modes=EAGER)
def reset_optimizer(turns):
    """Compiled once, with the optimizer's variables set back."""
    model = compiled()
    for _ in turns:
        model.fit(X, Y, verbose=0)
        variables = model.optimizer.variables
        for variable in variables() if callable(variables) else variables:
            if "learning_rate" not in variable.name:
                variable.assign(tf.zeros_like(variable))
