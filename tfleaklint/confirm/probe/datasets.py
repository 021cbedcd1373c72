"""Reports the stages that a line adds to one pipeline, and the elements that enter a flagged cache."""

import importlib
import threading
from typing import Any, Dict, List, Optional, Tuple

from . import journal, stacks
from .patching import Notes, new_token, observe, replace, report_failure, unconverted
from .resources import report

suspect_caches: List[Tuple[str, int, int]] = []
"""The flagged statements. No other cache is touched."""

_UNKNOWN = -2
_EVERY = 64
"""After so many elements, one in so many is weighed."""
_REPORT_SECONDS = 0.05
_stages = Notes()
_reads = 0
_thread = threading.local()


def patch_datasets(module: Any) -> None:
    observe(module.DatasetV2, "__init__", "datasets", _made_stage)
    observe(module.DatasetV2, "__iter__", "datasets", _read)
    original = module.DatasetV2.cache

    def cache(self: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            self = _metered(module, self)
        except Exception as error:
            report_failure("caches", error)
        return original(self, *args, **kwargs)

    if suspect_caches:
        replace(module.DatasetV2, "cache", cache)


def _read(*_: Any) -> None:
    global _reads
    _reads += 1


def _made_stage(dataset: Any, *_: Any) -> None:
    try:
        inputs = list(dataset._inputs())
    except (AttributeError, NotImplementedError):  # Some stages are told of their inputs only later.
        return
    made_by: Dict[str, int] = {}
    for source in inputs:
        for stack, count in (_stages.get(source) or {}).items():
            made_by[stack] = max(count, made_by.get(stack, 0))
    if type(dataset).__name__ == "DatasetV1Adapter":
        made_by = _stages.get(dataset._dataset) or {}
    elif inputs and not getattr(_thread, "metering", False):
        stack = stacks.Stack().name
        made_by[stack] = made_by.get(stack, 0) + 1
        report("stages", stack, "", made_by[stack], _reads)
    _stages.attach(dataset, made_by)


class _Meter:
    """Called by TensorFlow's own threads."""

    def __init__(self, stack: str) -> None:
        self.stack = stack
        self.token = str(new_token())
        self._reported_at = 0.0

    def count(self, index: Any, size: Any) -> Any:
        if index < _EVERY or journal.now() - self._reported_at > _REPORT_SECONDS:
            self._reported_at = journal.now()
            report("elements", self.stack, self.token, int(index) + 1, int(size))
        return index

    def end(self, *_: Any) -> bool:
        journal.write("exhausted", self.stack)
        return False


def _metered(module: Any, source: Any) -> Any:
    """The same elements, weighed. They move in native code, where only a stage of the pipeline can see them."""
    stack = stacks.Stack()
    if not any(
        at == path and first <= line <= last for at, line, _ in stack.frames for path, first, last in suspect_caches
    ):
        return source
    tf: Any = importlib.import_module("tensorflow")
    meter, length, size = _Meter(stack.name), _cardinality(module, source), _fixed_size(tf, source)
    journal.write_detail("cache", stack.name, length, size)
    if length >= 0 and size is not None:
        return source
    dataset = module.DatasetV2

    def calling(function: Any, arguments: Any, dtype: Any) -> Any:
        return tf.reshape(tf.compat.v1.py_func(function, arguments, dtype), [])

    def weigh(element: Any, index: Any) -> Any:
        parts = tf.nest.flatten(element, expand_composites=True)
        tell = unconverted(lambda: calling(meter.count, [index, sum(_size(tf, part) for part in parts)], tf.int64))
        is_due = tf.logical_or(index < _EVERY, tf.equal(index % _EVERY, _EVERY - 1))
        with tf.control_dependencies([tf.cond(is_due, tell, unconverted(lambda: index))]):
            return tf.nest.map_structure(tf.identity, element, expand_composites=True)

    _thread.metering = True
    try:
        counted = dataset.zip((source, dataset.range(2**62).repeat())).map(unconverted(weigh))
        if length != _UNKNOWN:
            return counted
        # An empty tail, which is opened only if the source ends.
        ending = dataset.range(1).filter(unconverted(lambda index: calling(meter.end, [index], tf.bool)))
        return counted.concatenate(dataset.zip((ending, counted.take(0))).map(unconverted(lambda _, element: element)))
    finally:
        _thread.metering = False


def _size(tf: Any, tensor: Any) -> Any:
    if tensor.dtype == tf.string:
        return tf.reduce_sum(tf.cast(tf.strings.length(tensor), tf.int64))
    return tf.size(tensor, out_type=tf.int64) * (tensor.dtype.size if tensor.dtype.is_numpy_compatible else 0)


def _fixed_size(tf: Any, source: Any) -> Optional[int]:
    """The bytes of an element, if all have the same."""
    specs = tf.nest.flatten(source.element_spec)
    if all(type(s) is tf.TensorSpec and s.dtype != tf.string and s.shape.is_fully_defined() for s in specs):
        return sum(spec.shape.num_elements() * spec.dtype.size for spec in specs)
    return None


def _cardinality(module: Any, source: Any) -> int:
    if not module.context.executing_eagerly() or not hasattr(source, "cardinality"):
        return _UNKNOWN
    return int(source.cardinality())
