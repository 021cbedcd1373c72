"""`clear_session()` in a loop that never runs the garbage collector."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfleaklint import fixes
from tfleaklint.facts import ClearedUncollected
from tfleaklint.rules.base import Rule

if TYPE_CHECKING:
    import libcst as cst


class ClearWithoutCollect(Rule[ClearedUncollected]):
    code, name, severity, opt_in = "TFL204", "clear-without-collect", "warning", True
    fact = ClearedUncollected

    def visit_fact(self, node: cst.CSTNode, fact: ClearedUncollected) -> None:
        if self.context.costs.everywhere(lambda costs: costs.has("clear-session-collects")):
            return
        self.report_repeated(
            fact,
            "clears the session with no `gc.collect()` after it",
            "add one, unless this is Keras 3",
            "Before Keras 3, a cleared model's cycles wait for the garbage collector, which raises the peak of memory.",
        )

    @staticmethod
    def strategies() -> list[fixes.Strategy]:
        return [fixes.collect]
