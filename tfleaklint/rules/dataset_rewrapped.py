"""A dataset that gains a stage on every turn."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfleaklint.facts import DatasetRewrapped
from tfleaklint.rules.base import Rule

if TYPE_CHECKING:
    import libcst as cst


class DatasetRewrappedInLoop(Rule[DatasetRewrapped]):
    code, name = "TFL303", "dataset-rewrapped"
    fact, measure = DatasetRewrapped, "stages"

    def visit_fact(self, node: cst.CSTNode, fact: DatasetRewrapped) -> None:
        self.report_repeated(
            fact,
            f"adds one more stage to {fact.name.quote}",
            "derive each turn's dataset from an unchanged one, under another name"
            if self.context.costs.cures("dataset-rewrapped", "from-base")
            else "add the stage once, before the loop",
            "Every stage from earlier turns still runs, with its own buffer, each time the dataset is read.",
            loop_does="reads the dataset",
        )
