"""What goes into a confirmation, and what comes out."""

from __future__ import annotations

import os
from dataclasses import dataclass

from tfleaklint.findings import Finding


class CannotRun(Exception):
    """The message gives the cause, and what to do about it."""


@dataclass(frozen=True, slots=True)
class ConfirmOptions:
    run: str | None = None
    python: str | None = None
    timeout: float = 120.0


@dataclass(frozen=True, slots=True)
class Program:
    """Something to run. `path` is the script or notebook, if it is known; a module has `("-m", name)` for a start."""

    start: tuple[str, ...]
    arguments: tuple[str, ...]
    folder: str
    path: str | None

    @property
    def is_notebook(self) -> bool:
        return self.start[0].endswith(".ipynb")

    @property
    def name(self) -> str:
        return " ".join(self.start) if self.start[0] == "-m" else shown(self.start[0])


@dataclass(frozen=True, slots=True)
class RunSummary:
    program: Program
    failed: bool
    ended: bool
    """The program came to its own end, and was not stopped."""
    seconds: float
    """How long it was watched after it had imported TensorFlow."""
    graph_runs: int
    suspects: tuple[str, ...]
    """Unflagged lines that grew, but too briefly for a TFL105."""


@dataclass(frozen=True, slots=True)
class Confirmation:
    findings: tuple[Finding, ...]
    errors: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    runs: tuple[RunSummary, ...] = ()


def shown(path: str) -> str:
    """A path as the user would write it."""
    here = os.path.join(os.getcwd(), "")
    return path.removeprefix(here)


def counted(number: float, noun: str) -> str:
    figure = f"{number:,.0f}" if number >= 100 or number == int(number) else f"{number:.3g}"
    return f"{figure} {noun}" if figure == "1" else f"{figure} {noun}s"
