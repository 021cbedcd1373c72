"""TFL301 to TFL303: datasets cached in memory, and datasets wrapped again on every turn."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfleaklint.analysis.growth.turns import HANDFUL, Turn
from tfleaklint.analysis.resources import Dataset
from tfleaklint.analysis.trace import Event
from tfleaklint.analysis.units import Site
from tfleaklint.checks.claims import Claim, Inquiry, place, quote, repeated

_UNNAMED = "this dataset"
_USE_A_FILE = (
    'Pass a path that only this pipeline uses, as in `cache("cache/train-v1")`, and delete its files whenever the '
    "pipeline changes: a stale one silently serves old data. Or cache before the stage that makes elements larger."
)


def check_caches(inquiry: Inquiry) -> Iterator[Claim]:
    for event in inquiry.root.events:
        dataset = event.subject
        if event.kind != "cache" or not isinstance(dataset, Dataset) or not dataset.pipeline.certain:
            continue
        if dataset.endless is not None:
            yield _endless(event, dataset.endless)
        elif "memory" in event.flags:
            yield _in_memory(event, dataset)


def _name(event: Event) -> str:
    node = event.site.node
    holder = node.func.value if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else None
    return quote(Site(event.site.unit, holder)) if isinstance(holder, (ast.Name, ast.Attribute)) else _UNNAMED


def _endless(event: Event, cause: Site) -> Claim:
    repeats = isinstance(cause.node, ast.Call) and getattr(cause.node.func, "attr", "") == "repeat"
    culprit = "`repeat()`" if repeats else "its source"
    fills = "memory" if "memory" in event.flags else "the disk"
    return Claim(
        "TFL302",
        event.site,
        f"`cache()` of {_name(event)} fills {fills} without limit, since {culprit} at {place(cause, event.site)} never "
        f"ends; {'cache before `repeat()`' if repeats else 'drop the cache, or `take(n)` before it'}",
        "A cache is complete only when its input ends. Until then it keeps every element and serves none.",
        [(cause, f"{culprit} never ends"), (event.site, "`cache()` keeps every element")],
        event=event,
    )


def _in_memory(event: Event, dataset: Dataset) -> Claim:
    if isinstance(event.statement, ast.Expr) and event.statement.value is event.site.node and _name(event) != _UNNAMED:
        message = f"`cache()` with no filename would keep {_name(event)} in memory, but its result is dropped"
        return Claim(
            "TFL301", event.site, f"{message}; assign it, or delete the call", _USE_A_FILE, [], "note", event=event
        )
    small = dataset.taken or (dataset.origin != "unknown" and dataset.expanded is None)
    trail = [(dataset.expanded, "this stage may make each element larger")] if dataset.expanded and not small else []
    size = "the source shows it to be small" if small else "give it a filename if the data may outgrow RAM"
    return Claim(
        "TFL301",
        event.site,
        f"`cache()` with no filename keeps every element of {_name(event)} in memory; {size}",
        _USE_A_FILE,
        [*trail, (event.site, "`cache()` keeps every element")] if trail else [],
        "note" if small else None,
        event=event,
    )


def check_rewrapping(inquiry: Inquiry, turn: Turn) -> Iterator[Claim]:
    for effect in inquiry.unsettled(turn.certain("rewrap")):
        event, dataset = effect.event, effect.event.subject
        if not isinstance(dataset, Dataset) or not dataset.pipeline.certain or not turn.is_frequent(effect, 2):
            continue
        outer = turn.loop.parent
        if outer is not None and (turn.times(effect) or HANDFUL + 1) <= HANDFUL and _source(dataset).born > outer.start:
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
        name = quote(event.site)
        scope = event.statement if effect.calls else turn.loop.site.node
        if dataset.site.unit is event.site.unit and _within(dataset.site.node, scope):
            event.site = dataset.site
        elif isinstance(event.statement, ast.Assign):
            event.site = Site(event.site.unit, event.statement.value)
        yield repeated(
            "TFL303",
            turn,
            effect,
            f"adds one more stage to {name}",
            "derive each turn's dataset from an unchanged one, under another name",
            "Every stage from earlier turns still runs, with its own buffer, each time the dataset is read.",
            "reads the dataset",
        )


def _source(dataset: Dataset) -> Dataset:
    while dataset.parent is not None:
        dataset = dataset.parent
    return dataset


def _within(node: ast.AST, holder: ast.AST) -> bool:
    return any(each is node for each in ast.walk(holder))
