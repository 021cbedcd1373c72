"""A `tf.function` that is called with something new on every turn."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfleaklint import fixes
from tfleaklint.facts import Retraced, ShapeFromData
from tfleaklint.rules.base import Rule

if TYPE_CHECKING:
    import libcst as cst

_REAL_FUNCTION = 10
"""How many times as large as the table's, of four ops, a function is taken to be."""
_KEEPS = "A tf.function keeps one graph for every trace."
_SIGNATURE = "Give an `input_signature` with `None` for the size that changes."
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
        _SIGNATURE,
    ),
}
_SOURCES = {"data": "the data", "file": "a file", "request": "the request"}
_OPTIONS = {"reduce-retracing": "reduce_retracing", "experimental-relax-shapes": "experimental_relax_shapes"}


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
            advice + ", although later passes reuse the traces" * fact.comes_back,
            f"{_KEEPS} {remedy}",
            loop_does="calls it",
            severity="note" if fact.comes_back else None,
            mechanism="retrace-on-shape" if fact.new == "shape" else "retrace-on-value",
            scale=_REAL_FUNCTION,
        )

    @staticmethod
    def strategies() -> list[fixes.Strategy]:
        return [fixes.relax_shapes, fixes.pass_tensor]


class RetraceOnShape(Rule[ShapeFromData]):
    code, name, severity = "TFL403", "retrace-on-shape", "warning"
    fact, measure = ShapeFromData, "traces"

    def visit_fact(self, node: cst.CSTNode, fact: ShapeFromData) -> None:
        argument = fact.argument.quote if fact.argument else "an argument"
        option = self.context.costs.first_cure("retrace-on-shape", *_OPTIONS)
        self.report_repeated(
            fact,
            f"may be traced again, since {_SOURCES[fact.source]} decides the shape of {argument},",
            "give it an `input_signature`" + (f" or `{_OPTIONS[option]}=True`" if option else ""),
            f"{_KEEPS} {_SIGNATURE} Or pad to a few fixed sizes, which `jit_compile=True` needs in any case.",
            loop_does="calls it",
            mechanism="retrace-on-shape",
            scale=_REAL_FUNCTION,
        )

    @staticmethod
    def strategies() -> list[fixes.Strategy]:
        return [fixes.relax_shapes]
