"""The TensorFlow release that a project pins."""

from __future__ import annotations

import os
import re

from tfleaklint.textfile import loosely_decoded

_PIN_FILES = re.compile(r".*requirements.*\.(txt|in)|environment.*\.ya?ml|Pipfile|pyproject\.toml|setup\.(py|cfg)")
_PIN = re.compile(
    r"""(?imx) ^[^#\n]*? (?<![\w-]) (tensorflow(?:[-_](?:gpu|cpu|macos))?|keras) (?:\[[\w,-]*\])? ["']? [ \t]*
    (?:=[ \t]*["'])? ((?:[<>=~^!]{0,2}[ \t]*\d[\w.*]*[ \t]*,?[ \t]*)+)"""
)
_CLAUSE = re.compile(r"([<>=~^!]*)[ \t]*(\d+)(?:\.(\d+))?")


class Pins:
    """The TensorFlow version that the nearest requirements name."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._known: dict[str, str | None] = {}

    def version(self, folder: str) -> str | None:
        if folder not in self._known:
            parent = os.path.dirname(folder)
            inherits = folder != self.root and parent != folder
            self._known[folder] = _pinned_in(folder) or (self.version(parent) if inherits else None)
        return self._known[folder]


def _pinned_in(folder: str) -> str | None:
    try:
        names = sorted(filter(_PIN_FILES.fullmatch, os.listdir(folder)))
    except OSError:
        return None
    pins: list[tuple[str, str]] = []
    for name in names:
        try:
            if os.path.isfile(path := os.path.join(folder, name)):
                text = loosely_decoded(open(path, "rb").read())  # noqa: SIM115
                lines = (line for line in text.splitlines() if len(line) < 2000)
                pins += [pin for line in lines if "ensor" in line or "eras" in line for pin in _PIN.findall(line)]
        except OSError:
            continue
    versions = {_version_from(clauses) for package, clauses in pins if package.lower() != "keras"} - {None}
    if not versions:
        # Keras ran on TensorFlow 1 alone until 2.3.
        old = (_version_from(clauses) or "" for package, clauses in pins)
        return "1" if any(version.startswith("1") or version in ("2.0", "2.1", "2.2") for version in old) else None
    return min(filter(None, versions)) if len({version[0] for version in versions if version}) == 1 else None


def _version_from(clauses: str) -> str | None:
    found: list[tuple[str, str, str]] = _CLAUSE.findall(clauses)
    for operator, major, minor in found:
        if operator in ("==", "=", "~=", "~", ""):
            return f"{major}.{minor}" if minor else major
        if operator == "^" or (operator.startswith(">") and major == "2"):
            return major
        if operator.startswith("<") and (major == "1" or (operator == "<" and major == "2" and minor in ("", "0"))):
            return "1"
    return None
