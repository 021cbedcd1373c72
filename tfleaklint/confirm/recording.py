"""Turns the probe's events into an account of what the program has done."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tfleaklint.confirm.graph_record import GraphRecord, Runs, Site
from tfleaklint.confirm.journals import Journals
from tfleaklint.confirm.places import Frame, Lines
from tfleaklint.confirm.process_record import Holder, Inspection, LoopRecord, Process, Reading, Stack

_KERAS_FEATURES = ("models", "compiles", "clears")
_MOST_ENDED = 64
"""Of the processes that have ended, so many are remembered: a pool may start new ones for hours."""
_MOST_OPS = 400_000
_MOST_WRITTEN = 1000
_GRAPH_EVENTS = ("op", "visit", "runs")


class Count(NamedTuple):
    time: float
    memory: int | None
    value: int
    detail: float
    """Models: how many have died. Stages: iterators made so far. Elements: bytes. Traces and functions: seconds."""


@dataclass(eq=False, slots=True)
class Tally:
    """How many things of one kind from one stack are held by one keeper: Keras's state, a function, a cache."""

    kind: str
    process: Process
    stack: Stack
    counts: list[Count] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Cache:
    process: Process
    stack: Stack
    made_at: float
    length: int
    """As `Dataset.cardinality` gives it: -1 if endless, and -2 if unknown."""
    element_bytes: int | None
    is_exhausted: bool = False


