"""Keras's worker processes, each of which holds a copy of the program."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfleaklint.facts import WorkersForked
from tfleaklint.rules.base import Rule

if TYPE_CHECKING:
    import libcst as cst


class MultiprocessingInFit(Rule[WorkersForked]):
    code, name, severity, opt_in = "TFL504", "multiprocessing-in-fit", "warning", True
    fact = WorkersForked

    def visit_fact(self, node: cst.CSTNode, fact: WorkersForked) -> None:
        self.report(
            fact,
            "`use_multiprocessing=True` forks workers that each hold a copy of the process; "
            "use threads or a `tf.data` pipeline",
            "Leave it off to load in threads, or move the loading to `tf.data` with `num_parallel_calls`.",
        )
