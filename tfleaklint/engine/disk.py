"""The project's files as one check sees them: read at most once, with unsaved buffers laid over them."""

from __future__ import annotations

import hashlib
import os
import re
import stat
import time
from collections.abc import Mapping
from typing import NamedTuple

from tfleaklint.knowledge import tensorflow_packages

MISSING = "missing"
LARGEST_FILE = 1 << 30
_SETTLED_NS = 2 * 10**9
"""A file changed more recently than this may change again within its timestamp's resolution."""
_IMPORTED = re.compile(rb"import[ \t(\\]+(?:(?<=\()[^)]{0,4000}|(?:[^\n\r;#\\]|\\\r?\n){0,1000})")
_IMPORTED_FROM = re.compile(rb"from[ \t]+([\w.\x80-\xff]+)[ \t]+(?:\\\s+)?import")
_NAMED_IN_TEXT = re.compile(rb"(?:import_module|__import__)\([^)]{0,200}")
_EXTENDS_PATH = re.compile(rb"sys\.path\.(?:append|insert|extend)\(")
_PART_OF_PATH = re.compile(rb"""(?<=['"/\\])[^'"/\\\n,()]{1,80}(?=['"/\\])""")
_WORD = re.compile(rb"[\w\x80-\xff]+")
RELATIVE = "."


class Summary(NamedTuple):
    """What a look at a file's bytes tells, with no parsing."""

    uses_tensorflow: bool
    path_words: frozenset[str]
    """If it extends `sys.path`, the parts of its strings, among which are the folders that it puts there."""
    imports: frozenset[str]
    """Every word of its import statements: more than the modules that it imports, and never fewer."""


def digest_of(content: bytes | str) -> str:
    data = content.encode("utf-8", "surrogatepass") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:24] + ("t" if isinstance(content, str) else "")


class Disk:
    def __init__(self) -> None:
        self.contents: Mapping[str, bytes | str] = {}
        self.summaries: dict[str, tuple[str, Summary]] = {}
        self._digests: dict[str, str] = {}
        self._listings: dict[str, tuple[frozenset[str], frozenset[str]]] = {}
        self._stamps: dict[str, tuple[tuple[int, ...], str]] = {}

    def refresh(self, contents: Mapping[str, bytes | str]) -> None:
        """Forget what may have changed since the last check."""
        self.contents, self._digests, self._listings = dict(contents), {}, {}

    def read(self, path: str) -> bytes | str:
        if path in self.contents:
            return self.contents[path]
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(0, "it is not a regular file")
        if status.st_size > LARGEST_FILE:
            raise OSError(0, "it is larger than 1 GiB")
        with open(path, "rb") as file:
            return file.read()

    def digest(self, path: str) -> str:
        """Of a file's contents or, for a path that ends in a separator, of a folder's modules."""
        known = self._digests.get(path)
        if known is None:
            if path.endswith(os.sep):
                known = digest_of(repr([sorted(names) for names in self.listing(path[:-1] or path)]))
            else:
                known = digest_of(self.contents[path]) if path in self.contents else self._digest_on_disk(path)
            self._digests[path] = known
        return known

    def _digest_on_disk(self, path: str) -> str:
        try:
            status = os.stat(path)
            stamp = (status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino)
            if path in self._stamps and self._stamps[path][0] == stamp:
                return self._stamps[path][1]
            digest = digest_of(self.read(path))
        except (OSError, ValueError):
            return MISSING
        if time.time_ns() - status.st_ctime_ns > _SETTLED_NS:
            self._stamps[path] = stamp, digest
        return digest

    def listing(self, folder: str) -> tuple[frozenset[str], frozenset[str]]:
        """The names of a folder's modules, and of the folders in it that could be packages."""
        if folder not in self._listings:
            files = {os.path.basename(path) for path in self.contents if os.path.dirname(path) == folder}
            folders = set()
            try:
                with os.scandir(folder) as entries:
                    for entry in entries:
                        if entry.name.endswith(".py"):
                            files.add(entry.name)
                        elif not entry.name.startswith((".", "__pycache__")) and entry.is_dir():
                            folders.add(entry.name)
            except (OSError, ValueError):
                pass
            self._listings[folder] = frozenset(name for name in files if name.endswith(".py")), frozenset(folders)
        return self._listings[folder]

    def summary(self, path: str) -> Summary:
        digest = self.digest(path)
        if path not in self.summaries or self.summaries[path][0] != digest:
            self.summaries[path] = digest, _summarise(self.bytes_of(path))
        return self.summaries[path][1]

    def bytes_of(self, path: str) -> bytes:
        """A file's text, in some encoding that leaves ASCII as it is; nothing if it cannot be read."""
        try:
            content = self.read(path)
        except (OSError, ValueError):
            return b""
        if isinstance(content, bytes) and b"\0" in content[:4]:
            return content.replace(b"\0", b"")
        return content.encode("utf-8", "replace") if isinstance(content, str) else content


def _summarise(data: bytes) -> Summary:
    sources = _IMPORTED_FROM.findall(data)
    text = b" ".join(
        [
            *_IMPORTED.findall(data),
            *sources,
            *(_NAMED_IN_TEXT.findall(data) if b"_import" in data or b"import_" in data else ()),
        ]
    )
    words = {word.decode("utf-8", "replace") for word in set(_WORD.findall(text))}
    if any(source.startswith(b".") for source in sources):
        words.add(RELATIVE)
    uses_tensorflow = any(package.encode() in data for package in tensorflow_packages())
    parts = {b".", *_PART_OF_PATH.findall(data)} if _EXTENDS_PATH.search(data) else set()
    return Summary(uses_tensorflow, frozenset(part.decode("utf-8", "replace") for part in parts), frozenset(words))
