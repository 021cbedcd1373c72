"""The figures of a confirmed finding, on growth whose true rates are known."""

from __future__ import annotations

from dataclasses import replace

import pytest

from tfleaklint.confirm import render_evidence
from tfleaklint.confirm.evidence import Growth, Sample, evidence_of
from tfleaklint.confirm.measures import NODES
from tfleaklint.findings import Finding, Span

FINDING = Finding("TFL102", "error", "", Span("/a.py", None, 1, 1, 1, 2), verdict="confirmed")


def growth(turns: int, *, memory: bool = True) -> Growth:
    """Turn n takes n ms, and adds 3 nodes and 50 KB. The first also pays for the set-up."""
    samples = []
    for turn in range(1, turns + 1):
        warm = turn > 1
        size = 10**8 + 50_000 * turn + 10**8 * warm if memory else None
        samples.append(Sample(turn, 5 * warm + turn * (turn - 1) / 2000, size, 40 + 3 * turn))
    return Growth(NODES, samples)


def test_the_projection_is_not_moved_by_the_set_up() -> None:
    evidence = evidence_of(growth(100))
    assert (evidence["turns"], evidence["nodes_per_turn"], evidence["bytes_per_turn"]) == (100, 3, 50_000)
    assert len(evidence["samples"]) == 32
    assert evidence["projection"] == {
        "turns": 10_000,
        "count": 30_040,
        "added_memory_bytes": 500_000_000,
        "seconds_per_turn": pytest.approx(10, rel=0.01),
    }


def rendered(of: Growth) -> list[str]:
    return render_evidence(replace(FINDING, evidence={**evidence_of(of), "program": "a.py", "tensorflow": "1.15.5"}))


def test_the_plot_rises_and_the_projection_is_marked() -> None:
    lines = rendered(growth(100))
    assert lines[0] == "3 nodes a turn over 100 turns of a.py, on TensorFlow 1.15.5"
    label, bars, *ends = lines[1].split()
    assert (label, ends) == ("nodes", ["43", "to", "340"])
    assert list(bars) == sorted(bars)
    assert len(set(bars)) >= 7
    assert lines[-1] == "projection to 10,000 turns (not measured): 30,040 nodes, 500 MB more memory, 10 s a turn"


def test_unknown_memory_is_left_out() -> None:
    assert not any("memory" in line for line in rendered(growth(3, memory=False)))


def test_other_verdicts_give_their_reason() -> None:
    assert render_evidence(FINDING) == []
    assert render_evidence(replace(FINDING, evidence={"reason": "it never ran"})) == ["it never ran"]


@pytest.mark.parametrize(
    ("turns", "seconds", "megabytes", "decisive"),
    [
        (63, 0.01, 0, False),
        (64, 0.01, 0, True),
        (12, 1.1, 0, True),
        (3, 1, 0, False),
        (3, 31, 0, True),
        (3, 1, 1200, True),
    ],
)
def test_slow_or_fat_turns_are_decisive_sooner(turns: int, seconds: float, megabytes: int, decisive: bool) -> None:
    samples = [Sample(turn, turn * seconds, turn * megabytes * 10**6, turn) for turn in range(1, turns + 1)]
    assert Growth(NODES, samples).is_decisive() is decisive
