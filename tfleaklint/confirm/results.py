"""What goes into a confirmation, and what comes out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from tfleaklint.confirm.wording import shown
from tfleaklint.findings import Finding


class CannotRun(Exception):
    """The message gives the cause, and what to do about it."""


@dataclass(frozen=True, slots=True)
class ConfirmOptions:
    run: str | None = None
    python: str | None = None
    timeout: float = 120.0
    stop: bool = True
    """Whether to stop the program once it has shown enough."""


@dataclass(frozen=True, slots=True)
class Program:
    """Something to run. `path` is the script or notebook, if it is known; a module has `("-m", name)` for a start."""

    start: tuple[str, ...]
    arguments: tuple[str, ...]
    folder: str
    path: str | None
    is_command: bool = False
    """It is started as it stands, and not by the interpreter."""
    variables: tuple[tuple[str, str], ...] = ()

    @property
    def name(self) -> str:
        if self.is_command:
            return " ".join((*self.start, *self.arguments[:2])) + " ..." * (len(self.arguments) > 2)
        return " ".join(self.start) if self.start[0] == "-m" else shown(self.start[0])


class ChartPoint(NamedTuple):
    turn: int
    memory: int
    seconds: float | None


@dataclass(frozen=True, slots=True)
class LoopSummary:
    keys: frozenset[tuple[str, ...]]
    name: str
    noun: str
    turns: int
    state: Literal["level", "grows", "unclear"]
    rate: float
    seconds: float
    meter: str
    warm_up: int
    points: tuple[ChartPoint, ...]


@dataclass(frozen=True, slots=True)
class Answer:
    """What a run says of memory as a whole."""

    state: Literal["level", "grows", "unclear"]
    lines: tuple[str, ...]
    loop: LoopSummary | None


@dataclass(frozen=True, slots=True)
class RunSummary:
    program: Program
    failed: bool
    ended: bool
    """The program came to its own end, and was not stopped."""
    seconds: float
    """How long it was watched after it had imported TensorFlow."""
    suspects: tuple[str, ...] = ()
    """Unflagged lines that built ops again, but too briefly to be reported."""
    answer: Answer | None = None
    loops: tuple[LoopSummary, ...] = ()
    grown: tuple[LoopSummary, ...] = ()
    """The loops of its confirmed findings."""


@dataclass(frozen=True, slots=True)
class Confirmation:
    findings: tuple[Finding, ...]
    errors: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    runs: tuple[RunSummary, ...] = ()
    interrupted: bool = False
