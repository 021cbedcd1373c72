"""TFL202 and TFL205: sessions opened on every turn and never closed."""

from __future__ import annotations

from collections.abc import Iterator

from tfleaklint.analysis.repetition import Turn
from tfleaklint.analysis.resources import Session
from tfleaklint.checks.claims import Claim, Inquiry, by_statement, repeated

FEW_SESSIONS = 2


def check(inquiry: Inquiry, turn: Turn) -> Iterator[Claim]:
    if turn.loop.style == "model":
        return
    for group in by_statement(turn, inquiry.unsettled(turn.certain("session"))):
        for effect in group:
            session = effect.event.subject
            assert isinstance(session, Session)
            if not turn.is_frequent(effect, FEW_SESSIONS) or _is_closed(turn, session):
                continue
            stored = turn.keeper_of(session) is not None
            if stored and (session.closed or _is_in_service(inquiry, turn, session)):
                continue
            if session.interactive:
                code, does = "TFL202", "opens an `InteractiveSession` that is never closed"
                why = "An InteractiveSession stays on the stack of default sessions, with all its variables, until `close()`."
            elif stored:
                code, does = "TFL202", "opens a `Session` that is stored and never closed"
                why = "A stored session keeps its own copy of every variable until `close()`."
            else:
                code, does = "TFL205", "opens a `Session` that is left for the garbage collector to close"
                why = "A dropped session closes only when its last reference goes, which a cycle or a traceback can delay."
            inquiry.settle(group if code == "TFL202" else ())
            advice = "close it, or open one before the loop"
            remedy = why + " Use `with tf.Session() as sess:`, or close it at the end of the turn."
            if code == "TFL202" or effect.event not in inquiry.noted:
                inquiry.noted.add(effect.event)
                yield repeated(code, turn, effect, does, advice, remedy, "repeats it")
            break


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
