"""TFL202 and TFL205: sessions opened on every turn and never closed."""

from __future__ import annotations

from collections.abc import Iterator

from tfleaklint.analysis.growth.turns import Effect, Turn
from tfleaklint.analysis.resources import Session
from tfleaklint.checks.claims import Claim, Inquiry, by_statement, repeated

FEW_SESSIONS = 2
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


def check(inquiry: Inquiry, turn: Turn) -> Iterator[Claim]:
    if turn.loop.style == "model":
        return
    for group in by_statement(turn, inquiry.unsettled(turn.certain("session"))):
        left_open = [(effect, fate) for effect in group if (fate := _fate(inquiry, turn, effect))]
        for effect, fate in sorted(left_open, key=lambda each: each[1] == "dropped")[:1]:
            if fate != "dropped":
                inquiry.settle(group)
            elif effect.event in inquiry.noted:
                continue
            inquiry.noted.add(effect.event)
            does, why = _FATES[fate]
            remedy = why + " Use `with tf.Session() as sess:`, or close it at the end of the turn."
            code = "TFL205" if fate == "dropped" else "TFL202"
            advice = f"close it, or open one {'at start-up' if turn.loop.framework else 'before the loop'}"
            yield repeated(code, turn, effect, does, advice, remedy, "repeats it")


def _fate(inquiry: Inquiry, turn: Turn, effect: Effect) -> str | None:
    session = effect.event.subject
    if not isinstance(session, Session) or not turn.is_frequent(effect, FEW_SESSIONS) or _is_closed(turn, session):
        return None
    stored = turn.keeper_of(session) is not None
    if (session.closed or _is_in_service(inquiry, turn, session)) if stored else session.closes_with_owner:
        return None
    return "interactive" if session.interactive else "stored" if stored else "dropped"


def _is_closed(turn: Turn, session: Session) -> bool:
    """Each turn closes its own session, or the one that the turn before left under the same name."""
    return any(
        event.subject is session
        or event.label in session.names
        or (isinstance(event.subject, Session) and turn.outlives(event.subject.born))
        for event in turn.events("close")
    )


def _is_in_service(inquiry: Inquiry, turn: Turn, session: Session) -> bool:
    """A pool of workers, each with a session that it runs after the loop has made them all."""
    if turn.loop.style in ("endless", "framework"):
        return False
    return session.last_used > turn.loop.end or session.escaped or inquiry.root.function is not None
