"""Keeping a `History`'s dictionary in place of the `History`, which holds its model."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfleaklint.analysis.flow import order
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.tree import arguments, last_name, receiver, sole_target
from tfleaklint.fixes.target import Target
from tfleaklint.fixes.verdicts import Doubt, Proposal, Refusal, proposal
from tfleaklint.fixes.writing.building import expression
from tfleaklint.fixes.writing.changes import Changes
from tfleaklint.knowledge import trait


def keep_history(code: Code, target: Target) -> Proposal:
    if target.origin is None:
        raise Refusal("only you can say what else the cache should be keyed by")
    code.open(target.origin.unit)
    kept, holder = _keeping(code, target.origin.node)
    variable = code.variable(holder)
    made = [code.parent(each) for each in variable.bindings]
    if (
        len(made) != 1
        or not isinstance(made[0], ast.Assign)
        or not sole_target(made[0])
        or ast.unparse(made[0].value) not in ("[]", "{}")
    ):
        raise Refusal(f"`{holder.id}` may hold other things, or go by another name")
    for runner in code.uses(*trait("code-runners")):
        if isinstance(runner, ast.Name) and code.within(runner, variable.scope):
            raise Refusal(f"{code.quote(runner)} ({code.line(runner)}) may need each `History`")
    changes = Changes(code, kept)
    changes.update(kept, lambda node: expression("{x}.history", x=node))
    for read in variable.reads:
        for item in _items(code, read) if read is not holder else ():
            use = code.parent(item)
            if not isinstance(use, ast.Attribute) or use.attr != "history" or not isinstance(use.ctx, ast.Load):
                raise Refusal(f"{code.quote(item)} ({code.line(item)}) may need the `History` itself")
            changes.elsewhere(use).require_editable(use)
            changes.elsewhere(use).update(
                use,
                lambda node: node.value.with_changes(
                    lpar=[*node.lpar, *node.value.lpar], rpar=[*node.value.rpar, *node.rpar]
                ),
            )
    is_public = isinstance(variable.scope, ast.Module) and (
        variable.scope is not code.program.entry.source.tree or code.tree(holder).source.is_notebook
    )
    is_public |= any(not getattr(code.parent(each), "args", None) for each in code.uses(*trait("namespace-openers")))
    doubts = [
        Doubt(f"code that is not in sight can read `{holder.id}`", f"nothing else reads `{holder.id}`")
    ] * is_public
    return proposal(f"Keep only the `.history` of each `History` in `{holder.id}`", changes.edits(), doubts)


def _keeping(code: Code, fit: ast.AST) -> tuple[ast.AST, ast.Name]:
    """The expression that is put in a list or a dictionary, and the name of that."""
    name = sole_target(code.parent(fit))
    places = [each for each in code.variable(name).reads if order.may_reach(code, name, each)] if name else [fit]
    found = []
    for each in places:
        user = code.parent(each)
        if isinstance(user, ast.Call) and last_name(user) == "append" and arguments(user) == [each]:
            found.append((each, receiver(user)))
        elif isinstance(user, ast.Assign) and len(user.targets) == 1 and isinstance(user.targets[0], ast.Subscript):
            found.append((each, user.targets[0].value))
    if (
        len(found) != 1
        or not isinstance(holder := found[0][1], ast.Name)
        or (name and len(code.variable(name).bindings) > 1)
    ):
        raise Refusal("the `History` is not simply put in one list or dictionary")
    return found[0][0], holder


def _items(code: Code, read: ast.AST) -> Iterator[ast.AST]:
    """The expressions that are items of a container, for one read of it."""
    user, place = code.parent(read), None
    if code.library_name(user or read) == "builtins.len":
        return
    if isinstance(user, ast.Subscript) and user.value is read and not isinstance(user.slice, ast.Slice):
        name = sole_target(code.parent(user))
        yield from _reads_of(code, name) if name else [user]
        return
    is_mapping = isinstance(user, ast.Attribute) and user.attr in ("values", "items")
    if is_mapping or code.library_name(user or read) == "builtins.enumerate":
        place = None if last_name(user) == "values" else 1
        user = code.parent((code.parent(user or read) if is_mapping else user) or read)
    target = user.target if isinstance(user, (ast.For, ast.comprehension)) else None
    if place is not None:
        target = target.elts[place] if isinstance(target, ast.Tuple) and len(target.elts) == 2 else None
    if not isinstance(target, ast.Name):
        raise Refusal(f"{code.quote(read)} ({code.line(read)}) is handed on, to code that may need each `History`")
    yield from _reads_of(code, target)


def _reads_of(code: Code, name: ast.Name) -> Iterator[ast.AST]:
    variable = code.variable(name)
    for read in variable.reads:
        reaching = [
            each for each in variable.bindings if len(variable.bindings) == 1 or order.may_reach(code, each, read)
        ]
        if name in reaching and len(reaching) > 1:
            raise Refusal(f"`{name.id}` ({code.line(read)}) may be a kept `History`, or another")
        yield from [read] if name in reaching else ()
