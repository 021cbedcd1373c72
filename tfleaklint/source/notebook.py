"""The code cells and the kernel of a Jupyter notebook, in nbformat 3 or 4."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from tfleaklint.source.errors import OpaqueError, UnreadableError

_PYTHON2_KERNEL = re.compile(r"(?:python|py)[ _-]?2", re.IGNORECASE)
_OTHER_KERNEL = re.compile(
    r"""(?:i?r|xr|julia|i?scala|spylon-kernel|almond|bash|java|kotlin|gophernotes|rust|xcpp|\.net-\w+|octave|i?matlab|sas
    |stata|swift|deno|tslab|i?javascript|sql|haskell|ruby|itorch|sparkr?kernel)[-_ ]?[\d.]*""",
    re.IGNORECASE | re.VERBOSE,
)
_MAX_JSON_DEPTH = 500
_KAGGLE_TEMPLATE = "3.6.4"
"""Kaggle wrote this version into notebooks for years after it had moved on."""


class Notebook(NamedTuple):
    sources: dict[int, str | None]
    """The text of each Python cell by its number; None where the JSON holds no text."""
    python2: bool
    python_version: str = ""
    shown_release: str = ""


def source_key(cell: Any) -> str:
    return "input" if "input" in cell and "source" not in cell else "source"


def read_notebook(text: str, *, with_outputs: bool = True) -> Notebook:
    if not text or text.isspace():
        raise UnreadableError("it is empty, where a notebook holds JSON")
    document = _load(text)
    cells = _cells(document)
    kernel, language = _field(document, "metadata", "kernelspec"), _field(document, "metadata", "language_info")
    declared = _field(language, "name") or _field(kernel, "language") or _field(document, "metadata", "language")
    if not _is_python(declared) or (not declared and _OTHER_KERNEL.fullmatch(str(_field(kernel, "name")))):
        return Notebook({}, False)
    sources = {number: _source(cell) for number, cell in enumerate(cells, 1) if _holds_python(cell)}
    version = str(_field(language, "version") or "")
    is_python2 = version.startswith("2") if version else bool(_PYTHON2_KERNEL.search(str(_field(kernel, "name"))))
    if not with_outputs:
        return Notebook(sources, is_python2)
    from tfleaklint.source import outputs

    # Colab leaves the version as an earlier editor wrote it.
    is_stale = _field(document, "metadata", "colab") is not None or version == _KAGGLE_TEMPLATE
    runs = [outputs.Run(code or "", _printed(cells[number - 1])) for number, code in sources.items()]
    python = outputs.python_in(runs) or ("" if is_stale else version) or outputs.newest_python_in(runs)
    return Notebook(sources, is_python2, python, outputs.release_in(runs))


def _printed(cell: Any) -> str:
    """The text of a cell's streams, results and tracebacks."""
    listed = _field(cell, "outputs")
    places = (("text",), ("data", "text/plain"), ("traceback",))
    texts = (_field(each, *keys) for each in (listed if isinstance(listed, list) else ()) for keys in places)
    return "\n".join("".join(map(str, text)) if isinstance(text, list) else str(text) for text in texts if text)


def code_in(text: str) -> str:
    """A notebook's Python cells, joined; the text itself if it is no notebook."""
    try:
        return "\n".join(filter(None, read_notebook(text, with_outputs=False).sources.values()))
    except UnreadableError:
        return text


def _load(text: str) -> Any:
    if text.startswith("version https://git-lfs"):
        raise OpaqueError("this is a Git LFS pointer, not the notebook itself; run `git lfs pull`")
    try:
        _check_nesting(text)
        return json.loads(text, strict=False, parse_int=float)
    except json.JSONDecodeError as error:
        conflict = text.startswith(("<<<<<<<", "=======", ">>>>>>>"), error.pos)
        cause = "it holds a merge conflict" if conflict else error.msg.removesuffix(" at").removesuffix(" starting")
        raise UnreadableError.at_offset(f"the notebook is not valid JSON: {cause}", text, error.pos) from None
    except RecursionError:
        raise UnreadableError("the notebook's JSON is nested too deeply") from None


def _check_nesting(text: str) -> None:
    """The JSON decoder recurses in C, as far as the recursion limit lets it."""
    if text.count("[") + text.count("{") < 10_000:
        return
    outside_strings = "".join(text.replace("\\\\", "").replace('\\"', "").split('"')[::2])
    depth = 0
    for bracket in re.findall(r"[][{}]", outside_strings):
        depth += 1 if bracket in "[{" else -1
        if depth > _MAX_JSON_DEPTH:
            raise RecursionError


def _cells(document: Any) -> list[Any]:
    cells, worksheets = _field(document, "cells"), _field(document, "worksheets")
    if isinstance(cells, list):
        return cells
    if isinstance(worksheets, list) and all(isinstance(_field(sheet, "cells"), list) for sheet in worksheets):
        return [cell for sheet in worksheets for cell in sheet["cells"]]
    raise UnreadableError("this JSON is not a notebook: it has no list of cells")


def _holds_python(cell: Any) -> bool:
    if not isinstance(cell, dict):
        return True  # So that it is reported.
    language = _field(cell, "metadata", "vscode", "languageId") or cell.get("language")
    return cell.get("cell_type", "code") == "code" and _is_python(language)


def _is_python(language: Any) -> bool:
    return not isinstance(language, str) or not language or "py" in language.lower()


def _source(cell: Any) -> str | None:
    source = cell.get(source_key(cell), "") if isinstance(cell, dict) else None
    if isinstance(source, list) and all(isinstance(line, str) for line in source):
        return "".join(source)
    return source if isinstance(source, str) else None


def _field(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
