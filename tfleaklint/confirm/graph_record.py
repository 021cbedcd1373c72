"""One graph of the watched program: which line built each op, and what became of the op."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from tfleaklint.confirm.probe.graphs import MOST_USES
from tfleaklint.confirm.process_record import Process, Stack


@dataclass(eq=False, slots=True)
class Burst:
    """The ops that one thread built between two runs. Ids rise with time, so they serve as the graph's clock."""

    ops: list[Op] = field(default_factory=list)
    following: Burst | None = None
    inputs: set[int] = field(default_factory=set)
    """Those from outside the burst."""
    ended: bool = False
    has_variables: bool = False
    fetched_again_at: int = -1


@dataclass(eq=False, slots=True)
class Op:
    id: int
    inputs: tuple[int, ...]
    burst: Burst
    is_variable: bool
    builds_on: tuple[int, ...]
    """The inputs that it takes data from; none for a saver or a check, which touch every variable, wanted or not."""
    uses: int = 0
    """How many runs needed it, up to MOST_USES."""
    built_on_at: int = -1
    was_fetched: bool = False


@dataclass(eq=False, slots=True)
class Visit:
    """One pass of the program through a site."""

    time: float
    memory: int | None
    thread: int
    first_op: int
    runs_before: int
    """An index into the graph's runs."""
    ops: list[Op] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Site:
    """One stack that builds ops in one graph."""

    graph: GraphRecord
    stack_name: str
    stack: Stack
    turns: list[Visit] = field(default_factory=list)
    rounds: list[list[Visit]] = field(default_factory=list)
    """The turns, parted wherever the graph ran between two."""


class Runs(NamedTuple):
    thread: int
    place: int
    times: int


class GraphRecord:
    def __init__(self, process: Process) -> None:
        self.process = process
        self.ops: dict[int, Op] = {}
        self.sites: dict[str, Site] = {}
        self.runs: list[Runs] = []
        self.has_unknown_fetches = False
        self._newest_op = -1
        self._heirs: tuple[int, dict[Burst, int]] = 0, {}
        self._bursts: dict[int, Burst] = {}
        self._turns: dict[tuple[str, int], Visit] = {}
        self._ran_at: dict[int, int] = {}

    def begin_turn(self, site: Site, time: float, memory: int | None, thread: int, first_op: int) -> None:
        # The thread's own last turn counts, since the workers of a pool build side by side.
        previous = self._turns.get((site.stack_name, thread)) or (site.turns[-1] if site.turns else None)
        turn = self._turns[site.stack_name, thread] = Visit(time, memory, thread, first_op, len(self.runs))
        if previous is None or self._ran_since(previous, thread):
            site.rounds.append([])
        site.rounds[-1].append(turn)
        site.turns.append(turn)

    def _ran_since(self, turn: Visit, thread: int) -> bool:
        """A session that some other thread keeps running does not make turns of a model's layers."""
        return self._ran_at.get(thread, 0) > turn.runs_before or (bool(turn.ops) and turn.ops[-1].burst.ended)

    def add_op(self, thread: int, stack_name: str, op_id: int, role: str, data: list[int], control: list[int]) -> None:
        burst = self._open_burst(thread)
        builds_on = () if role == "upkeep" else tuple(data)
        op = self.ops[op_id] = Op(op_id, (*data, *control), burst, role == "variable", builds_on)
        self._newest_op = max(self._newest_op, op_id)
        burst.ops.append(op)
        burst.has_variables |= op.is_variable
        for input_id in op.inputs:
            source = self.ops.get(input_id)
            if source is None or source.burst is not burst:
                burst.inputs.add(input_id)
        for source in filter(None, map(self.ops.get, builds_on)):
            source.built_on_at = op_id
        if turn := self._turns.get((stack_name, thread)):
            turn.ops.append(op)

    def newest_heir(self, burst: Burst) -> int:
        """The newest op that rests on a variable of the burst, however indirectly; -1 if it has no variable."""
        if burst.has_variables and self._heirs[0] != len(self.ops):
            newest: dict[int, int] = {}
            by_burst: dict[Burst, int] = {}
            for op in reversed(self.ops.values()):
                heir = newest.get(op.id, op.id)
                for source in op.builds_on:
                    newest[source] = max(newest.get(source, -1), heir)
                if op.is_variable:
                    by_burst[op.burst] = max(by_burst.get(op.burst, -1), heir)
            self._heirs = len(self.ops), by_burst
        return self._heirs[1].get(burst, -1)

    def _open_burst(self, thread: int) -> Burst:
        last = self._bursts.get(thread)
        if last and not last.ended:
            return last
        burst = self._bursts[thread] = Burst()
        if last:
            last.following = burst
        return burst

    def add_runs(self, runs: Runs, fetches: list[int] | None) -> None:
        self.runs.append(runs)
        self._ran_at[runs.thread] = len(self.runs)
        if burst := self._bursts.get(runs.thread):
            burst.ended = True
        self.has_unknown_fetches |= fetches is None
        for op in filter(None, map(self.ops.get, fetches or ())):
            if op.was_fetched:
                op.burst.fetched_again_at = self._newest_op
            else:
                op.was_fetched = op.burst.ended = True  # Whichever thread built it.
        self._use(fetches or ())

    def _use(self, fetches: Iterable[int]) -> None:
        waiting = list(fetches)
        seen = set(waiting)
        while waiting:
            op = self.ops.get(waiting.pop())
            if op and op.uses < MOST_USES:
                op.uses += 1
                waiting += (source for source in op.inputs if source not in seen)
                seen.update(op.inputs)
