"""Running loops and comprehensions. A body is gone through once, standing for any turn."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile

from tfleaklint.analysis.interpreter import containers, guards, iteration, limits, names, statements
from tfleaklint.analysis.interpreter.machine import Context, Flow, Machine, Visits
from tfleaklint.analysis.shapes import TOO_MANY_FOR_A_MODEL, LoopShape
from tfleaklint.analysis.trace import Branch, Loop
from tfleaklint.analysis.values import (
    Const,
    Container,
    LoopStyle,
    Mapping,
    Plain,
    Scope,
    Sequence,
    Tensor,
    Unknown,
    Value,
    altered,
    join,
    sole,
    widened,
)


@contextmanager
def looping(m: Machine, node: ast.AST, style: LoopStyle, trips: int | None = None) -> Iterator[Loop]:
    context = m.context
    loop = Loop(m.site(node), style, context.loops[-1] if context.loops else None)
    loop.trips, loop.after_a_run = trips, m.has_run
    visits, inert_calls = context.visits, context.inert_calls
    if not context.loops and not m.frame.inert_depth:
        # A model's construction must not use up the visits that the loop after it needs.
        context.visits, context.inert_calls = defaultdict(Visits), 0
    outer = m.enter(loop)
    context.loops.append(loop)
    yield loop
    context.loops.pop()
    m.leave(outer)
    context.visits, context.inert_calls = visits, max(inert_calls, context.inert_calls)
    if m.last_effect < loop.start and not loop.framework:
        return
    if context.traced:
        context.root.unrolled.append(loop)
    elif not (m.frame.inert_depth and _only_builds(loop, context)):
        context.root.loops.append(loop)


def _only_builds(loop: Loop, context: Context) -> bool:
    """A loop that only builds ops, before anything has run, builds a model."""
    events = context.root.events
    recent = takewhile(lambda event: event.time > loop.start, reversed(events))
    is_long = loop.style == "endless" or loop.after_a_run or (loop.trips or 0) >= TOO_MANY_FOR_A_MODEL
    return not is_long and all(event.kind in ("save", "variable", "state") for event in recent)


def run_for(m: Machine, node: ast.For) -> Flow:
    items = iteration.items_of(m, m.evaluate(node.iter), node.iter)
    shape = m.frame.unit.loop_shape(node)
    with looping(m, node, "while" if items.style == "endless" and shape.has_exit else items.style, items.trips) as loop:
        note_length(loop, items)
        loop.reads_data, loop.is_python, loop.varies = bool(items.sources), items.is_python, m.seen[node.iter].turn
        before = _start_any_turn(m, shape, loop)
        names.assign(m, node.target, iteration.take(m, items, node.iter, loop))
        _run_body(m, node, loop, before)
        if shape.has_exit:
            limits.by_break(m, node, loop)
        if shape.skips:
            limits.by_filter(m, node, loop)
        if m.frame.generator is not None and m.frame.generator.loops == [loop]:
            limits.by_splitter(m, loop)
    return _run_else(m, node)


def note_length(loop: Loop, items: iteration.Items) -> None:
    loop.usual_trips, loop.is_opaque = items.usual_trips, items.is_opaque
    loop.is_unsized = items.is_unsized


def run_while(m: Machine, node: ast.While) -> Flow:
    shape = m.frame.unit.loop_shape(node)
    always = isinstance(node.test, ast.Constant) and bool(node.test.value)
    with looping(m, node, "endless" if always and not shape.has_exit else "while") as loop:
        before = _start_any_turn(m, shape, loop)
        condition = guards.test(m, node.test)
        limits.by_test(m, node, loop, before)
        if isinstance(node.test, ast.Compare) and any(
            isinstance(side, Plain) and side.model_sized for side in (m.seen.get(node.test.comparators[0]),)
        ):
            loop.evidence.add("model-sized limit")
        waits = getattr(condition.when_true, "state", "") == "none"
        with m.inside(Branch(condition.when_true if waits else None)):
            _run_body(m, node, loop, before)
        if shape.is_a_retry:
            loop.usual_trips = 1
        elif m.last_effect > loop.start:
            limits.by_failure(m, node, loop)
    return _run_else(m, node)


def _start_any_turn(m: Machine, shape: LoopShape, loop: Loop) -> dict[str, Value]:
    """Forget what earlier turns may have changed. Returns the changed names' values before the loop."""
    scope = m.frame.scope.names
    before = {name: scope[name] for name in shape.assigned if name in scope}
    for name, value in before.items():
        general = widened(value, loop.start)
        if isinstance(general, Plain) and general.kind == "number" and name in shape.stepped:
            general = altered(general, turn=loop.start, distinct=True, since=general.since or loop.start, first=None)
        elif isinstance(general, Plain):
            general = altered(Plain(general.kind, loop.start), few=general.few)
            general.derived_from = general if general.kind == "number" and name in shape.carried else None
        elif isinstance(general, Unknown):
            general = altered(general)  # So that what is made from it can be told apart.
        scope[name] = general
    for name in shape.lengthened:
        grown = scope.get(name)
        if isinstance(grown, Sequence):
            grown.grows = 0 if grown.capped else loop.start
        elif isinstance(grown, (Tensor, Plain, Unknown)) and name in shape.assigned:
            scope[name] = altered(grown, grows=loop.start)
    return before


