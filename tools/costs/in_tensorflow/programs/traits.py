"""What a release does, where a rule or a fix needs to know."""

import gc
import inspect

import tensorflow as tf
from registry import trait
from tensorflow.python.eager import context

from programs.common import X, build, keras


@trait
def eager_by_default():
    """Ops run eagerly unless that is switched off."""
    return tf.executing_eagerly()


@trait
def clear_session_collects():
    """`clear_session()` runs the garbage collector by itself."""
    collections = []
    gc.disable()
    gc.callbacks.append(lambda phase, details: collections.append(phase))
    keras.backend.clear_session()
    return collections


@trait
def clear_session_spares_models():
    """A model from before `clear_session()` still predicts."""
    model = build()
    keras.backend.clear_session()
    try:
        model.predict(X, verbose=0)
    except (ValueError, tf.errors.OpError):
        return False
    return True


@trait
def clear_session_resets_precision():
    """`clear_session()` resets the mixed-precision policy."""
    precision = keras.mixed_precision
    if not hasattr(precision, "set_global_policy"):
        return False
    precision.set_global_policy("mixed_bfloat16")
    keras.backend.clear_session()
    return precision.global_policy().name != "mixed_bfloat16"


@trait
def fit_takes_use_multiprocessing():
    """`fit` takes `use_multiprocessing`."""
    return "use_multiprocessing" in inspect.signature(keras.Model.fit).parameters


@trait
def graph_seed_counts_ops():
    """Under a graph's seed, a random op's numbers depend on how many other ops came before it."""

    def seed_after(ops):
        with tf.Graph().as_default():
            tf.compat.v1.set_random_seed(1)
            for _ in range(ops):
                tf.no_op()
            return tf.compat.v1.get_seed(None)

    return seed_after(0) != seed_after(1)


@trait
def optimizer_starts_runtime():
    """Making a Keras optimizer starts the eager runtime."""
    keras.optimizers.Adam()
    return context.context()._context_handle is not None
