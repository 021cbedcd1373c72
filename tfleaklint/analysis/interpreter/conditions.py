"""Conditions under which a branch runs, and whether each stops it from running again and again."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from tfleaklint.analysis.trace import CLEARED, Branch, Location, Loop, Write
from tfleaklint.analysis.values import Const, Instance, Plain, Scope, Sequence, Unknown, Value, is_none, leaves, truth


class SetUp(list[Branch]):
    """The branches of a loop that have been found to run only a bounded number of times."""

    def covers(self, time: int) -> bool:
        return any(branch.start < time < branch.end for branch in self)


class Condition:
    def stops(self, branch: Branch, loop: Loop, set_up: SetUp) -> bool:
        """Whether the branch runs a bounded number of times, however many turns the loop has."""
        raise NotImplementedError

    def is_in_doubt(self) -> bool:
        return False


@dataclass(slots=True)
class AllOf(Condition):
    parts: list[Condition]

    def stops(self, branch: Branch, loop: Loop, set_up: SetUp) -> bool:
        return any(part.stops(branch, loop, set_up) for part in self.parts)

    def is_in_doubt(self) -> bool:
        return any(part.is_in_doubt() for part in self.parts)


@dataclass(slots=True)
class AnyOf(Condition):
    parts: list[Condition]

    def stops(self, branch: Branch, loop: Loop, set_up: SetUp) -> bool:
        return all(part.stops(branch, loop, set_up) for part in self.parts)


@dataclass(slots=True)
class OnOneTurn(Condition):
    """A counter has one particular value: `if step == 0`."""

    counter: Plain

    def stops(self, branch: Branch, loop: Loop, set_up: SetUp) -> bool:
        return self.counter.since <= loop.start <= self.counter.turn


class InDoubt(Condition):
    """Something of unknown type is TensorFlow's. What follows from that is not known to happen at all."""

    def stops(self, branch: Branch, loop: Loop, set_up: SetUp) -> bool:
        return True

    def is_in_doubt(self) -> bool:
        return True


class SideBySide(Condition):
    """A thread is started. Workers that one loop starts, and does not wait for, are all at work at once."""

    is_a_worker = False
    """It has a loop of its own, or trains."""

    def stops(self, branch: Branch, loop: Loop, set_up: SetUp) -> bool:
        return self.is_a_worker and loop.style in ("count", "literal", "unknown") and not loop.joins_threads


@dataclass(slots=True)
class FirstUse(Condition):
    """Something that was born at this time has not been used yet."""

    born: int

    def stops(self, branch: Branch, loop: Loop, set_up: SetUp) -> bool:
        return self.born < loop.start or set_up.covers(self.born)


@dataclass(slots=True)
class Holds(Condition):
    """A variable or attribute is in a state that the loop may put an end to: `if self.op is None`."""

    location: Location
    state: Literal["none", "falsy", "truthy", "equal", "unequal"]
    other: Value | None = None

    def stops(self, branch: Branch, loop: Loop, set_up: SetUp) -> bool:
        owner, writes = self.location[0], loop.writes.get(self.location)
        if set_up.covers(getattr(owner, "born", 0)):
            # What is stored in an object made lazily, within the loop, goes unrecorded.
            return self.state in ("none", "falsy")
        if isinstance(owner, Sequence) and owner.kind == "collection":
            # Much adds to a graph's collections unseen, and nothing empties them.
            return self.state != "truthy" and owner.born < loop.start
        if self.state == "equal" and len({write.how for write in writes or ()}) > 1:
            return False  # A count that is set back comes round again.
        return bool(writes) and all(self._ends(write, branch, loop) for write in writes or ())

    def _ends(self, write: Write, branch: Branch, loop: Loop) -> bool:
        value, inside = write.value, branch.start <= write.time <= branch.end
        if write.how == "remove":
            return False
        if self.state == "none":
            return not is_none(value)
        if self.state == "truthy":
            return write.how == "set" and truth(value) is False
        if self.state == "unequal":
            return inside and not is_new_each_turn(value, loop)
        if write.how != "set":
            return True
        if self.state == "equal":
            return isinstance(value, Const) and isinstance(self.other, Const) and value.value != self.other.value
        if isinstance(value, Unknown):
            return inside and not isinstance(self.location[0], Scope)
        return truth(value) is not False and not isinstance(value, Plain)


@dataclass(slots=True)
class CacheMiss(Condition):
    """A key is not in a cache. With no location, the cache fills itself."""

    cache: object
    keys: list[Value]
    location: Location | None = None

    def stops(self, branch: Branch, loop: Loop, set_up: SetUp) -> bool:
        born = getattr(self.cache, "born", 0)
        is_filled = self.location is None or self.location in loop.writes
        if not (born < loop.start and is_filled) and not set_up.covers(born):
            return False
        if (self.cache, CLEARED) in loop.writes:
            return False
        # Keys that an outer loop goes through again are hits from its second turn on.
        outermost = loop
        while outermost.parent is not None and outermost.parent.start > born:
            outermost = outermost.parent
        return not any(is_new_each_turn(key, outermost) for key in self.keys)


def is_new_each_turn(value: Value, loop: Loop) -> bool:
    for leaf in leaves(value):
        if isinstance(leaf, Plain) and leaf.distinct and (leaf.since or leaf.turn) <= loop.start <= leaf.turn:
            return True
        if isinstance(leaf, Instance) and leaf.born > loop.start and leaf.cls and not leaf.cls.fields:
            return leaf.cls.find("__hash__") is None
    return False


def all_of(parts: list[Condition | None]) -> Condition | None:
    known = [part for part in parts if part is not None]
    return AllOf(known) if len(known) > 1 else known[0] if known else None


def any_of(parts: list[Condition | None]) -> Condition | None:
    known = [part for part in parts if part is not None]
    return None if len(known) < len(parts) or not known else AnyOf(known) if len(known) > 1 else known[0]
