"""Running one op many times must equal running many copies once. Two things outside the op itself can prevent it."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator

from tfleaklint.analysis.flow import order
from tfleaklint.analysis.flow.code import Code
from tfleaklint.analysis.flow.origins import MOST_ORIGINS, sources
from tfleaklint.analysis.flow.tree import FUNCTIONS, last_name, position
from tfleaklint.analysis.flow.uses import Uses
from tfleaklint.analysis.resources import GraphContext, Session
from tfleaklint.fixes.safety.effects import BuildEffects, is_once_only
from tfleaklint.fixes.safety.families import name_of
from tfleaklint.fixes.verdicts import Doubt
from tfleaklint.knowledge import trait


def folding_doubts(code: Code, piece: ast.AST, effects: BuildEffects) -> Iterator[Doubt]:
    """Each new fetch has its constant inputs worked out afresh, and one fetch only once. A file counts as constant."""
    folded = code.once(_folded_once)
    upstream = _upstream(code, piece) if folded and not effects.readers else None
    for call in [each for each in folded if upstream is None or each in upstream or not isinstance(each, ast.Call)][:1]:
        reason = f"TensorFlow works {code.quote(call)} ({code.line(call)}) out once for each op that is run on it"
        yield Doubt(reason, "it gives the same each time")


def _folded_once(code: Code) -> list[ast.AST]:
    """The calls that are worked out once, and each mention of such a function that hands it on."""
    calls = [each for each in code.calls(*trait("python-callers")) if is_once_only(code, each)]
    calls += [each for each in code.calls(*trait("file-ops")) if not code.function_called(each)]
    found: list[ast.AST] = [
        each
        for each in calls
        if not any(_is_live(code, node) for node in _upstream(code, each, trait("shape-readers")) or ())
    ]
    found += code.calls(*trait("restarting-ops"))
    return found + [
        each
        for each in code.uses(*trait("file-ops"), *trait("stateless-callers"))
        if getattr(code.parent(each), "func", None) is not each
    ]


def _is_live(code: Code, node: ast.AST) -> bool:
    event = code.ops.get(node)
    return event is not None and name_of(code, node) in trait("live-inputs")


def _upstream(code: Code, start: ast.AST, ends: Collection[str] = ()) -> set[ast.AST] | None:
    """All that a tensor may be computed from, if that is in sight, short of anything that has one of some names."""
    found: set[ast.AST] = set()
    pending: list[ast.AST | None] = [start]
    while pending:
        node = pending.pop()
        if node is None or len(found) > MOST_ORIGINS or name_of(code, node) in trait("look-ups-by-name"):
            return None
        if node not in found and node not in code.runs and not code.external(node) and last_name(node) not in ends:
            found.add(node)
            pending += sources(code, node) if isinstance(node, (ast.expr, *FUNCTIONS)) else ()
            pending += ast.iter_child_nodes(node) if isinstance(node, (ast.expr, ast.keyword, ast.AugAssign)) else ()
            pending = [each for each in pending if each is None or each._fields]
    return found


def mode_doubts(code: Code, node: ast.AST, uses: Uses) -> Iterator[Doubt]:
    """In eager mode building an op runs it. A session refuses an eager tensor, where Keras's `eval` takes it."""
    if any(not code.library_name(run) and _always_follows(code, node, run) for run in uses.runs):
        return
    blocks = (item.context_expr for each in code.lineage(node) for item in getattr(each, "items", ()))
    if not any(isinstance(code.value(each), (GraphContext, Session)) for each in blocks) and not is_surely_graph_mode(
        code
    ):
        yield Doubt("nothing in the source rules out eager mode", "TensorFlow runs in graph mode")


def _always_follows(code: Code, node: ast.AST, run: ast.AST) -> bool:
    if code.within(node, run):
        return True
    statement = code.statement(run)
    is_plain = isinstance(statement, (ast.Expr, ast.Assign, ast.AugAssign, ast.Return))
    is_tested = any(isinstance(each, (ast.IfExp, ast.BoolOp)) for _, each in code.steps(run, statement))
    return (
        is_plain
        and not is_tested
        and code.block(statement) is code.block(code.statement(node))
        and not code.uses("executing_eagerly")
    )


def is_surely_graph_mode(code: Code) -> bool:
    return code.once(_is_surely_graph_mode)


def _is_surely_graph_mode(code: Code) -> bool:
    if code.uses(*trait("eager-starters")):
        return False
    if code.program.entry.source.python2 or code.program.costs.everywhere(
        lambda each: not each.has("eager-by-default")
    ):
        return True
    return any(_is_unconditional(code, each, 3) for each in code.calls(*trait("eager-stoppers")))


def _is_unconditional(code: Code, node: ast.AST, patience: int) -> bool:
    for child, parent in code.steps(code.statement(node)):
        if isinstance(parent, FUNCTIONS):
            is_early = not any(order.is_exit(each) and position(each) < position(child) for each in ast.walk(parent))
            return (
                is_early
                and patience > 0
                and any(_is_unconditional(code, each, patience - 1) for each in code.call_sites(parent))
            )
        is_main = isinstance(parent, ast.If) and order.is_main_test(parent.test) and child in parent.body
        if not is_main and not isinstance(parent, ast.Module):
            return False
    return isinstance(code.parent(node), ast.Expr)
