"""Describes the installed TensorFlow's public names, as JSON. Runs in that TensorFlow's own Python, 3.7 or later."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import json
import re
import sys
import warnings

import tensorflow as tf
from reading import documented_result, parameters, reach, unwrap
from trial import trial

# Only functions defined here are ever called: the rest of TensorFlow touches files, servers and global state.
OP_MODULES = re.compile(
    r"tensorflow(_core)?\.python\.(ops\.|layers\.|framework\.constant_op|summary\.summary$|feature_column\."
    r"|training\.(input|learning_rate_decay|moving_averages|gen_)"
    r"|data\.experimental\.ops\.(counter|readers|get_single))"
    r"|tensorflow(_core)?\.contrib\.(layers|rnn|seq2seq|legacy_seq2seq|crf|losses|metrics|image|nn|lookup"
    r"|distributions|framework\.python\.(ops|framework\.tensor_util)"
    r"|resampler|sparsemax|integrate|slim\.python\.slim\.(nets|learning))"
    r"|.*keras\.(src\.)?(legacy\.)?(backend|losses|metrics|activations|ops\.|layers\.merg|legacy_tf_layers"
    r"|optimizer_v2\.legacy_learning|optimizers\.(legacy_learning|schedules\.legacy))"
)
NEVER_CALLED = re.compile(
    r"^(enable|disable|set|reset|clear|register|manual|load|train|experimental_enable)(_|$)"
    r"|session|_scope$|writer|trace_|^(function|eval|backend|flush|initialize|serialize|deserialize|get)$"
)
CONTRIB = """
    layers rnn seq2seq legacy_seq2seq framework crf distributions losses metrics image nn lookup opt data signal
    training resampler sparsemax integrate cudnn_rnn ffmpeg staging estimator distribute eager checkpoint
