"""Releasing what a turn is done with: a writer, or a pool's worker with all that it holds."""

from __future__ import annotations

import ast

import libcst as cst

from tfleaklint.analysis.flow import order
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.tree import FUNCTIONS, argument, last_name, receiver, sole_target, spreads
from tfleaklint.analysis.trace import events_in
from tfleaklint.fixes import pieces
from tfleaklint.fixes.target import Target
from tfleaklint.fixes.verdicts import Doubt, Proposal, Refusal, proposal
from tfleaklint.fixes.writing import building
from tfleaklint.fixes.writing.changes import Changes
from tfleaklint.knowledge import trait

_NO_LATER_WRITE = Doubt("a closed writer drops what it is given", "nothing writes to it afterwards")
_NEW_WORKERS = Doubt(
    "each task then starts a new process, which runs the pool's initializer again",
    "no task needs what an earlier one left in its worker",
)


def close_writer(code: Code, target: Target) -> Proposal:
    made = pieces.call_of(code, target)
    statement = code.statement(made)
    if not isinstance(statement, ast.Assign) or statement.value is not made or len(statement.targets) > 1:
        raise Refusal("the writer has no name by which to close it")
    name = statement.targets[0]
    last = _last_use(code, name) if isinstance(name, ast.Name) else _last_on_exit(code, name)
    changes = Changes(code, last)
    changes.append([last], [building.statement("{writer}.close()", writer=ast.unparse(name))])
    return proposal(f"Close `{ast.unparse(name)}` after its last use", changes.edits(), [_NO_LATER_WRITE])


def _last_use(code: Code, name: ast.Name) -> ast.AST:
    last: ast.AST = code.statement(name)
    block = code.block(last)
    for read in (each for each in code.variable(name).reads if order.may_reach(code, name, each)):
        holder = next((each for each in code.lineage(read) if code.block(each) is block), None)
        is_used = isinstance(code.parent(read), ast.Attribute) or code.function_called(code.parent(read) or read)
        if holder is None or not is_used or not order.dominates(code, name, read) or order.is_exit(holder):
            raise Refusal(f"`{name.id}` may be used after the turn ({code.line(read)})")
        last = max(last, holder, key=code.index)
    between = block[code.index(code.statement(name)) : code.index(last) + 1]
    for skip in (each for statement in between for each in ast.walk(statement) if _skips(code, each, statement)):
        raise Refusal(f"the turn may end at {code.line(skip)}, with `{name.id}` still open")
    return last


def _skips(code: Code, node: ast.AST, statement: ast.stmt) -> bool:
    """Whether it leaves the block of a statement that holds it, for a turn that is followed by others."""
    if isinstance(node, ast.Return):
        return code.namespace(node) is code.namespace(statement)
    return isinstance(node, ast.Continue) and not code.within(code.loops_around(node)[0], statement)


def _last_on_exit(code: Code, attribute: ast.expr) -> ast.AST:
    """For a writer that `__enter__` opens, the last statement of `__exit__` that uses it."""
    enter = code.namespace(attribute)
    members = getattr(code.parent(enter), "body", []) if getattr(enter, "name", "") == "__enter__" else []
    leave = next((each for each in members if isinstance(each, FUNCTIONS) and each.name == "__exit__"), None)
    calls = [each for each in ast.walk(leave) if isinstance(each, ast.Call)] if leave else []
    uses = [
        code.statement(each)
        for each in calls
        if (owner := receiver(each)) and ast.unparse(owner) == ast.unparse(attribute)
    ]
    if not uses or not all(isinstance(each, ast.Expr) for each in uses):
        raise Refusal("the writer is kept in an object, and where that is done with it is not in sight")
    return max(uses, key=lambda each: each.lineno)


def renew_workers(code: Code, target: Target) -> Proposal:
    site = target.turn.loop.pool if target.turn else None
    if site is None:
        raise Refusal
    code.open(site.unit)
    pool = site.node
    if (
        not isinstance(pool, ast.Call)
        or code.name_of(pool) != "Pool"
        or spreads(pool)
        or argument(pool, 3, "maxtasksperchild")
    ):
        raise Refusal("only a `multiprocessing.Pool` renews its workers on every Python, and by the same start method")
    own = (
        event for event in events_in(code.program.roots[0].region) if event.kind in ("run", "session", "model", "eager")
    )
    if any(own) and not code.uses(*trait("start-method-choosers")):
        raise Refusal("the parent uses TensorFlow too, and a worker that is forked after that may hang")
    changes = Changes(code, pool)
    changes.add_to(pool, [building.keyword("maxtasksperchild", cst.Integer("1"))])
    holder = code.parent(pool)
    name = holder.optional_vars if isinstance(holder, ast.withitem) else sole_target(holder)
    for read in code.variable(name).reads if isinstance(name, ast.Name) else ():
        call = code.parent(code.parent(read) or read)
        # A worker counts a chunk of items as one task.
        if (
            isinstance(call, ast.Call)
            and last_name(call) in trait("chunking-maps")
            and not argument(call, 2, "chunksize")
        ):
            changes.elsewhere(call).add_to(call, [building.keyword("chunksize", cst.Integer("1"))])
    return proposal(
        "Give each task a new worker, with `maxtasksperchild=1`", changes.edits(), [_NEW_WORKERS], is_whole=True
    )
