"""`with` blocks that have no bearing on what is built in them, as a lock's or a timer's have none."""

from __future__ import annotations

import ast

from tfleaklint.analysis.flow import purity
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.definitions import reaching_definitions
from tfleaklint.analysis.flow.reach import Reach
from tfleaklint.analysis.flow.tree import is_dotted, last_name
from tfleaklint.fixes.verdicts import Refusal
from tfleaklint.knowledge import trait

_FILES = tuple(trait("file-prefixes"))
_MAY_GIVE_ANY = tuple(trait("give-any-prefixes"))


def is_inert(code: Code, manager: ast.expr, depth: int = 3) -> bool:
    """A library's block that neither touches a graph nor swallows an error."""
    if is_dotted(manager):
        made = reaching_definitions(code, manager)
        return depth > 0 and all(each is not None and is_inert(code, each, depth - 1) for each in made)
    name = code.library_name(manager)
    if not isinstance(manager, ast.Call) or not name or name.startswith(_MAY_GIVE_ANY):
        return name == "builtins.open"
    return name.startswith(_FILES) or purity.builds_nothing(code, manager)


def leaves_graphs_alone(code: Code, manager: ast.expr) -> bool:
    """Also one that may swallow an error, or whose code is the user's and has nothing of TensorFlow's in it."""
    if is_inert(code, manager) or code.library_name(manager) == "contextlib.suppress":
        return True
    own = code.definitions(last_name(manager)) if isinstance(manager, ast.Call) else []
    # A plain function only hands back a manager that was made elsewhere.
    is_whole = all(isinstance(each, ast.ClassDef) or each.decorator_list for each in own)
    if not own or not is_whole or code.library_name(manager):
        return False
    reach = Reach(code, own)
    blocks = [each.context_expr for each in reach.nodes if isinstance(each, ast.withitem)]
    calls_library = (call for call in reach.calls if not code.function_called(call))
    is_quiet = all(purity.builds_nothing(code, call) for call in calls_library)
    bases = {last_name(base) for each in own for base in getattr(each, "bases", ())}
    return is_quiet and bases <= {"object"} and all(is_inert(code, each) for each in blocks)


def require_no_dependencies(code: Code, op: ast.AST) -> None:
    """Control dependencies, whoever opened them, belong to the op that is built under them."""
    for _, holder in code.holders(op):
        for manager in (each.context_expr for each in getattr(holder, "items", ())):
            if code.name_of(manager) == "control_dependencies":
                raise Refusal(f"it is built under {code.quote(manager)}, which belongs to that one op")
