"""The format for people: the source line, the trail from the loop to the leak, the remedy, and the fix."""

from __future__ import annotations

import shutil
import textwrap
from collections.abc import Iterator, Sequence

from tfleaklint.catalogue import RULES
from tfleaklint.findings import Finding, Span
from tfleaklint.report.escape import inert
from tfleaklint.report.excerpt import excerpt
from tfleaklint.report.view import View

_VERDICTS = {
    "confirmed": "confirmed by running the program",
    "not-confirmed": "not confirmed: it ran, and did not keep growing",
    "not-reached": "not reached: it ran too rarely to tell",
    "not-applicable": "not applicable: a run cannot check this rule",
}
_WIDEST_PROSE = 120
_WIDEST_CALLER = 80


def render(findings: Sequence[Finding], view: View) -> str:
    by_cause: dict[object, list[Finding]] = {}
    for index, finding in enumerate(findings):
        is_caller = finding.cause not in (None, finding.span)
        # What a person must do about it differs with each of these.
        alike = (
            finding.cause,
            finding.code,
            finding.severity,
            finding.verdict,
            finding.fix and finding.fix.applicability,
        )
        by_cause.setdefault(alike if is_caller else index, []).append(finding)
    return "".join("\n".join(_Block(first, others, view).lines()) + "\n\n" for first, *others in by_cause.values())


class _Block:
    def __init__(self, finding: Finding, others: Sequence[Finding], view: View) -> None:
        self.finding = finding
        self.others = others
        self.view = view
        spans = [finding.span, *(step.span for step in finding.related)]
        self.margin = " " * max(len(str(span.line)) for span in spans)

    def lines(self) -> Iterator[str]:
        finding, paint = self.finding, self.view.paint
        title = f"{finding.severity} {finding.code} ({RULES[finding.code].name}):"
        yield f"{paint(title, finding.severity)} {paint(inert(finding.message), 'bold')}"
        own = next((step for step in finding.related if step.span == finding.span), None)
        yield from self._source(finding.span, "-->", own.message if own else "")
        for step in finding.related:
            if step is not own:
                yield from self._source(step.span, "via", step.message)
        yield from self._other_callers()
        if finding.remedy:
            yield from self._note("help", finding.remedy)
        yield from self._fix()
        yield from self._evidence()

    def _source(self, span: Span, lead: str, label: str) -> Iterator[str]:
        paint = self.view.paint
        line = self.view.source(span.path).line_text(span.cell, span.line)
        heading = f"{self.margin}{paint(lead, 'gutter')} {self.view.place(span)}"
        if not line.strip():
            yield f"{heading}: {inert(label)}" if label else heading
            return
        shown = excerpt(line, span)
        mark, style = ("^", self.finding.severity) if lead == "-->" else ("-", "gutter")
        underline = paint(mark * shown.width, style)
        yield heading
        yield f"{paint(f'{span.line:>{len(self.margin)}} |', 'gutter')} {shown.text}"
        yield f"{self.margin} {paint('|', 'gutter')} {' ' * shown.indent}{underline} {inert(label)}".rstrip()

    def _other_callers(self) -> Iterator[str]:
        if self.others:
            yield from self._note("also reached from", "")
        for other in self.others:
            yield f"{self.margin}   {self.view.place(other.span)}: {inert(other.line_text.strip()[:_WIDEST_CALLER])}"

    def _fix(self) -> Iterator[str]:
        fix = self.finding.fix
        if fix and fix.applicability == "safe":
            yield from self._note("fix (--fix)", fix.message)
            return
        if self.finding.fix_withheld:
            yield from self._note("no safe fix", self.finding.fix_withheld)
        if fix:
            yield from self._note("unsafe fix (--fix --unsafe-fixes)", fix.message)

    def _evidence(self) -> Iterator[str]:
        if not self.finding.verdict:
            return
        from tfleaklint.confirm import render_evidence

        yield from self._note("verdict", _VERDICTS[self.finding.verdict])
        for line in render_evidence(self.finding):
            yield f"{self.margin}   {inert(line)}".rstrip()

    def _note(self, label: str, text: str) -> Iterator[str]:
        width = min(shutil.get_terminal_size((_WIDEST_PROSE, 0)).columns, _WIDEST_PROSE) - len(self.margin) - 3
        first, *rest = [
            inert(line)
            for paragraph in f"{label}: {text}".split("\n")
            for line in textwrap.wrap(paragraph, max(width, 40), break_long_words=False, break_on_hyphens=False)
        ]
        paint = self.view.paint
        yield f"{self.margin} {paint('=', 'gutter')} {first.replace(label, paint(label, 'bold'), 1)}"
        for line in rest:
            yield f"{self.margin}   {line}"
