"""How to write a library's name so that it exists in the user's file, on the user's version."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.order import is_bound_at
from tfleaklint.fixes.verdicts import Refusal
from tfleaklint.fixes.writing import building
from tfleaklint.fixes.writing.changes import Changes
from tfleaklint.source.dialects import needs_python3

_ONLY_IN_V1 = r"\.(Session|InteractiveSession|placeholder|global_variables_initializer|get_variable|contrib|assign)\b"


def imports_at(code: Code, node: ast.AST) -> Iterator[tuple[str, str]]:
    """Each name that only imports bind and that is surely bound at a node, with what it stands for."""
    tree = code.tree(node)
    for name in sorted({name for _, name in tree.variables}):
        variable = tree.look_up(name, tree.scopes[node])
        if variable.bindings and all(isinstance(each, ast.alias) for each in variable.bindings):
            meanings = {_meaning(code, each) for each in variable.bindings if isinstance(each, ast.alias)}
            if len(meanings) == 1 and is_bound_at(code, variable, node):
                yield name, meanings.pop()
        elif len(variable.bindings) == 1 and isinstance(assignment := code.parent(variable.bindings[0]), ast.Assign):
            spelling = getattr(code.value(assignment.value), "spelling", "")
            if spelling and is_bound_at(code, variable, node):
                yield name, spelling


def _meaning(code: Code, alias: ast.alias) -> str:
    statement = code.parent(alias)
    if isinstance(statement, ast.ImportFrom):
        return f"{'.' * statement.level}{statement.module}.{alias.name}"
    return alias.name if alias.asname else alias.name.partition(".")[0]


def spelled(code: Code, node: ast.AST, dotted: str) -> str | None:
    """The shortest way to write `dotted` at a node with the imports that are there."""
    ways = [
        name + dotted[len(meaning) :]
        for name, meaning in imports_at(code, node)
        if dotted == meaning or dotted.startswith(meaning + ".")
    ]
    return min(ways, key=lambda way: way.count("."), default=None)


def graph_api(code: Code, node: ast.AST) -> str | None:
    """The module that has `placeholder`: `tf` or `tf.compat.v1`, say."""
    text, version = code.tree(node).source.code, code.program.tf_version
    plain, compatible = spelled(code, node, "tensorflow"), spelled(code, node, "tensorflow.compat.v1")
    if compatible and (plain is None or not compatible.startswith(plain + ".")):
        return compatible
    if plain is None:
        return None
    rebound = re.search(rf"(?m)^\s*{re.escape(plain)}\s*=", text)
    is_v1 = re.search(rf"(?<![\w.]){re.escape(plain)}{_ONLY_IN_V1}", text)
    is_v1_program = version is not None and version[0] == 1 and "compat.v1" not in text
    return None if rebound else plain if is_v1 or is_v1_program else compatible


def tensorflow(code: Code, changes: Changes, node: ast.AST) -> str:
    """As `graph_api`, importing it beside the file's other imports of TensorFlow if need be."""
    if found := graph_api(code, node):
        return found
    tree = code.tree(node)
    if alias := _rebound_alias(code, node):
        return alias
    model = next((each for each in tree.source.tree.body if _imports_from(each, "tensorflow")), None)
    if model is None or re.search(r"\btf\b", tree.source.code) or not _comes_before(model, node):
        raise Refusal("the file does not import TensorFlow under a name that the fix could use")
    version = code.program.tf_version
    is_v1 = version is not None and version[0] == 1 and "compat.v1" not in tree.source.code
    add_import(changes, model, "import tensorflow as tf" if is_v1 else "import tensorflow.compat.v1 as tf")
    return "tf"


def _rebound_alias(code: Code, node: ast.AST) -> str | None:
    """`tf` after `tf = tf.compat.v1`, or a `try` that imports one of the two. A use shows what it has."""
    tree = code.tree(node)
    variable = tree.look_up("tf", tree.scopes[node])
    shown = re.search(rf"(?<![\w.])tf{_ONLY_IN_V1}", tree.source.code)
    return "tf" if shown and variable.scope is tree.source.tree and is_bound_at(code, variable, node) else None


def _comes_before(statement: ast.AST, node: ast.AST) -> bool:
    return getattr(statement, "lineno", 0) < getattr(node, "lineno", 0)


def _imports_from(statement: ast.AST, package: str) -> bool:
    if isinstance(statement, ast.Import):
        return any(f"{each.name}.".startswith(package + ".") for each in statement.names)
    return isinstance(statement, ast.ImportFrom) and f"{statement.module}.".startswith(package + ".")


def add_import(changes: Changes, beside: ast.stmt, line: str, *, above: bool = False) -> None:
    there, lines = changes.elsewhere(beside), [building.statement(line)]
    if above:
        there.insert_above(beside, lines, over_comments=False)
    else:
        there.insert_below(beside, lines)


def keras_backend(code: Code, changes: Changes, node: ast.AST, package: str) -> str:
    """The `backend` of one particular Keras, such as `tensorflow.keras`. Each has state of its own."""
    if found := spelled(code, node, f"{package}.backend"):
        return found
    source = code.tree(node).source
    imports = [each for each in source.tree.body if _imports_from(each, package) and _comes_before(each, node)]
    name = next((each for each in ("K", "keras_backend") if not re.search(rf"\b{each}\b", source.code)), None)
    if name is None:
        raise Refusal("there is no free name under which to import Keras's backend")
    add_import(
        changes, imports[-1] if imports else _first_import(code, node), f"from {package} import backend as {name}"
    )
    return name


def standard_module(code: Code, changes: Changes, node: ast.AST, name: str) -> str:
    if found := spelled(code, node, name):
        return found
    tree = code.tree(node)
    bindings = tree.look_up(name, tree.scopes[node]).bindings
    if not all(each in tree.source.tree.body and _imports_from(each, name) for each in map(code.statement, bindings)):
        raise Refusal(f"the name `{name}` is taken")
    first = _first_import(code, node)
    add_import(changes, first, f"import {name}", above=getattr(first, "module", "") != "__future__")
    return name


def _first_import(code: Code, node: ast.AST) -> ast.stmt:
    """The first import that another can stand beside: the last from `__future__` if there is nothing else."""
    body = code.tree(node).source.tree.body
    imports = [each for each in body if isinstance(each, (ast.Import, ast.ImportFrom)) and _comes_before(each, node)]
    if not imports:
        raise Refusal("there is no import at the top of the file beside which to add one")
    return next((each for each in imports if getattr(each, "module", "") != "__future__"), imports[-1])


def is_python3(code: Code, node: ast.AST) -> bool:
    """Code for TensorFlow 1 may be run by Python 2, however it is written."""
    source, version = code.tree(node).source, code.program.tf_version
    if source.python2:
        return False
    if source.is_notebook or (version is not None and version >= (2, 2)) or re.match(r"#!.*python3", source.code):
        return True
    unpacks = any(isinstance(each, ast.Dict) and None in each.keys for each in code.tree(node).parents)
    return unpacks or needs_python3(source.tree)
