"""Reads the plain-text tables in `tables/`."""

from __future__ import annotations

import os
from functools import cache


@cache
def rows(table: str) -> tuple[list[str], ...]:
    """The words on each line of a table, without comments."""
    with open(os.path.join(os.path.dirname(__file__), "tables", f"{table}.txt"), encoding="utf-8") as file:
        return tuple(words for line in file if (words := line.partition("#")[0].split()))
