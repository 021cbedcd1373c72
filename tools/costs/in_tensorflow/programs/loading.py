"""Loading a model per turn."""

import tensorflow as tf
from registry import EAGER, mechanism, needs, needs_parameter

from programs.common import X, Y, build, clear_session, compiled, keras


def _saved(path, model):
    model.save(path)
    return path


def _trained():
    model = compiled()
    model.compile("adam", keras.losses.MeanSquaredError())  # Keras 3 cannot read the name "mse" back from .h5
    model.train_on_batch(X, Y)
    return model


def _exported():
    model = build()
    if hasattr(model, "export"):
        model.export("exported")
    else:
        tf.saved_model.save(model, "exported")
    return "exported"


@mechanism(window=2)
def load_h5(turns):
    """An `.h5` file loaded, and the model called."""
    path = _saved("model.h5", build())
    for _ in turns:
        keras.models.load_model(path)(tf.constant(X))


load_h5.after_each_turn(clear_session)


@load_h5.cure(modes=EAGER)
def load_once(turns):
    """Loaded once."""
    model = keras.models.load_model(_saved("model.h5", build()))
    for _ in turns:
        model(tf.constant(X))


@mechanism(window=1)
def load_h5_predicted(turns):
    """An `.h5` file loaded, and `predict`."""
    path = _saved("model.h5", build())
    for _ in turns:
        keras.models.load_model(path).predict(X, verbose=0)


load_h5_predicted.after_each_turn(clear_session)


@load_h5_predicted.cure
def load_once(turns):
    """Loaded once."""
    model = keras.models.load_model(_saved("model.h5", build()))
    for _ in turns:
        model.predict(X, verbose=0)


@mechanism(window=1)
def load_h5_compiled(turns):
    """An `.h5` file with an optimizer loaded, and the model called."""
    path = _saved("model.h5", _trained())
    for _ in turns:
        keras.models.load_model(path)(tf.constant(X))


load_h5_compiled.after_each_turn(clear_session)


@load_h5_compiled.cure(modes=EAGER)
def compile_false(turns):
    """`compile=False`."""
    path = _saved("model.h5", _trained())
    for _ in turns:
        keras.models.load_model(path, compile=False)(tf.constant(X))


@mechanism(window=2)
def load_keras(turns):
    """A `.keras` file loaded, and the model called."""
    path = _saved("model.keras", build())
    for _ in turns:
        keras.models.load_model(path)(tf.constant(X))


@mechanism(window=1)
def load_keras_compiled(turns):
    """A `.keras` file with an optimizer loaded, and the model called."""
    path = _saved("model.keras", _trained())
    for _ in turns:
        keras.models.load_model(path)(tf.constant(X))


load_keras_compiled.after_each_turn(clear_session)


@mechanism(window=1)
def load_saved_model_with_keras(turns):
    """A SavedModel loaded by `load_model`, and called."""
    model = build()
    needs_parameter(model.save, "save_format")
    model.save("saved", save_format="tf")
    for _ in turns:
        keras.models.load_model("saved")(tf.constant(X))


load_saved_model_with_keras.after_each_turn(clear_session)


@mechanism(window=1)
def load_saved_model(turns):
    """`tf.saved_model.load`, and a call."""
    path = _exported()
    for _ in turns:
        loaded = tf.compat.v2.saved_model.load(path)
        loaded.signatures["serving_default"](tf.constant(X))


load_saved_model.after_each_turn(clear_session)


@mechanism(window=1, modes=EAGER)
def load_tfsm_layer(turns):
    """A `TFSMLayer` made and called."""
    needs(keras.layers, "TFSMLayer")
    path = _exported()
    for _ in turns:
        keras.layers.TFSMLayer(path)(tf.constant(X))


@mechanism(window=3)
def load_weights(turns):
    """`load_weights` into one compiled model."""
    model = _trained()
    model.save_weights("model.weights.h5")
    for _ in turns:
        model.load_weights("model.weights.h5")
