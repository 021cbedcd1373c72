"""The question that every rule asks: what happens again and again, on something that outlives the turn?"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from tfleaklint.analysis import unit_tests
from tfleaklint.analysis.interpreter.conditions import SetUp
from tfleaklint.analysis.interpreter.iteration import is_part_of_a_model
from tfleaklint.analysis.trace import (
    ITEMS,
    Branch,
    Call,
    Elsewhere,
    Event,
    EventKind,
    Guess,
    IfEager,
    Loop,
    Node,
    Region,
)
from tfleaklint.analysis.values import Container, Instance, Object, Tensor, Value, leaves, possible_leaves

SMALL_LOOP = 4
"""Loops of up to this many turns, in all, build too little to matter."""
HANDFUL = 10
LONGEST_HANDWRITTEN_LIST = 8


class Path(NamedTuple):
    """The regions between a loop and an event, innermost first."""

    region: Region
    outer: Path | None
    is_eager: bool


class Effect(NamedTuple):
    event: Event
    path: Path | None

    @property
    def regions(self) -> list[Region]:
        found, path = [], self.path
        while path is not None:
            found.append(path.region)
            path = path.outer
        return found[::-1]

    @property
    def is_optional(self) -> bool:
        return any(isinstance(region, Branch) and region.is_optional for region in self.regions)

    @property
    def calls(self) -> list[Call]:
        return [region for region in self.regions if isinstance(region, Call)]


class Turns(dict[Loop, "Turn"]):
    """Each loop's turn, worked out when it is first wanted."""

    def __missing__(self, loop: Loop) -> Turn:
        return Turn(loop, self)


