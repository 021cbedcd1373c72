"""Sessions and writers that are opened on every turn and never closed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from tfleaklint.analysis.growth.inquiry import Inquiry, Witness, by_statement, firsts, on_every_turn
from tfleaklint.analysis.growth.turns import Effect, Turn
from tfleaklint.analysis.resources import Session, Writer
from tfleaklint.facts import SessionLeftOpen, WriterLeftOpen

FEW_SESSIONS = 2


def left_open(inquiry: Inquiry, turn: Turn) -> Iterator[Witness]:
    if turn.loop.goes_over_model:
        return
    for group in by_statement(turn, inquiry.unsettled(turn.certain("session"))):
        fates = [(effect, fate) for effect in group if (fate := _fate(inquiry, turn, effect))]
        for effect, fate in sorted(fates, key=lambda each: each[1] == "dropped")[:1]:
            if fate != "dropped":
                inquiry.settle(group)
            elif effect.event in inquiry.noted:
                continue
            inquiry.noted.add(effect.event)
            yield on_every_turn(turn, effect, SessionLeftOpen, fate)


def _fate(inquiry: Inquiry, turn: Turn, effect: Effect) -> Literal["interactive", "stored", "dropped"] | None:
    session = effect.event.subject
    if not isinstance(session, Session) or not turn.is_frequent(effect, FEW_SESSIONS) or _is_closed(turn, session):
        return None
    stored = turn.keeper_of(session) is not None
    if (session.closed or _is_in_service(inquiry, turn, session)) if stored else session.closes_with_owner:
        return None
    return "interactive" if session.interactive else "stored" if stored else "dropped"


def _is_closed(turn: Turn, session: Session | Writer) -> bool:
    """Each turn closes its own session, or the one that the turn before left under the same name."""
    return any(
        event.subject is session
        or event.label in session.names
        or (type(event.subject) is type(session) and turn.outlives(event.subject.born))
        for event in turn.events("close")
    )


def _is_in_service(inquiry: Inquiry, turn: Turn, session: Session) -> bool:
    """A pool of workers, each with a session that it runs after the loop has made them all."""
    if turn.loop.style in ("endless", "framework"):
        return False
    return session.last_used > turn.loop.end or session.escaped or inquiry.root.function is not None


def writers(inquiry: Inquiry, turn: Turn) -> Iterator[Witness]:
    if not turn.effects("writer") or turn.builds_a_model:
        return
    still_open = (
        effect
        for effect in turn.certain("writer")
        if isinstance(writer := effect.event.subject, Writer)
        and not (writer.closed or writer.escaped or _is_closed(turn, writer))
        and (turn.keeper_of(writer) is None or turn.loop.style in ("endless", "framework"))
    )
    for effect in firsts(inquiry, turn, still_open):
        yield on_every_turn(turn, effect, WriterLeftOpen)
