"""One file before and after its fixes."""

from __future__ import annotations

import difflib
import os
import re
from dataclasses import dataclass

from tfleaklint.fixes.applying.writing import replace_content
from tfleaklint.source import read_source

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True, slots=True)
class Change:
    path: str
    before: bytes
    after: bytes

    def diff(self, display_path: str) -> str:
        """A unified diff, cell by cell for a notebook.

        A script's diff holds the file's own bytes, so that it applies as a patch: bytes that are not UTF-8 stand as
        surrogates, and `.encode("utf-8", "surrogateescape")` brings them back.
        """
        label = display_path.replace(os.sep, "/")
        old = read_source(self.path, self.before)
        if not old.is_notebook and not old.decoded.encoding.startswith(("utf-16", "utf-32")):
            before, after = (content.decode(errors="surrogateescape") for content in (self.before, self.after))
            return _unified(before, after, label)
        new = read_source(self.path, self.after)
        if not old.is_notebook:
            return _unified(old.cell_text(None), new.cell_text(None), label)
        return "".join(
            _unified(old.cell_text(cell) + "\n", new.cell_text(cell) + "\n", f"{label}:cell {cell}")
            for cell in old.cells
        )

    def write(self) -> None:
        """Put `after` on disk, or raise `WriteError` and leave the file as it was."""
        replace_content(self.path, self.before, self.after)


def _unified(before: str, after: str, label: str) -> str:
    end = "\t" if " " in label and ":cell " not in label else ""  # A tab tells `patch` where such a name ends.
    old, new = (label, label) if os.path.isabs(label) else (f"a/{label}", f"b/{label}")
    lines = difflib.unified_diff(_LINE.findall(before), _LINE.findall(after), old + end, new + end)
    return "".join(line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines)
