"""Datasets that are cached in memory or without end, or wrapped again on every turn."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace

from tfleaklint.analysis.growth.inquiry import Inquiry, Witness, firsts, on_every_turn, place
from tfleaklint.analysis.growth.turns import HANDFUL, Effect, Turn
from tfleaklint.analysis.resources import Dataset
from tfleaklint.analysis.units import Site
from tfleaklint.analysis.values import UNKNOWN, Value, leaves
from tfleaklint.facts import CacheInMemory, CacheOfEndless, DatasetRewrapped, GeneratorDatasetMade


def cached(inquiry: Inquiry) -> Iterator[Witness]:
    for event in inquiry.root.events:
        dataset = event.subject
        if event.kind != "cache" or not isinstance(dataset, Dataset) or not dataset.pipeline.certain:
            continue
        in_memory = "memory" in event.flags
        if dataset.endless is not None:
            by_repeat = inquiry.program.seen.get(dataset.endless.node, UNKNOWN).maker == "repeat"
            fact = CacheOfEndless(place(event.site), place(dataset.endless), by_repeat, in_memory)
            yield Witness(fact, event.site, event, origin=dataset.endless)
        elif in_memory:
            is_small = dataset.taken or (dataset.origin != "unknown" and dataset.expanded is None)
            expanded_by = place(dataset.expanded) if dataset.expanded else None
            in_ram = CacheInMemory(place(event.site), is_small, expanded_by, "chosen" in event.flags)
            yield Witness(in_ram, event.site, event)


def rewrapped(inquiry: Inquiry, turn: Turn) -> Iterator[Witness]:
    for effect in inquiry.unsettled(turn.certain("rewrap")):
        event, dataset = effect.event, effect.event.subject
        if not isinstance(dataset, Dataset) or not dataset.pipeline.certain or not turn.is_frequent(effect, 2):
            continue
        outer = turn.loop.parent
        is_short = (turn.times(effect) or HANDFUL + 1) <= HANDFUL
        if outer is not None and is_short and _stages(dataset)[-1].born > outer.start:
            continue
        writes = turn.loop.writes.get(event.location or (None, ""), [])
        # Any other store there, such as `ds = base`, starts the chain afresh.
        chained = {each.subject for each in turn.events("rewrap") if each.location == event.location}
        if not writes or not all(write.value in chained for write in writes):
            continue
        reads = (read.subject for read in turn.events("read"))
        if not any(isinstance(read, Dataset) and read.pipeline is dataset.pipeline for read in reads):
            continue
        inquiry.settle(each for each in turn.effects("rewrap") if each.event.location == event.location)
        inquiry.settle(each for each in turn.effects("op") if each.event.statement is event.statement)
        site = _added_stage(turn, effect, dataset)
        witness = on_every_turn(turn, effect, DatasetRewrapped, place(event.site))
        yield witness._replace(fact=replace(witness.fact, at=place(site)), site=site)


def generators(inquiry: Inquiry, turn: Turn) -> Iterator[Witness]:
    """The default graph keeps each one's function, also in eager mode."""
    if not turn.effects("generator") or turn.effects("reset") or turn.effects("generators dropped"):
        return
    if not inquiry.program.graph_mode and not turn.loop.goes_over_model:
        dropped = (each for each in turn.certain("generator") if not _is_kept(turn, each.event.subject))
        for effect in firsts(inquiry, turn, dropped):
            yield on_every_turn(turn, effect, GeneratorDatasetMade)


def _is_kept(turn: Turn, source: Value) -> bool:
    written = (leaf for writes in turn.loop.writes.values() for write in writes for leaf in leaves(write.value))
    stages = (each for each in written if isinstance(each, Dataset) and turn.keeper_of(each))
    return isinstance(source, Dataset) and any(stage.descends_from(source) for stage in stages)


def _added_stage(turn: Turn, effect: Effect, dataset: Dataset) -> Site:
    """The call that adds the stage, if it is near; else what is assigned."""
    event = effect.event
    scope = event.statement if effect.calls else turn.loop.site.node
    if dataset.site.unit is event.site.unit and _within(dataset.site.node, scope):
        return dataset.site
    return Site(event.site.unit, event.statement.value) if isinstance(event.statement, ast.Assign) else event.site


def _stages(dataset: Dataset) -> list[Dataset]:
    """From the dataset back to its source."""
    stages = [dataset]
    while stages[-1].parent is not None:
        stages.append(stages[-1].parent)
    return stages


def _within(node: ast.AST, holder: ast.AST) -> bool:
    return any(each is node for each in ast.walk(holder))
