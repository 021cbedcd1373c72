"""A finding, as lines of the running program."""

from __future__ import annotations

from dataclasses import dataclass

from tfleaklint.catalogue import RULES
from tfleaklint.confirm.measures import BYTES, MEASURES, TIME, Measure
from tfleaklint.confirm.places import Frame, Lines, Places
from tfleaklint.confirm.process_record import Stack
from tfleaklint.findings import Finding


@dataclass(frozen=True, slots=True, eq=False)
class Claim:
    finding: Finding
    measure: Measure
    statement: Lines
    leaf: Lines
    """The statement that leaks, which is the finding's own unless that is a call."""
    helper: Lines
    """The function around the leaf."""
    turn: Lines
    """The statement that begins each turn of the loop, or else the finding's own."""
    loop: Frame | None
    script: str | None = None
    """The file that holds the loop, if that file can be run."""

    @property
    def watched(self) -> tuple[Lines, ...]:
        return self.statement, self.leaf, self.turn

    @property
    def costs_time(self) -> bool:
        return self.measure is TIME or self.finding.cost == "time"

    def owns(self, stack: Stack) -> bool:
        if self.statement.is_on(stack.frames):
            return True
        return stack.detached and self.leaf != self.statement and self.helper.is_on(stack.frames)


def claim_of(finding: Finding, places: Places) -> Claim | None:
    """None for a rule that a run cannot check."""
    name = RULES[finding.code].measure if finding.code in RULES else None
    if name is None:
        return None
    here = places.frame(finding.span)
    cause = places.frame(finding.cause) if finding.cause else here
    loop = places.frame(finding.loop) if finding.loop else None
    statement = places.statement(here)
    turn = (loop and places.first_in_loop(loop)) or statement
    measure = MEASURES.get(name, BYTES)
    return Claim(finding, measure, statement, places.statement(cause), places.function(cause), turn, loop)
