"""How often an effect happens in a whole run of the program, where the source bounds that."""

from __future__ import annotations

from math import prod

from tfleaklint.analysis.growth.turns import Effect, Turn
from tfleaklint.analysis.trace import Loop


def times_in_all(turn: Turn, effect: Effect) -> int | None:
    """Every loop that repeats it counts, up to one that drops what it left behind."""
    inner = [region for region in effect.regions if isinstance(region, Loop) and not region.goes_over_model]
    counts = [loop.trips for loop in (turn.loop, *inner) if loop.repeats]
    outer = turn.outer
    while outer is not None and not _drops(outer, effect):
        if any(event is effect.event for event in outer.events(effect.event.kind)):
            counts.append(outer.loop.trips)
        outer = outer.outer
    known = [count for count in counts if count is not None]
    return prod(known) if len(known) == len(counts) else None


def _drops(outer: Turn, effect: Effect) -> bool:
    """Only ops and models live in a graph, or in what `clear_session()` empties."""
    graph = effect.event.graph
    if graph is not None and not graph.is_default:
        return not outer.outlives(graph.born)
    return effect.event.kind in ("op", "model", "compile") and bool(outer.effects("reset"))
