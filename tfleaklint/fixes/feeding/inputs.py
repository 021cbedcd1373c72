"""The inputs of particular ops that can be placeholders. Each row is built and run in the tests."""

from __future__ import annotations

from typing import NamedTuple

from tfleaklint.analysis.flow.purity import words

# Parameters come in order. A kind is a type, `own` for the type that the value has, or `=N` for that of parameter N;
# `[]` marks a scalar, and `[?]` an input whose rank must be known. A bare name cannot be fed.
_ROWS = """
scatter_update scatter_add scatter_sub: ref indices:int64 updates:=0
slice: input_ begin:int32 size:int32
tile: input:own multiples:int32
reshape: tensor:own shape:int32
pad: tensor:own[?] paddings:int32
fill: dims:int32 value:own[]
zeros ones: shape:int32
range: start:own[] limit:own[]
top_k: input:own k:int32[]
one_hot: indices:int64 depth:int32[]
sequence_mask: lengths:own
where: condition:bool
boolean_mask: tensor:own[?] mask:own[?]
norm: tensor:own
reduce_std reduce_variance reduce_logsumexp: input_tensor:own
leaky_relu softsign: features:own
asin acos atan sinh cosh erf expm1 lgamma cumprod: x:own
as_string: input:own
sort argsort: values:own[?]
reverse: tensor:own
tensordot: a:own[?] b:own[?]
inv det cholesky matrix_inverse matrix_determinant: input:own[?]
mean_squared_error absolute_difference: labels:own[?] predictions:own[?]
multinomial categorical: logits:own[?] num_samples:int32[]
random_normal truncated_normal normal: shape:int32 mean:float32[] stddev:float32[]
random_uniform uniform: shape:int32 minval:float32[] maxval:float32[]
dropout: x keep_prob:=0[]
conv2d: input:own[?] filter:own[?]
max_pool avg_pool: value:own[?]
flip_up_down flip_left_right: image:own[?]
adjust_brightness: image:own[?] delta:float32[]
adjust_contrast: images:own[?] contrast_factor:float32[]
sigmoid_cross_entropy_with_logits: _sentinel labels:own logits:own
softmax_cross_entropy_with_logits sparse_softmax_cross_entropy_with_logits: _sentinel labels:own[?] logits:own[?]
softmax_cross_entropy_with_logits_v2: labels:own[?] logits:own[?]
in_top_k: predictions:own targets:own
confusion_matrix: labels:own[?] predictions:own[?]
to_hash_bucket_fast string_to_hash_bucket_fast: input:string
scalar: name tensor:float32[]
GradientDescentOptimizer: learning_rate:float32[]
"""
_NAMESPACES = words("nn math linalg image random strings losses train summary", "tf.") | {"tf"}


class Input(NamedTuple):
    name: str
    kind: str
    shape: str


def _read(parameter: str) -> Input:
    name, _, rest = parameter.partition(":")
    kind, bracket, shape = rest.partition("[")
    return Input(name, kind, bracket + shape)


_INPUTS = {
    op: [_read(each) for each in parameters.split()]
    for ops, _, parameters in (row.partition(": ") for row in _ROWS.strip().splitlines())
    for op in ops.split()
}


def inputs_listed(canonical: str) -> list[Input]:
    namespace, _, name = canonical.rpartition(".")
    return _INPUTS.get(name, []) if namespace in _NAMESPACES else []
