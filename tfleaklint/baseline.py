"""A baseline: the findings that a project already knows of, recorded without line numbers."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from tfleaklint.errors import UsageError
from tfleaklint.findings import Finding
from tfleaklint.textfile import as_written, comparable, decode, read_bytes

VERSION = 1
_STRING_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|#.*""")
_LONGEST_SOURCE = 400


class Entry(NamedTuple):
    """What identifies a finding while the code around it moves."""

    path: str
    code: str
    scope: str
    source: str

    @classmethod
    def of(cls, finding: Finding, root: str) -> Entry:
        # Resolving the folders makes a checkout that is reached through a link the same checkout.
        folder, name = os.path.split(finding.span.path)
        path = os.path.relpath(os.path.join(os.path.realpath(folder), name), os.path.realpath(root))
        source = _STRING_OR_COMMENT.sub(lambda match: match[1] or "", finding.line_text.strip()[:_LONGEST_SOURCE])
        return cls(as_written(path).replace(os.sep, "/"), finding.code, finding.scope, source.strip())

    def normalized(self) -> Entry:
        """Without the spacing and the choice of quotes, which a formatter may change."""
        return self._replace(path=comparable(self.path), source="".join(self.source.split()).replace("'", '"'))


class Baseline:
    def __init__(self, path: str, counts: Counter[Entry]) -> None:
        self.path = path
        self.counts = counts
        self._root = os.path.dirname(path)

    @classmethod
    def load(cls, path: str) -> Baseline:
        if not os.path.exists(path):
            raise UsageError(f"{path}: no such baseline; create it with --update-baseline")
        return cls.parse(read_bytes(path), path)

    @classmethod
    def parse(cls, data: bytes, path: str) -> Baseline:
        text = decode(data, path)
        try:
            return cls(path, _counts_in(json.loads(text)))
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from None
        except (ValueError, RecursionError) as error:
            cause = "it holds a merge conflict" if re.search("^<{7}", text, re.MULTILINE) else error
            raise UsageError(
                f"{path}: damaged baseline: {cause}; restore it, or delete it and record it anew"
            ) from None

    def new_among(self, findings: Iterable[Finding]) -> list[Finding]:
        """Those that are not recorded. Of identical ones, the first so many count as known."""
        allowance: Counter[Entry] = Counter()
        for entry, count in self.counts.items():
            allowance[entry.normalized()] += count
        new = []
        for finding in findings:
            entry = Entry.of(finding, self._root).normalized()
            allowance[entry] -= 1
            if allowance[entry] < 0:
                new.append(finding)
        return new

    def updated(self, findings: Iterable[Finding], was_checked: Callable[[str, str], bool]) -> Baseline:
        """Record the findings. Entries stay if `was_checked(code, real path)` denies that this run could see them."""
        counts = Counter(Entry.of(finding, self._root) for finding in findings)
        root = os.path.realpath(self._root)
        for entry, count in self.counts.items():
            path = _file_of(entry, root)
            if path is not None and not was_checked(entry.code, path):
                counts[entry] = max(count, counts[entry])
        return Baseline(self.path, counts)

    def render(self) -> bytes:
        """One finding a line, so that a diff shows just what came and went."""
        rows = [
            "\n    " + json.dumps({**entry._asdict(), "count": count}, ensure_ascii=False)
            for entry, count in sorted(self.counts.items())
        ]
        text = f'{{\n  "version": {VERSION},\n  "findings": [{",".join(rows)}\n  ]\n}}\n'
        return text.encode("utf-8", "backslashreplace")

    def save(self) -> None:
        """Write it whole or not at all."""
        import shutil

        target = os.path.realpath(self.path)
        scratch = f"{target}.{os.getpid()}.tmp"
        try:
            os.makedirs(os.path.dirname(target), exist_ok=True)
            with open(scratch, "xb") as file:
                file.write(self.render())
            with suppress(FileNotFoundError):
                shutil.copymode(target, scratch)
            os.replace(scratch, target)
        except OSError as error:
            raise UsageError(f"{self.path}: cannot be written: {error.strerror}") from None
        finally:
            with suppress(OSError):
                os.remove(scratch)


def _file_of(entry: Entry, root: str) -> str | None:
    """The entry's file as this system spells it; None if it is gone."""
    from unicodedata import normalize

    for spelling in (entry.path, comparable(entry.path), normalize("NFD", entry.path)):
        with suppress(UnicodeError):
            path = os.path.normpath(os.path.join(root, os.fsdecode(spelling.encode("utf-8", "surrogateescape"))))
            if os.path.exists(path):
                return path
    return None


def _counts_in(document: object) -> Counter[Entry]:
    if not isinstance(document, dict) or type(version := document.get("version")) is not int or version < 1:
        raise ValueError("it has no `version` number")
    if version > VERSION:
        raise UsageError(f"baseline version {version} is newer than this tfleaklint reads ({VERSION}); upgrade it")
    if not isinstance(rows := document.get("findings"), list):
        raise ValueError("it has no list of `findings`")
    counts: Counter[Entry] = Counter()
    for number, row in enumerate(rows, 1):
        for field in Entry._fields:
            if not isinstance(row, dict) or not isinstance(row.get(field), str):
                raise ValueError(f"entry {number} has no `{field}`")
        if type(count := row.get("count")) is not int or count < 1:
            raise ValueError(f"entry {number} has no `count` of 1 or more")
        counts[Entry(*(row[field] for field in Entry._fields))] += count
    return counts
