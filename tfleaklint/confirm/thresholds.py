"""How much evidence is enough. docs/confirm.md explains each figure."""

from __future__ import annotations

from collections.abc import Sequence

FLAGGED = 3
"""Turns that confirm a finding."""
UNFLAGGED = 20
"""Turns that make a TFL105."""
UNFLAGGED_SPREAD = 4
SPREAD_RUNS = 24
"""Fewer turns make a TFL105 if they are spread over this many runs."""
RELENTLESS = 32
"""From here on, steady growth counts even if the program keeps and uses what it makes."""
RARITY_WITHOUT_PROOF = 16
"""Nothing shows that a graph is still being built, or that a generator will end, so these wait for more turns."""

_FRESH_GRAPHS = 8
_WARM_UP_SECONDS = 2.0
_DECISIVE = ((64, 0.0), (12, 10.0), (FLAGGED, 30.0))
_DANGEROUS_BYTES = 1 << 30


def is_decisive(turns: int, seconds: float, grown_bytes: int = 0) -> bool:
    """Whether to stop watching. Three turns are not enough for that: a cache that is filling looks the same."""
    if turns >= FLAGGED and grown_bytes >= _DANGEROUS_BYTES:
        return True
    return any(turns >= least and seconds >= patience for least, patience in _DECISIVE)


def has_stopped(gaps: Sequence[float], since: float) -> bool:
    """Whether the pause since something last happened is out of line with the pauses before, or outlasts them all."""
    return since > min(2 * max(gaps, default=0), sum(gaps)) + 2


def is_replaced(graphs: int, turns: int) -> bool:
    """Whether a site that was seen in so many graphs, for so many turns in one, is bounded by their replacement."""
    return graphs >= _FRESH_GRAPHS and turns < min(graphs, UNFLAGGED)


def is_long_enough(turns: int, seconds: float, grown_bytes: int) -> bool:
    """As `is_decisive`, for memory, whose warm-up is a matter of seconds too."""
    return is_decisive(turns, seconds, grown_bytes) and (seconds >= _WARM_UP_SECONDS or grown_bytes >= _DANGEROUS_BYTES)
