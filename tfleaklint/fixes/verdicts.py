"""The three answers to "may this be done?": yes, on an assumption, and no."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from tfleaklint.findings import Edit, Fix


class Refusal(Exception):
    """This fix is not offered. The text tells the user why."""


class Doubt(NamedTuple):
    """What keeps a fix from being safe."""

    reason: str
    assumption: str
    """Completes "assumes that ..."."""


class Proposal(NamedTuple):
    fix: Fix
    withheld: str
    is_whole: bool = False
    """It takes away all that the finding repeats. Any other is tried out before it is offered."""


def proposal(action: str, edits: Sequence[Edit], doubts: Sequence[Doubt], *, is_whole: bool = False) -> Proposal:
    if not doubts:
        return Proposal(Fix("safe", action, tuple(edits)), "", is_whole)
    assumptions = ", and that ".join(dict.fromkeys(doubt.assumption for doubt in doubts))
    return Proposal(Fix("unsafe", f"{action}; assumes that {assumptions}", tuple(edits)), doubts[0].reason, is_whole)


def first_of(attempts: Iterable[Callable[[], Proposal]]) -> Proposal:
    """The first fix that is not refused, or else why the first two that have a reason were."""
    reasons: list[str] = []
    for attempt in attempts:
        try:
            return attempt()
        except Refusal as refusal:
            said = str(refusal)
            if not any(said in each for each in reasons) and said:
                reasons = [*(each for each in reasons if each not in said), said]
    raise Refusal("; ".join(reasons[:2]))
