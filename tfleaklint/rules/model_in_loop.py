"""A Keras model built, cloned or loaded on every turn."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfleaklint import fixes
from tfleaklint.facts import ModelMade
from tfleaklint.rules.base import Rule

if TYPE_CHECKING:
    import libcst as cst

_VERBS = {"built": "builds", "loaded": "loads", "cloned": "clones"}
_NOT_FREED = "`del` and `gc.collect()` do not release what Keras keeps for a model. "
_CLEAR = "call `keras.backend.clear_session()` on each turn"


class ModelInLoop(Rule[ModelMade]):
    code, name = "TFL201", "model-in-loop"
    fact, measure = ModelMade, "models"

    def visit_fact(self, node: cst.CSTNode, fact: ModelMade) -> None:
        advice, remedy = self._cure(fact)
        self.report_repeated(fact, f"{_VERBS[fact.how]} a new Keras model", advice, _NOT_FREED + remedy)

    def _cure(self, fact: ModelMade) -> tuple[str, str]:
        if fact.is_trained and self.context.release == (2, 15):
            return "train each one in a process of its own", (
                "On TensorFlow 2.15 even `clear_session()` leaves most of a trained model behind; a child process, "
                "or a newer TensorFlow, does not."
            )
        if fact.is_trained:
            return _CLEAR, (
                "Clear the session before each new model, once no earlier one is needed. On TensorFlow 2.15 that does "
                "not cure a loop that trains: use a process per trial there."
            )
        if fact.how == "loaded" and fact.is_same:
            return "load it once, and keep it", "Load the model before the loop, and use that one on every turn."
        if fact.how == "loaded":
            return f"keep the loaded models in a cache, or {_CLEAR}", (
                "If the same files come back, cache the loader by path. Otherwise clear the session between models, or "
                "build one model and call `load_weights`."
            )
        return f"build it once or cache its builder, or {_CLEAR}", (
            "If the same model comes back, build it before the loop or put `functools.lru_cache` on its builder. "
            "Otherwise clear the session between models."
        )

    @staticmethod
    def strategies() -> list[fixes.Strategy]:
        return [fixes.load_once, fixes.clear]
