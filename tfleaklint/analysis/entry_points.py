"""A library's public functions, which its users call in loops of their own."""

from __future__ import annotations

import ast
import os

from tfleaklint.analysis.units import Files, FunctionNode, Unit
from tfleaklint.knowledge import Repeater, trait

BY_USERS = Repeater("call", "the library's users call {} for one input after another")


def is_named_as_one(name: str) -> bool:
    return name.partition("_")[0] in trait("repeated-entry-points")


def is_an_example(files: Files, unit: Unit) -> bool:
    folders = unit.folder.removeprefix(files.root).lower().split(os.sep)
    return unit.source.is_notebook or not trait("example-folders").isdisjoint(folders)


def may_be_one(files: Files, unit: Unit, function: FunctionNode) -> bool:
    """It is public, takes an input, and runs or makes something."""
    if isinstance(function, ast.Lambda) or function.name.startswith("_") or unit.is_test or unit.source.is_notebook:
        return False
    if all(parameter.arg in ("self", "cls") for parameter in function.args.args) and not function.args.vararg:
        return False
    if not is_named_as_one(function.name):
        if not trait("set-up-entry-points").isdisjoint(function.name.split("_")):
            return False
        # Any other must show by itself that it runs a graph.
        is_running = not unit.mentions(function).called.isdisjoint(trait("running-names"))
        return is_running and files.is_packaged(unit) and files.is_inert(unit, function) is False
    return files.is_inert(unit, function) is False
