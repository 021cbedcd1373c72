"""Runs a rule page's example, and counts what it leaves behind.

A meter is a generator: it sets itself up, yields while the example runs, and then yields its count.
"""

import ctypes
import gc
import os
from unittest import mock

import tensorflow.compat.v1 as tf
from tensorflow.python.client.session import BaseSession
from tensorflow.python.data.ops.dataset_ops import DatasetV2
from tensorflow.python.eager import context
from tensorflow.python.framework.func_graph import FuncGraph


def _live(kind):
    # isinstance would wake lazy modules and dead proxies, by asking for their __class__.
    return [item for item in gc.get_objects() if issubclass(type(item), kind)]


def record_calls(owner, name, note=lambda *args, **kwargs: 1, calls=None):
    """Patches a function so that each call appends `note` of its arguments to the list that is returned."""
    calls, original = [] if calls is None else calls, getattr(owner, name)

    def recording(*args, **kwargs):
        calls.append(note(*args, **kwargs))
        return original(*args, **kwargs)

    setattr(owner, name, recording)
    return calls


def nodes():
    yield
    yield len(tf.get_default_graph().get_operations())


class _Mallinfo(ctypes.Structure):
    _names = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = [(name, ctypes.c_uint) for name in _names.split()]


def heap():
    mallinfo = ctypes.CDLL(None).mallinfo
    mallinfo.restype = _Mallinfo
    yield
    gc.collect()
    yield mallinfo().uordblks + mallinfo().hblkhd


def traces():
    made = record_calls(FuncGraph, "__init__")
    yield
    yield len(made)


def training_functions():
    """Traces, less the short-lived ones that each `fit` makes for its input."""
    names = record_calls(FuncGraph, "__init__", lambda graph, name, *args, **kwargs: name)
    yield
    yield sum(name in ("train_function", "one_step_on_data") for name in names)


def open_sessions():
    yield
    gc.collect()
    yield sum(not session._closed for session in _live(BaseSession))


def dropped_sessions():
    were_open = record_calls(BaseSession, "__del__", lambda session: not session._closed)
    yield
    yield sum(were_open)


def uncollected_models():
    gc.disable()  # the automatic passes come at no fixed time; this counts what waits for one
    yield
    yield len(_live(tf.keras.Model))


def stages():
    def depth(dataset):
        return 1 + max(map(depth, dataset._inputs()), default=0)

    yield
    yield max(map(depth, _live(DatasetV2)))


def elements_cached_in_memory():
    count, cache = tf.Variable(0), DatasetV2.cache

    def counted(element):
        count.assign_add(1)
        return element

    DatasetV2.cache = lambda dataset, filename="": cache(dataset if filename else dataset.map(counted), filename)
    yield
    yield int(count)


def forks():
    made = record_calls(os, "fork")
    yield
    yield len(made)


def graph_accepts_ops():
    yield
    try:
        tf.no_op()
    except RuntimeError:
        yield False
    yield True


def session_takes_all_memory():
    yield
    (session,) = _live(BaseSession)
    yield not session._config.gpu_options.allow_growth


def runtime_takes_all_memory():
    """With a stand-in GPU in the list of devices, TensorFlow's own checks and bookkeeping run on a CPU."""
    devices = [b"/physical_device:CPU:0", b"/physical_device:GPU:0"]
    mock.patch.object(context.pywrap_tfe, "TF_ListPhysicalDevices", return_value=devices).start()
    yield
    assert context.context()._context_handle is not None, "the runtime never started"
    yield not context.context().config.gpu_options.allow_growth


def runtime_started():
    yield
    yield context.context()._context_handle is not None


def _write_images(count):
    os.mkdir("images")
    for number in range(count):
        tf.io.write_file(f"images/{number}.png", tf.image.encode_png(tf.zeros([2, 2, 3], tf.uint8)))


def measure(code, meter_name, turns):
    """The meter's count after `code` has run, or the message of the RuntimeError that stopped it."""
    if "images/" in code:
        _write_images(turns)
    meter, namespace = globals()[meter_name](), {"__name__": "__main__"}
    next(meter)
    with open("example.py", "w") as file:  # AutoGraph reads the source of what it converts
        file.write(code)
    try:
        exec(compile(code, os.path.abspath("example.py"), "exec"), namespace)
    except RuntimeError as error:
        return str(error)
    return next(meter)
