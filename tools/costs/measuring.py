"""Measures a release, and merges the results into its file of the table."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tools.costs.releases import TF_KERAS
from tools.costs.running import records
from tools.environments import ROOT, say

TABLE = ROOT / "tfleaklint" / "costs" / "table"
_MODES = ("eager", "graph")


def _write(path: Path, content: dict[str, Any]) -> None:
    """JSON with one row to a line, so that a diff shows which rows changed."""

    def section(value: Any) -> str:
        if not (isinstance(value, dict) and value):
            return json.dumps(value)
        return "{\n" + ",\n".join(f"  {json.dumps(key)}: {json.dumps(row)}" for key, row in value.items()) + "\n}"

    body = ",\n".join(f"{json.dumps(key)}: {section(value)}" for key, value in content.items())
    path.write_text(f"{{\n{body}\n}}\n", encoding="utf-8", newline="\n")


def _name(versions: dict[str, Any]) -> str:
    return ".".join(versions["tensorflow"].split(".")[:2]) + (TF_KERAS if versions["tf_keras"] else "")


def measure(
    python: Path,
    patterns: Sequence[str],
    *,
    tf_keras: bool = False,
    missing: bool = False,
    verbose: bool = False,
    table: Path = TABLE,
) -> Path:
    """Returns the release's file. Each row is written as it is measured; others stay, unless their program is gone."""

    def file(versions: dict[str, Any]) -> Path:
        return table / "releases" / f"{_name(versions)}.json"

    def stored(versions: dict[str, Any]) -> dict[str, Any]:
        return json.loads(file(versions).read_text(encoding="utf-8")) if file(versions).exists() else {}

    results = records(python, patterns, stored if missing else lambda _: {}, tf_keras=tf_keras, verbose=verbose)
    versions, titles = next(results), next(results)
    name, path, rows = _name(versions), file(versions), stored(versions)
    path.parent.mkdir(parents=True, exist_ok=True)

    def save() -> None:
        order = {"traits": titles["traits"], **dict.fromkeys(_MODES, titles["programs"])}
        kept = {
            part: {key: rows[part][key] for key in keys if key in rows.get(part, ())} for part, keys in order.items()
        }
        _write(path, versions | kept)

    _write(table / "titles.json", titles)
    save()
    for record in results:
        part, key = ("traits", record["trait"]) if "trait" in record else (record["mode"], record["program"])
        rows.setdefault(part, {})[key] = record["result"]
        save()
        say(f"{name} {part} {key}: {json.dumps(record['result'])}")
    return path
