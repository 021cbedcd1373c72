"""A finding's evidence as plain lines for a terminal."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from tfleaklint.confirm.count_growth import BY_KIND
from tfleaklint.confirm.results import counted
from tfleaklint.findings import Finding

_BARS = "▁▂▃▄▅▆▇█"


def render_evidence(finding: Finding) -> list[str]:
    evidence = finding.evidence or {}
    if "samples" not in evidence:
        return [evidence["reason"]] if "reason" in evidence else []
    lines = [f"{growth_phrase(evidence)} of {evidence['program']}, on TensorFlow {evidence['tensorflow']}"]
    if not evidence["ran_between_turns"]:
        lines.append("the graph did not run between these turns")
    if evidence["error"]:
        lines.append(f"finalized on the third turn: {evidence['error']}")
    return [*lines, *_plots(evidence), *_projection(evidence)]


def growth_phrase(evidence: dict[str, Any]) -> str:
    kind = evidence["counted"]
    return (
        f"{counted(evidence[f'{kind}_per_turn'], BY_KIND[kind].unit)} a turn over {counted(evidence['turns'], 'turn')}"
    )


def _plots(evidence: dict[str, Any]) -> Iterator[str]:
    columns: list[tuple[str, str, Callable[[float], str]]] = [
        (evidence["counted"], "count", "{:,}".format),
        ("memory", "memory_bytes", _size),
        ("time/turn", "seconds", _duration),
    ]
    for label, column, spelled in columns:
        values = [sample[column] for sample in evidence["samples"]]
        if None not in values:
            # Memory starts at hundreds of megabytes, and the rise is what matters. Time is drawn from zero.
            bars = _bars(values, min(values) if column == "memory_bytes" else 0)
            yield f"{label:<9} {bars}  {spelled(values[0])} to {spelled(values[-1])}"


def _bars(values: list[float], floor: float) -> str:
    # One slow turn, most often the first, must not flatten the rest.
    top = sorted(values)[-2 if len(values) >= 8 else -1] - floor
    return "".join(_BARS[min(round((value - floor) / top * 7), 7) if top > 0 else 0] for value in values)


def _projection(evidence: dict[str, Any]) -> Iterator[str]:
    projection = evidence["projection"]
    if evidence["turns"] >= projection["turns"]:
        return
    parts = [counted(projection["count"], BY_KIND[evidence["counted"]].unit)]
    if projection["added_memory_bytes"]:
        parts.append(f"{_size(projection['added_memory_bytes'], 2)} more memory")
    parts.append(f"{_duration(projection['seconds_per_turn'])} a turn")
    yield f"projection to {projection['turns']:,} turns (not measured): {', '.join(parts)}"


def _size(size: float, digits: int = 4) -> str:
    scale, unit = next(((s, u) for s, u in ((1e12, "TB"), (1e9, "GB"), (1e6, "MB")) if size >= s), (1e3, "KB"))
    return f"{float(f'{size / scale:.{digits}g}'):g} {unit}"


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms")
    return f"{float(f'{seconds * scale:.2g}'):g} {unit}"
