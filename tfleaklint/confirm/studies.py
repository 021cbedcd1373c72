"""Each loop that the program was in, with its trend and the causes of its growth."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from tfleaklint.confirm.bounds import Uses, uses_of
from tfleaklint.confirm.causes import Cause, causes_of
from tfleaklint.confirm.machine import machine_memory
from tfleaklint.confirm.places import Frame, Lines, Places
from tfleaklint.confirm.process_record import LoopRecord, Process, Stack
from tfleaklint.confirm.recording import Recording
from tfleaklint.confirm.thresholds import FLAGGED, UNFLAGGED, is_long_enough
from tfleaklint.confirm.trends import trend_of

_FEW_LARGE_TURNS, _LARGE_BYTES = 8, 1 << 20
_IN_STEP = 1.1
_NEVER_WANTED = ("seeds", "py_functions", "generators", "tape", "trace", "threads", "functions", "cleared models")
_TURN_NOUNS = {"loop": "turn", "calls": "call", "batches": "batch", "epochs": "epoch"}


class Study:
    def __init__(self, loop: LoopRecord, recording: Recording, places: Places) -> None:
        self.loop, self._recording, self._places = loop, recording, places
        self.trend = trend_of(list(loop.readings))
        self._statement = places.loop_statement(loop.lines) if loop.kind == "loop" else None
        self._function = places.definition(loop.stack.frames[-1]) if loop.kind == "calls" else None

    @cached_property
    def causes(self) -> list[Cause]:
        return causes_of(self.loop, self.trend, self._recording) if self.trend.grows else []

    @property
    def head(self) -> Frame:
        node = self._statement or self._function
        return Frame(self.loop.lines.path, node.lineno if node else self.loop.lines.first)

    @cached_property
    def extent(self) -> Lines:
        """The lines that a turn runs, or from which it is started."""
        if node := self._statement or self._function:
            return Lines(self.head.path, node.lineno, node.end_lineno or node.lineno)
        if self._is_script:
            return Lines(self.head.path, 0, 1 << 30)
        return self._places.statement(self.head)

    @property
    def _is_script(self) -> bool:
        """Streamlit runs a whole file again."""
        return self.loop.kind == "calls" and self._function is None and self.loop.lines.first <= 1

    @property
    def noun(self) -> str:
        return "run" if self._is_script else _TURN_NOUNS[self.loop.kind]

    @property
    def name(self) -> str:
        """Goes after "a turn of"."""
        where = self._places.name(self.head)
        if self.loop.kind == "loop":
            return f"the loop at {where}"
        if self._is_script:
            return where.rpartition(":")[0]
        return f"`{self._function.name}` at {where}" if self._function else f"the call at {where}"

    @property
    def keys(self) -> frozenset[tuple[str, ...]]:
        """The same loop has one of these in common after a fix has moved its lines, or changed its header."""
        path, scope = self.head.path, self._places.scope(self.head)
        tree = self._places.source(path).tree
        keys: set[tuple[str, ...]] = {
            (path, scope, self.loop.kind, "" if self._is_script else self._places.quote(self.head))
        }
        if self._statement:
            loops = sorted(
                node.lineno for node in ast.walk(tree) if isinstance(node, ast.For | ast.AsyncFor | ast.While)
            )
            keys.add((path, scope, f"{loops.index(self.head.line)} of {len(loops)}"))
        return frozenset(keys)

    def holds(self, stack: Stack) -> bool:
        return self.extent.is_on(stack.frames)

    @property
    def is_comprehension(self) -> bool:
        return self.loop.kind == "loop" and self._statement is None

    @property
    def is_long_enough(self) -> bool:
        """To blame a line that no rule has flagged."""
        turns = self.trend.turns
        return turns >= UNFLAGGED or (turns >= _FEW_LARGE_TURNS and self.trend.rate >= _LARGE_BYTES)

    @property
    def is_decisive(self) -> bool:
        """More turns would say no more."""
        first, last = self.trend.readings[0], self.trend.readings[-1]
        seconds = min(last.time - first.time, 2 * (last.wall - first.wall))  # The probe's own time warms nothing up.
        if not is_long_enough(last.turn, seconds, self.trend.rise) or (last.turn < UNFLAGGED and not self.trend.grows):
            return False
        is_dangerous = self.trend.level(last) - self.trend.level(first) > machine_memory().free / 3
        return is_dangerous or not any(self._may_level_off(cause) for cause in self.causes)

    def is_bounded(self, cause: Cause) -> bool:
        """Its container has a capacity, and will fit."""
        holder = cause.holder
        if not holder or not holder.capacity or not holder.elements:
            return False
        return holder.capacity * holder.bytes / holder.elements < machine_memory().total

    def is_wanted(self, cause: Cause) -> bool:
        """The program collects it on purpose: it is what a comprehension makes, or what a loop left for later."""
        if cause.kind in _NEVER_WANTED or (cause.kind == "variables made" and not self._keeps_variables):
            return False
        if self.is_comprehension:
            return cause.holder is None
        return self._is_over and (cause.holder is None or self._uses(cause).is_read_later)

    @property
    def is_set_up(self) -> bool:
        return bool(self.causes) and all(map(self.is_wanted, self.causes))

    @property
    def _keeps_variables(self) -> bool:
        return any("variables" in each.signs for each in self.loop.inspections[-1:])

    @property
    def _is_over(self) -> bool:
        """The program went on to other work."""
        process, ended = self.loop.process, self.trend.readings[-1].time
        later = [each for each in process.loops.values() if each.readings and each.readings[0].time > ended]
        if any(each.turns >= UNFLAGGED and each.seconds >= self.loop.seconds / 10 for each in later):
            return True
        is_busy = self.loop.kind == "loop" and self._is_left(process)
        return is_busy and process.end - ended >= self.loop.seconds * (0.5 if later else 2) + 3 * self.trend.seconds

    def _is_left(self, process: Process) -> bool:
        """Readings come ever more rarely, but a loop that has ended does not go on counting."""
        return process.exited_at is not None or process.end - self.trend.readings[-1].time > 1

    def _may_level_off(self, cause: Cause) -> bool:
        if cause.holder is None:
            return self.is_comprehension or (cause.kind == "variables made" and self._keeps_variables)
        uses = self._uses(cause)
        has_an_end = self.loop.kind == "loop" and not self._is_endless
        return self.is_bounded(cause) or uses.may_be_emptied or (uses.is_read_later and has_an_end)

    @property
    def _is_endless(self) -> bool:
        loop = self._statement
        is_true = isinstance(loop, ast.While) and isinstance(loop.test, ast.Constant)
        return is_true and loop is not None and not any(isinstance(n, ast.Break | ast.Return) for n in ast.walk(loop))

    def _uses(self, cause: Cause) -> Uses:
        assert cause.holder
        paths = [frame.path for stack in (self.loop.stack, *cause.stacks) for frame in stack.frames]
        return uses_of(cause.holder.name, self.extent, paths, self._places)


class Studies:
    def __init__(self, recording: Recording, places: Places) -> None:
        self._recording, self._places = recording, places
        self._known: dict[LoopRecord, tuple[tuple[int, ...], Study]] = {}

    def __iter__(self) -> Iterator[Study]:
        return (study for _, study in self._known.values())

    def refresh(self) -> None:
        self._places.texts.update(self._recording.sources)
        known, self._known = self._known, {}
        for loop in self._recording.loops:
            version = len(loop.readings), len(loop.inspections), len(loop.added)
            is_current = loop in known and known[loop][0] == version
            self._known[loop] = known[loop] if is_current else (version, Study(loop, self._recording, self._places))

    def around(self, stack: Stack, process: Process | None = None) -> list[Study]:
        """The loops, of three turns or more, whose turns run this line."""
        found = (each for each in self if each.trend.turns >= FLAGGED and each.holds(stack))
        return [each for each in found if process in (None, each.loop.process)]

    def main(self) -> Study | None:
        """Of the loops that the program spent most time in, the outermost that had turns enough."""
        working = [each for each in self if not each.is_set_up]
        if not any(each.trend.turns >= UNFLAGGED for each in working):
            working = list(self)
        longest = max((each.loop.seconds for each in working), default=0.0)
        lasting = [each for each in working if each.loop.seconds >= 0.6 * longest]
        enough = [each for each in lasting if each.trend.turns >= UNFLAGGED]
        if enough:
            least = min(each.trend.turns for each in enough)
            return max((each for each in enough if each.trend.turns <= 1.2 * least), key=_familiarity)
        return max(lasting, key=lambda each: (each.trend.turns, _familiarity(each)), default=None)


def fittest(found: Iterable[tuple[Study, Cause]]) -> tuple[Study, Cause] | None:
    """Loops within loops see the same growth. It belongs to the innermost on most of whose turns it happens."""

    def fitness(entry: tuple[Study, Cause]) -> tuple[object, ...]:
        study, cause = entry
        trend, is_named = study.trend, cause.stack != study.loop.stack or cause.kind != "unknown"
        is_even = trend.is_even and not study.is_comprehension
        # Of two views of one loop, which differ by a turn, the one that the user would name.
        weight = (0.8 if study.loop.kind == "calls" else 1) * 0.95 ** len(study.loop.stack.frames)
        return is_named, study.holds(cause.stack), is_even, weight * (trend.turns if is_even else 1 / trend.turns)

    return max(found, key=fitness, default=None)


def in_step(studies: Sequence[Study], start: float, end: float, turns: int) -> Study | None:
    """The loop that comes nearest to having had so many turns between two moments."""
    # Whole turns, since how far a turn had come at a moment depends on the machine's load.
    seen = {each: int(each.trend.at(end)[0]) - int(each.trend.at(start)[0]) for each in studies}
    turned = {each: count / max(turns, 1) for each, count in seen.items() if count > 0}
    misses = {each: max(ratio, 1 / ratio) for each, ratio in turned.items()}
    # A loop and the generator that feeds it turn together.
    alike = [each for each, miss in misses.items() if miss <= _IN_STEP * min(misses.values())]
    return max(alike or studies, key=_familiarity, default=None)


def _familiarity(study: Study) -> tuple[bool, bool, int]:
    return not study.is_comprehension, study.loop.kind != "calls", -len(study.loop.stack.frames)
