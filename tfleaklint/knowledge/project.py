"""The data files together with what one project adds to them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, lru_cache

from tfleaklint.knowledge import entries
from tfleaklint.knowledge.additions import Additions
from tfleaklint.knowledge.entries import ENTRY_OF_VERB, Entry, aliases
from tfleaklint.knowledge.names import canonical, tensorflow_packages
from tfleaklint.knowledge.reader import libraries
from tfleaklint.knowledge.repeaters import Repeaters


class Knowledge:
    """It never changes, so projects with the same additions share one."""

    def __init__(self, additions: Additions) -> None:
        self._added: dict[str, Entry] = {}
        self.repeaters = Repeaters()
        for library in libraries():
            self.repeaters.add(library)
        for verb, spelled in additions.calls:
            for name in _names_for(spelled):
                if verb == "repeats":
                    self.repeaters.add_call(name)
                else:
                    self._added[name] = ENTRY_OF_VERB[verb]
        self.triggers = frozenset(name for spelled in additions.triggers for name in _names_for(spelled))
        self.packages = tensorflow_packages() | {name.partition(".")[0] for name in self._added}
        """The packages whose objects may be TensorFlow's."""

    def lookup(self, name: str) -> Entry | None:
        return self._added.get(name) or entries.lookup(name)

    @cached_property
    def listed(self) -> dict[str, Entry]:
        """The functions that the data files and the project name."""
        return entries.declared() | self._added

    @cached_property
    def clearing_words(self) -> frozenset[str]:
        """The last part of each name that clears the session."""
        return frozenset(name.rpartition(".")[2] for name, entry in self.listed.items() if "clears" in entry.flags)

    @cached_property
    def makers(self) -> frozenset[str]:
        """The calls whose results have a method that is known by name: `a.b` for `a.b().c`."""
        names = (*self.listed, *self.repeaters.calls, *self.repeaters.keywords, *self.triggers)
        return frozenset(maker for name in names for maker in _makers_in(name))


def _names_for(spelled: str) -> list[str]:
    call, brackets, rest = spelled.partition("()")
    return [alias + brackets + rest for alias in aliases(canonical(call))]


def _makers_in(name: str) -> Iterator[str]:
    while name := name.rpartition("()")[0]:
        yield name


@lru_cache(maxsize=16)
def with_additions(additions: Additions) -> Knowledge:
    return Knowledge(additions)
