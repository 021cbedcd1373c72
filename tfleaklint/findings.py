"""What a check produces, and what every front end consumes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

Severity = Literal["error", "warning", "note"]
Applicability = Literal["safe", "unsafe"]
Cost = Literal["memory", "time"]
Verdict = Literal["confirmed", "not-confirmed", "not-reached", "not-applicable"]
Reach = Literal["files", "helpers", "callers"]
"""What a check of some files reports: the findings in them; also those that their handlers cause in other files; or
also those in other files' loops that lead into them."""
UNREADABLE = "TFL901"
"""The code of a file that could not be checked, which the reader needs before any rule has a say."""


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of a user's file. Lines and columns count from 1, in characters; the end is exclusive.

    `path` is absolute. In a notebook, `cell` counts from 1 and lines count within the cell.
    """

    path: str
    cell: int | None
    line: int
    column: int
    end_line: int
    end_column: int

    @property
    def order(self) -> tuple[str, int, int, int]:
        return self.path, self.cell or 0, self.line, self.column


@dataclass(frozen=True, slots=True)
class Step:
    """One stop on the trail from a loop to the line that leaks."""

    span: Span
    message: str


@dataclass(frozen=True, slots=True)
class Edit:
    """Replace a span, which may be empty, with text that already has the file's own line ends."""

    span: Span
    text: str


@dataclass(frozen=True, slots=True)
class Fix:
    """Edits that stand or fall together. They may lie in another file than the finding."""

    applicability: Applicability
    message: str
    edits: tuple[Edit, ...]


@dataclass(frozen=True, slots=True)
class Finding:
    code: str
    severity: Severity
    message: str
    span: Span
    related: tuple[Step, ...] = ()
    remedy: str = ""
    """Longer advice than the message has room for."""
    line_text: str = ""
    """The source line on which the finding starts."""
    scope: str = ""
    """The dotted name of the function or class that holds the finding; empty at the top level."""
    fix: Fix | None = None
    fix_withheld: str = ""
    """Why there is no safe fix."""
    verdict: Verdict | None = None
    evidence: dict[str, Any] | None = None
    loop: Span | None = None
    """The loop that repeats the leak, or the function that a framework repeats."""
    cause: Span | None = None
    """The code that leaks, which is the finding's own unless that is a call on the way to it."""
    cost: Cost = "memory"
    """What the program pays: memory that stays, or only time."""

    @property
    def order(self) -> tuple[str, int, int, int, str, str]:
        return *self.span.order, self.code, self.message