class Recording:
    def __init__(self, journals: Path, renamed: Mapping[str, str]) -> None:
        """`renamed` gives the notebook behind each script that stands in for one."""
        self._journals = Journals(journals)
        self._renamed = renamed
        self._stacks: dict[str, Stack] = {}
        self._named_by: dict[Process, list[str]] = {}
        self._ops = 0
        self._forgotten_hits: Counter[int] = Counter()
        self.running: dict[int, Process] = {}
        """By id, those that have not been seen to be gone."""
        self.processes: list[Process] = []
        self.graphs: dict[tuple[Process, int], GraphRecord] = {}
        self.sites: list[Site] = []
        self.tallies: dict[tuple[str, Process, Stack, str], Tally] = {}
        self.caches: dict[tuple[Process, Stack], Cache] = {}
        self.refusals: dict[Stack, str] = {}
        self.sources: dict[str, str] = {}
        self.loaded: set[str] = set()
        self.written: set[str] = set()
        self.patched: set[str] = set()
        self.broken: dict[str, str] = {}
        self.stops: list[tuple[str, int]] = []
        """For each process that obeyed the order to stop: when it did, and with how many files open."""
        self.tensorflow: str | None = None
        self.graph_runs = 0

    @property
    def loops(self) -> list[LoopRecord]:
        return [loop for process in self.processes for loop in process.loops.values() if loop.readings]

    def executions(self, statement: int) -> int:
        return self._forgotten_hits[statement] + sum(len(each.hits.get(statement, ())) for each in self.processes)

    def catch_up(self, is_alive: Callable[[int], bool] = lambda _: True) -> None:
        gone = [pid for pid in self.running if not is_alive(pid)]
        events = list(self._journals.news())
        # A forked child uses the names that its parent gave to stacks.
        for _, (kind, _, *fields) in events:
            if kind == "stack":
                self._name_stack(*fields)
        for pid, (kind, time, *fields) in events:
            if kind == "hello" or pid not in self.running:
                self.running[pid] = Process(pid, time, time)
                self.processes.append(self.running[pid])
            self.running[pid].heard_at = time
            self._apply(kind, self.running[pid], time, fields)
        for pid in gone:
            del self.running[pid]
            self._journals.discard(pid)
        if len(self.processes) - len(self.running) > 2 * _MOST_ENDED:
            self._forget_the_briefest()

    def wind_up(self) -> None:
        """What the program does once it is told to stop is no evidence, but how it ended is of interest."""
        for _, (kind, _, *fields) in self._journals.news():
            if kind in ("stopped", "wrote"):
                self._apply_to_whole(kind, fields)

    def _name_stack(self, name: str, frames: list[tuple[str, int]], *traits: bool) -> None:
        self._stacks[name] = Stack(tuple(Frame(self._path(path), line) for path, line in frames), *traits)

    def _apply(self, kind: Any, process: Process, time: float, fields: list[Any]) -> None:
        if kind in _GRAPH_EVENTS:
            self._apply_to_graph(kind, process, time, fields)
            return
        match kind, *fields:
            case "reading", number, *reading if number in process.loops:
                loop = process.loops[number]
                loop.readings.append(Reading(time, *reading))
                loop.turns = reading[0]
            case "hit", statement, is_start:
                process.hits[statement].append(time)
                if is_start:
                    process.starts[statement].append(time)
            case "took", statement, wall, _:
                process.timings[statement].append(wall)
            case "count", what, name, keeper, value, detail, memory:
                stack = self._stack(name)
                tally = self.tallies.setdefault((what, process, stack, keeper), Tally(what, process, stack))
                tally.counts.append(Count(time, memory, value, detail))
            case "loop", number, what, name, *ends if (stack := self._stack(name)).frames:
                path, line = stack.frames[-1]
                lines = Lines(path, min(ends) or line, max(ends) or line)
                process.loops[number] = LoopRecord(process, what, stack, lines)
            case "inspection", number, first, metered_from, last, lines, signs, holders if number in process.loops:
                ledger = [(self._stack(name), sums) for name, sums in lines]
                inspection = Inspection(first, metered_from, last, ledger, signs, [Holder(**each) for each in holders])
                process.loops[number].inspections.append(inspection)
            case "added", number, holder, name if number in process.loops:
                process.loops[number].added[holder] = self._stack(name)
            case "turns", totals:
                for number, turns in totals:
                    if number in process.loops:
                        process.loops[number].turns = turns
            case "pulse", cpu, resident:
                process.cpu = cpu
                if resident is not None:
                    process.pulses.append((time, resident))
            case "cache", name, length, size:
                self.caches[process, self._stack(name)] = Cache(process, self._stack(name), time, length, size)
            case "exhausted", name if (process, self._stack(name)) in self.caches:
                self.caches[process, self._stack(name)].is_exhausted = True
            case "stack", name, *_:
                self._named_by.setdefault(process, []).append(name)
            case "tensorflow", version:
                self.tensorflow, process.has_tensorflow = self.tensorflow or version, True
            case ("full",):
                process.is_full = True
            case ("exit",):
                process.exited_at = time
            case _:
                self._apply_to_whole(kind, fields)

    def _apply_to_whole(self, kind: Any, fields: list[Any]) -> None:
        match kind, *fields:
            case "finalized", name, str(refusal):
                self.refusals[self._stack(name)] = refusal
            case "source", path, text:
                self.sources[path] = text
            case "loaded", path:
                self.loaded.add(self._path(path))
            case "wrote", path if len(self.written) < _MOST_WRITTEN:
                self.written.add(path)
            case "stopped", how, open_files:
                self.stops.append((how, open_files))
            case "patched", feature:
                self.patched.add(feature)
            case "broken", feature, cause:
                self.broken.setdefault(feature, cause)

    def _apply_to_graph(self, kind: Any, process: Process, time: float, fields: list[Any]) -> None:
        token, thread, *rest = fields
        self.graph_runs += rest[1] if kind == "runs" else 0
        if self._ops >= _MOST_OPS:
            process.is_full = True
            return
        if (process, token) not in self.graphs:
            self.graphs[process, token] = GraphRecord(process)
        graph = self.graphs[process, token]
        match kind, *rest:
            case "op", *op:
                self._ops += 1
                graph.add_op(thread, *op)
            case "visit", name, first_op, memory:
                if name not in graph.sites:
                    graph.sites[name] = Site(graph, name, self._stack(name))
                    self.sites.append(graph.sites[name])
                graph.begin_turn(graph.sites[name], time, memory, thread, first_op)
            case "runs", place, times, fetches:
                graph.add_runs(Runs(thread, place, times), fetches)

    def _forget_the_briefest(self) -> None:
        running = set(self.running.values())
        ended = sorted((each for each in self.processes if each not in running), key=lambda each: each.began - each.end)
        forgotten = set(ended[_MOST_ENDED:])
        for process in forgotten:
            self._forgotten_hits.update({statement: len(hits) for statement, hits in process.hits.items()})
            for name in self._named_by.pop(process, ()):
                self._stacks.pop(name, None)
        self.processes = [each for each in self.processes if each not in forgotten]
        self.graphs = {key: graph for key, graph in self.graphs.items() if graph.process not in forgotten}
        self.sites = [site for site in self.sites if site.graph.process not in forgotten]
        self.tallies = {key: tally for key, tally in self.tallies.items() if tally.process not in forgotten}
        self.caches = {key: cache for key, cache in self.caches.items() if cache.process not in forgotten}
        self._ops = sum(len(graph.ops) for graph in self.graphs.values())

    def _path(self, path: str) -> str:
        return self._renamed.get(path, path)

    def _stack(self, name: str) -> Stack:
        return self._stacks.get(name, Stack(()))

    def unknown_internals(self, features: Iterable[str]) -> str | None:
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
