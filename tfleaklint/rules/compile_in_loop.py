"""One model that is compiled and trained again on every turn."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfleaklint.facts import ModelRecompiled
from tfleaklint.rules.base import Rule

if TYPE_CHECKING:
    import libcst as cst


class CompileInLoop(Rule[ModelRecompiled]):
    code, name = "TFL203", "compile-in-loop"
    fact, measure = ModelRecompiled, "compiles"

    def visit_fact(self, node: cst.CSTNode, fact: ModelRecompiled) -> None:
        costs = self.context.costs
        can_reset = costs.available("compile-again", "reset-optimizer")  # In a graph, that would add ops.
        self.report_repeated(
            fact,
            "compiles the same model again",
            "compile it once, before the loop" + ", and to start afresh set the optimizer's variables back" * can_reset,
            "After each `compile`, `fit` builds another training function beside the old ones. To change the learning "
            "rate, assign to the optimizer's; to train different layers in turn, compile a model for each."
            + " To reset the optimizer, assign zeros to its variables, all but the learning rate." * can_reset
            + " `clear_session()` on each turn also cures it." * costs.cures("compile-again", "clear-session"),
            loop_does="trains the model",
            severity="note" if fact.is_staged else None,
            mechanism="compile-again/clear-session" if fact.is_cleared else "compile-again",
        )
