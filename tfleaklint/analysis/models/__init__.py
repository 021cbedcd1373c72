"""What TensorFlow, Keras, frameworks and the standard library do, where a data file cannot say it.

Importing a model registers its handlers, and `HOOKS` hands them all to the interpreter.
"""

from tfleaklint.analysis.interpreter.hooks import Hooks
from tfleaklint.analysis.models import (
    dispatch,
    environment,
    frameworks,
    functions,
    gpu,
    keras,
    members,
    ops,
    python,
    sessions,
    stdlib,
    type_tests,
    workers,
)
from tfleaklint.analysis.models.registry import HANDLERS

__all__ = ["HOOKS", "python", "stdlib", "type_tests"]

HOOKS = Hooks(
    call=dispatch.call,
    has_handler=HANDLERS.__contains__,
    call_method=members.call_method,
    call_object=members.call_object,
    call_subclass=keras.call_subclass,
    call_for_each=frameworks.call_for_each,
    get_attribute=members.get,
    enter=sessions.enter,
    leave=sessions.leave,
    build_op=ops.build,
    existing_tensor=ops.existing,
    as_model=keras.as_model,
    base_of=keras.base_of,
    worker_base=workers.worker_base,
    traced_for_instance=functions.for_instance,
    note_annotations=frameworks.note_annotations,
    library_value=environment.library_value,
    note_decorator=frameworks.note_decorator,
    note_stored=keras.note_stored,
    sets_gpu_options=gpu.sets_options,
    set_gpu_option=gpu.set_option,
    set_environment_variable=environment.set_variable,
)
