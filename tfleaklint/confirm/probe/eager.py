"""What it takes to explain TensorFlow's bytes: its holders and devices, Keras's loops and AutoGraph's lines."""

import collections
import contextlib
import functools
import sys
from typing import Any, Callable, Optional

from . import events, holders, inspection, memory, stacks
from .following import follower
from .loops import LibraryLoops
from .patching import Notes, assign, observe, replace, report_failure, unconverted

counts: "collections.Counter[str]" = collections.Counter()
_variables, _generators = Notes(), Notes()


def count_calls(name: str) -> Callable[..., None]:
    """An observer that makes its calls a sign of this name."""

    def count(*_: Any) -> None:
        counts[name] += 1

    inspection.counters[name] = lambda: counts[name]
    return count


def patch_context(module: Any) -> None:
    observe(module.Context, "_internal_operation_seed", "holders", count_calls("seeds"))
    memory.device_meters.append(lambda: device_bytes(module.context_safe()))


def device_bytes(context: Any) -> Optional[int]:
    """What tensors take on the GPUs. Asking before the runtime has started would start it, and fix its settings."""
    if not getattr(context, "_initialized", False) or not hasattr(context, "get_memory_info"):
        return None
    names = [device.name for device in context._logical_devices if device.device_type == "GPU"]
    try:
        return sum(context.get_memory_info(name)["current"] for name in names) if names else None
    except ValueError:  # Its allocator keeps no statistics.
        return None


def patch_tensors(ops: Any) -> None:
    holders.native_sizes.append((ops.EagerTensor, lambda tensor: _dense_size(tensor._shape_tuple(), tensor.dtype)))
    holders.native_sizes.append((ops.Graph, lambda _: 0))
    inspection.conditions["trace"] = ops.inside_function


def _dense_size(shape: Any, dtype: Any) -> int:
    size: int = dtype.size if dtype.is_numpy_compatible else 0
    for length in shape:
        size *= length or 0
    return size + 200


def patch_variables(module: Any) -> None:
    made = count_calls("variables made")

    def created(variable: Any, *_: Any) -> None:
        if not variable._in_graph_mode:
            made()
            _variables.attach(variable, None)

    observe(module.ResourceVariable, "_init_from_args", "holders", created)
    inspection.counters["variables"] = lambda: len(_variables)
    holders.native_sizes.append((module.ResourceVariable, lambda each: _dense_size(each.shape.as_list(), each.dtype)))


def patch_tapes(module: Any) -> Optional[bool]:
    if "could_possibly_record" not in vars(module):
        return False
    inspection.conditions["tape"] = module.could_possibly_record
    return None


def patch_py_function(module: Any) -> None:
    inspection.counters["py_functions"] = lambda: len(module._py_funcs._funcs) + len(module.tape_cache)


def patch_generators(module: Any) -> None:
    """Some releases keep each dataset's generator, and with it data that another line allocated."""
    original = module.DatasetV2.from_generator

    def from_generator(generator: Any, *args: Any, **kwargs: Any) -> Any:
        with contextlib.suppress(TypeError):  # It takes no weak reference.
            _generators.attach(generator, None)
        return original(generator, *args, **kwargs)

    assign(module.DatasetV2, "from_generator", staticmethod(unconverted(functools.wraps(original)(from_generator))))
    inspection.counters["generators"] = lambda: len(_generators)


def patch_source_maps(module: Any) -> None:
    """AutoGraph runs a rewritten copy of a function. Its lines count as the user's."""
    original = module.create_source_map

    def create_source_map(*args: Any, **kwargs: Any) -> Any:
        source_map = original(*args, **kwargs)
        try:
            for copy, origin in source_map.items():
                stacks.add_generated(copy.filename, copy.lineno, origin.loc.filename, origin.loc.lineno)
            for filename in {copy.filename for copy in source_map}:
                events.reconsider(filename)
                follower.reconsider(filename)
        except Exception as error:
            report_failure("autograph", error)
        return source_map

    replace(module, "create_source_map", create_source_map)


_batches, _epochs = LibraryLoops("batches"), LibraryLoops("epochs")


def patch_callbacks(module: Any) -> Optional[bool]:
    owner: Any = vars(module).get("CallbackList")
    if getattr(owner, "__module__", None) != module.__name__:
        return False

    def ticking(loops: LibraryLoops) -> Callable[..., None]:
        return lambda callbacks, index=1, *_: loops.tick(sys._getframe(), index, *callbacks.callbacks)

    # The batches of `predict` are left out: it is their job to pile up.
    tick = ticking(_batches)

    def hook_called(callbacks: Any, mode: str, moment: str, index: int, *_: Any) -> None:
        if moment == "end" and mode != "predict":
            tick(callbacks, index)

    if "_call_batch_hook" in vars(owner) and "_call_batch_end_hook" not in vars(owner):
        observe(owner, "_call_batch_hook", "keras loops", hook_called)  # Old releases go round the public methods.
    else:
        observe(owner, "on_train_batch_end", "keras loops", tick)
        observe(owner, "on_test_batch_end", "keras loops", tick)
    observe(owner, "on_epoch_end", "keras loops", ticking(_epochs))
    return None
