"""The errors that reach a user as a message rather than as a traceback."""

from __future__ import annotations

from collections.abc import Iterable


class UsageError(ValueError):
    """A flag, setting, path or baseline is wrong. The message names it and the cause."""


class InternalError(RuntimeError):
    """The analysis failed, so its findings are incomplete."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A clause that offers the known word nearest to a mistyped one, if any is near."""
    from difflib import get_close_matches

    spellings = {name.lower(): name for name in known}
    nearest = get_close_matches(word.lower(), spellings, n=1, cutoff=0.5)
    return f"; did you mean `{spellings[nearest[0]]}`?" if nearest else ""
