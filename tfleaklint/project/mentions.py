"""A look at a file's text, to tell which files need not be parsed. It finds too much, and never too little."""

from __future__ import annotations

import re
from typing import NamedTuple

RELATIVE = "."
"""Stands among the names for any relative import."""

_IMPORTED = re.compile(r"import\b(?:[ \t\f]|\\\n)*(?:\((?:[^)#]+|#.*)*|(?:[^\n#\\]+|\\\n)*)")
_IMPORTED_FROM = re.compile(r"from\b((?:[\w. \t\f]|\\\n){1,400}?)\bimport\b")
_IMPORTED_BY_CALL = re.compile(r"import(?:_module|__)\b(?:\s*\((?:[^)#]+|#.*)*)?")
_EXTENDS_PATH = re.compile(r"path[\s\\]*\.[\s\\]*(?:append|insert|extend)\b")
_PART_OF_PATH = re.compile(r"""(?<=['"/\\])[^'"/\\\n]{1,80}(?=['"/\\])""")
_WORD = re.compile(r"\w+")


class Mentions(NamedTuple):
    names: str
    """The words that may be part of an import, with spaces between them."""
    folders: str = ""
    """If it may extend `sys.path`: what may be the parts of its strings, with slashes between and around them."""


def mentions_in(text: str) -> Mentions:
    """`text` has "\\n" line ends."""
    last = text.rfind("import")
    if last < 0:
        return Mentions("")
    sources = _IMPORTED_FROM.findall(text, 0, last + len("import") + 1)
    names = set(_WORD.findall(" ".join([*sources, *_IMPORTED.findall(text)])))
    if "importlib" in names or "__import__" in text:
        names.update(_WORD.findall(" ".join(_IMPORTED_BY_CALL.findall(text))))
    if any(source.lstrip(" \t\f\\\n").startswith(".") for source in sources):
        names.add(RELATIVE)
    extends_path = ("sys" in names and _EXTENDS_PATH.search(text)) or ("site" in names and "addsitedir" in text)
    folders = "/".join(["", *sorted(set(_PART_OF_PATH.findall(text))), ""]) if extends_path else ""
    return Mentions(" ".join(sorted(names)), folders)