class Turn:
    """What happens on every turn of a loop, or at least on some turns for ever."""

    def __init__(self, loop: Loop, turns: Turns) -> None:
        self.loop = loop
        self._turns = turns
        turns[loop] = self
        self._set_up = SetUp()
        self._effects: dict[EventKind, list[Effect]] = {}
        self._reused: set[Event] = set()
        self._guesses: dict[Guess, set[EventKind]] = {}
        if loop.repeats:
            self._collect()
        if self._guesses:
            self._keep_what_all_guesses_do()

    def _keep_what_all_guesses_do(self) -> None:
        guessed = {
            effect: [region for region in effect.regions if isinstance(region, Guess)]
            for effects in self._effects.values()
            for effect in effects
        }
        for effect, guesses in guessed.items():
            for guess in guesses:
                self._guesses[guess].add(effect.event.kind)
        # The rest is not certain, which leaves it free to cure a leak, but not to be one.
        for effect, guesses in guessed.items():
            kind = effect.event.kind
            if any(kind not in self._guesses.get(rival, ()) for guess in guesses for rival in guess.rivals):
                self._reused.add(effect.event)

    def _collect(self) -> None:
        loop = self.loop
        walked: set[int] = set()
        pending: list[tuple[Node, Path | None, bool]] = [(child, None, False) for child in reversed(loop.children)]
        while pending:
            node, path, reused = pending.pop()
            if node.leaves <= loop.start or type(node) is Elsewhere:
                continue
            if type(node) is Event:
                if path is not None and path.is_eager and node.kind in ("op", "variable"):
                    continue
                effect = Effect(node, path)
                if node.kind != "reset" or not any(getattr(each, "on_error", False) for each in effect.regions):
                    self._effects.setdefault(node.kind, []).append(effect)
                if reused:
                    self._reused.add(node)
            elif type(node) is Branch and node.condition and self._is_set_up(node, path):
                self._set_up.branches += [] if node.condition.is_in_doubt() else [node]
            elif isinstance(node, Region) and id(node.children) not in walked:
                walked.add(id(node.children))
                if type(node) is Guess:
                    self._guesses[node] = set()
                if node.children:
                    inner = Path(node, path, type(node) is IfEager or (path is not None and path.is_eager))
                    reused = reused or (type(node) is Call and node.reused)
                    pending += [(child, inner, reused) for child in reversed(node.children)]

    def _is_set_up(self, branch: Branch, path: Path | None) -> bool:
        if branch.condition is None:
            return False
        if branch.start > self.loop.start:
            return branch.condition.stops(branch, self.loop, self._set_up)
        # It belongs to a generator that was made before the loop, and is judged by the generator's own.
        while path is not None and not (isinstance(path.region, Call) and path.region.resumes):
            path = path.outer
        resumed = path.region.resumes if path and isinstance(path.region, Call) else None
        judge = self._turns[resumed] if resumed else self
        return branch.condition.stops(branch, judge.loop, judge._set_up)

    @property
    def outer(self) -> Turn | None:
        return self._turns[self.loop.parent] if self.loop.parent else None

    def effects(self, kind: EventKind) -> list[Effect]:
        return self._effects.get(kind, [])

    def events(self, kind: EventKind) -> Iterator[Event]:
        return (effect.event for effect in self.effects(kind))

    def certain(self, kind: EventKind) -> Iterator[Effect]:
        """Effects seen in this very context, as opposed to those assumed from an earlier call."""
        return (effect for effect in self.effects(kind) if effect.event not in self._reused)

    def outlives(self, born: int, effect: Effect | None = None) -> bool:
        """Whether something born then is still there on the next turn."""
        for call in effect.calls if effect else ():
            if call.resumes is not None and call.resumes.start < born < call.resumes.end:
                return False
        return born < self.loop.start or self._set_up.covers(born)

    def holders_of(self, held: Object) -> list[Container]:
        """One that is filled only after the loop gets the last turn's alone."""
        loop = self.loop
        return [each for each in held.holders if each.last_filled < loop.end or (each, ITEMS) in loop.writes]

    def keeper_of(self, held: Object) -> Container | None:
        """A container that outlives the turn, and keeps something made in it."""
        keepers = (holder for holder in self.holders_of(held) if self.outlives(holder.born) and not holder.shrinks)
        return next((holder for holder in keepers if not getattr(holder, "capped", False)), None)

    @cached_property
    def runs(self) -> bool:
        """Whether the turn runs a graph, trains or predicts, other than to load weights."""
        counts = self.loop.style in ("count", "while", "endless", "framework")
        ignored = set() if counts else {"loads"}
        if not counts and self.effects("op") and any(self._kept_parts()):
            ignored.add("perhaps")  # A method that is merely named like a run, in a loop that collects tensors.
        return any(ignored.isdisjoint(event.flags) for event in self.events("run"))

    @cached_property
    def builds_a_model(self) -> bool:
        """Whether the size of the model, rather than the length of the job, bounds the loop."""
        if self.loop.goes_over_model or self._sums_a_loss() or self._builds_pipelines():
            return True
        if self.loop.style in ("endless", "framework") or not self.makes_variables:
            return False
        only_initializes = all(event.flags & {"initializes", "loads"} for event in self.events("run"))
        return self.loop.stacks or any(isinstance(part, Instance) or only_initializes for part in self._kept_parts())

    def _builds_pipelines(self) -> bool:
        """Whether all that it runs are the initializers of new iterators, which it keeps for later."""
        if self.loop.style in ("endless", "framework") or not self.effects("run"):
            return False
        started = [run.starts for run in self.events("run")]
        if not all(each is not None and each.born > self.loop.start for each in started):
            return False
        kept = (part for write in self.loop.additions for part in possible_leaves(write.value))
        return any(part in started for part in kept)

    def _sums_a_loss(self) -> bool:
        """Whether it goes through a list to sum terms for later, and runs the graph only to get their constants."""
        loop = self.loop
        if not loop.sums or loop.style not in ("unknown", "literal"):
            return False
        fetched = [value for run in self.events("run") for _, value in run.arguments]
        trains = any(isinstance(value, Tensor) and value.kind == "operation" for value in fetched)
        is_unfed = all("unfed" in run.flags for run in self.events("run"))
        return is_unfed and not trains and not any(value in loop.sums for value in fetched)

    @cached_property
    def makes_variables(self) -> bool:
        return bool(self.effects("variable")) or any("variables" in op.flags for op in self.events("op"))

    def _kept_parts(self) -> Iterator[Value]:
        """The tensors, and objects that hold tensors, which each turn makes and adds to a collection for later."""
        for (holder, _), writes in self.loop.writes.items():
            if isinstance(holder, Container) and not holder.shrinks:
                for part in (leaf for write in writes if write.how == "add" for leaf in leaves(write.value)):
                    if (
                        part.born > self.loop.start
                        and isinstance(part, (Tensor, Instance))
                        and is_part_of_a_model(part)
                    ):
                        yield part

    @cached_property
    def is_run_loop(self) -> bool:
        return not self.builds_a_model and (self.runs or self.loop.style in ("endless", "framework"))

    @cached_property
    def does_eager_work(self) -> bool:
        return bool(self.effects("eager") or self.effects("traced call")) or self.runs

    @cached_property
    def is_coarse(self) -> bool:
        """Whether a turn is a pass over the data, a trial or a person's click, of which a job has hundreds at most."""
        if (
            self.loop.turn_kind in ("epoch", "trial", "fold", "checkpoint", "interaction")
            or self.loop.waits_for_a_person
            or (self.loop.pauses and self.loop.style not in ("endless", "while", "framework"))
        ):
            return True
        if any("whole" in run.flags for run in self.events("run")):
            return True
        work = (effect for kind in ("run", "traced call", "eager", "use") for effect in self.effects(kind))
        return any(isinstance(region, Loop) and _may_be_long(region) for effect in work for region in effect.regions)

    def times(self, effect: Effect) -> int | None:
        """How often an effect happens over the whole loop, if constants say."""
        total, leaves_from = self.loop.trips, effect.event.leaves
        for region in reversed(effect.regions):
            if total is not None and isinstance(region, Loop) and leaves_from > region.start:
                trips = self._trips_within_a_turn(region)
                total = None if trips is None else total * trips
            leaves_from = min(leaves_from, region.leaves)
        return total

    def _trips_within_a_turn(self, inner: Loop) -> int | None:
        if inner.goes_over_model:
            return 1
        if inner.trips is not None:
            return inner.trips or 1
        runs = any(inner.start < event.time < inner.end for event in self.events("run"))
        return None if runs and inner.style != "unknown" else 1

    def is_short_and_cleared(self, effect: Effect) -> bool:
        """Whether only a handful of turns pass before an outer loop drops all that they made."""
        outer, graph = self.loop.parent, effect.event.graph
        if outer is None or (self.times(effect) or HANDFUL + 1) > HANDFUL:
            return False
        is_fresh = graph is not None and graph.born > outer.start
        return is_fresh or (bool(self._turns[outer].effects("reset")) and (graph is None or graph.is_default))

    def is_frequent(self, effect: Effect, few: int = SMALL_LOOP) -> bool:
        times = self.times(effect)
        if self.loop.trips is not None and self.loop.trips <= 1:
            return False
        if self.loop.site.unit.is_test:
            is_long = (self.loop.trips or 0) > unit_tests.FEW_EXAMPLES and unit_tests.is_long(*self.loop.site)
            return is_long or self.loop.style == "endless"
        return times is None or times > few


def _may_be_long(loop: Loop) -> bool:
    return loop.repeats and not loop.goes_over_model and (loop.trips is None or loop.trips > HANDFUL)
