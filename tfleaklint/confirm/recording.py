"""Reads the probe's journal, as it grows, into an account of what the program has done."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tfleaklint.confirm.graph_record import GraphRecord, Runs, Site, Stack
from tfleaklint.confirm.places import Frame

_KERAS_FEATURES = ("models", "compiles", "clears")


class Count(NamedTuple):
    time: float
    memory: int | None
    value: int
    detail: int
    """Models: how many have died. Stages: iterators made so far. Elements: whether the source is surely endless."""


@dataclass(eq=False, slots=True)
class Tally:
    """How many things of one kind from one stack are held by one holder: Keras's state, a function, a cache."""

    kind: str
    process: int
    stack: Stack
    counts: list[Count] = field(default_factory=list)


class Recording:
    def __init__(self, journal: Path, renamed: Mapping[str, str]) -> None:
        """`renamed` gives the notebook behind each script that stands in for one."""
        self._journal = journal
        self._renamed = renamed
        self._offset = 0
        self._stacks: dict[str, Stack] = {}
        self.graphs: dict[tuple[int, int], GraphRecord] = {}
        self.sites: list[Site] = []
        self.tallies: dict[tuple[str, int, str, str], Tally] = {}
        self.hits: defaultdict[int, list[float]] = defaultdict(list)
        self.starts: defaultdict[int, list[float]] = defaultdict(list)
        """The hits that began their statement, as those of a comprehension within it do not."""
        self.refusals: dict[str, str] = {}
        self.exhausted: set[Stack] = set()
        self.loaded: set[str] = set()
        self.patched: set[str] = set()
        self.broken: dict[str, str] = {}
        self.probe_started = False
        self.tensorflow: str | None = None
        self.imported_at: float | None = None
        self.exited_at: float | None = None
        self.graph_runs = 0

    def catch_up(self) -> None:
        with self._journal.open("rb") as file:
            file.seek(self._offset)
            news = file.read()
        whole = news[: news.rfind(b"\n") + 1]
        self._offset += len(whole)
        for line in whole.splitlines():
            try:
                kind, process, time, *fields = json.loads(line)
            except ValueError:  # A process was killed, or the disk filled, in mid-line.
                continue
            self._apply(kind, process, time, fields)

    def _apply(self, kind: Any, process: int, time: float, fields: list[Any]) -> None:
        match kind, *fields:
            case "op", graph, *op:
                self._graph(process, graph).add_op(*op)
            case "turn", graph, thread, stack, first_op, memory:
                site = self._site(self._graph(process, graph), stack)
                site.graph.begin_turn(site, time, memory, thread, first_op)
            case "runs", graph, thread, place, times, fetches:
                self._graph(process, graph).add_runs(Runs(thread, place, times), fetches)
                self.graph_runs += times
            case "hit", statement, is_start:
                self.hits[statement].append(time)
                if is_start:
                    self.starts[statement].append(time)
            case "stack", name, frames, *traits:
                self._stacks[name] = Stack(tuple(Frame(self._path(path), line) for path, line in frames), *traits)
            case "count", what, stack, holder, value, detail, memory:
                tally = self.tallies.setdefault(
                    (what, process, stack, holder), Tally(what, process, self._stack(stack))
                )
                tally.counts.append(Count(time, memory, value, detail))
            case "finalized", stack, str(refusal):
                self.refusals[stack] = refusal
            case "exhausted", stack, _:
                self.exhausted.add(self._stack(stack))
            case "loaded", path:
                self.loaded.add(self._path(path))
            case "patched", feature:
                self.patched.add(feature)
            case "broken", feature, cause:
                self.broken.setdefault(feature, cause)
            case "tensorflow", version if self.tensorflow is None:
                self.tensorflow, self.imported_at = version, time
            case ("hello",):
                self.probe_started = True
            case ("exit",):
                self.exited_at = time

    def _path(self, path: str) -> str:
        return self._renamed.get(path, path)

    def _stack(self, name: str) -> Stack:
        return self._stacks.get(name, Stack(()))

    def _graph(self, process: int, token: int) -> GraphRecord:
        if (process, token) not in self.graphs:
            self.graphs[process, token] = GraphRecord(process)
        return self.graphs[process, token]

    def _site(self, graph: GraphRecord, stack: str) -> Site:
        if stack not in graph.sites:
            graph.sites[stack] = Site(graph, stack, self._stack(stack))
            self.sites.append(graph.sites[stack])
        return graph.sites[stack]

    def unknown_internals(self, *features: str) -> str | None:
        """Why the probe cannot watch these features of the TensorFlow that was imported."""
        for feature in features:
            cause = self.broken.get(feature)
            expected = "keras" in self.patched if feature in _KERAS_FEATURES else self.tensorflow is not None
            if cause is None and expected and feature not in self.patched:
                cause = "their module was never imported"
            if cause is not None:
                version = f"TensorFlow {self.tensorflow}" if self.tensorflow else "this TensorFlow"
                return f"the probe does not know the internals of {version}: it cannot watch {feature} ({cause})"
        return None
