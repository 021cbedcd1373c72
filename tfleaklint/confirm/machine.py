"""How much memory a program can have here."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

_CGROUPS = Path("/sys/fs/cgroup")
_LIMITS = (
    ("memory.max", "memory.stat", "anon"),
    ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
)


class Memory(NamedTuple):
    total: int
    free: int


def machine_memory(cgroups: Path = _CGROUPS) -> Memory:
    """A container's limit counts, if it is lower than the machine's."""
    import psutil

    whole = psutil.virtual_memory()
    for limit_file, usage_file, key in _LIMITS:
        try:
            limit = int((cgroups / limit_file).read_text())
            used = int(dict(line.split() for line in (cgroups / usage_file).read_text().splitlines())[key])
        except (OSError, ValueError, KeyError):  # There is no such group, or its limit is "max".
            continue
        if limit < whole.total:
            return Memory(limit, min(max(limit - used, 0), whole.available))
    return Memory(whole.total, whole.available)
