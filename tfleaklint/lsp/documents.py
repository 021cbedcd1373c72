"""The editor's open scripts and notebooks, as files that the linter can check."""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from lsprotocol import types
from pygls.workspace import TextDocument, Workspace

from tfleaklint.lsp.folders import path_of
from tfleaklint.lsp.text import Text


@dataclass(frozen=True, slots=True)
class Buffer:
    """What the editor calls a text document: a script, or one cell."""

    uri: str
    version: int | None
    text: Text


@dataclass(frozen=True, slots=True)
class OpenFile:
    path: str
    content: str
    buffers: dict[int | None, Buffer]
    """By cell number. A script, or a notebook that is open as JSON, has one buffer under None."""


def encoding_of(workspace: Workspace) -> str:
    encoding = workspace.position_encoding or types.PositionEncodingKind.Utf16
    return encoding.value if isinstance(encoding, types.PositionEncodingKind) else encoding


def apply_changes_exactly(workspace: Workspace) -> None:
    """Have the workspace apply partial changes through `Text`, which counts lines as editors do."""
    replace_text = workspace.update_text_document

    def update(text_doc: types.VersionedTextDocumentIdentifier, change: types.TextDocumentContentChangeEvent) -> None:
        if isinstance(change, types.TextDocumentContentChangePartial):
            old = Text(workspace.get_text_document(text_doc.uri).source, encoding_of(workspace))
            change = types.TextDocumentContentChangeWholeDocument(old.changed(change.range, change.text))
        replace_text(text_doc, change)

    workspace.update_text_document = update  # type: ignore[method-assign]


def open_files(workspace: Workspace, root: str) -> dict[str, OpenFile]:
    return {file.path: file for file in (*_scripts(workspace, root), *_notebooks(workspace, root))}


def _scripts(workspace: Workspace, root: str) -> Iterator[OpenFile]:
    for document in workspace.text_documents.values():
        is_python = "python" in (document.language_id or "python") or document.uri.endswith((".py", ".ipynb"))
        if not is_python or workspace.get_notebook_document(cell_uri=document.uri):
            continue
        path = _path_of(document.uri, root, ".py")
        if path.endswith(".ipynb") and not document.source.lstrip("\ufeff \r\n").startswith("{"):
            path += ".py"  # Plugins such as jupytext show a notebook as a script, under the notebook's name.
        yield OpenFile(path, document.source, {None: _buffer(document, workspace)})


def _notebooks(workspace: Workspace, root: str) -> Iterator[OpenFile]:
    documents = {document.uri: document for document in workspace.text_documents.values()}
    for notebook in workspace.notebook_documents.values():
        buffers: dict[int | None, Buffer] = {
            number: _buffer(document, workspace)
            for number, cell in enumerate(notebook.cells, 1)
            if cell.kind == types.NotebookCellKind.Code
            and (document := documents.get(cell.document))
            and "python" in (document.language_id or "python")
        }
        cells = [
            {"cell_type": "code", "source": buffers[number].text.text} if number in buffers else {"cell_type": "raw"}
            for number in range(1, len(notebook.cells) + 1)
        ]
        content = json.dumps({"nbformat": 4, "metadata": _kernel_metadata(notebook.metadata), "cells": cells})
        path = _path_of(notebook.uri, root, ".ipynb")
        yield OpenFile(path if path.endswith(".ipynb") else f"{path}.ipynb", content, buffers)


def _kernel_metadata(metadata: object) -> dict[str, object]:
    """The part that tells Python 2 from 3. VS Code nests the notebook's own metadata in its own."""
    for wrapper in ("custom", "metadata"):
        if isinstance(metadata, dict) and wrapper in metadata:
            metadata = metadata[wrapper]
    if not isinstance(metadata, dict):
        return {}
    return {key: metadata[key] for key in ("kernelspec", "language_info") if key in metadata}


def _path_of(uri: str, root: str, suffix: str) -> str:
    """A document that was never saved gets a name in the workspace, so that its imports lead somewhere."""
    return path_of(uri) or os.path.join(root, f"__untitled_{zlib.crc32(uri.encode()):x}__{suffix}")


def _buffer(document: TextDocument, workspace: Workspace) -> Buffer:
    return Buffer(document.uri, document.version, Text(document.source, encoding_of(workspace)))
