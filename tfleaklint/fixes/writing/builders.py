"""Writing a cached function around something that is costly to make, for code that has no loop to leave."""

from __future__ import annotations

import ast

import libcst as cst

from tfleaklint.analysis.flow.bounds import is_bounded
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import is_setting, values
from tfleaklint.analysis.flow.settings import is_single
from tfleaklint.analysis.flow.tree import arguments, last_name, sole_target
from tfleaklint.analysis.trace import Loop
from tfleaklint.analysis.values import Const, Plain, Unknown
from tfleaklint.fixes.verdicts import Refusal
from tfleaklint.fixes.writing import building, spelling
from tfleaklint.fixes.writing.building import Expression, expression
from tfleaklint.fixes.writing.changes import Changes
from tfleaklint.fixes.writing.names import Names
from tfleaklint.knowledge import trait


def cache_decorator(changes: Changes, place: ast.AST, loop: Loop) -> Expression:
    """Streamlit runs a script's `def` anew each time, so there only its own cache lasts."""
    code = changes.code
    if loop.is_a_script and code.tree(place).source is loop.site.unit.source:
        if (name := spelling.spelled(code, place, "streamlit.cache_resource")) is None:
            raise Refusal("the file has no name for Streamlit")
        return expression("{name}", name=name)
    if not spelling.is_python3(code, place):
        raise Refusal("Python 2 has no `functools.lru_cache`")
    name = spelling.spelled(code, place, "functools.lru_cache")
    return expression(
        "{name}(maxsize=None)", name=name or spelling.standard_module(code, changes, place, "functools") + ".lru_cache"
    )


def require_key(code: Code, given: ast.expr, loop: Loop) -> None:
    """That a value can be hashed, and that a cache by it stays bounded."""
    kinds = [each for each in values(code, given) if not (isinstance(each, Unknown) and _is_a_path(code, given))]
    is_plain = all(
        isinstance(each, Const) or (isinstance(each, Plain) and each.kind in ("number", "str", "bool"))
        for each in kinds
    )
    if not is_plain and not (is_setting(code, given) and is_single(code, given)):
        raise Refusal(f"{code.quote(given)} may not be a value that a cache can be keyed by")
    is_steady = code.value(given).turn < loop.start if loop.is_a_script else is_bounded(code, given, loop)
    if not is_steady:
        raise Refusal(f"{code.quote(given)} may be new on every turn, so that a cache would only grow")


def _is_a_path(code: Code, node: ast.AST) -> bool:
    return code.library_name(node).startswith(tuple(trait("path-packages")))


def cache_expression(changes: Changes, made: ast.Call, loop: Loop) -> str:
    """Put a call into a cached function, whose parameters are the names that may differ. Gives its name."""
    code, tree = changes.code, changes.code.tree(made)
    top = list(code.lineage(made))[-2]
    free: dict[str, ast.Name] = {}
    for node in (each for part in (made.func, *arguments(made)) for each in ast.walk(part)):
        if isinstance(node, (ast.Call, ast.Lambda)) and not code.library_name(node).startswith(
            ("tf.", "keras.", "os.path.")
        ):
            raise Refusal(f"{code.quote(node)} may give something new each time")
        if isinstance(node, ast.Name) and not _is_settled(code, node, loop):
            require_key(code, node, loop)
            free.setdefault(node.id, node)
    target = sole_target(code.parent(made))
    prefix = "get_" if loop.is_a_script else "_get_"
    name = Names(code, made, anywhere=True).fresh(
        prefix + (target.id if target else last_name(made)).lower().strip("_")
    )
    there = changes.elsewhere(top)
    body = cst.SimpleStatementLine([cst.Return(changes.value(made, len("return ")))])
    parameters = cst.Parameters([cst.Param(cst.Name(each)) for each in free])
    function = cst.FunctionDef(
        cst.Name(name), parameters, cst.IndentedBlock([body]), [cst.Decorator(cache_decorator(there, top, loop))]
    )
    span = tree.source.span(top)
    gap = [building.BLANK_LINE] * 2
    is_crowded = span.line > 1 and not isinstance(top, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef))
    there.insert_above(
        top, [*gap * (is_crowded and bool(tree.source.line_text(span.cell, span.line - 1).strip())), function, *gap]
    )
    changes.replace(made, building.call(cst.Name(name), map(cst.Name, free)), moved=True, is_atom=True)
    return name


def _is_settled(code: Code, name: ast.Name, loop: Loop) -> bool:
    """Whether it is a name of the module's that stands for the same on every turn."""
    variable = code.variable(name)
    if not isinstance(variable.scope, ast.Module) or len(variable.bindings) > 1:
        return False
    if all(isinstance(each, (ast.alias, ast.ClassDef, ast.FunctionDef)) for each in variable.bindings):
        return True
    if loop.is_a_script:
        return isinstance(code.value(name), Const)
    return code.namespace(variable.bindings[0]) is variable.scope and not code.loops_around(variable.bindings[0])
