"""Eager ops for which TensorFlow caches a new kernel on every call."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfleaklint import fixes
from tfleaklint.facts import AttributeChanged, RandomDrawn
from tfleaklint.rules.base import Rule

if TYPE_CHECKING:
    import libcst as cst

_CACHES = "Eager TensorFlow caches a kernel for each set of an op's attributes, and keeps it."
_GENERATOR = "draw from one `tf.random.Generator`"
_DRAWS = {
    "seeded-random": ("gets a new seed from the global one at {seed}", _GENERATOR),
    "seeded-dropout-layer": (
        "gets a new seed for its dropout from the global one at {seed}",
        "call it in a `tf.function`",
    ),
    "changing-op-seed": ("is given a new seed", f"{_GENERATOR}, or use the stateless op"),
    "backend-random": ("draws a new seed for itself", _GENERATOR),
}
_ATTRIBUTES = {
    "eager-print": "use Python's `print`",
    "changing-attribute": "compute the same from tensors",
}


class SeededRandomInLoop(Rule[RandomDrawn]):
    code, name = "TFL601", "seeded-random-in-loop"
    fact, measure = RandomDrawn, "bytes"

    def visit_fact(self, node: cst.CSTNode, fact: RandomDrawn) -> None:
        cause, advice = _DRAWS[fact.row]
        if not self.context.costs.available("seeded-random", "generator"):
            advice = "draw inside one `tf.function`"
        first = fact.via[0].place if fact.via and not fact.loop.framework else fact.at
        self.report_repeated(
            fact,
            f"{cause.format(seed=fact.seed and fact.seed.seen_from(first))}, and with it a kernel that is kept,",
            advice,
            f"{_CACHES} A seed is such an attribute. Inside a `tf.function` the op is built only once.",
            mechanism=fact.row,
            per_step=True,
        )

    @staticmethod
    def strategies() -> list[fixes.Strategy]:
        return [fixes.draw_from_generator]


class NewAttributeInLoop(Rule[AttributeChanged]):
    code, name, severity = "TFL605", "new-attribute-in-loop", "warning"
    fact, measure = AttributeChanged, "bytes"

    def visit_fact(self, node: cst.CSTNode, fact: AttributeChanged) -> None:
        self.report_repeated(
            fact,
            "is given a new Python value, and so gets a kernel that is kept,",
            _ATTRIBUTES[fact.row],
            f"{_CACHES} This op makes attributes of its Python arguments.",
            mechanism=fact.row,
            per_step=True,
        )
