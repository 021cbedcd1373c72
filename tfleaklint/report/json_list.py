"""The `json` format: a list of findings."""

from __future__ import annotations

from collections.abc import Sequence

from tfleaklint.catalogue import RULES
from tfleaklint.findings import Finding, Span
from tfleaklint.report.escape import dump_json
from tfleaklint.report.view import View


def render(findings: Sequence[Finding], view: View) -> str:
    return dump_json([_entry(finding, view) for finding in findings])


def _entry(finding: Finding, view: View) -> dict[str, object]:
    fix = finding.fix
    return {
        "code": finding.code,
        "name": RULES[finding.code].name,
        "severity": finding.severity,
        "message": finding.message,
        **_place(finding.span, view),
        "end_line": finding.span.end_line,
        "end_column": finding.span.end_column,
        "related": [{**_place(step.span, view), "message": step.message} for step in finding.related],
        "fix": fix and {"applicability": fix.applicability, "message": fix.message},
        "verdict": finding.verdict,
        "evidence": finding.evidence,
    }


def _place(span: Span, view: View) -> dict[str, object]:
    return {"path": view.path(span.path), "cell": span.cell, "line": span.line, "column": span.column}
