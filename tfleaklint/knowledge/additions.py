"""What one project adds to the data files. Nothing here reads them, so a run with nothing changed need not."""

from __future__ import annotations

from typing import NamedTuple

VERBS = ("builds-op", "builds-model", "loads-model", "clones-model", "clears-session", "repeats")
"""The keys of `[calls]` in a data file, and of `[tool.tfleaklint.calls]`."""


class Additions(NamedTuple):
    calls: tuple[tuple[str, str], ...] = ()
    """Each is a verb and a dotted name."""
    triggers: tuple[str, ...] = ()
    """The calls that rules want to hear about."""

    @property
    def packages(self) -> frozenset[str]:
        """Code that imports one of these is analysed as code that imports TensorFlow is."""
        return frozenset(name.partition(".")[0] for name in (*(name for _, name in self.calls), *self.triggers))
