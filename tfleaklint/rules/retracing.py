"""A `tf.function` that is called with something new on every turn."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfleaklint import fixes
from tfleaklint.facts import Retraced
from tfleaklint.rules.base import Rule

if TYPE_CHECKING:
    import libcst as cst

_AS_TENSOR = (
    "pass a tensor instead",
    "Wrap the value in `tf.constant`, or give an `input_signature`. `reduce_retracing` does not help.",
)
_NOVELTIES = {
    "number": ("a new Python number", *_AS_TENSOR),
    "string": ("a new Python string", *_AS_TENSOR),
    "object": ("a new object", "pass its tensors instead", "Pass tensors, or a tuple or dictionary of them."),
    "shape": (
        "a new shape",
        "give it an `input_signature`",
        "Give an `input_signature` with `None` for the size that changes, or `reduce_retracing=True`.",
    ),
}


class RetraceOnArgument(Rule[Retraced]):
    code, name = "TFL402", "retrace-on-argument"
    fact, measure = Retraced, "traces"

    def visit_fact(self, node: cst.CSTNode, fact: Retraced) -> None:
        novelty, advice, remedy = _NOVELTIES[fact.new]
        argument = fact.argument.quote if fact.argument else "an argument"
        verb = "has" if fact.new == "shape" else "holds" if fact.is_nested else "is"
        self.report_repeated(
            fact,
            f"is traced again, since {argument} {verb} {novelty},",
            advice,
            f"A tf.function keeps one graph for every trace. {remedy}",
            loop_does="calls it",
        )

    @staticmethod
    def strategies() -> list[fixes.Strategy]:
        return [fixes.pass_tensor]