"""
API_MODULE = re.compile(r"\b_?api\b|^keras(\.(?!src)|$)")
NOT_WALKED = {"compat", "keras", "contrib", "python", "core", "tools", "compiler", "src", "v1", "v2"}


def members(module):
    for name in dir(module):
        if name.startswith("_") or name in ("absolute_import", "division", "print_function"):
            continue
        try:
            yield name, getattr(module, name)
        except Exception:  # lazy modules raise whatever their missing dependency does
            continue


def walk(module, path, found, descend=True):
    """Records every public name under `module`."""
    for name, value in members(module):
        found.setdefault(f"{path}.{name}", value)
        if descend and inspect.ismodule(value) and name not in NOT_WALKED and path.count(".") < 3:
            with contextlib.suppress(ImportError, AttributeError):  # Keras 3 leaves lazy modules that cannot load
                dir(value)  # makes a lazy module load, and take its real name
                if API_MODULE.search(value.__name__):
                    walk(value, f"{path}.{name}", found)
    return found


def walk_contrib(found):
    for name in CONTRIB.split():
        found[f"tf.contrib.{name}"] = importlib.import_module(
            f"tensorflow.contrib.{name}" + ".python.tfe" * (name == "eager")
        )
        walk(found[f"tf.contrib.{name}"], f"tf.contrib.{name}", found, descend=False)
    slim = tf.contrib.slim
    walk(slim, "slim", found, descend=False)
    for name in ("losses", "metrics", "learning"):
        walk(getattr(slim, name), f"slim.{name}", found, descend=False)
    for name, net in members(importlib.import_module("tensorflow.contrib.slim.nets")):
        if inspect.ismodule(net):
            walk(net, f"slim.nets.{name}", found, descend=False)


def walk_multi_backend_keras(found):
    keras = importlib.import_module("keras")
    for name in ("backend", "layers", "models", "losses", "metrics", "activations", "optimizers", "callbacks", "utils"):
        for path, value in walk(getattr(keras, name), f"keras.{name}", {}, descend=False).items():
            if not inspect.ismodule(value) and str(getattr(value, "__module__", "")).startswith("keras."):
                found.setdefault(path, value)


def describe(name, value):
    if inspect.isclass(value) and not inspect.isfunction(unwrap(value)):
        return {"bases": [f"{base.__module__}.{base.__name__}" for base in inspect.getmro(value)]}
    function = unwrap(value)
    if inspect.isclass(function):
        return describe(name, function)
    if not inspect.isfunction(function):
        return None
    facts = {"parameters": [p.name for p in parameters(function)], "documented": documented_result(function)}
    facts["op_module"] = bool(OP_MODULES.match(function.__module__ or "")) and not NEVER_CALLED.search(
        name.split(".")[-1]
    )
    if facts["op_module"]:
        facts["reaches"] = sorted(reach(function))
        facts["trial"] = trial(value, function)
    return facts


def describe_raw_op(definition):
    outputs = definition.output_arg
    several = len(outputs) > 1 or any(output.number_attr or output.type_list_attr for output in outputs)
    return {
        "raw": "tensors" if several else "tensor" if outputs else "operation",
        "reaches": [definition.name],
    }


def private_spellings(public):
    """Maps `tensorflow.python` paths to the public names of the same objects."""
    by_object = {}
    for name, value in public:
        if name.startswith("tf.") and (inspect.isclass(value) or inspect.isfunction(value)):
            by_object.setdefault(id(value), []).append(name)
    raw = {name[11:].lower(): [name] for name, _ in public if name.startswith("tf.raw_ops.")}
    spellings = {}
    for module_name, module in list(sys.modules.items()):
        inner = re.match(r"tensorflow(?:_core)?\.(python\.(?!keras).*|contrib\.\w+\.python\..*)", module_name)
        for name, value in list(vars(module).items()) if inner and module else ():
            generated = inspect.isfunction(value) and re.search(r"\.gen_\w+$", value.__module__ or "")
            names = by_object.get(id(value)) or (generated and raw.get(name.replace("_", "").lower()))
            if names and not (generated and name[0].isupper()):
                spellings[f"{inner.group(1)}.{name}"] = names
    return spellings


def op_definitions():
    from tensorflow.core.framework import op_def_pb2
    from tensorflow.python.framework import op_def_registry

    if hasattr(op_def_registry, "get_registered_ops"):
        return op_def_registry.get_registered_ops()
    names = (name for name, _ in members(tf.raw_ops))
    return {name: op_def_registry.get(name) or op_def_pb2.OpDef() for name in names}


def main(output):
    warnings.simplefilter("ignore")
    tf.get_logger().setLevel("FATAL")
    first = tf.__version__.startswith("1.")
    v1, v2 = walk(tf.compat.v1, "tf", {}), walk(tf.compat.v2 if first else tf, "tf", {})
    keras_v1 = walk(tf.keras, "keras", {})
    keras_v2 = walk(tf.compat.v2.keras, "keras", {}) if first else keras_v1
    surfaces = {"2": [*v2, *(f"tf.{name}" for name in keras_v2)]}
    public = {**v2, **keras_v2, **v1, **keras_v1}
    if first:
        surfaces["1"] = [*walk(tf, "tf", {}), *v1, *(f"tf.{name}" for name in keras_v1)]
        walk_contrib(public)
        walk_multi_backend_keras(public)
    definitions, objects = op_definitions(), {}
    for name, value in public.items():
        if id(value) not in objects and not inspect.ismodule(value) and callable(value):
            raw = definitions.get(name[11:]) if name.startswith("tf.raw_ops.") else None
            objects[id(value)] = {"names": [], "facts": describe_raw_op(raw) if raw else describe(name, value)}
        if id(value) in objects:
            objects[id(value)]["names"].append(name)
    survey = {
        "version": tf.__version__,
        "names": sorted(public),
        "surfaces": surfaces,
        "objects": [item for item in objects.values() if item["facts"]],
        "private": private_spellings([*public.items(), *v2.items()]),
        "stateful_ops": sorted(name for name, definition in definitions.items() if definition.is_stateful),
    }
    with open(output, "w", encoding="utf-8") as file:
        json.dump(survey, file)


if __name__ == "__main__":
    main(sys.argv[1])
