"""`add_loss` on a lasting model, on every turn."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfleaklint.facts import LossAdded
from tfleaklint.rules.base import Rule

if TYPE_CHECKING:
    import libcst as cst

_MECHANISM = "add-loss-per-step"


class LossAddedPerStep(Rule[LossAdded]):
    code, name = "TFL604", "loss-added-per-step"
    fact, measure = LossAdded, "bytes"

    def visit_fact(self, node: cst.CSTNode, fact: LossAdded) -> None:
        # Steps get slower wherever the call works, also where nothing is kept, so the table's bytes do not decide.
        if not self.context.costs.given(_MECHANISM).available(_MECHANISM):
            return
        self.report_repeated(
            fact,
            "adds one more loss, which every later step computes too,",
            "call it once, before the loop, or add the term to the step's own loss",
            "A model never drops a loss that is a function, so the term also weighs more with every step.",
        )
