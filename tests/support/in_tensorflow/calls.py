"""Evaluates expressions in graph mode, and reports what they add and return."""

import importlib
import inspect
import re
import sys
from pathlib import Path

import numpy as np
import tensorflow
import tensorflow.compat.v1 as tf
from meters import record_calls
from tensorflow.python.client.session import BaseSession

TOOLS = Path(__file__).resolve().parents[3] / "tools" / "knowledge"
# What a sample expression may name. Each is built on first use, in that sample's own graph.
STOCK = {
    "tensor": "tf.ones([2, 2])",
    "integers": "tf.constant([0, 1])",
    "images": "tf.ones([2, 4, 4, 3])",
    "sequences": "tf.ones([2, 4, 3])",
    "variable": "tf.get_variable('stock', [2, 2])",
    "counter": "tf.Variable(0)",
    "loss": "tf.reduce_sum(variable * variable)",
    "operation": "tensor.op",
    "graph": "tf.get_default_graph()",
    "optimizer": "tf.train.MomentumOptimizer(0.1, 0.9)",
    "keras_optimizer": "keras.optimizers.SGD()",
    "trained": "optimizer.minimize(loss)",
    "ema": "tf.train.ExponentialMovingAverage(0.9)",
    "averaged": "ema.apply([variable])",
    "saver": "tf.train.Saver([variable])",
    "saved": "(sess.run(variable.initializer), saver.save(sess, './saved'))[1]",
    "queue": "tf.FIFOQueue(4, tf.float32, [2])",
    "names": "tf.FIFOQueue(4, tf.string, [])",
    "reader": "tf.TextLineReader()",
    "table": "tf.contrib.lookup.MutableHashTable(tf.int32, tf.int32, 0)",
    "cell": "tf.nn.rnn_cell.GRUCell(3)",
    "dataset": "tf.data.Dataset.range(4)",
    "iterator": "tf.data.make_initializable_iterator(dataset)",
    "distribution": "tf.distributions.Normal(tensor, tensor)",
    "tensor_array": "tf.TensorArray(tf.float32, 2, infer_shape=False)",
    "metric": "keras.metrics.Mean()",
    "layer": "model.layers[0]",
    "model": "_compiled_model()",
    "rows": "np.ones((2, 2))",
    "summary": "tf.summary.scalar('stock', loss)",
    "step": "tf.train.get_or_create_global_step()",
}
KINDS = (
    ("sparse", tf.SparseTensor),
    ("variable", tensorflow.compat.v2.Variable),
    ("tensor", (tf.Tensor, tf.RaggedTensor)),
    ("operation", tf.Operation),
    ("dataset", tensorflow.compat.v2.data.Dataset),
    ("plain", (type(None), bool, int, float, str, np.ndarray, np.generic, tf.TensorShape, tf.DType)),
)


def _compiled_model():
    model = tf.keras.Sequential([tf.keras.layers.Dense(2, input_shape=(2,), name="only")])
    model.compile("sgd", "mse")
    return model


def _evaluate(expression, names):
    code = compile(expression, expression, "eval")
    for name in code.co_names:
        if name in STOCK and name not in names and re.search(rf"(?<![.\w]){name}\b(?!=)", expression):
            names[name] = _evaluate(STOCK[name], names)
    return eval(code, names)


def _kind(result):
    if isinstance(result, (list, tuple)):
        kinds = {_kind(item) for item in result}
        return {frozenset(["plain"]): "plain", frozenset(["variable"]): "variables"}.get(frozenset(kinds), "tensors")
    if isinstance(result, dict):
        return "dict"
    return next((kind for kind, classes in KINDS if isinstance(result, classes)), "object")


def _observe(expression, runs):
    with tf.Graph().as_default() as graph, tf.Session() as sess, tf.variable_scope("", reuse=tf.AUTO_REUSE):
        names = {"tf": tf, "np": np, "keras": tf.keras, "sess": sess, "_compiled_model": _compiled_model}
        if "slim." in expression or "contrib" in expression + STOCK.get(expression.split(".")[0], ""):
            tf.contrib = tensorflow.contrib
            names["slim"] = tensorflow.contrib.slim
        *before, expression = expression.split("; ")
        for step in (*before, expression):
            _evaluate(step, names)
        # Only the second call counts: what is built once and kept is no leak.
        known, variables, ran = (
            set(graph.get_operations()),
            len(tf.global_variables() + tf.local_variables()),
            len(runs),
        )
        result = _evaluate(expression, names)
        return {
            "returns": _kind(result),
            "ops": sorted({op.type for op in graph.get_operations() if op not in known}),
            "variables": len(tf.global_variables() + tf.local_variables()) > variables,
            "ran": len(runs) > ran,
        }


def observe(expressions):
    """For each expression: the kind of its result, and what evaluating it a second time did."""
    tf.disable_eager_execution()
    runs, observed = [], {}
    record_calls(BaseSession, "_call_tf_sessionrun", calls=runs)
    record_calls(BaseSession._Callable, "__call__", calls=runs)  # how Keras runs
    for expression in expressions:
        try:
            observed[expression] = _observe(expression, runs)
        except Exception as error:
            observed[expression] = {"error": repr(error)}
    return observed


def try_namespaces(namespaces):
    """Whether each function of the namespaces adds nodes, for those that the generator's stock arguments fit."""
    sys.path.insert(0, str(TOOLS))
    from reading import unwrap
    from trial import trial

    adds_nodes = {}
    for namespace in namespaces:
        for name, value in inspect.getmembers(eval(namespace)):
            seen = not name.startswith("_") and inspect.isfunction(unwrap(value)) and trial(value, unwrap(value))
            if seen and not seen["passthrough"]:
                adds_nodes[f"{namespace}.{name}"] = bool(seen["ops"])
    return adds_nodes


def _resolve(dotted):
    value, *parts = dotted.split(".")
    path, value = value, importlib.import_module(value)
    for part in parts:
        path += "." + part
        value = getattr(value, part) if hasattr(value, part) else importlib.import_module(path)
    return value


def identities(spellings):
    """A number for the object that each dotted name stands for, or None if there is none."""
    objects = {}
    for dotted in spellings:
        try:
            objects[dotted] = _resolve(dotted)
        except ImportError:
            objects[dotted] = None
    return {dotted: None if value is None else id(value) for dotted, value in objects.items()}


def star_imports(modules):
    bound = {module: {} for module in modules}
    for module, names in bound.items():
        exec(f"from {module} import *", names)
    return {module: sorted(name for name in names if not name.startswith("_")) for module, names in bound.items()}


def answer(question, arguments):
    return globals()[question](arguments)
