"""TFL101 to TFL104: ops that a run loop adds to a graph that outlives the turn."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfleaklint.analysis.growth.turns import LONGEST_HANDWRITTEN_LIST, SMALL_LOOP, Effect, Turn
from tfleaklint.analysis.trace import Event
from tfleaklint.analysis.values import Tensor
from tfleaklint.checks.claims import Claim, Inquiry, by_statement, repeated

TOO_MANY_FOR_A_MODEL = 1000
_GROWS = "A graph never drops a node, and each new one slows every later run. "
_REMEDIES = {
    "same": "Build the op once, before the loop, and run that same op on each turn.",
    "varies": "Build the op once on a placeholder, and pass the value that changes in `feed_dict`.",
    "assign": "Build the assignment once on a placeholder and feed it, or call `variable.load(value, sess)`.",
    "sum": "Fetch the term along with the step, and add up the numbers that come back.",
    "saver": "Make one `Saver` before the loop. Give it `max_to_keep=None` to go on keeping every checkpoint.",
    "model": "Build the model once and initialize it again, or build each in a fresh `tf.Graph()`.",
}


def check(inquiry: Inquiry, turn: Turn) -> Iterator[Claim]:
    if not turn.effects("op") or turn.builds_a_model:
        return
    few = LONGEST_HANDWRITTEN_LIST if turn.loop.style == "literal" else SMALL_LOOP
    graph_mode = inquiry.program.graph_mode and not turn.effects("eager")
    models_end = (
        max((event.time for kind in ("model", "compile") for event in turn.events(kind)), default=0)
        if turn.effects("model")
        else 0
    )
    leaks = [
        effect
        for effect in inquiry.unsettled(turn.certain("op"))
        if (effect.event.symbolic or graph_mode)
        and (turn.is_run_loop or _counts_work(turn, effect.event))
        and not effect.event.tentative
        and not _is_part_of_new_model(effect.event, models_end)
        and _accumulates(turn, effect)
        and turn.is_frequent(effect, few)
        and not turn.is_short_and_cleared(effect)
    ]
    inquiry.settle(leaks)
    for group in by_statement(turn, leaks):
        yield _claim(turn, group)


def _counts_work(turn: Turn, op: Event) -> bool:
    """Whether a loop that runs nothing still goes through steps or data, rather than building a model."""
    loop = turn.loop
    if (loop.trips or 0) >= TOO_MANY_FOR_A_MODEL:
        return not turn.makes_variables or not loop.stacks
    if not loop.after_a_run or turn.makes_variables:
        return False
    if loop.style == "data":
        return not loop.stacks and not any(write.how == "add" for writes in loop.writes.values() for write in writes)
    return "discarded" in op.flags and "collection" not in op.flags and loop.style != "unknown"


def _is_part_of_new_model(op: Event, models_end: int) -> bool:
    """A Keras model per turn is TFL201's to judge, however many ops it takes."""
    return bool(models_end) and (op.time < models_end or "keras" in op.flags)


def _accumulates(turn: Turn, effect: Effect) -> bool:
    op = effect.event
    if op.graph is None or not turn.outlives(op.graph.born, effect):
        return False
    # A reset later in the turn drops the default graph, but an op on an older tensor follows that tensor.
    resets = [event.time for event in turn.events("reset")]
    if not resets or not op.graph.is_default:
        return True
    rebuilt = op.time < resets[-1] and any(later.time > resets[-1] for later in turn.events("op"))
    return op.anchor < turn.loop.start and not rebuilt


def _claim(turn: Turn, group: list[Effect]) -> Claim:
    depth = 1 if turn.loop.framework else 0
    direct = [effect for effect in group if len(effect.calls) <= depth]
    first = (direct or group)[0].event
    effect = _outermost([each for each in direct or group if each.event.statement is first.statement])
    if turn.loop.framework:
        code = "TFL104"
    elif not direct:
        code = "TFL103"
    else:
        fetched = [each for each in direct if _is_fetched(turn, each.event)]
        code, effect = ("TFL102", _outermost(fetched)) if fetched else ("TFL101", effect)
    case = _case(turn, group)
    advice = {
        "varies": "build it once on a placeholder, and feed the value",
        "assign": "build it once on a placeholder, and feed the value",
        "model": "build it once, or in a fresh graph",
        "sum": "add up fetched values, not tensors",
    }.get(case, "build it once, and keep it" if code in ("TFL103", "TFL104") else "build it once, before the loop")
    loop_does = "runs the graph" if turn.runs else "never ends" if turn.loop.style == "endless" else "repeats it"
    claim = repeated(code, turn, effect, "adds a node to the graph", advice, _GROWS + _REMEDIES[case], loop_does)
    claim.effects = group
    return claim


def _case(turn: Turn, group: list[Effect]) -> str:
    ops = [effect.event for effect in group]
    if any(op.label.endswith("Saver") for op in ops):
        return "saver"
    if any("variables" in op.flags and not op.label.startswith(("optimizer.", "model.")) for op in ops):
        return "model"
    totals = () if turn.loop.stacks else turn.loop.sums
    if any(isinstance(op.site.node, ast.AugAssign) and op.subject in totals for op in ops):
        return "sum"
    if not any(op.varies >= turn.loop.start for op in ops):
        return "same"
    return "assign" if any("assign" in op.flags for op in ops) else "varies"


def _outermost(effects: list[Effect]) -> Effect:
    """The first of the ops that no other of them holds as an argument."""
    best = effects[0]
    for effect in effects[1:]:
        if holds(effect.event.site.node, best.event.site.node):
            best = effect
    return best


def holds(outer: ast.AST, inner: ast.AST) -> bool:
    return _start(outer) <= _start(inner) and _end(inner) <= _end(outer)


def _start(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def _end(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "end_lineno", 0), getattr(node, "end_col_offset", 0)


def _is_fetched(turn: Turn, op: Event) -> bool:
    return isinstance(op.subject, Tensor) and any(
        run.statement is op.statement and run.fetches is not None and holds(run.fetches, op.site.node)
        for run in turn.events("run")
    )
