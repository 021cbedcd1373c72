"""How to write a library's name so that it exists in the user's file, on the user's version."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.order import is_bound_at
from tfleaklint.analysis.flow.tree import Tree, last_name
from tfleaklint.analysis.values import External
from tfleaklint.fixes.verdicts import Refusal
from tfleaklint.fixes.writing import building
from tfleaklint.fixes.writing.changes import Changes
from tfleaklint.knowledge import trait, version_sign
from tfleaklint.source.dialects import needs_python3


def imports_at(code: Code, node: ast.AST) -> Iterator[tuple[str, str]]:
    """Each name that only imports bind and that is surely bound at a node, with what it stands for."""
    tree = code.tree(node)
    for name in code.once(_library_names, tree):
        variable = tree.look_up(name, tree.scopes[node])
        if variable.bindings and all(isinstance(each, ast.alias) for each in variable.bindings):
            meanings = {tree.meaning(each) for each in variable.bindings if isinstance(each, ast.alias)}
            if len(meanings) == 1 and is_bound_at(code, variable, node):
                yield name, meanings.pop()
        elif len(variable.bindings) == 1 and isinstance(assignment := code.parent(variable.bindings[0]), ast.Assign):
            spelling = getattr(code.value(assignment.value), "spelling", "")
            if spelling and is_bound_at(code, variable, node):
                yield name, spelling


def _library_names(code: Code, tree: Tree) -> list[str]:
    aliases = (
        each
        for each in tree.variables.values()
        if any(isinstance(code.value(read), External) for read in each.reads[:1])
    )
    return sorted({tree.variable_of[each].name for each in tree.imports} | {each.name for each in aliases})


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
    tree = code.tree(node)
    plain, compatible = spelled(code, node, "tensorflow"), spelled(code, node, "tensorflow.compat.v1")
    if compatible and (plain is None or not compatible.startswith(plain + ".")):
        return compatible
    if plain is None:
        return None
    return plain if code.once(_shows_graph_api, tree, plain) or _has_graph_api_at_top(code, tree) else compatible


def _shows_graph_api(code: Code, tree: Tree, name: str) -> bool:
    """Whether the file takes from a name something that only TensorFlow 1 has at its top level."""
    taken = (code.parent(each) for each in tree.mentions.get(name, ()) if isinstance(each, ast.Name))
    return any(isinstance(each, ast.Attribute) and version_sign(f"tensorflow.{each.attr}") == 1 for each in taken)


def _has_graph_api_at_top(code: Code, tree: Tree) -> bool:
    is_compatible = "v1" in tree.mentions or any(".compat.v1" in tree.meaning(each) for each in tree.imports)
    return not is_compatible and code.program.costs.everywhere(lambda each: not each.has("eager-by-default"))


def tensorflow(code: Code, changes: Changes, node: ast.AST) -> str:
    """As `graph_api`, importing it beside the file's other imports of TensorFlow if need be."""
    if found := graph_api(code, node):
        return found
    tree = code.tree(node)
    if alias := _rebound_alias(code, node):
        return alias
    model = next((each for each in tree.source.tree.body if _imports_from(each, "tensorflow")), None)
    # Keras cannot be imported before TensorFlow is.
    model = model or next((each for each in tree.source.tree.body if _imports_from(each, "keras")), None)
    if model is None or "tf" in tree.identifiers or not _comes_before(model, node):
        raise Refusal("the file does not import TensorFlow under a name that the fix could use")
    is_v1 = _has_graph_api_at_top(code, tree)
    add_import(changes, model, "import tensorflow as tf" if is_v1 else "import tensorflow.compat.v1 as tf")
    return "tf"


def _rebound_alias(code: Code, node: ast.AST) -> str | None:
    """`tf` after `tf = tf.compat.v1`, or a `try` that imports one of the two. A use shows what it has."""
    tree = code.tree(node)
    variable = tree.look_up("tf", tree.scopes[node])
    shown = _shows_graph_api(code, tree, "tf")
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
    name = next((each for each in ("K", "keras_backend") if each not in code.tree(node).identifiers), None)
    if name is None:
        raise Refusal("there is no free name under which to import Keras's backend")
    line = f"from {package} import backend as {name}"
    if imports:
        add_import(changes, imports[-1], line)
    else:
        import_late(code, changes, node, line)
    return name


def import_late(code: Code, changes: Changes, node: ast.AST, line: str) -> None:
    """Import a library that reads the environment as it loads: below every line that may have to come first."""
    tree, place = code.tree(node), code.statement(node)
    earlier = [each for each in tree.source.tree.body if _comes_before(each, node) and not code.within(node, each)]
    settings = [
        each for each in code.uses(*trait("environment-setters")) if code.tree(each) is tree and _sets(code, each)
    ]
    holders = {list(code.lineage(each))[-2] for each in settings}
    anchors = [each for each in earlier if each in holders or isinstance(each, (ast.Import, ast.ImportFrom))]
    is_settled = all(
        each in earlier and isinstance(code.namespace(use), ast.Module) for each in holders for use in settings
    )
    if anchors and is_settled:
        add_import(changes, anchors[-1], line)
    else:
        changes.elsewhere(place).lead_in(place, [building.statement(line)])


def _sets(code: Code, use: ast.AST) -> bool:
    parent = code.parent(use)
    is_read = (
        isinstance(parent, ast.Compare)
        or last_name(parent) == "get"
        or (isinstance(parent, ast.Subscript) and isinstance(parent.ctx, ast.Load))
    )
    return not is_read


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
    """A program is taken for Python 3 unless some file of it is written for Python 2, or for both."""
    return code.once(_is_python3, code.tree(node))


def _is_python3(code: Code, tree: Tree) -> bool:
    if tree.source.python2:
        return False
    if needs_python3(tree.source.tree) or any(
        isinstance(each, ast.Dict) and None in each.keys for each in tree.parents
    ):
        return True
    signs = trait("python2-signs")
    return not code.uses(*signs) and not any(unit.python2 or unit.imported & signs for unit in code.program.units)
