"""Calls that a rule has named as its triggers, where they are made again and again."""

from __future__ import annotations

from collections.abc import Iterator

from tfleaklint.analysis.growth.inquiry import Inquiry, Witness, on_every_turn
from tfleaklint.analysis.growth.turns import Turn
from tfleaklint.facts import RepeatedCall


def repeated(inquiry: Inquiry, turn: Turn) -> Iterator[Witness]:
    if turn.builds_a_model:
        return
    calls = [effect for effect in inquiry.unsettled(turn.certain("call")) if turn.is_frequent(effect)]
    inquiry.settle(calls)
    for effect in calls:
        yield on_every_turn(turn, effect, RepeatedCall, effect.event.label, turn.times(effect))
