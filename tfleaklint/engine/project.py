"""A file's project: its root, the TensorFlow that it pins, and who may import whom."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence

from tfleaklint.engine.disk import RELATIVE, Disk

_VERSION_CONTROL = (".git", ".hg")
_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_PIN_FILES = re.compile(r".*requirements.*\.(txt|in)|environment.*\.ya?ml|Pipfile|pyproject\.toml|setup\.(py|cfg)")
_PIN = re.compile(
    r"""(?imx) ^[^#\n]*? (?<![\w-]) (tensorflow(?:[-_](?:gpu|cpu|macos))?|keras) (?:\[[\w,-]*\])? ["']? [ \t]*
    (?:=[ \t]*["'])? ((?:[<>=~^!]{0,2}[ \t]*\d[\w.*]*[ \t]*,?[ \t]*)+)"""
)
_CLAUSE = re.compile(r"([<>=~^!]*)[ \t]*(\d+)(?:\.(\d+))?")


def roots_of(files: Sequence[str]) -> dict[str, list[str]]:
    """Group files by the folder within which to look for the modules that they import, and that import them."""
    marked: dict[str, str | None] = {}
    groups: dict[str, list[str]] = {}
    loose = []
    here = os.getcwd()
    for path in files:
        folder = os.path.dirname(path)
        if folder not in marked:
            marked[folder] = _marked_root(folder) or (here if _holds(here, folder) and not _is_too_wide(here) else None)
        if root := marked[folder]:
            groups.setdefault(root, []).append(path)
        else:
            loose.append(path)
    folders = sorted({_above_packages(os.path.dirname(path)) for path in loose}, key=len)
    if len(folders) > 1 and len({os.path.splitdrive(folder)[0] for folder in folders}) == 1:
        common = os.path.commonpath(folders)
        folders = folders if _is_too_wide(common) else [common]
    for path in loose:
        groups.setdefault(next(folder for folder in folders if _holds(folder, path)), []).append(path)
    return groups


def _holds(folder: str, path: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def _is_too_wide(folder: str) -> bool:
    """A home folder, or anything at the top of a disk such as /tmp, is nobody's project."""
    above = os.path.dirname(folder)
    return _holds(folder, os.path.expanduser("~")) or (
        os.path.dirname(above) == above and os.path.basename(folder) in ("", "tmp", "usr", "var")
    )


def _ancestors(folder: str) -> Iterable[str]:
    while True:
        yield folder
        folder, below = os.path.dirname(folder), folder
        if folder == below:
            return


def _marked_root(folder: str) -> str | None:
    candidates = []
    for ancestor in _ancestors(folder):
        if _is_too_wide(ancestor):
            break
        if os.path.basename(ancestor) in ("site-packages", "dist-packages"):
            return None
        candidates.append(ancestor)
    for markers in (_VERSION_CONTROL, _BUILD_FILES):
        for ancestor in candidates:
            if any(os.path.exists(os.path.join(ancestor, marker)) for marker in markers):
                return _above_packages(ancestor) if markers is _BUILD_FILES else ancestor
    return None


def _above_packages(folder: str) -> str:
    return next((each for each in _ancestors(folder) if not os.path.exists(os.path.join(each, "__init__.py"))), folder)


def is_marked(root: str) -> bool:
    return _marked_root(root) == root


def is_searchable(root: str) -> bool:
    return not _is_too_wide(root) and os.path.basename(root) not in ("site-packages", "dist-packages")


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
                with open(path, "rb") as file:
                    # `pip freeze > requirements.txt` in PowerShell writes UTF-16.
                    text = file.read(1 << 20).replace(b"\0", b"").decode("utf-8", "ignore")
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


class Imports:
    """Who may import whom, going by the words of import statements."""

    def __init__(self, disk: Disk, root: str, files: Sequence[str]) -> None:
        self._disk = disk
        # A folder with no mark of a project may hold many, which all have a `utils` and a `model`.
        self._loose_root = None if is_marked(root) else root
        self._on_path = frozenset().union(*(disk.summary(path).path_words for path in files))
        self._by_word: dict[str, list[str]] = {}
        for path in files:
            for word in disk.summary(path).imports:
                self._by_word.setdefault(word, []).append(path)

    def importers(self, path: str) -> list[str]:
        found = self._by_name(path)
        top, below, _ = path[len(self._loose_root) + 1 :].partition(os.sep) if self._loose_root else ("", "", "")
        if not below or top == "src" or top in self._on_path:
            return found
        folder = f"{self._loose_root}{os.sep}{top}"
        return [other for other in found if _holds(folder, other) or top in self._disk.summary(other).imports]

    def _by_name(self, path: str) -> list[str]:
        folder, name = os.path.split(path)
        if not name.endswith(".py"):
            return []
        if name != "__init__.py":
            return self._by_word.get(name[:-3], [])
        inside = [other for other in self._by_word.get(RELATIVE, []) if _holds(folder, other)]
        return self._by_word.get(os.path.basename(folder), []) + inside

    def reaching(self, paths: Iterable[str]) -> set[str]:
        """These files, and all that may import them, however indirectly."""
        found = set(paths)
        pending = list(found)
        while pending:
            new = set(self.importers(pending.pop())) - found
            found |= new
            pending += new
        return found
