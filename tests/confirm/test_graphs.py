"""Every shape of graph leak and every look-alike, flagged and not, on each TensorFlow."""

from __future__ import annotations

import pytest

from tests.confirm.helpers import PROGRAMS, Marker, markers, span
from tests.support.interpreters import VERSIONS, tensorflow_python
from tfleaklint.confirm import ConfirmOptions, confirm
from tfleaklint.findings import Finding

LEAKS = markers(PROGRAMS / "graph_leaks.py")
CLEAN = markers(PROGRAMS / "graph_clean.py")
FILES = [str(PROGRAMS / "graph_leaks.py"), str(PROGRAMS / "graph_clean.py")]
Found = dict[tuple[str, int], Finding]


def run(version: str, flagged: list[Marker]) -> Found:
    findings = [Finding("TFL101", "error", "", span(marker.path, marker.line)) for marker in flagged]
    options = ConfirmOptions(repr(str(PROGRAMS / "graph_all.py")), tensorflow_python(version), timeout=600, stop=False)
    confirmation = confirm(findings, FILES, options)
    assert confirmation.errors == ()
    assert [summary.ended and not summary.failed for summary in confirmation.runs] == [True]
    return {(finding.span.path, finding.span.line): finding for finding in confirmation.findings}


def place(marker: Marker) -> tuple[str, int]:
    return str(marker.path), marker.line


@pytest.mark.parametrize("version", VERSIONS)
def test_flagged_leaks_are_confirmed_and_flagged_look_alikes_are_not(version: str) -> None:
    flagged = run(version, LEAKS + CLEAN)
    for marker in LEAKS:
        name, nodes, turns = marker.words
        finding = flagged[place(marker)]
        assert finding.verdict == "confirmed", (name, finding.evidence)
        assert turns == "-" or finding.evidence["turns"] == int(turns), name
        assert nodes == "-" or finding.evidence["nodes_per_turn"] == int(nodes), name
        assert finding.evidence["error"] == "RuntimeError: Graph is finalized and cannot be modified.", name
    verdicts = {marker.words[0]: flagged[place(marker)].verdict for marker in CLEAN}
    assert verdicts == {m.words[0]: "not-reached" if m.truth == "rare" else "not-confirmed" for m in CLEAN}
    assert {finding.code for finding in flagged.values()} == {"TFL101"}


@pytest.mark.parametrize("version", ["1.15", "latest"])
def test_unflagged_leaks_and_nothing_else_are_observed_with_their_stacks(version: str) -> None:
    unflagged = run(version, [])
    # A leak that has paused is taken for stopped, unless a finding speaks for it.
    assert set(unflagged) == {place(marker) for marker in LEAKS if marker.words[0] != "best_so_far"}
    assert {(finding.code, finding.verdict) for finding in unflagged.values()} == {("TFL105", "confirmed")}

    (marker,) = [marker for marker in LEAKS if marker.words[0] == "generator"]
    finding = unflagged[place(marker)]
    lines = marker.path.read_text().splitlines()
    trail = [lines[step.span.line - 1].strip() for step in finding.related if step.span.path == str(marker.path)]
    # The generator's own loop turns as often, but this is the one that the user would name.
    assert trail == ["for _, batch in zip(range(STEPS), batches()):", lines[marker.line - 1].strip()]
    assert (finding.related[0].span, finding.related[0].message) == (finding.loop, "this loop was running")
    assert finding.scope == "generator.batches"
    assert finding.message.startswith("`yield tf.exp(x)` added nodes")
