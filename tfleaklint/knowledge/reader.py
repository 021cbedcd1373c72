"""Reads the data files in `libraries/`, and the generated tables in `tables/`."""

from __future__ import annotations

import os
import sys
from functools import cache
from typing import Any

Library = dict[str, Any]
"""One data file. docs/contributing.md describes its keys."""
FOLDER = os.path.dirname(__file__)


@cache
def rows(table: str) -> tuple[list[str], ...]:
    """The words on each line of a table, without comments."""
    with open(os.path.join(FOLDER, "tables", f"{table}.txt"), encoding="utf-8") as file:
        return tuple(words for line in file if (words := line.partition("#")[0].split()))


@cache
def libraries() -> tuple[Library, ...]:
    folder = os.path.join(FOLDER, "libraries")
    return tuple(
        read_library(os.path.join(folder, name)) for name in sorted(os.listdir(folder)) if name.endswith(".toml")
    )


def read_library(path: str) -> Library:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    with open(path, "rb") as file:
        return tomllib.load(file)


@cache
def trait(name: str) -> frozenset[str]:
    """The names that any library lists under this key of `[traits]`."""
    lists = [library["traits"][name] for library in libraries() if name in library.get("traits", ())]
    if not lists:
        raise KeyError(f"no data file has the trait {name!r}")
    return frozenset().union(*lists)
