"""A layer, a metric, an optimizer, a variable or a table that is made on every turn, in eager mode."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfleaklint import fixes
from tfleaklint.facts import StateMade
from tfleaklint.rules.base import Rule

if TYPE_CHECKING:
    import libcst as cst

_ONCE = "make it once, before the loop"
_WORDS = {
    "layer": ("a layer, with new weights,", _ONCE, "Each such layer also starts untrained."),
    "named-layer": ("a layer, with new weights,", _ONCE, "Each such layer also starts untrained."),
    "dropout-layer": ("a layer, with a new variable for its seed,", _ONCE, ""),
    "metric": ("a metric, with new variables,", "make it once, and call `{reset}()` on each turn", ""),
    "optimizer": ("an optimizer, with new variables,", _ONCE, "Each also forgets its momentum and its step count."),
    "renamed-variable": ("a variable with a new name", "give each the same name, or make one and `assign` to it", ""),
    "lookup-table": ("a lookup table", _ONCE, ""),
}


class StateInLoop(Rule[StateMade]):
    code, name = "TFL206", "state-in-loop"
    fact, measure = StateMade, "bytes"

    def visit_fact(self, node: cst.CSTNode, fact: StateMade) -> None:
        what, advice, more = _WORDS[fact.row]
        reset = "reset_state" if self.context.costs.available("metric", "reset-state") else "reset_states"
        self.report_repeated(
            fact,
            f"makes {what}",
            advice.format(reset=reset),
            f"Eager TensorFlow caches a kernel for each name of a variable or a table, for good. {more}".strip(),
            mechanism=fact.row,
            per_step=True,
        )

    @staticmethod
    def strategies() -> list[fixes.Strategy]:
        return [fixes.make_once, fixes.renew_workers]
