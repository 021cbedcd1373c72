"""A model per turn that stays alive, since something that is kept holds it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfleaklint import fixes
from tfleaklint.facts import ModelKept
from tfleaklint.rules.base import Rule

if TYPE_CHECKING:
    import libcst as cst

_WORDS = {
    "history": (
        "history-kept",
        "the `History` that {holder} returns",
        "keep only its `.history`",
        "A `History` holds its model, with all its weights and its optimizer's. Its `.history` is a plain dictionary.",
    ),
    "key": (
        "model-kept",
        "the cache that {holder} fills",
        "key the cache by something else, or empty it on each turn",
        "A cache keeps its keys alive. `lru_cache` on a method has `self` among them.",
    ),
}


class ModelStaysAlive(Rule[ModelKept]):
    code, name = "TFL207", "model-kept"
    fact, measure = ModelKept, "bytes"

    def visit_fact(self, node: cst.CSTNode, fact: ModelKept) -> None:
        row, holder, advice, remedy = _WORDS[fact.held_as]
        holder = holder.format(holder=f"{fact.holder.quote} ({fact.holder.seen_from(fact.at)})")
        self.report_repeated(
            fact,
            f"makes a model that stays alive in {holder}",
            f"{advice}, and call `keras.backend.clear_session()` on each turn",
            f"{remedy} Clearing the session does not release a model that is still held.",
            mechanism=row,
            scale=fact.scale,
        )

    @staticmethod
    def strategies() -> list[fixes.Strategy]:
        return [fixes.keep_history]
