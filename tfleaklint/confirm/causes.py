"""Shares out a loop's growth among the lines that cause it, and says what holds each share."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from tfleaklint.confirm.count_growth import rises
from tfleaklint.confirm.places import Frame
from tfleaklint.confirm.process_record import Holder, Inspection, LoopRecord, Stack
from tfleaklint.confirm.recording import Recording, Tally
from tfleaklint.confirm.thresholds import FLAGGED
from tfleaklint.confirm.trends import Trend

_SHARE = 0.25
# A model explains the compilations and traces that come with it, and not the other way round.
_COUNTS = ("models", "compiles", "sessions", "functions", "traces", "stages")
_STATES = ("trace", "tape")
_SIGNS = ("seeds", "py_functions", "threads", "variables made", "traces", "nodes")
_BYPRODUCTS = ("variables made", "traces", "nodes")


@dataclass(frozen=True, slots=True)
class Cause:
    kind: str
    """A kind of container, a count, state or sign of the probe's, `cache`, or `unknown`."""
    stack: Stack
    """Where the user should look."""
    rate: float
    holder: Holder | None = None
    added_at: Stack | None = None
    made_at: Stack | None = None
    related: tuple[Stack, ...] = ()
    """Other lines whose findings this growth bears out."""

    def is_worth_a_finding(self, trend: Trend) -> bool:
        """Of its own. Keras keeps a few kilobytes of most calls, for a while."""
        return trend.matters(self.rate if self.holder else self.rate / 2, explained=self.kind != "unknown")

    @property
    def stacks(self) -> list[Stack]:
        return [stack for stack in (self.stack, self.added_at, self.made_at, *self.related) if stack]


def causes_of(loop: LoopRecord, trend: Trend, recording: Recording) -> list[Cause]:
    return list(_Inquiry(loop, trend, recording).causes())


