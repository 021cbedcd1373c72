"""Reads the files in `table/`, each when it is first needed, and tells a leak from noise."""

from __future__ import annotations

import json
import os
from functools import cache
from typing import Any, NamedTuple

_TABLE = os.path.join(os.path.dirname(__file__), "table")
_KB = 1024
# Between two readings, loops that level off in the end still gain up to this much on the heap, and in resident memory.
HEAP_NOISE, RESIDENT_NOISE = 48 * _KB, 2048 * _KB
LEAST_LEAK = _KB


class Cost(NamedTuple):
    """What one turn costs after warm-up, with a small model or function. A user's will often cost more."""

    heap: int
    """Bytes that stay in use, after a garbage collection."""
    resident: int
    """Bytes that stay resident. In a short run, this is by far the noisier figure."""
    seconds: float
    """CPU time. Only ratios carry over to another machine."""
    window: int
    """The turns between two readings. The more, the smaller the growth that can be told from noise."""

    @property
    def bytes(self) -> int:
        """The figure to quote. It is the heap's, unless resident memory grew well beyond its noise and disagrees.

        TensorFlow takes room for large tensors in blocks that double, so the heap then reads too much, or nothing.
        """
        if self.resident * self.window < RESIDENT_NOISE:
            return self.heap
        return self.heap if self.heap <= self.resident <= 2 * self.heap else self.resident

    @property
    def least_leak(self) -> int:
        """The bytes a turn from which this measurement counts as a leak."""
        return max(LEAST_LEAK, HEAP_NOISE // self.window)

    @property
    def leaks(self) -> bool:
        """Whether the growth is more than noise."""
        return self.bytes >= self.least_leak


class Release(NamedTuple):
    """A release that was measured."""

    version: tuple[int, ...]
    tf_keras: bool
    """Whether Keras 2 takes the place of the release's own Keras 3."""

    @property
    def number(self) -> str:
        return ".".join(map(str, self.version))

    def __str__(self) -> str:
        return self.number + " with tf_keras" * self.tf_keras


def _read(*parts: str) -> dict[str, Any]:
    with open(os.path.join(_TABLE, *parts), encoding="utf-8") as file:
        content: dict[str, Any] = json.load(file)
    return content


@cache
def releases() -> tuple[Release, ...]:
    """Oldest first."""
    names = (name.removesuffix(".json").partition("+") for name in os.listdir(os.path.join(_TABLE, "releases")))
    return tuple(sorted(Release(tuple(map(int, number.split("."))), bool(keras)) for number, _, keras in names))


@cache
def titles() -> dict[str, Any]:
    """`topics`, `programs` and `traits`, each by name. A cure's program is named `mechanism/cure`."""
    return _read("titles.json")


@cache
def results(release: Release) -> dict[str, Any]:
    """The exact versions, `traits`, and a row for each program under `eager`, `graph` or both."""
    return _read("releases", f"{release.number}{'+tf_keras' * release.tf_keras}.json")


def row(release: Release, mechanism: str, cure: str | None, mode: str) -> dict[str, Any]:
    """A `Cost`'s fields, or else the call that the release `lacks`, or what it `raises`.

    A mechanism that exists in only one mode answers for both. A cure that does not apply in the mode has no fields.
    """
    program = f"{mechanism}/{cure}" if cure else mechanism
    if program not in titles()["programs"]:
        raise KeyError(f"the table of costs has no {program!r}")
    found = results(release)
    for rows in (found[mode], found["eager"], found["graph"]):
        if mechanism in rows:
            return dict(rows.get(program, {}))
    if release.tf_keras:
        return row(release._replace(tf_keras=False), mechanism, cure, mode)  # it uses no Keras
    raise KeyError(f"{program!r} was not measured on TensorFlow {release}")
