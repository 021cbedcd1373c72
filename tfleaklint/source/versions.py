"""The TensorFlow version that a notebook, or a script exported from one, asks for."""

from __future__ import annotations

import re

# Colab turns magics into comments when it exports a script.
_MAGIC_IN_CELL = re.compile(r"^[ \t]*%?[ \t]?tensorflow_version[ \t]+([12])\b", re.MULTILINE)
_MAGIC_IN_SCRIPT = re.compile(r"^[ \t]*(?:# +)?%tensorflow_version[ \t]+([12])\b", re.MULTILINE)
_COMMAND = re.compile(r"^[ \t]*(?:[!%]|pip|conda)(?:.*\\\n)*.*", re.MULTILINE)
_REQUIREMENT = re.compile(
    r"""[\s"']tensorflow(?:[-_](?:gpu|cpu))?(?:\[[\w,-]+\])?(?P<bounds>(?:[ ,]*[<>=~!]{1,2} ?\d[\d.*]*)+)"""
)
_BOUND = re.compile(r"([<>=~!]+) ?(\d+(?:\.\d+)*)")


def requested_tensorflow(text: str, *, is_notebook: bool) -> str | None:
    chosen = (_MAGIC_IN_CELL if is_notebook else _MAGIC_IN_SCRIPT).findall(text)
    installed = [
        version
        for command in _COMMAND.findall(text)
        if re.search(r"\binstall\b", command)
        for requirement in _REQUIREMENT.finditer(command.partition(" #")[0])
        if (version := _version_within(requirement["bounds"]))
    ]
    # The magic puts its own copy ahead of whatever pip installed.
    if chosen and not (installed and installed[-1].startswith(chosen[-1])):
        return str(chosen[-1])
    return installed[-1] if installed else None


def _version_within(bounds: str) -> str | None:
    for operator, version in _BOUND.findall(bounds):
        is_one = version.partition(".")[0] in ("0", "1")
        if operator in ("==", "="):
            return str(version)
        if operator == "<" and version.rstrip(".0") == "2":
            return "1"
        if operator == "~=" or (operator in ("<", "<=") and is_one) or (operator in (">", ">=") and not is_one):
            return "1" if is_one else "2"
    return None
