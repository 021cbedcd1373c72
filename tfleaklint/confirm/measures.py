"""What a rule's `measure` can name. A count confirms nothing by itself, except that of a graph's nodes."""

from __future__ import annotations

from typing import NamedTuple


class Measure(NamedTuple):
    kind: str
    """The probe's name for what is counted, which the evidence has too."""
    unit: str
    features: tuple[str, ...] = ()
    """What the probe must be able to watch."""


NODES = Measure("nodes", "node", ("ops", "runs"))
BYTES = Measure("bytes", "byte")
TIME = Measure("seconds", "second")
ENDLESS_CACHE = Measure("elements", "cached element", ("datasets",))
WHOLE_CACHE = Measure("elements", "cached element", ("datasets",))
MEASURES = {
    "bytes": BYTES,
    "time": TIME,
    "nodes": NODES,
    "models": Measure("models", "model", ("models", "clears")),
    "sessions": Measure("sessions", "open session", ("sessions",)),
    "compiles": Measure("compiles", "compilation", ("compiles", "clears")),
    "elements": ENDLESS_CACHE,
    "cache": WHOLE_CACHE,
    "stages": Measure("stages", "stage", ("datasets",)),
    "functions": Measure("functions", "traced function", ("functions", "traces")),
    "traces": Measure("traces", "trace", ("functions", "traces")),
}
BY_KIND = {measure.kind: measure for measure in MEASURES.values()}
