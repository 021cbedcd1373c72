"""A finding as a rule states it, in the analysis's own terms, with the wording that rules share."""

from __future__ import annotations

import ast
import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from tfleaklint.analysis import Program
from tfleaklint.analysis.growth.turns import Effect, Turn
from tfleaklint.analysis.trace import Event, Loop, Root
from tfleaklint.analysis.units import Site
from tfleaklint.findings import Severity
from tfleaklint.syntax import quoting


@dataclass(slots=True)
class Claim:
    code: str
    site: Site
    message: str
    remedy: str
    trail: list[tuple[Site, str]] = field(default_factory=list)
    severity: Severity | None = None
    """Where it differs from the rule's own."""
    turn: Turn | None = None
    effects: list[Effect] = field(default_factory=list)
    """Everything that this one cause repeats, in the order in which it happens."""
    event: Event | None = None
    """The effect's event that the message is about."""
    unless_seen: Site | None = None
    """It is withdrawn if a program that imports this file gets here, and so knows more."""


@dataclass(slots=True)
class Inquiry:
    """One root of one program, as the rules go through it."""

    program: Program
    root: Root
    settled: set[Event] = field(default_factory=set)
    """Events that an inner loop, or a more specific rule, has accounted for."""
    noted: set[Event] = field(default_factory=set)
    """Events that an opt-in rule has reported, which leaves them open to the default ones."""

    def unsettled(self, effects: Iterable[Effect]) -> list[Effect]:
        return [effect for effect in effects if effect.event not in self.settled]

    def settle(self, effects: Iterable[Effect]) -> None:
        self.settled.update(effect.event for effect in effects)


def quote(site: Site) -> str:
    return quoting.quote(site.unit.source, site.node)


def place(site: Site, seen_from: Site) -> str:
    span, here = site.span, seen_from.span
    if span.path != here.path:
        return f"{os.path.basename(span.path)}:{span.line}"
    return f"line {span.line}" if span.cell == here.cell else f"cell {span.cell}, line {span.line}"


def how_often(loop: Loop, seen_from: Site) -> str:
    if loop.framework:
        return f"each time, as {loop.framework}"
    return f"on every turn of the loop at {place(loop.site, seen_from)}"


def stand(turn: Turn, effect: Effect) -> tuple[Site, ast.AST]:
    """Where the user should look first, and its statement: the effect itself, or the call that leads to it."""
    calls = effect.calls
    if not calls or turn.loop.framework:
        return effect.event.site, effect.event.statement
    return calls[0].site, calls[0].statement


def by_statement(turn: Turn, effects: Iterable[Effect]) -> list[list[Effect]]:
    groups: dict[ast.AST, list[Effect]] = {}
    for effect in effects:
        groups.setdefault(stand(turn, effect)[1], []).append(effect)
    return list(groups.values())


def repeated(code: str, turn: Turn, effect: Effect, does: str, advice: str, remedy: str, loop_does: str) -> Claim:
    """The claim that something `does` its harm on every turn."""
    loop, event = turn.loop, effect.event
    site, _ = stand(turn, effect)
    calls = effect.calls[1:] if loop.framework else effect.calls
    trail = [(loop.site, loop.framework or f"this loop {loop_does}")]
    trail += [
        (call.site, f"{quote(call.site)} {'resumes' if call.resumes else 'calls'} `{call.name}`") for call in calls
    ]
    if calls:
        trail.append((event.site, f"{quote(event.site)} {does}"))
    subject = quote(site)
    if site is not event.site:
        subject += f" reaches {quote(event.site)} ({place(event.site, site)}) and so"
    message = f"{subject} {does} {how_often(loop, site)}; {advice}"
    return Claim(code, site, message, remedy, trail, turn=turn, effects=[effect], event=event)
