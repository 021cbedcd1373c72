"""What a call returns and does: the generated table, with the hand-kept one on top."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from tfleaklint.knowledge.reader import rows

# fmt: off
KINDS = frozenset({
    "tensor", "variable", "operation", "tensors", "variables", "dict", "plain", "unknown",
    "optimizer", "saver", "checkpoint", "ema", "queue", "reader", "table", "cell", "layer", "model", "metric", "loss",
    "initializer", "distribution", "tensor_array", "sparse", "dataset", "iterator", "strategy", "estimator",
    "feature_column", "scope",
})
# fmt: on
FLAGS = frozenset({"op", "random", "variables", "stateful", "collection", "assign", "passthrough"})


@dataclass(frozen=True, slots=True)
class Entry:
    """`returns` is one of KINDS and `flags` are among FLAGS; `tables/exceptions.txt` explains each."""

    returns: str
    flags: frozenset[str]


@cache
def _generated() -> dict[str, list[str]]:
    return {name: row for row in rows("calls") for name in row[2:]}


@cache
def _exceptions() -> dict[str, list[str]]:
    listed = {name: row for row in rows("exceptions") for name in row[2:]}
    return {alias: row for name, row in listed.items() for alias in aliases(name)} | listed


def aliases(name: str) -> tuple[str, ...]:
    """Every canonical name of the same function or class, `name` among them: `tf.add` and `tf.math.add`."""
    row = _generated().get(name)
    return tuple(row[2:]) if row else (name,)


@cache
def lookup(name: str) -> Entry | None:
    """What calling the canonical `name` does, or None if that is not known."""
    if not name.startswith(("tf.", "keras.", "slim.", "tfds.", "hub.")):
        return None
    row = _exceptions().get(name) or _generated().get(name)
    if row is None or row[:2] == ["unknown", "-"]:
        return None
    return Entry(row[0], frozenset(row[1].split(",")) - {"-"})
