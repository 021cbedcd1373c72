"""A TF 1 `FileWriter` that is opened on every turn and never closed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfleaklint import fixes
from tfleaklint.facts import WriterLeftOpen
from tfleaklint.rules.base import Rule

if TYPE_CHECKING:
    import libcst as cst


class WriterNotClosed(Rule[WriterLeftOpen]):
    code, name = "TFL209", "writer-not-closed"
    fact, measure = WriterLeftOpen, "bytes"

    def visit_fact(self, node: cst.CSTNode, fact: WriterLeftOpen) -> None:
        self.report_repeated(
            fact,
            "opens a `FileWriter`, which stays open,",
            "close it, or open one before the loop",
            "Each writer keeps a thread, a queue and an open file until `close()`, and `flush()` releases none. "
            "A process can often open only 1,024 files.",
            mechanism="file-writer",
            scale=10,  # so that a loop is a note only if it stays far below that limit
        )

    @staticmethod
    def strategies() -> list[fixes.Strategy]:
        return [fixes.close_writer]
