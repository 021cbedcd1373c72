"""One process of the watched program: its loops, and what was read between their turns.

Every time here is on that process's own clock, and is never compared with another's.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from tfleaklint.confirm.places import Frame, Lines


class Stack(NamedTuple):
    """The user's frames, outermost first."""

    frames: tuple[Frame, ...]
    in_keras: bool = False
    detached: bool = False
    """It is a thread's or an asyncio task's, so the call that started the work is not on it."""


class Reading(NamedTuple):
    time: float
    turn: int
    stretch: int
    """Between two readings of different stretches, turns went by uncounted."""
    collected: bool
    wall: float
    cpu: float
    """These two clocks stand still while the probe works."""
    heap: int | None
    resident: int | None
    reserved: int | None
    device: int | None


class Holder(NamedTuple):
    """One of the program's names, and how it grew during an inspection."""

    name: str
    kind: str
    bytes: int
    elements: int
    length: int | None
    capacity: int | None
    foreign: bool
    """It keeps objects whose memory the census cannot weigh."""
    models: bool


class Inspection(NamedTuple):
    first: int
    metered_from: int
    last: int
    ledger: list[tuple[Stack, dict[str, int]]]
    """By line, from `metered_from` on: the change of "level", of "resident" and of each sign."""
    signs: dict[str, int]
    holders: list[Holder]


@dataclass(eq=False, slots=True)
class LoopRecord:
    process: Process
    kind: str
    """`loop` for the user's own, `calls` for a function that a library repeats, or Keras's `batches` or `epochs`."""
    stack: Stack
    lines: Lines
    turns: int = 0
    readings: list[Reading] = field(default_factory=list)
    inspections: list[Inspection] = field(default_factory=list)
    added: dict[str, Stack] = field(default_factory=dict)
    """The line that adds to each holder."""

    @property
    def seconds(self) -> float:
        return self.readings[-1].time - self.readings[0].time if self.readings else 0.0


@dataclass(eq=False, slots=True)
class Process:
    pid: int
    began: float
    heard_at: float
    exited_at: float | None = None
    has_tensorflow: bool = False
    is_full: bool = False
    """Its journal takes no more ops or counts."""
    cpu: float = 0.0
    loops: dict[int, LoopRecord] = field(default_factory=dict)
    hits: defaultdict[int, list[float]] = field(default_factory=lambda: defaultdict(list))
    starts: defaultdict[int, list[float]] = field(default_factory=lambda: defaultdict(list))
    """The hits that began their statement, as those of a comprehension within it do not."""
    timings: defaultdict[int, list[float]] = field(default_factory=lambda: defaultdict(list))
    pulses: list[tuple[float, int]] = field(default_factory=list)
    """Resident memory by time, for a program that is in no loop of its own."""

    @property
    def end(self) -> float:
        """TensorFlow takes a while to shut down, which is no pause in any growth."""
        return self.heard_at if self.exited_at is None else self.exited_at
