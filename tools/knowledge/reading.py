"""What a TensorFlow function's signature, documentation and bytecode say about it, without calling it."""

from __future__ import annotations

import dis
import functools
import inspect
import re

from tensorflow.python.util import tf_decorator

BUILDS = {"convert_to_tensor", "constant", "create_op"}
LANDMARKS = {
    **dict.fromkeys(BUILDS, "<builds>"),
    **dict.fromkeys(("get_variable", "model_variable", "metric_variable", "create_slot"), "<variables>"),
    **dict.fromkeys(
        ("add_to_collection", "add_to_collections", "get_collection", "get_collection_ref"), "<collection>"
    ),
}
FOLLOWED = re.compile(r"\.(ops|training|contrib|layers|summary|backend|losses|metrics|feature_column)\b")
# Plumbing that every op goes through, whose rare branches say nothing about the caller.
NOT_FOLLOWED = re.compile(
    r"framework\.ops$|control_flow|cond_v2|while_v2|check_ops|resource_variable_ops|custom_gradient|map_fn"
)


def unwrap(value):
    try:
        return inspect.unwrap(tf_decorator.unwrap(value)[1])
    except Exception:  # lazy modules raise on any attribute
        return value


def parameters(function):
    return list(inspect.signature(function).parameters.values())


def documented_result(function):
    """The kind of value that the docstring's "Returns" section describes, or "unknown"."""
    section = re.search(r"^(?:# Returns|Returns?:) *\n?((?:.+\n?)+)", inspect.getdoc(function) or "", re.MULTILINE)
    if not section:
        return "unknown"
    text = section.group(1)
    opening = re.split(r"\.\s", " ".join(text.replace("`", "").split()))[0].lower()
    if re.search(r"\bdataset transformation|\bfunction\b|callable|decorator|context manager", opening[:50]):
        return "unknown"
    if re.match(r"(\w+: )?(an? |the )?(tf\.data\.)?dataset\b", opening):
        return "dataset"
    if re.search(r"\bdict\b|dictionary", opening[:30]):
        return "dict"
    labelled = re.findall(r"^ {1,4}(?:\* )?`?\w+`?:", text, re.MULTILINE)
    if len(labelled) > 1 or re.search(r"tuple|\bpair\b|\blist\b|\btwo\b|^\(|tensor objects", opening[:40]):
        return "unknown" if re.match(r"(an? |the )?(\w+ )?tensor,? or", opening) else "tensors"
    if re.search(r"\blist\b|tuple|structure|\bdict", opening):
        return "unknown"
    if "sparsetensor" in opening[:30]:
        return "sparse"
    if re.match(r"(an? |the )(created )?(op|operation)\b", opening):
        return "operation"
    return "tensor" if re.search(r"(?<!ragged)tensor\b", opening) else "unknown"


def _globals_used(function, code):
    value = None
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") and inspect.ismodule(value):
            value = getattr(value, instruction.argval, None)
        else:
            value = function.__globals__.get(instruction.argval) if instruction.opname == "LOAD_GLOBAL" else None
        if value is not None and not inspect.ismodule(value):
            yield value
    for constant in code.co_consts:
        if inspect.iscode(constant):
            yield from _globals_used(function, constant)


@functools.lru_cache(maxsize=None)
def _step(function):
    """The marks of one function, and the functions that it names."""
    module = function.__module__ or ""
    if re.search(r"\.gen_\w+$", module):
        wanted = function.__name__.replace("_", "").lower()
        return {
            c for c in function.__code__.co_consts if isinstance(c, str) and c.lower() == wanted and c[0].isupper()
        } | {"<builds>"}, []
    if function.__name__ in LANDMARKS:
        return {LANDMARKS[function.__name__]}, []
    if NOT_FOLLOWED.search(module) or not FOLLOWED.search(module):
        return {"<builds>"} if "_ops" in module else set(), []
    named = (unwrap(value) for value in _globals_used(function, function.__code__))
    return set(), [value for value in named if inspect.isfunction(value)]


def reach(function):
    """The op types, and marks such as "<collection>", that the function may reach through the functions it names."""
    marks, seen, waiting = set(), {function}, [function]
    while waiting:
        own, callees = _step(waiting.pop())
        marks |= own
        waiting += set(callees) - seen
        seen.update(callees)
    return marks
