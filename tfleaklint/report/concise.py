"""flake8's format: one line a finding."""

from __future__ import annotations

from collections.abc import Sequence

from tfleaklint.findings import Finding
from tfleaklint.report.escape import inert
from tfleaklint.report.view import View


def render(findings: Sequence[Finding], view: View) -> str:
    return "".join(_line(finding, view) for finding in findings)


def _line(finding: Finding, view: View) -> str:
    place = view.paint(view.place(finding.span), "bold")
    tags = [*(["note"] if finding.severity == "note" else []), *([finding.verdict] if finding.verdict else [])]
    suffix = "".join(f" [{tag}]" for tag in tags)
    return f"{place}: {view.paint(finding.code, finding.severity)} {inert(finding.message)}{suffix}\n"
