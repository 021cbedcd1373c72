"""What a call returns and does: the generated table, with the data files on top."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from tfleaklint.knowledge.reader import libraries, rows

# fmt: off
KINDS = frozenset({
    "tensor", "variable", "operation", "tensors", "variables", "dict", "plain", "array", "layers", "unknown",
    "optimizer", "saver", "checkpoint", "ema", "queue", "reader", "table", "cell", "layer", "model", "metric", "loss",
    "initializer", "distribution", "tensor_array", "sparse", "dataset", "iterator", "strategy", "estimator",
    "feature_column", "scope", "graph", "tape",
})
# fmt: on
FLAGS = {
    "op": "adds nodes on every call in graph mode",
    "passthrough": "... except when it is handed a tensor that already fits",
    "random": "draws random numbers",
    "variables": "creates variables",
    "stateful": "creates or touches other state: queues, iterators, tables, files, Python callbacks, printing",
    "collection": "reads or writes graph collections",
    "assign": "writes to the variable that is its first argument, or whose method it is",
    "nested": "its result may be a tuple or a dictionary of tensors",
    "run": "executes the graph",
    "trains": "... to train a model",
    "loads": "takes weights from elsewhere: a run that only sets variables, or a model from a file",
    "clones": "makes a model like the one that it is given",
    "eager": "works only in eager mode",
    "restores": "... from a SavedModel, and not as a Keras model",
    "clears": "drops the default graph, and all that Keras keeps",
}


@dataclass(frozen=True, slots=True)
class Entry:
    """`returns` is one of KINDS and `flags` are among FLAGS."""

    returns: str
    flags: frozenset[str]


ENTRY_OF_VERB = {
    "builds-op": Entry("tensor", frozenset({"op"})),
    "builds-model": Entry("model", frozenset({"variables"})),
    "loads-model": Entry("model", frozenset({"variables", "loads"})),
    "clones-model": Entry("model", frozenset({"variables", "clones"})),
    "clears-session": Entry("plain", frozenset({"clears"})),
}
_NOTHING_KNOWN = Entry("unknown", frozenset())


def _entry(table: dict[str, Any]) -> Entry:
    return Entry(table["returns"], frozenset(table.get("flags", ())))


@cache
def _generated() -> dict[str, list[str]]:
    return {name: row for row in rows("calls") for name in row[2:]}


@cache
def declared() -> dict[str, Entry]:
    """The functions of the data files. A name there also covers its aliases in the generated table."""
    listed: dict[str, Entry] = {}
    for library in libraries():
        for table in library.get("functions", ()):
            listed |= dict.fromkeys(table["names"], _entry(table))
        for verb, entry in ENTRY_OF_VERB.items():
            listed |= dict.fromkeys(library.get("calls", {}).get(verb, ()), entry)
    return {alias: entry for name, entry in listed.items() for alias in aliases(name)} | listed


@cache
def patterns() -> list[tuple[re.Pattern[str], Entry]]:
    """The names of the data files that have a `*`, which stands for any letters."""
    starred = (each for each in declared().items() if "*" in each[0])
    return [(re.compile(re.escape(name).replace(r"\*", r"\w*")), entry) for name, entry in starred]


def aliases(name: str) -> tuple[str, ...]:
    """Every canonical name of the same function or class, `name` among them: `tf.add` and `tf.math.add`."""
    row = _generated().get(name)
    return tuple(row[2:]) if row else (name,)


@cache
def lookup(name: str) -> Entry | None:
    """What calling the canonical `name` does, or None if that is not known."""
    entry = declared().get(name)
    if entry is None and (row := _generated().get(name)):
        entry = Entry(row[0], frozenset(row[1].split(",")) - {"-"})
    entry = entry or next((listed for pattern, listed in patterns() if pattern.fullmatch(name)), None)
    return None if entry == _NOTHING_KNOWN else entry


def returning(kind: str) -> set[str]:
    """The functions whose result is of this kind."""
    candidates = {*declared(), *(name for row in rows("calls") if row[0] == kind for name in row[2:])}
    return {name for name in candidates if (entry := lookup(name)) and entry.returns == kind}


def flagged(flag: str) -> set[str]:
    """The functions that have this flag."""
    candidates = {*declared(), *(name for row in rows("calls") if flag in row[1] for name in row[2:])}
    return {name for name in candidates if (entry := lookup(name)) and flag in entry.flags}


@cache
def members(key: str) -> dict[tuple[str, str], Entry]:
    """All "methods" or all "attributes", by their owner's kind and their name."""
    tables = (table for library in libraries() for table in library.get(key, ()))
    return {(kind, name): _entry(table) for table in tables for kind in table["of"] for name in table["names"]}


def method(kind: str, name: str) -> Entry | None:
    return members("methods").get((kind, name))


def attribute(kind: str, name: str) -> Entry | None:
    return members("attributes").get((kind, name))


@cache
def _methods_of_unknowns() -> dict[str, Entry]:
    listed = (pair for library in libraries() for pair in library.get("methods-of-unknowns", {}).items())
    return {name: members("methods")[kind, name] for kind, names in listed for name in names}


def method_of_unknown(name: str) -> Entry | None:
    """What a method of an object of unknown type does, if its result turns out to be run."""
    return _methods_of_unknowns().get(name)
