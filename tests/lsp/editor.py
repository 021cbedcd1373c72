"""An editor, as far as the tests need one: it holds texts, and talks to the real server on its standard streams."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from lsprotocol import types
from pytest_lsp import ClientServerConfig, LanguageClient

from tests.fronts import script


class Editor:
    def __init__(self, client: LanguageClient, root: Path) -> None:
        self.client = client
        self.root = root
        self.texts: dict[str, str] = {}
        self.version = 0

    def uri(self, name: str) -> str:
        return name if ":" in name else (self.root / name).as_uri()

    def open(self, name: str, text: str | None = None) -> str:
        uri = self.uri(name)
        self.texts[uri] = (self.root / name).read_text() if text is None else text
        item = types.TextDocumentItem(uri, "python", self.version, self.texts[uri])
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return uri

    def change(self, uri: str, text: str, where: types.Range | None = None) -> None:
        self.version += 1
        if where:
            self.texts[uri] = edited(self.texts[uri], [types.TextEdit(where, text)])
            change = types.TextDocumentContentChangePartial(where, text)
        else:
            self.texts[uri] = text
            change = types.TextDocumentContentChangeWholeDocument(text)
        document = types.VersionedTextDocumentIdentifier(self.version, uri)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    async def diagnostics(self, uri: str) -> list[types.Diagnostic]:
        """The next ones that the server sends for a document."""
        self.client.diagnostics.pop(uri, None)
        return await self.latest(uri)

    async def latest(self, uri: str) -> list[types.Diagnostic]:
        for _ in range(3000):
            if uri in self.client.diagnostics:
                return list(self.client.diagnostics[uri])
            await asyncio.sleep(0.01)
        raise TimeoutError(f"no diagnostics for {uri}")

    async def codes(self, uri: str) -> list[str]:
        return [diagnostic.code for diagnostic in await self.diagnostics(uri)]

    async def actions(self, uri: str, line: int, only: str | None = None, **context) -> list[types.CodeAction]:
        asked = types.CodeActionContext([], [only] if only else None, **context)
        params = types.CodeActionParams(types.TextDocumentIdentifier(uri), on_line(line, 0, 0), asked)
        return list(await self.client.text_document_code_action_async(params))

    def result_of(self, action: types.CodeAction) -> dict[str, str]:
        edits = action.edit.changes or {
            change.text_document.uri: change.edits for change in action.edit.document_changes
        }
        return {uri: edited(self.texts[uri], listed) for uri, listed in edits.items()}


def on_line(line: int, start: int, end: int) -> types.Range:
    return types.Range(types.Position(line, start), types.Position(line, end))


def edited(text: str, edits: list[types.TextEdit]) -> str:
    """Apply edits as an editor does that holds its text in UTF-16."""
    starts = [0, *(len(text[: end.end()].encode("utf-16-le")) for end in re.finditer(r"\r\n?|\n", text))]
    data = text.encode("utf-16-le")
    for edit in sorted(edits, key=lambda edit: (edit.range.start, edit.range.end))[::-1]:
        start, end = (starts[place.line] + 2 * place.character for place in (edit.range.start, edit.range.end))
        data = data[:start] + edit.new_text.encode("utf-16-le") + data[end:]
    return data.decode("utf-16-le")


@asynccontextmanager
async def editor_in(
    root: Path,
    capabilities: types.ClientCapabilities | None = None,
    options: object = None,
    *,
    folders: Sequence[Path] = (),
    launcher: Sequence[str] = (),
):
    client = await ClientServerConfig(server_command=[*launcher, script("tfleaklint-lsp"), "--stdio"]).start()
    params = types.InitializeParams(
        capabilities or types.ClientCapabilities(),
        root_uri=root.as_uri(),
        initialization_options=options,
        workspace_folders=[types.WorkspaceFolder(folder.as_uri(), folder.name) for folder in folders] or None,
    )
    try:
        await client.initialize_session(params)
        yield Editor(client, root)
    finally:
        await client.shutdown_session()
        await client.stop()
