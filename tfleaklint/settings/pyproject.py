"""Reads the `[tool.tfleaklint]` table of a TOML file."""

from __future__ import annotations

import os
from typing import Any

from tfleaklint.errors import UsageError
from tfleaklint.settings.schema import Layer, read_layer
from tfleaklint.textfile import decode, loosely_decoded, parse_toml, read_bytes


def layer_in_folder(folder: str) -> Layer | None:
    """The settings in this folder's `pyproject.toml`, if it has any for us."""
    path = os.path.join(folder, "pyproject.toml")
    if not os.path.isfile(path):
        return None
    data = read_bytes(path)
    # A file that never names us is not ours to parse, nor to fail on. UTF-16 with no mark spells the name with NULs.
    text = loosely_decoded(data)
    if "tfleaklint" not in text and "\0t\0f\0l" not in text:
        return None
    table = _our_table(_parse(data, path))
    return None if table is None else _layer(table, path)


def layer_in_file(path: str) -> Layer:
    """The settings in a file that the user named: under `[tool.tfleaklint]`, or else at its top level."""
    document = _parse(read_bytes(path), path)
    table = _our_table(document)
    if table is None and os.path.basename(path) == "pyproject.toml":
        raise UsageError(f"{path}: has no [tool.tfleaklint] table")
    return _layer(document if table is None else table, path)


def _parse(data: bytes, path: str) -> dict[str, Any]:
    try:
        return parse_toml(decode(data, path))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: not valid TOML: {error}") from None


def _our_table(document: dict[str, Any]) -> object:
    tools = document.get("tool")
    return tools.get("tfleaklint") if isinstance(tools, dict) else None


def _layer(table: object, path: str) -> Layer:
    if not isinstance(table, dict):
        raise UsageError(f"{path}: [tool.tfleaklint] must be a table")
    return read_layer(table, os.path.dirname(path), lambda key: f"{path}: `{key}`")
