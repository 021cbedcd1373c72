"""Telling a unit test, or its helper, from a `test_net.py` that evaluates a model."""

from __future__ import annotations

import ast
import os
from typing import TYPE_CHECKING

from tfleaklint.analysis.mentions import dotted
from tfleaklint.knowledge import trait

if TYPE_CHECKING:
    from tfleaklint.analysis.units import Unit


FEW_EXAMPLES = 10


def is_long(unit: Unit, loop: ast.AST) -> bool:
    """Unless a test says otherwise in so many words, its loop goes through a few examples."""
    if isinstance(loop, ast.While):
        return isinstance(loop.test, ast.Constant) and not unit.loop_shape(loop).has_exit
    clauses = getattr(loop, "generators", [loop])
    calls = (each.iter for each in clauses if isinstance(getattr(each, "iter", None), ast.Call))
    return any(
        getattr(part, "id", None) in unit.large_numbers
        or (isinstance(part, ast.Constant) and isinstance(part.value, int) and part.value > FEW_EXAMPLES)
        for call in calls
        for part in ast.walk(call)
    )


def is_test(unit: Unit) -> bool:
    name = os.path.basename(unit.path)
    is_in_suite = "tests" in unit.folder.split(os.sep)[-4:]
    is_named_so = name.startswith("test") or name.endswith(("_test.py", "_tests.py"))
    if not is_in_suite and not is_named_so:
        return False
    imports_a_runner = not unit.imported.isdisjoint(trait("test-packages"))
    called = [
        dotted(node.value.func).split(".")
        for node in unit.statements
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    ]
    if is_in_suite and (name.startswith("test_") or _asserts(unit, called)):
        functions = (node for node in unit.statements if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)))
        has_tests = any(node.name.removeprefix("_").startswith("test") for node in functions)
        if has_tests or imports_a_runner or "testing" in unit.imported or any("testing" in each for each in called):
            return True
    starts_tests = any(len(parts) > 1 and parts[-1] == "main" and parts[-2].endswith("test") for parts in called)
    return is_named_so and (imports_a_runner or starts_tests or _has_a_test_case(unit) or _has_bare_tests(unit))


def _asserts(unit: Unit, called: list[list[str]]) -> bool:
    return any(isinstance(node, ast.Assert) for node in unit.statements) or any(
        parts[-1].startswith("assert") for parts in called
    )


def _has_a_test_case(unit: Unit) -> bool:
    bases = (base for node in unit.statements if isinstance(node, ast.ClassDef) for base in node.bases)
    return any("TestCase" in dotted(base) for base in bases)


def _has_bare_tests(unit: Unit) -> bool:
    """Functions such as `test_sum()`, in a file that is no script."""
    body = unit.source.tree.body
    tests = (node for node in body if isinstance(node, ast.FunctionDef) and node.name.startswith("test"))
    return any(not node.args.args for node in tests) and not unit.mentions_any(frozenset({"__main__"}))
