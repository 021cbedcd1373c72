"""Reports the stages that a line adds to one pipeline, and the elements that enter a flagged cache."""

import importlib
import threading
from typing import Any, Dict, List, Tuple

from . import journal, stacks
from .patching import Notes, new_token, observe, replace, report_failure, unconverted
from .resources import report

suspect_caches: List[Tuple[str, int, int]] = []
"""The statements of TFL302 findings. No other cache is touched."""

_INFINITE, _UNKNOWN = -1, -2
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
        self.endless = False
        self._reported_at = 0.0

    def count(self, index: Any) -> Any:
        if index < 64 or journal.now() - self._reported_at > _REPORT_SECONDS:
            self._reported_at = journal.now()
            report("elements", self.stack, self.token, int(index) + 1, self.endless)
        return index

    def end(self, *_: Any) -> bool:
        journal.write("exhausted", self.stack, self.token)
        return False


def _metered(module: Any, source: Any) -> Any:
    """The same elements, counted. They move in native code, where only a stage of the pipeline can see them."""
    stack = stacks.Stack()
    if not any(
        at == path and first <= line <= last for at, line, _ in stack.frames for path, first, last in suspect_caches
    ):
        return source
    meter, size = _Meter(stack.name), _cardinality(module, source)
    if size >= 0:
        meter.end()
        return source
    meter.endless = size == _INFINITE
    tf: Any = importlib.import_module("tensorflow")
    dataset = module.DatasetV2

    def calling(function: Any, dtype: Any) -> Any:
        return unconverted(lambda index: tf.reshape(tf.compat.v1.py_func(function, [index], dtype), []))

    def beside(signal: Any, elements: Any) -> Any:
        return dataset.zip((elements, signal)).map(unconverted(lambda element, _: element))

    _thread.metering = True
    try:
        counted = beside(dataset.range(2**62).repeat().map(calling(meter.count, tf.int64)), source)
        if meter.endless:
            return counted
        # An empty tail, which is opened only if the source ends.
        tail = dataset.zip((dataset.range(1).filter(calling(meter.end, tf.bool)), counted.take(0)))
        return counted.concatenate(tail.map(unconverted(lambda _, element: element)))
    finally:
        _thread.metering = False


def _cardinality(module: Any, source: Any) -> int:
    if not module.context.executing_eagerly() or not hasattr(source, "cardinality"):
        return _UNKNOWN
    return int(source.cardinality())
