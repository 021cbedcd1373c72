"""Calls a function on a fresh graph with stock arguments, and records what it added."""

from __future__ import annotations

import itertools
import re

import tensorflow.compat.v1 as tf
from reading import parameters
from tensorflow.python.ops.variables import Variable

# Each attempt gives every tensor parameter a placeholder of one type and shape.
ATTEMPTS = [
    (tf.float32, [2, 2]),
    (tf.float32, None),
    (tf.float32, [2, 4, 4, 2]),
    (tf.float32, [2, 4, 2]),
    (tf.int32, None),
    (tf.string, None),
    (tf.bool, None),
    (tf.complex64, None),
]
LITERALS = {
    r"dtype|out_type|type|Tout": tf.float32,
    r"shape|size|dims|multiples|pattern": [2, 2],
    r"axis|dim|dimension|seq_axis": 0,
    r"axes": [0],
    r"num_\w+|units|depth|k|n|rep|filters": 2,
    r"kernel_size|pool_size|ksize|strides|block_size|\w+_steps|\w+_(height|width)": 2,
    r"padding": "SAME",
    r"keep_prob|rate|level|\w+_rate|max_delta|lower|central_fraction": 0.5,
    r"upper": 0.75,
    r"name|tag": "stock",
}
INTEGERS = re.compile(r"indices|ids|segment_ids|begin|perm|paddings|global_step|\w*_lengths?")
LISTS = re.compile(r"values|tensors|t_list|tensor_list")


def _argument(name, dtype, shape):
    for pattern, value in LITERALS.items():
        if re.fullmatch(pattern, name):
            return value
    if name in ("ref", "variable"):
        return tf.Variable(tf.zeros(shape or [2], dtype))
    if INTEGERS.fullmatch(name):
        return tf.placeholder(tf.int32)
    if name.startswith("sp_"):
        return tf.sparse_placeholder(dtype)
    if LISTS.fullmatch(name):
        return [tf.placeholder(dtype, shape), tf.placeholder(dtype, shape)]
    return tf.placeholder(dtype, shape)


def kind_of(result):
    if isinstance(result, tf.SparseTensor):
        return "sparse"
    for kind, classes in (
        ("variable", Variable),
        ("tensor", (tf.Tensor, tf.RaggedTensor)),
        ("operation", tf.Operation),
    ):
        if isinstance(result, classes):
            return kind
    if isinstance(result, (list, tuple)) and any(kind_of(item) != "unknown" for item in result):
        return "tensors"
    return "dataset" if hasattr(result, "element_spec") else "unknown"


def _collected(graph):
    return sum(
        len(graph.get_collection(key))
        for key in graph.get_all_collection_keys()
        if isinstance(key, str) and "_context" not in key
    )


def _attempt(function, names, dtype, shape):
    with tf.Graph().as_default() as graph:
        arguments = [_argument(name, dtype, shape) for name in names]
        function(*arguments)
        # Only the second call counts: what is built once and cached is no leak.
        known, collected = set(graph.get_operations()), _collected(graph)
        result = function(*arguments)
        return {
            "ops": sorted({op.type for op in graph.get_operations() if op not in known}),
            "returns": kind_of(result),
            "collects": _collected(graph) > collected,
            "passthrough": any(result is argument for argument in arguments),
        }


def trial(function, plain_function):
    """What a second call adds, or None if no stock arguments fit."""
    required = (p for p in parameters(plain_function) if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD)
    names = [parameter.name for parameter in required]
    for dtype, shape in itertools.islice(ATTEMPTS, None if names else 1):
        try:
            return _attempt(function, names, dtype, shape)
        except Exception:  # TensorFlow rejects unfitting arguments with every kind of error
            continue
    return None
