"""Sessions that are opened on every turn and never closed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfleaklint.facts import SessionLeftOpen
from tfleaklint.rules.base import Rule

if TYPE_CHECKING:
    import libcst as cst

_FATES = {
    "interactive": (
        "opens an `InteractiveSession`, which stays open,",
        "An InteractiveSession stays on the stack of default sessions, with all its variables, until `close()`.",
    ),
    "stored": (
        "opens a `Session`, which is stored and stays open,",
        "A stored session keeps its own copy of every variable until `close()`.",
    ),
    "dropped": (
        "opens a `Session`, which is left to the garbage collector,",
        "A dropped session closes only when its last reference goes, which a cycle or a traceback can delay.",
    ),
}


class _OpenSession(Rule[SessionLeftOpen]):
    fact = SessionLeftOpen
    fates: tuple[str, ...]

    def visit_fact(self, node: cst.CSTNode, fact: SessionLeftOpen) -> None:
        if fact.fate in self.fates:
            does, why = _FATES[fact.fate]
            advice = f"close it, or open one {'at start-up' if fact.loop.framework else 'before the loop'}"
            remedy = f"{why} Use `with tf.Session() as sess:`, or close it at the end of the turn."
            self.report_repeated(fact, does, advice, remedy)


class SessionNotClosed(_OpenSession):
    code, name, measure = "TFL202", "session-not-closed", "sessions"
    fates = ("interactive", "stored")


class SessionDroppedOpen(_OpenSession):
    code, name, severity, opt_in = "TFL205", "session-dropped-open", "warning", True
    fates = ("dropped",)
