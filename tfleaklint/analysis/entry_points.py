"""A library's public functions, which its users call in loops of their own."""

from __future__ import annotations

import ast
import os

from tfleaklint.analysis.flow.tree import last_name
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
        if unit.mentions(function).called.isdisjoint(trait("running-names")) or not files.is_packaged(unit):
            return False
    return not _is_a_command(unit, function) and files.is_inert(unit, function) is False


def _is_a_command(unit: Unit, function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    """A command line calls its handler once in a process."""
    makers = trait("command-makers")
    if any(last_name(each) in makers for each in function.decorator_list):
        return True
    calls = (each.value for each in unit.statements if isinstance(each, ast.Expr)) if unit.called & makers else ()
    given = (part for call in calls if last_name(call) in makers for part in ast.walk(call))
    return any(isinstance(part, ast.Name) and part.id == function.name for part in given)
