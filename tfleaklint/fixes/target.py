"""What a rule tells a strategy about the finding that it is to cure."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tfleaklint.analysis.growth.turns import Effect, Turn
    from tfleaklint.analysis.trace import Event
    from tfleaklint.analysis.units import Site
    from tfleaklint.facts import Fact


class Target(NamedTuple):
    code: str
    """The rule's code. Lines on which `noqa` silences it are left where they are."""
    site: Site
    turn: Turn | None = None
    effects: Sequence[Effect] = ()
    """Everything that this one cause repeats, in the order in which it happens."""
    event: Event | None = None
    """The event that the finding is about."""
    origin: Site | None = None
    """Where the trouble starts, such as the `repeat()` before a `cache()`."""
    has_unseen_callers: bool = False
    """The finding stands only for as long as no caller of the function that holds it is in sight."""
    fact: Fact | None = None