class _Inquiry:
    def __init__(self, loop: LoopRecord, trend: Trend, recording: Recording) -> None:
        self._loop, self._trend, self._recording = loop, trend, recording
        self._looks = [each for each in loop.inspections if each.last > trend.warm_up][-2:] or loop.inspections[-1:]
        self._ledger = _ledger(self._looks, "resident" if trend.meter == "resident" else "level")
        self._active = [tally for tally in recording.tallies.values() if self._is_active(tally)]
        self._holders = list(_lasting_holders(self._looks))

    def causes(self) -> Iterator[Cause]:
        left = self._trend.rate
        large = [
            (holder, rate)
            for holder, rate in self._holders
            if (holder.models and holder.elements > 0) or (self._is_share(rate) and self._matters(rate))
        ]
        for position, (holder, rate) in enumerate(large):
            if self._is_share(left):
                most = max(
                    left - sum(other for _, other in large[position + 1 :] if not holder.models), min(rate, left)
                )
                # The census sees only part of an object that has native memory behind it.
                rate = most if holder.models or rate > (0.6 if holder.foreign else 0.85) * most else rate
                yield self._held(holder, rate)
                left -= rate
        if self._is_share(left, 0.15) and self._matters(left) and not self._is_refilling():
            yield from self._unheld(left)

    def _is_refilling(self) -> bool:
        """A container that was emptied during the watch holds as much again as all that seems to have stayed."""
        lasting = {holder.name for holder, _ in self._holders}
        others = (each for look in self._looks[-1:] for each in look.holders if each.name not in lasting)
        return any(
            each.elements > 0 and each.bytes / each.elements * (each.length or 0) > self._trend.rise / 2
            for each in others
        )

    def _is_share(self, rate: float, share: float = 0.1) -> bool:
        return rate >= share * self._trend.rate

    def _matters(self, rate: float) -> bool:
        return self._trend.matters(rate, explained=True)

    def _is_active(self, tally: Tally) -> bool:
        start, end = self._trend.judged[0].time, self._trend.judged[-1].time
        is_ours = tally.process is self._loop.process and tally.kind in _COUNTS
        return is_ours and tally.counts[0].time <= end and tally.counts[-1].time >= start

    def _rising(self, kind: str) -> Tally | None:
        """The tally of this kind that set most new highs, if it did so through both halves of the judged turns."""
        judged = self._trend.judged
        start, middle, end = (judged[index].time for index in (0, len(judged) // 2, -1))
        best, most = None, 0
        for tally in self._active:
            if tally.kind == kind and tally.stack.frames:
                times = [count.time for count in rises(tally.counts)[1:] if start <= count.time <= end]
                if len(times) > most and times[0] <= middle <= times[-1]:
                    best, most = tally, len(times)
        return best

    def _counted_stacks(self) -> tuple[Stack, ...]:
        return tuple({tally.stack for tally in self._active})

    def _held(self, holder: Holder, rate: float) -> Cause:
        added_at = self._loop.added.get(holder.name)
        is_own = added_at is not None and self._level_of(added_at.frames) >= rate / 2
        made_at = self._line(rate, added_at.frames if added_at and is_own else ())
        cause = Cause(holder.kind, added_at or made_at or self._loop.stack, rate, holder, added_at, made_at)
        if holder.models and (made := next((tally for tally in self._active if tally.kind == "models"), None)):
            return replace(cause, stack=made.stack, related=self._counted_stacks())
        return replace(cause, related=self._counted_stacks()) if holder.foreign else cause

    def _line(self, rate: float, within: tuple[Frame, ...] = ()) -> Stack | None:
        """The line on which so much stays, found call by call. Others may allocate more, which a later line frees."""
        levels: dict[tuple[Frame, ...], float] = defaultdict(float)
        for stack, sums in self._ledger.items():
            if stack.frames[: len(within)] == within:
                levels[stack.frames[: len(within) + 1]] += sums["level"]
        freeing = sorted(level for level in levels.values() if level < -_SHARE * rate)
        levels.pop((), None)
        for freed in freeing:
            twin = min(levels, key=lambda frames: abs(levels[frames] + freed), default=())
            if twin and abs(levels[twin] + freed) < _SHARE * rate:
                del levels[twin]
        enough = [frames for frames in levels if levels[frames] >= _SHARE * rate]
        best = min(enough, key=lambda frames: max(levels[frames] / rate, rate / levels[frames]), default=None)
        if best is None:
            return None
        deeper = self._line(rate, best) if best != within else None
        return deeper or next(each for each in self._ledger if each.frames[: len(best)] == best)._replace(frames=best)

    def _unheld(self, rate: float) -> Iterator[Cause]:
        """Growth that none of the program's names accounts for."""
        line = self._line(rate)
        # What a list gains may be small itself, and make each turn cost more.
        hints = [each for each, _ in self._holders if each.foreign and each.name in self._loop.added]
        hinted = tuple(self._loop.added[each.name] for each in hints)
        related = (*self._counted_stacks(), *hinted, *self._lines_with_share(rate))
        signs = {name for look in self._looks[-1:] for name in look.signs}
        if state := next((name for name in _STATES if name in signs), None):
            shares = [stack for stack, sums in self._ledger.items() if stack.frames and sums["level"] >= _SHARE * rate]
            yield Cause(state, self._call_behind(shares) or line or self._loop.stack, rate, related=related)
        elif "nodes" in signs and self._graph_grows() and not any(map(self._rising, ("models", "compiles"))):
            # A session keeps an executor for each new fetch, so most of the bytes are on another line.
            builders = [stack for stack, sums in self._ledger.items() if sums["nodes"] > 0]
            yield Cause("nodes", (builders or [self._loop.stack])[0], rate, related=(*builders, *related))
        elif self._is_tensorflows(rate, line) and (found := self._of_tensorflow(rate, signs)):
            taken = {cause.stack.frames for cause in found[1:]}
            yield replace(found[0], related=tuple(stack for stack in related if stack.frames not in taken))
            yield from found[1:]
        elif cache := self._filling_cache(rate):
            yield Cause("cache", cache, rate)
        elif hint := next((each for each in hints if line and self._is_behind(each, line)), None):
            added_at = self._loop.added[hint.name]
            yield Cause(hint.kind, added_at, rate, hint, added_at, line, related)
        else:
            yield Cause("unknown", line or self._loop.stack, rate, related=(*hinted, *self._lines_with_share(rate)))

    def _call_behind(self, stacks: Sequence[Stack]) -> Stack | None:
        """The call in the loop's body that leads to all of these."""
        alike = takewhile(lambda frames: len(set(frames)) == 1, zip(*(each.frames for each in stacks), strict=False))
        frames = tuple(frames[0] for frames in alike)
        is_in_body = frames and frames != self._loop.stack.frames[: len(frames)]
        return stacks[0]._replace(frames=frames) if is_in_body else None

    def _is_behind(self, holder: Holder, line: Stack) -> bool:
        """The line that adds to it also allocates, or holds code that does."""
        return self._loop.added[holder.name].frames[-1:] == line.frames[-1:]

    def _lines_with_share(self, rate: float) -> tuple[Stack, ...]:
        freed = sum(min(sums["level"], 0) for sums in self._ledger.values())
        return tuple(stack for stack, sums in self._ledger.items() if sums["level"] + freed >= _SHARE * rate)

    def _filling_cache(self, rate: float) -> Stack | None:
        start = self._trend.judged[0].time
        for (process, stack), cache in self._recording.caches.items():
            if process is self._loop.process and cache.made_at < self._trend.judged[-1].time:
                tallies = (t for t in self._recording.tallies.values() if t.kind == "elements" and t.stack == stack)
                late = [count for tally in tallies if tally.process is process for count in tally.counts]
                late = [count for count in late if count.time >= start]
                added = (late[-1].value - late[0].value) * late[-1].detail if late else 0
                # A cache whose size is known beforehand is not metered.
                whole = max(cache.length, 0) * (cache.element_bytes or 0)
                if max(added, whole) >= _SHARE * self._trend.rise * rate / self._trend.rate:
                    return stack
        return None

    def _is_tensorflows(self, rate: float, line: Stack | None) -> bool:
        """Not if a line that shows no sign of TensorFlow's accounts for it all."""
        if (sessions := self._rising("sessions")) and self._matters(self._level_of(sessions.stack.frames)):
            return True  # A session takes most of its memory on the line that first runs it.
        if self._kept_generators():
            return True  # What a generator refers to is allocated on any line.
        counted = self._counted_stacks()
        signed = {s for s, sums in self._ledger.items() if any(sums[name] > 0 for name in _SIGNS) or _is_in(s, counted)}
        net = sum(sums["level"] for stack, sums in self._ledger.items() if stack in signed or sums["level"] < 0)
        return line is None or line in signed or net >= _SHARE * rate

    def _of_tensorflow(self, rate: float, signs: set[str]) -> list[Cause]:
        """The first takes what the others' own lines do not account for."""
        counted = list(self._by_count(rate))
        # Variables and traces come with a model, and a trace with its function, on whichever line.
        wanted = [name for name in _SIGNS[:-1] if name in signs and not (counted and name in _BYPRODUCTS)]
        signed = [
            Cause(sign, stack, rate)
            for stack, sums in sorted(self._ledger.items(), key=lambda entry: -entry[1]["level"])
            if stack.frames and (sign := next((name for name in wanted if sums[name] > 0), ""))
        ]
        by_line: dict[tuple[Frame, ...], Cause] = {}
        for cause in (*counted, *signed):
            by_line.setdefault(cause.stack.frames, cause)
        by_line.update((stack.frames, Cause("generators", stack, rate)) for stack in self._kept_generators())
        if not by_line:
            return []
        lead, *rest = by_line.values()
        levels = {frames: max(self._level_of(frames), 0) for frames in by_line}
        scale = min(rate / (sum(levels.values()) or rate), 1)
        rest = [replace(each, rate=levels[each.stack.frames] * scale) for each in rest]
        rest = [each for each in rest if self._matters(each.rate) and self._is_share(each.rate)]
        return [replace(lead, rate=rate - sum(each.rate for each in rest)), *rest]

    def _kept_generators(self) -> list[Stack]:
        """The lines that give a generator to a dataset, if those of most turns stay alive."""
        are_kept = all(2 * look.signs.get("generators", 0) > look.last - look.first for look in self._looks[-1:])
        return [stack for stack, sums in self._ledger.items() if are_kept and stack.frames and sums["generators"] > 0]

    def _level_of(self, frames: tuple[Frame, ...]) -> float:
        return sum(sums["level"] for stack, sums in self._ledger.items() if stack.frames[: len(frames)] == frames)

    def _by_count(self, rate: float) -> Iterator[Cause]:
        made = next((each.stack for each in self._active if each.kind == "models"), None)
        for position, tally in enumerate(filter(None, map(self._rising, _COUNTS))):
            if position and (tally.stack.in_keras or tally.kind == "compiles"):
                continue
            if made and tally.kind == "functions" and tally.stack.in_keras:
                yield Cause("cleared models", self._call_behind([made, tally.stack]) or made, rate, made_at=tally.stack)
            else:
                yield Cause(tally.kind, tally.stack, rate)

    def _graph_grows(self) -> bool:
        start = self._trend.judged[0].time
        sites = (site for site in self._recording.sites if site.graph.process is self._loop.process)
        is_cut_off = self._loop.process.is_full
        return any(len(site.turns) >= FLAGGED and (is_cut_off or site.turns[-1].time >= start) for site in sites)


def _is_in(stack: Stack, others: Sequence[Stack]) -> bool:
    return any(stack.frames == other.frames for other in others)


def _ledger(looks: Sequence[Inspection], meter: str) -> dict[Stack, defaultdict[str, float]]:
    """By line and a turn: each sign, and the chosen meter as "level"."""
    turns = sum(look.last - look.metered_from for look in looks) or 1
    totals: dict[Stack, Counter[str]] = defaultdict(Counter)
    for look in looks:
        for stack, sums in look.ledger:
            totals[stack].update({**sums, "level": sums.get(meter, 0)})
    return {s: defaultdict(float, {name: sums[name] / turns for name in sums}) for s, sums in totals.items()}


def _lasting_holders(looks: Sequence[Inspection]) -> Iterator[tuple[Holder, float]]:
    """Those that grew each time, and were not emptied in between, with their bytes a turn."""
    for holder in looks[-1].holders if looks else ():
        earlier = [each for each in looks[0].holders if each.name == holder.name]
        was_kept = earlier and (holder.length or 0) - holder.elements >= (earlier[0].length or 0)
        if len(looks) == 1 or was_kept:
            yield holder, holder.bytes / (looks[-1].last - looks[-1].first)