def _run_body(m: Machine, node: ast.For | ast.While, loop: Loop, before: dict[str, Value]) -> None:
    frame = m.frame
    continues = frame.continues
    at_first = {name: frame.scope.names.get(name) for name in before}
    flow = statements.run_block(m, node.body)
    loop.repeats = flow < Flow.BREAKS or frame.continues != continues
    frame.continues = continues
    carried, scope = frame.unit.loop_shape(node).carried, frame.scope.names
    for name, old in before.items():
        new = scope.get(name, old)
        if isinstance(new, Plain) and new.is_changed and new.derived_from and new.derived_from is at_first[name]:
            # Only now is it clear that the turn started with a new number. Its events hold this very object.
            new.derived_from.distinct = True
        if name in carried and isinstance(sole(new), Tensor) and new is not old:
            loop.stacks |= not isinstance(old, (Const, Plain))
            loop.sums += (sole(new),)
        loop.chains |= name in carried and isinstance(new, Unknown) and isinstance(old, Unknown)
        if isinstance(new, Const) or (isinstance(old, Const) and old.value is None):
            scope[name] = join(old, new)


def _run_else(m: Machine, node: ast.For | ast.While) -> Flow:
    if node.orelse:
        statements.run_alternatives(m, [(Branch(None), node.orelse), (Branch(None), [])])
    return Flow.FALLS


def comprehension(m: Machine, node: ast.ListComp | ast.SetComp | ast.GeneratorExp) -> Value:
    result = m.sequence(None)
    _comprehend(m, node, 0, result, lambda: containers.add(m, result, m.evaluate(node.elt)))
    return result


def dict_comprehension(m: Machine, node: ast.DictComp) -> Value:
    result = Mapping(m.tick())
    _comprehend(
        m, node, 0, result, lambda: containers.store_item(m, result, m.evaluate(node.key), m.evaluate(node.value), node)
    )
    return result


def _comprehend(
    m: Machine,
    node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp,
    index: int,
    result: Container,
    produce: Callable[[], None],
) -> None:
    clause, frame = node.generators[index], m.frame
    items = iteration.items_of(m, m.evaluate(clause.iter), clause.iter)
    outer = frame.scope
    frame.scope = Scope(None, outer, m.tick())
    # Whoever takes from a generator expression decides where it ends.
    with looping(m, node, "while" if items.style == "endless" else items.style, items.trips) as loop:
        note_length(loop, items)
        names.assign(m, clause.target, iteration.take(m, items, clause.iter, loop))
        regions = [m.enter(Branch(guards.test(m, condition).when_true)) for condition in clause.ifs]
        if index + 1 < len(node.generators):
            _comprehend(m, node, index + 1, result, produce)
        else:
            produce()
        for region in reversed(regions):
            m.leave(region)
    frame.scope = outer
    result.usual_length = (items.trips or items.usual_trips) if len(node.generators) == 1 else None
    if isinstance(result, Sequence) and len(node.generators) == 1:
        result.trips, result.few = items.trips, m.seen[clause.iter].few
        result.style = loop.style if loop.style in ("model", "literal") else None
