"""The findings of the open files at one moment, in the protocol's terms."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from lsprotocol import types

from tfleaklint.findings import Edit, Finding, Span
from tfleaklint.lsp.documents import Buffer, OpenFile
from tfleaklint.lsp.text import Text
from tfleaklint.report import View
from tfleaklint.report.escape import visible
from tfleaklint.report.notebook_places import edit_in_file, span_in_file
from tfleaklint.source.decoding import decode
from tfleaklint.source.errors import UnreadableError

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "note": types.DiagnosticSeverity.Information,
}


class Snapshot:
    def __init__(self, files: Mapping[str, OpenFile], findings: Iterable[Finding], encoding: str) -> None:
        self.files = files
        self.findings = list(findings)
        self._encoding = encoding
        self._closed: dict[str, Buffer] = {}

    def find(self, uri: str) -> tuple[OpenFile, Buffer] | None:
        wanted = unquote(uri)
        buffers = ((file, buffer) for file in self.files.values() for buffer in file.buffers.values())
        return next(((file, buffer) for file, buffer in buffers if unquote(buffer.uri) == wanted), None)

    def findings_in(self, buffer: Buffer) -> list[tuple[Finding, types.Range]]:
        return self._by_uri.get(buffer.uri, [])

    def diagnostic(self, finding: Finding) -> types.Diagnostic:
        trail = [
            types.DiagnosticRelatedInformation(self._location(step.span), visible(step.message))
            for step in finding.related
        ]
        return types.Diagnostic(
            range=self._location(finding.span).range,
            message=visible(finding.message),
            severity=_SEVERITIES[finding.severity],
            code=finding.code,
            source="tfleaklint",
            related_information=trail or None,
        )

    def text_edits(self, edits: Iterable[Edit]) -> dict[Buffer, list[types.TextEdit]] | None:
        """None if an edit has no place in the editor's text."""
        by_buffer: dict[Buffer, list[types.TextEdit]] = {}
        for edit in edits:
            placed = edit if self._has_buffer(edit.span) else edit_in_file(edit, self._view)
            if placed is None:
                return None
            buffer = self._buffer(placed.span)
            by_buffer.setdefault(buffer, []).append(types.TextEdit(buffer.text.range(placed.span), placed.text))
        return by_buffer

    @cached_property
    def _by_uri(self) -> dict[str, list[tuple[Finding, types.Range]]]:
        by_uri: dict[str, list[tuple[Finding, types.Range]]] = {}
        for finding in self.findings:
            location = self._location(finding.span)
            by_uri.setdefault(location.uri, []).append((finding, location.range))
        return by_uri

    @cached_property
    def _view(self) -> View:
        return View("", contents={path: file.content for path, file in self.files.items()})

    def _location(self, span: Span) -> types.Location:
        if not self._has_buffer(span):
            span = span_in_file(span, self._view)
        buffer = self._buffer(span)
        return types.Location(buffer.uri, buffer.text.range(span))

    def _has_buffer(self, span: Span) -> bool:
        return span.path in self.files and span.cell in self.files[span.path].buffers

    def _buffer(self, span: Span) -> Buffer:
        if self._has_buffer(span):
            return self.files[span.path].buffers[span.cell]
        if span.path not in self._closed:
            text = Text(_text_on_disk(span.path), self._encoding)
            self._closed[span.path] = Buffer(Path(span.path).as_uri(), None, text)
        return self._closed[span.path]


def _text_on_disk(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return decode(file.read(), coding_comment=path.endswith(".py")).text
    except (OSError, UnreadableError):
        return ""
