"""A long Python loop inside a `tf.function`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfleaklint import fixes
from tfleaklint.facts import LoopUnrolled
from tfleaklint.rules.base import Rule

if TYPE_CHECKING:
    import libcst as cst


class UnrolledLoop(Rule[LoopUnrolled]):
    code, name = "TFL404", "loop-unrolled"
    fact, measure = LoopUnrolled, "bytes"

    def visit_fact(self, node: cst.CSTNode, fact: LoopUnrolled) -> None:
        self.report_repeated(
            fact,
            "is copied into the graph of a `tf.function`",
            "put `tf.function` on the step and not on the loop, or loop over `tf.range` or a dataset",
            "A Python loop runs while the function is traced, and each turn adds its own copy of the body's ops.",
            loop_does="is unrolled" + (f", {fact.turns:,} times" if fact.turns else ""),
            mechanism="loop-unrolled",
            scale=None,
        )

    @staticmethod
    def strategies() -> list[fixes.Strategy]:
        return [fixes.trace_each_step]
