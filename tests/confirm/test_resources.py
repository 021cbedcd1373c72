"""The leaks that are counted: models, compilations, sessions, traces, stages and cached elements."""

from __future__ import annotations

from dataclasses import replace

import pytest

from tests.confirm.helpers import PROGRAMS, markers, span
from tests.support.interpreters import VERSIONS, tensorflow_python
from tfleaklint.confirm import ConfirmOptions, confirm
from tfleaklint.findings import Finding

EAGER_ONLY = ("TFL302", "TFL303", "TFL401", "TFL402")


@pytest.mark.parametrize("version", VERSIONS)
def test_leaks_are_counted_and_their_clean_twins_are_not_confirmed(version: str) -> None:
    path = PROGRAMS / "resources.py"
    marked = markers(path)
    findings = [Finding(marker.words[0], "error", marker.words[1], span(path, marker.line)) for marker in marked]
    findings = [replace(each, cost="time") if each.code == "TFL401" else each for each in findings]
    confirmation = confirm(
        findings, [str(path)], ConfirmOptions(python=tensorflow_python(version), stop=False, timeout=600)
    )
    assert confirmation.errors == ()
    assert not confirmation.runs[0].failed
    assert len(confirmation.findings) == len(marked)
    for marker, finding in zip(marked, confirmation.findings, strict=True):
        if version == "1.15" and finding.code in EAGER_ONLY:
            assert finding.verdict == "not-reached"
        elif marker.truth == "clean":
            assert finding.verdict == "not-confirmed", (finding.message, finding.evidence)
        else:
            _, name, per_turn, turns = marker.words
            evidence = finding.evidence
            assert finding.verdict == "confirmed", (name, evidence)
            figure = evidence[f"{evidence['counted']}_per_turn"]
            assert figure == int(per_turn) or (evidence["counted"] == "seconds" and figure > 0), name
            assert turns == "-" or evidence["turns"] == int(turns), name


def test_unflagged_eager_growth_is_observed() -> None:
    path = PROGRAMS / "resources_unflagged.py"
    confirmation = confirm([], [str(path)], ConfirmOptions(python=tensorflow_python("latest"), stop=False, timeout=600))
    assert confirmation.errors == ()
    observed = [(finding.code, finding.span.line, finding.evidence["counted"]) for finding in confirmation.findings]
    assert observed == [("TFL105", marker.line, marker.words[0]) for marker in markers(path)]


def test_what_a_kept_generator_holds_belongs_to_its_dataset() -> None:
    path = PROGRAMS / "generators.py"
    flagged = [Finding("TFL304", "warning", "", span(path, marker.line)) for marker in markers(path)]
    options = ConfirmOptions(python=tensorflow_python("2.15"), stop=False, timeout=600)
    (finding,) = confirm(flagged, [str(path)], options).findings
    assert (finding.verdict, finding.evidence["holder"]) == ("confirmed", "TensorFlow's generators")
    assert finding.evidence["bytes_per_turn"] == pytest.approx(524_288, rel=0.1)


def test_tensorflows_holders_are_named_and_verdicts_rest_on_cost() -> None:
    path = PROGRAMS / "eager.py"
    marked = markers(path)
    flagged = [
        Finding(each.words[0], "error", "", span(path, each.line)) for each in marked if each.words[0] != "TFL105"
    ]
    confirmation = confirm(
        flagged, [str(path)], ConfirmOptions(python=tensorflow_python("latest"), stop=False, timeout=600)
    )
    assert confirmation.errors == ()
    assert [(each.code, each.span.line) for each in confirmation.findings] == [(m.words[0], m.line) for m in marked]
    for marker, finding in zip(marked, confirmation.findings, strict=True):
        assert finding.verdict == ("confirmed" if marker.truth == "leak" else "not-confirmed"), finding.evidence
        words = finding.evidence["holder" if marker.truth == "leak" else "reason"]
        assert " ".join(marker.words[1:]) in (words or "")
    large, *_, snapshots = (each.evidence for each in confirmation.findings[6:])
    assert (large["bytes_per_turn"], large["full_bytes"]) == (602_112, 602_112 * 10**6)
    assert snapshots["loop"].startswith("the call at ")
    assert snapshots["bytes_per_turn"] == pytest.approx(263_168, rel=0.1)
