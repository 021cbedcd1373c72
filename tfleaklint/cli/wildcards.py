"""What a Unix shell does to a path before the command sees it, and a Windows shell leaves to the command."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Iterator


def expanded(paths: Iterable[str]) -> Iterator[str]:
    """A pattern that matches nothing stays as it is, and is then reported as a path that does not exist."""
    for typed in paths:
        # PowerShell completes a folder to '.\my code\', whose last backslash escapes the closing quote.
        path = os.path.expanduser(typed.removesuffix('"'))
        if "*" in path or "?" in path:
            # Brackets are ordinary characters to a Windows user.
            yield from sorted(glob.glob(path.replace("[", "[[]"), recursive=True)) or [path]
        else:
            yield path
