"""A run loop whose graph is never finalized."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfleaklint.facts import GraphLeftOpen
from tfleaklint.rules.base import Rule

if TYPE_CHECKING:
    import libcst as cst


class GraphNotFinalized(Rule[GraphLeftOpen]):
    code, name, severity, opt_in = "TFL106", "graph-not-finalized", "warning", True
    fact = GraphLeftOpen

    def visit_fact(self, node: cst.CSTNode, fact: GraphLeftOpen) -> None:
        self.report(
            fact,
            "this loop runs a graph that is never finalized; call `graph.finalize()` before it, so that a leak raises",
            "A finalized graph refuses new ops, which turns slow growth into an error on the line that causes it.",
            trail=[(fact.at, "this loop runs the graph"), (fact.run, f"{fact.run.quote} runs it")],
        )
