"""Whether code that was given a tensor can be given a NumPy array instead."""

from __future__ import annotations

import ast

from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.tree import sole_target
from tfleaklint.analysis.resources import Resource

_CARRIERS = (ast.BinOp, ast.UnaryOp, ast.Subscript, ast.Compare, ast.List, ast.Tuple, ast.IfExp)


def takes_an_array(code: Code, name: ast.AST) -> bool:
    """Whether a name only meets operators, libraries' functions and layers, which take both."""
    pending, done = [name], {name}
    while pending:
        variable = code.variable(pending.pop())
        # `+=` makes a new tensor, but changes an array, whose memory may be the caller's.
        if any(isinstance(code.parent(each), ast.AugAssign) for each in variable.bindings):
            return False
        for read in variable.reads:
            heirs = _heirs(code, read)
            if heirs is None:
                return False
            pending += set(heirs) - done
            done.update(heirs)
    return True


def _heirs(code: Code, read: ast.AST) -> list[ast.AST] | None:
    """The names that get what a read gives. None is a use that may need a tensor."""
    node, user = next(pair for pair in code.steps(read) if not isinstance(pair[1], _CARRIERS))
    user = (code.parent(user) or user) if isinstance(user, ast.keyword) else user
    if isinstance(user, ast.Call):
        if code.library_name(user) or isinstance(code.value(user.func), Resource):
            return []
        parameter = code.parameter_for(node, user)
        return [parameter] if parameter else None
    if isinstance(user, (ast.For, ast.comprehension)):
        return [each for each in ast.walk(user.target) if isinstance(each, ast.Name)]
    if isinstance(user, ast.Attribute):
        return [] if user.attr == "shape" and isinstance(code.parent(user), ast.Subscript) else None
    if target := sole_target(user):
        return [target]
    return [] if isinstance(user, (ast.Return, ast.Lambda, ast.If, ast.While)) else None
