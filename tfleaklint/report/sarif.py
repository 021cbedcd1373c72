"""SARIF 2.1.0, with each trail as a code flow, fixes, and fingerprints that survive moved lines."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tfleaklint.baseline import Entry
from tfleaklint.catalogue import RULES
from tfleaklint.findings import Finding, Fix, Span, Step
from tfleaklint.report.escape import dump_json, visible
from tfleaklint.report.line_hashes import line_hashes
from tfleaklint.report.notebook_places import edit_in_file, span_in_file, with_cell
from tfleaklint.report.view import View
from tfleaklint.rules.base import AnyRule
from tfleaklint.version import __version__

Json = dict[str, Any]

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_ROOT = "%SRCROOT%"


def render(findings: Sequence[Finding], view: View) -> str:
    codes = sorted({finding.code for finding in findings})
    results = [
        _result(finding, view, codes.index(finding.code), fingerprints)
        for finding, fingerprints in zip(findings, _fingerprints(findings, view), strict=True)
    ]
    driver = {"name": "tfleaklint", "version": __version__, "rules": [_rule(RULES[code]) for code in codes]}
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}
    return dump_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(rule: AnyRule) -> Json:
    page = rule.page()
    what_it_does = page.partition("\n## ")[2].split("\n\n")[1]
    return {
        "id": rule.code,
        "name": rule.name,
        "shortDescription": {"text": rule.name},
        "fullDescription": {"text": _braces_doubled(" ".join(what_it_does.split()))},
        "help": {"text": _braces_doubled(page), "markdown": _braces_doubled(page)},
        "defaultConfiguration": {"level": rule.severity, "enabled": not rule.opt_in},
    }


def _fingerprints(findings: Sequence[Finding], view: View) -> Iterator[Json]:
    """Ours is what identifies a finding in a baseline, and which copy of it this is. GitHub reads only its own."""
    copies: Counter[Entry] = Counter()
    hashes = {path: line_hashes(view.content(path)) for path in {finding.span.path for finding in findings}}
    for finding in findings:
        entry = Entry.of(finding, view.root).normalized()
        copies[entry] += 1
        digest = hashlib.sha256("\0".join(entry).encode(errors="backslashreplace")).hexdigest()
        fingerprints = {"tfleaklint/v1": f"{digest[:32]}:{copies[entry]}"}
        line = span_in_file(finding.span, view).line
        if line <= len(hashes[finding.span.path]):
            fingerprints["primaryLocationLineHash"] = hashes[finding.span.path][line - 1]
        yield fingerprints


def _result(finding: Finding, view: View, rule_index: int, fingerprints: Json) -> Json:
    location = _location(finding.span, view)
    if finding.scope:
        location["logicalLocations"] = [{"fullyQualifiedName": finding.scope}]
    result: Json = {
        "ruleId": finding.code,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": _message(with_cell(finding.message, finding.span)),
        "locations": [location],
        "partialFingerprints": fingerprints,
    }
    if finding.related:
        flow = [{"location": _step(step, view)} for step in _flow(finding)]
        result["codeFlows"] = [{"threadFlows": [{"locations": flow}]}]
        result["relatedLocations"] = [{"id": n, **_step(step, view)} for n, step in enumerate(finding.related, 1)]
    if finding.fix and (fix := _fix(finding.fix, view)):
        result["fixes"] = [fix]
    if finding.verdict:
        result["properties"] = {"verdict": finding.verdict, "evidence": finding.evidence}
    return result


def _flow(finding: Finding) -> list[Step]:
    """The trail, with the finding itself on it: after the loop, which comes first."""
    if any(step.span.order == finding.span.order for step in finding.related):
        return list(finding.related)
    return [finding.related[0], Step(finding.span, finding.message), *finding.related[1:]]


def _step(step: Step, view: View) -> Json:
    return {**_location(step.span, view), "message": _message(with_cell(step.message, step.span))}


def _location(span: Span, view: View) -> Json:
    physical = {"artifactLocation": _artifact(span.path, view), "region": _region(span_in_file(span, view))}
    in_cell = {} if span.cell is None else {"properties": {"cell": span.cell, "line": span.line, "column": span.column}}
    return {"physicalLocation": physical, **in_cell}


def _artifact(path: str, view: View) -> Json:
    shown = view.path(path)
    if os.path.isabs(shown):
        return {"uri": Path(path).as_uri()}
    return {"uri": quote(os.fsencode(shown.replace(os.sep, "/"))), "uriBaseId": _ROOT}


def _region(span: Span) -> Json:
    return {"startLine": span.line, "startColumn": span.column, "endLine": span.end_line, "endColumn": span.end_column}


def _fix(fix: Fix, view: View) -> Json | None:
    by_path: dict[str, list[Json]] = {}
    for edit in fix.edits:
        in_file = edit_in_file(edit, view)
        if in_file is None:
            return None
        replacement = {"deletedRegion": _region(in_file.span), "insertedContent": {"text": in_file.text}}
        by_path.setdefault(edit.span.path, []).append(replacement)
    changes = [{"artifactLocation": _artifact(path, view), "replacements": edits} for path, edits in by_path.items()]
    if not changes:
        return None
    properties = {"applicability": fix.applicability}
    return {"description": _message(fix.message), "artifactChanges": changes, "properties": properties}


def _message(text: str) -> Json:
    """Even in SARIF's plain text, `[a](b)` is a link and `{0}` a placeholder."""
    text = visible(text)
    if "](" in text:
        text = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {"text": _braces_doubled(text)}


def _braces_doubled(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
