"""Counts and times the flagged statements, which tells "did not grow" from "was never reached"."""

from types import FrameType
from typing import Dict, List, Optional, Set, Tuple

from . import journal, meter

MOST_HITS = 1000
_MOST_TIMINGS = 200


class Statement:
    def __init__(self, index: int) -> None:
        self.index = index
        self.hits = 0
        # One execution of a statement can enter its lines several times, but each instruction only once.
        self.entries: Dict[Tuple[str, int], int] = {}

    def enter(self, frame: FrameType) -> None:
        key = frame.f_code.co_name, frame.f_lasti
        count = self.entries[key] = self.entries.get(key, 0) + 1
        if count > self.hits and self in unfinished:
            self.hits = count
            # A comprehension inside the statement makes hits too, but not at its first instruction.
            journal.write("hit", self.index, key == next(iter(self.entries)))
            if count >= MOST_HITS:
                unfinished.discard(self)
        if count <= _MOST_TIMINGS and key == next(iter(self.entries)):
            self.leave(frame)
            running.setdefault(id(frame), {})[self] = meter.clocks()

    def leave(self, frame: FrameType) -> None:
        began = running.get(id(frame), {}).pop(self, None)
        if began:
            wall, cpu = meter.clocks()
            journal.write("took", self.index, wall - began[0], cpu - began[1])


by_path: Dict[str, Dict[int, List[Statement]]] = {}
unfinished: Set[Statement] = set()
running: Dict[int, Dict[Statement, Tuple[float, float]]] = {}
"""By frame: the statements that are being timed."""


def watch(ranges: List[Tuple[str, int, int]]) -> None:
    for index, (path, first, last) in enumerate(ranges):
        statement = Statement(index)
        unfinished.add(statement)
        for line in range(first, last + 1):
            by_path.setdefault(path, {}).setdefault(line, []).append(statement)


def move(frame: FrameType, statements: Optional[List[Statement]]) -> None:
    """The frame goes on to a line of these statements, or of none."""
    timed = running.get(id(frame))
    if timed is not None:
        for statement in [statement for statement in timed if statement not in (statements or ())]:
            statement.leave(frame)
        if not timed:
            del running[id(frame)]
    for statement in statements or ():
        statement.enter(frame)
