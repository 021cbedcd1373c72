"""One `GradientTape` that records every turn of a loop."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfleaklint import fixes
from tfleaklint.facts import TapeAroundLoop
from tfleaklint.rules.base import Rule

if TYPE_CHECKING:
    import libcst as cst


class OneTapeForAll(Rule[TapeAroundLoop]):
    code, name = "TFL602", "tape-around-loop"
    fact, measure = TapeAroundLoop, "bytes"

    def visit_fact(self, node: cst.CSTNode, fact: TapeAroundLoop) -> None:
        first = fact.via[0].place if fact.via and not fact.loop.framework else fact.at
        self.report_repeated(
            fact,
            f"is recorded by the tape at {fact.tape.seen_from(first)}, which keeps its tensors,",
            "open a tape for each step",
            "A tape holds all that it records until it is dropped. To train on more than fits in one step, add up the "
            "steps' gradients.",
            mechanism="tape-around-loop",
            scale=None,
        )

    @staticmethod
    def strategies() -> list[fixes.Strategy]:
        return [fixes.tape_each_step]
