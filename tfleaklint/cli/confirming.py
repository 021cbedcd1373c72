"""`--confirm` under the user's settings."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from tfleaklint.catalogue import RULES
from tfleaklint.confirm import Confirmation, ConfirmOptions, confirm
from tfleaklint.findings import Finding
from tfleaklint.linter import Linter
from tfleaklint.settings import Settings

_OBSERVED = "TFL105"


def confirm_findings(
    linter: Linter,
    findings: Sequence[Finding],
    files: Sequence[str],
    settings: Settings,
    progress: Callable[[str], None] | None,
) -> Confirmation:
    """Run the program. A leak that the user has silenced or baselined does not come back as observed growth."""
    options = ConfirmOptions(run=settings.run, python=settings.python, timeout=settings.timeout)
    confirmation = confirm(findings, files, options, progress=progress)
    observed = [finding for finding in confirmation.findings if finding.code == _OBSERVED]
    if not observed:
        return confirmation
    reported = {finding.order for finding in findings}
    silenced = {
        line
        for finding in linter.analyse(files, noqa=False).findings
        if finding.order not in reported and not RULES[finding.code].opt_in and finding.severity == "error"
        for line in _lines_of(finding)
    }
    wanted = linter.apply_settings(finding for finding in observed if silenced.isdisjoint(_lines_of(finding))).findings
    kept = [finding for finding in confirmation.findings if finding.code != _OBSERVED or finding in wanted]
    return replace(confirmation, findings=tuple(kept))


def _lines_of(finding: Finding) -> Iterator[tuple[str, int | None, int]]:
    """Where a finding stands, and where its trail ends if that goes beyond the loop."""
    for span in (finding.span, *(step.span for step in finding.related[1:][-1:])):
        for line in range(span.line, span.end_line + 1):
            yield span.path, span.cell, line
