"""`predict`, `fit` or `evaluate` on one sample or batch at a time."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfleaklint import fixes
from tfleaklint.facts import RunPerItem
from tfleaklint.rules.base import Rule

if TYPE_CHECKING:
    import libcst as cst

_TWINS = {"predict": "predict_on_batch", "fit": "train_on_batch", "evaluate": "test_on_batch"}


class PredictPerItem(Rule[RunPerItem]):
    code, name, severity = "TFL208", "predict-per-item", "warning"
    fact, measure = RunPerItem, "bytes"

    def visit_fact(self, node: cst.CSTNode, fact: RunPerItem) -> None:
        costs, row, twin = self.context.costs, f"{fact.method}-per-item", _TWINS[fact.method]
        cure = twin.replace("_", "-")
        # Before 1.15, Keras went through arrays by itself.
        if not costs.cures(row, cure) or (costs.release.version < (2,) and not costs.exact):
            return
        gain, leaks = f"{costs.speed_up(row, cure):.1g}", costs.leaks(row)
        doubt = " (unless this runs on TensorFlow 1: pin the release to be sure)" * fact.may_be_old_keras
        self.report_repeated(
            fact,
            "sets up a whole input pipeline for one sample or batch" + ", and keeps some of it," * leaks,
            f"call `{twin}`" + (", or the model itself" if fact.method == "predict" else "") + doubt,
            f"`{fact.method}` is made to go through a data set. With a small model `{twin}` is about {float(gain):.0f} "
            "times as fast. Or gather the items, and make one call.",
            severity="note" if doubt or (fact.is_for_an_upload and not leaks) else None,
            cost="memory" if leaks else "time",
            mechanism=row,
            per_step=True,
        )

    @staticmethod
    def strategies() -> list[fixes.Strategy]:
        return [fixes.run_one_batch]
