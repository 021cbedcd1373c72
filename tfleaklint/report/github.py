"""Annotations for GitHub Actions: one workflow command a finding."""

from __future__ import annotations

import os
from collections.abc import Sequence

from tfleaklint.catalogue import RULES
from tfleaklint.findings import Finding
from tfleaklint.report.escape import inert
from tfleaklint.report.notebook_places import span_in_file
from tfleaklint.report.view import View

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}


def render(findings: Sequence[Finding], view: View) -> str:
    return "".join(_annotation(finding, view) for finding in findings)


def _annotation(finding: Finding, view: View) -> str:
    span = span_in_file(finding.span, view)
    properties: dict[str, object] = {
        "title": f"{finding.code} ({RULES[finding.code].name})",
        "file": _repository_path(span.path, view),
        "line": span.line,
        "endLine": span.end_line,
    }
    if span.line == span.end_line:  # GitHub rejects columns on an annotation of several lines.
        properties |= {"col": span.column, "endColumn": span.end_column}
    listed = ",".join(f"{key}={_property(str(value))}" for key, value in properties.items())
    # The log shows only the message, so that names the place too.
    verdict = f" [{finding.verdict}]" if finding.verdict else ""
    lines = [f"{view.place(finding.span)}: {finding.code} {finding.message}{verdict}"]
    lines += [f"  {view.place(step.span)}: {step.message}" for step in finding.related]
    return (
        f"::{_COMMANDS[finding.severity]} {listed}::{'%0A'.join(inert(line).replace('%', '%25') for line in lines)}\n"
    )


def _repository_path(path: str, view: View) -> str:
    """GitHub counts from the repository's root, whatever the step's working directory."""
    workspace = os.environ.get("GITHUB_WORKSPACE")
    inside = workspace and path.startswith(os.path.join(workspace, "")) and os.path.exists(path)
    return (os.path.relpath(path, workspace) if inside else view.path(path)).replace(os.sep, "/")


def _property(text: str) -> str:
    for character in "%\r\n:,":
        text = text.replace(character, f"%{ord(character):02X}")
    return inert(text)
