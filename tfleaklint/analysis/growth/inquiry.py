"""What the questions about growth share: which events are accounted for, and how an answer becomes a fact."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Concatenate, NamedTuple, ParamSpec

from tfleaklint.analysis.growth.bounds import is_long, may_be_few, repeating, times_in_all, usual_times_in_all
from tfleaklint.analysis.growth.turns import Effect, Turn
from tfleaklint.analysis.program import Program
from tfleaklint.analysis.trace import Branch, Event, Guess, Root
from tfleaklint.analysis.units import Site
from tfleaklint.facts import Fact, Hop, Place, Repeated, Repetition
from tfleaklint.knowledge import trait
from tfleaklint.syntax.quoting import quote

P = ParamSpec("P")
_BLOCKS = (ast.For, ast.AsyncFor, ast.While, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.With)


class Witness(NamedTuple):
    """A fact, with the part of the trace that shows it. Rules get the fact; the proof of a fix needs the rest."""

    fact: Fact
    site: Site
    """The node of `fact.at`."""
    event: Event | None = None
    turn: Turn | None = None
    effects: Sequence[Effect] = ()
    """Everything that this one cause repeats, in the order in which it happens."""
    via: Sequence[Site] = ()
    """The nodes of `fact.via`."""
    origin: Site | None = None
    """An earlier node that a fix would have to change too."""
    unless_seen: Site | None = None
    """The fact is withdrawn if a program that imports this file gets here, and so knows more."""
    if_eager: Program | None = None
    """Where the program builds graphs elsewhere but not here, the program as it is here."""

    @property
    def first_site(self) -> Site:
        """The call in the user's loop that leads to the fact, or else the fact's own node."""
        return self.via[0] if self.via and self.turn and not self.turn.loop.framework else self.site


@dataclass(slots=True)
class Inquiry:
    """One root of one program, as the questions go through it."""

    program: Program
    root: Root
    settled: set[Event] = field(default_factory=set)
    """Events that an inner loop, or a more specific question, has accounted for."""
    noted: set[Event] = field(default_factory=set)
    """Events with a minor fact, which leaves them open to a graver one from an outer loop."""

    def unsettled(self, effects: Iterable[Effect]) -> list[Effect]:
        return [effect for effect in effects if effect.event not in self.settled]

    def is_eager(self, turn: Turn) -> bool:
        """Whether a loop goes through steps or data, with TensorFlow running each op at once."""
        program, function = self.program, self.root.function
        if program.graph_mode or "other backend" in program.signs or turn.builds_a_model:
            return False
        if function is not None and not turn.loop.framework:
            # Its callers, which are not in sight, may trace it.
            is_keras_s = function.owner is not None and function.owner.foreign_bases
            return turn.does_eager_work and not (is_keras_s and function.name in trait("traced-methods"))
        # A loop over something unknown that makes variables, or chains tensors, most likely goes over layers.
        makes_weights = any(getattr(op.subject, "kind", "") == "variable" for op in turn.events("op"))
        may_build = turn.loop.style in ("unknown", "literal") and (makes_weights or turn.loop.stacks)
        return turn.does_eager_work or not may_build

    def settle(self, effects: Iterable[Effect]) -> None:
        self.settled.update(effect.event for effect in effects)


def place(site: Site) -> Place:
    """A block is known by its first line."""
    source, span = site.unit.source, site.span
    if not isinstance(site.node, _BLOCKS):
        return Place(span, quote(source, site.node))
    line = source.line_text(span.cell, span.line).rstrip()
    return Place(replace(span, end_line=span.line, end_column=len(line) + 1), f"`{line[span.column - 1 :]}`")


def repetition(turn: Turn) -> Repetition:
    loop = turn.loop
    return Repetition(
        place(loop.site), loop.framework, loop.style == "endless", turn.runs, loop.turn_kind, loop.is_presumed
    )


def by_statement(turn: Turn, effects: Iterable[Effect]) -> list[list[Effect]]:
    """Effects by the statement of the loop's body that leads to them; under a framework, by their own."""
    groups: dict[ast.AST, list[Effect]] = {}
    for effect in effects:
        calls = () if turn.loop.framework else effect.calls
        groups.setdefault((calls[0] if calls else effect.event).statement, []).append(effect)
    return [[effect for effect in group if not effect.is_optional] or group for group in groups.values()]


def on_every_turn(
    turn: Turn,
    effect: Effect,
    kind: Callable[Concatenate[Place, Repetition, tuple[Hop, ...], P], Repeated],
    /,
    *details: P.args,
    **named: P.kwargs,
) -> Witness:
    """The fact of this `kind` that an effect repeats."""
    calls = effect.calls[turn.loop.hidden_calls :]
    assumed = {call: guess for guess, call in pairwise(effect.regions) if isinstance(guess, Guess)}
    via = tuple(
        Hop(place(call.site), call.name, call.resumes is not None, _classes(assumed.get(call))) for call in calls
    )
    event = effect.event
    is_rare = turn.is_coarse or any(isinstance(each, Branch) and each.is_periodic for each in effect.regions)
    counts = repeating(turn, effect)
    loop = repetition(turn)._replace(
        times=times_in_all(counts),
        usual_times=usual_times_in_all(counts),
        may_be_few=may_be_few(counts),
        is_long=is_long(counts),
        is_rare=is_rare,
        is_optional=effect.is_optional,
    )
    fact = kind(place(event.site), loop, via, *details, **named)
    return Witness(fact, event.site, event, turn, (effect,), [call.site for call in calls])


def _classes(guess: Guess | None) -> tuple[str, ...]:
    return (guess.cls, *(rival.cls for rival in guess.rivals if rival is not guess)) if guess else ()


def firsts(inquiry: Inquiry, turn: Turn, effects: Iterable[Effect]) -> Iterator[Effect]:
    """Settle those that happen often, and give the first of them for each statement."""
    often = [effect for effect in inquiry.unsettled(effects) if turn.is_frequent(effect)]
    inquiry.settle(often)
    return (group[0] for group in by_statement(turn, often))
