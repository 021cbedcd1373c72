"""Code actions: a finding's own fix, "add noqa", and all the fixes of a file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from lsprotocol import types

from tfleaklint.findings import UNREADABLE, Edit, Finding
from tfleaklint.lsp.analysis import Analysis
from tfleaklint.lsp.documents import Buffer, OpenFile
from tfleaklint.lsp.noqa import noqa_edit
from tfleaklint.lsp.snapshot import Snapshot
from tfleaklint.report.escape import visible

FIX_ALL_KINDS = (
    "source.fixAll",
    "source.fixAll.tfleaklint",
    "notebook.source.fixAll",
    "notebook.source.fixAll.tfleaklint",
)


class Actions:
    def __init__(self, analysis: Analysis, snapshot: Snapshot, client: types.ClientCapabilities) -> None:
        self._analysis = analysis
        self._snapshot = snapshot
        edits = client.workspace.workspace_edit if client.workspace else None
        self._takes_versions = bool(edits and edits.document_changes)
        actions = client.text_document.code_action if client.text_document else None
        self._resolves_edits = bool(
            actions and actions.resolve_support and "edit" in actions.resolve_support.properties
        )

    def offered(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        found = self._snapshot.find(params.text_document.uri)
        if found is None:
            return []
        file, buffer = found
        actions: list[types.CodeAction] = []
        if _is_wanted("quickfix", params.context.only):
            for finding, where in self._snapshot.findings_in(buffer):
                if _share_a_line(where, params.range):
                    actions += self._quick_fixes(finding, file)
        return [*actions, *self._fix_all(file, buffer, params.context)]

    def resolved(self, action: types.CodeAction) -> types.CodeAction:
        if action.edit is None and isinstance(action.data, str) and (found := self._snapshot.find(action.data)):
            action.edit = self._workspace_edit(self._all_edits(found[0]))
        return action

    def _quick_fixes(self, finding: Finding, file: OpenFile) -> Iterator[types.CodeAction]:
        fix = finding.fix
        # Edits for a half-typed file were worked out on its older text.
        if fix and fix.edits and not any(self._analysis.is_broken(edit.span.path) for edit in fix.edits):
            safe = fix.applicability == "safe"
            title = f"{finding.code}{'' if safe else ' (unsafe)'}: {visible(fix.message)}"
            yield from self._quick_fix(title, finding, fix.edits, preferred=safe)
        if finding.code != UNREADABLE and finding.span.cell in file.buffers:
            edit = noqa_edit(finding, file.buffers[finding.span.cell].text.text)
            yield from self._quick_fix(f"{finding.code}: add noqa", finding, [edit], preferred=False)

    def _quick_fix(
        self, title: str, finding: Finding, edits: Sequence[Edit], *, preferred: bool
    ) -> Iterator[types.CodeAction]:
        if text_edits := self._snapshot.text_edits(edits):
            yield types.CodeAction(
                title,
                kind=types.CodeActionKind.QuickFix,
                diagnostics=[self._snapshot.diagnostic(finding)],
                is_preferred=preferred,
                edit=self._workspace_edit(text_edits),
            )

    def _fix_all(self, file: OpenFile, buffer: Buffer, context: types.CodeActionContext) -> Iterator[types.CodeAction]:
        kind = next((kind for kind in FIX_ALL_KINDS if _is_wanted(kind, context.only)), None)
        unsafe = self._analysis.fixes_unsafely(file.path)
        fixes = (finding.fix for finding in self._snapshot.findings if finding.span.path == file.path)
        if kind is None or not any(fix and (unsafe or fix.applicability == "safe") for fix in fixes):
            return
        action = types.CodeAction("tfleaklint: fix all", kind=kind, data=buffer.uri)
        if self._resolves_edits and not context.only:  # It is only being listed, and may never be chosen.
            yield action
            return
        edits = self._all_edits(file)
        # On saving, an editor asks once for each cell and applies every answer, so only one cell may get this one.
        on_save = context.trigger_kind == types.CodeActionTriggerKind.Automatic and kind.startswith("source")
        if edits and (not on_save or buffer is next(iter(edits))):
            action.edit = self._workspace_edit(edits)
            yield action

    def _all_edits(self, file: OpenFile) -> dict[Buffer, list[types.TextEdit]]:
        fixed = self._analysis.fixed(file.path)
        if fixed is None:
            return {}
        return {
            buffer: edits
            for cell, buffer in file.buffers.items()
            if (cell is None or cell in fixed.cells)
            and (edits := buffer.text.edits_towards(fixed.decoded.text if cell is None else fixed.cell_text(cell)))
        }

    def _workspace_edit(self, edits: Mapping[Buffer, list[types.TextEdit]]) -> types.WorkspaceEdit:
        if not self._takes_versions:
            return types.WorkspaceEdit(changes={buffer.uri: listed for buffer, listed in edits.items()})
        return types.WorkspaceEdit(
            document_changes=[
                types.TextDocumentEdit(
                    types.OptionalVersionedTextDocumentIdentifier(buffer.uri, buffer.version), listed
                )
                for buffer, listed in edits.items()
            ]
        )


def may_have_actions(snapshot: Snapshot, params: types.CodeActionParams) -> bool:
    """A cheap test, for editors ask at every move of the cursor whether to show a light bulb."""
    found = snapshot.find(params.text_document.uri)
    if found is None:
        return False
    file, buffer = found
    if params.context.trigger_kind == types.CodeActionTriggerKind.Automatic and not params.context.only:
        return any(_share_a_line(where, params.range) for _, where in snapshot.findings_in(buffer))
    return any(finding.span.path == file.path for finding in snapshot.findings)


def _share_a_line(one: types.Range, other: types.Range) -> bool:
    return one.start.line <= other.end.line and other.start.line <= one.end.line


def _is_wanted(kind: str, only: Sequence[str] | None) -> bool:
    """Kinds are dotted, and asking for one asks for all below it."""
    return not only or any(f"{kind}.".startswith(f"{getattr(asked, 'value', asked)}.") for asked in only)
