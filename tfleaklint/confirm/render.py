"""A finding's evidence as plain lines for a terminal."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from tfleaklint.confirm.cache_verdicts import size_phrase
from tfleaklint.confirm.measures import BY_KIND, BYTES, TIME
from tfleaklint.confirm.wording import counted, duration, size
from tfleaklint.findings import Finding

_BARS = "▁▂▃▄▅▆▇█"


def render_evidence(finding: Finding) -> list[str]:
    evidence = finding.evidence or {}
    if "samples" not in evidence:
        return [evidence["reason"]] if "reason" in evidence else []
    if "bytes_per_element" in evidence:
        return [size_phrase(evidence, evidence["count"]), *_projection(evidence)]
    release = f", on TensorFlow {evidence['tensorflow']}" if evidence["tensorflow"] else ""
    lines = [f"{growth_phrase(evidence)} of {evidence['program']}{release}"]
    if evidence["holder"] and evidence["bytes_per_turn"]:
        holder = evidence["holder"] if " " in evidence["holder"] else f"`{evidence['holder']}`"
        amount = "" if evidence["counted"] == BYTES.kind else f"{size(evidence['bytes_per_turn'])} a turn, "
        lines.append(f"{amount}held by {holder}")
    if "share_of_turn" in evidence:
        lines.append(f"that is {evidence['share_of_turn']:.0%} of a turn's time")
    if not evidence["ran_between_turns"]:
        lines.append("the graph did not run between these turns")
    if evidence["error"]:
        lines.append(f"finalized on the third turn: {evidence['error']}")
    return [*lines, *_plots(evidence), *_projection(evidence)]


def growth_phrase(evidence: dict[str, Any]) -> str:
    kind = evidence["counted"]
    return f"{_amount(evidence[f'{kind}_per_turn'], kind)} a turn over {counted(evidence['turns'], 'turn')}"


def _amount(amount: float, kind: str) -> str:
    if kind == BYTES.kind:
        return size(amount)
    return duration(amount) if kind == TIME.kind else counted(amount, BY_KIND[kind].unit)


def _plots(evidence: dict[str, Any]) -> Iterator[str]:
    columns: list[tuple[str, str, Callable[[float], str]]] = [
        (evidence["counted"], "count", "{:,}".format),
        ("GPU" if evidence["memory"] == "device" else "memory", "memory_bytes", lambda amount: size(amount, 4)),
        ("time/turn", "seconds", duration),
    ]
    for label, column, spelled in columns[{BYTES.kind: 1, TIME.kind: 2}.get(evidence["counted"], 0) :]:
        values = [sample[column] for sample in evidence["samples"]]
        if None not in values:
            # Memory starts at hundreds of megabytes, and the rise is what matters. Time is drawn from zero.
            bars = _bars(values, min(values) if column == "memory_bytes" else 0)
            yield f"{label:<9} {bars}  {spelled(values[0])} to {spelled(values[-1])}"


def _bars(values: list[float], floor: float) -> str:
    # One slow turn, most often the first, must not flatten the rest.
    top = sorted(values)[-2 if len(values) >= 8 else -1] - floor
    return "".join(_BARS[max(min(round((value - floor) / top * 7), 7), 0) if top > 0 else 0] for value in values)


def _projection(evidence: dict[str, Any]) -> Iterator[str]:
    projection, kind = evidence["projection"], evidence["counted"]
    if evidence["turns"] >= projection["turns"]:
        return
    if "bytes_per_element" in evidence:
        yield f"{projection['turns']:,} such elements would take {size(projection['added_memory_bytes'], 2)}"
        return
    parts = [] if kind == BYTES.kind else [_amount(projection["count"], kind)]
    if projection["added_memory_bytes"] and kind != TIME.kind:
        parts.append(f"{size(projection['added_memory_bytes'], 2)} more memory")
    if kind != TIME.kind:
        parts.append(f"{duration(projection['seconds_per_turn'])} a turn")
    yield f"projection to {projection['turns']:,} turns (not measured): {', '.join(parts)}"
