"""What the interpreter asks of whatever models libraries. It knows Python alone, and imports no such model."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfleaklint.analysis.resources import GpuConfig, Model, Traced
from tfleaklint.analysis.units import Unit
from tfleaklint.analysis.values import Arguments, Class, Function, Instance, Tensor, Value

if TYPE_CHECKING:
    from tfleaklint.analysis.interpreter.machine import Machine


@dataclass(frozen=True, slots=True, kw_only=True)
class Hooks:
    call: Callable[[Machine, str, Arguments, ast.AST], Value]
    """Call a library's function, by its canonical name."""
    has_handler: Callable[[str], bool]
    call_method: Callable[[Machine, Value, str, Arguments, ast.AST], Value]
    call_object: Callable[[Machine, Value, Arguments, ast.AST], Value]
    call_subclass: Callable[[Machine, Instance, Arguments, ast.AST], Value]
    """Call an instance of the user's subclass of a library's class."""
    call_for_each: Callable[[Machine, Value, Value, ast.AST], None]
    get_attribute: Callable[[Machine, Value, str, ast.AST], Value]
    enter: Callable[[Machine, Value, ast.AST], Value]
    leave: Callable[[Machine, Value, ast.AST], None]

    build_op: Callable[[Machine, ast.AST, str, list[Value]], Tensor]
    existing_tensor: Callable[[Machine, str], Tensor]
    as_model: Callable[[Value], Model | None]
    base_of: Callable[[Machine, Class, Arguments, ast.AST], Value | None]
    """The library object that an instance of the user's subclass also is."""
    worker_base: Callable[[Class], str | None]
    traced_for_instance: Callable[[Machine, Traced, Instance, str, ast.AST], Traced]

    note_annotations: Callable[[Machine, Function], None]
    library_value: Callable[[Machine, str], Value | None]
    """What a library's name stands for, where that is an object with a state."""
    note_decorator: Callable[[Machine, ast.expr, Value], None]
    note_stored: Callable[[Machine, Value, str, Value, ast.AST], None]
    sets_gpu_options: Callable[[Unit], bool]
    set_gpu_option: Callable[[Machine, GpuConfig, str, Value, ast.AST], None]
    set_environment_variable: Callable[[Machine, Value, Value, ast.AST], None]
