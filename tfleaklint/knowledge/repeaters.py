"""What calls the user's functions again and again: servers, searches, callbacks."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from tfleaklint.knowledge.reader import Library

TurnKind = Literal[
    "epoch", "batch", "step", "checkpoint", "request", "message", "trial", "fold", "frame", "item", "call"
]


class Repeater(NamedTuple):
    """A loop that a framework has around a function of the user's."""

    turn: TurnKind
    says: str
    """For messages only, with `{}` for the function."""
    numbered: bool = False
    """Whether the function's first argument is the number of the turn."""


@dataclass(slots=True)
class Repeaters:
    """The `[[repeats]]` tables of some libraries, by the way in which each takes its function."""

    calls: dict[str, Repeater] = field(default_factory=dict)
    """They repeat the first function that they are given, or the one that they decorate."""
    keywords: dict[str, dict[str, Repeater]] = field(default_factory=dict)
    """They repeat what these keywords give them."""
    decorators: dict[tuple[str, str], Repeater] = field(default_factory=dict)
    """By package and last name."""
    app_packages: set[str] = field(default_factory=set)
    """Their decorators are also methods of the objects that their classes make."""
    subclasses: list[tuple[str, list[str], Repeater]] = field(default_factory=list)
    """A pattern for a base class's name, and the methods that are repeated."""

    def add(self, library: Library) -> None:
        for name in library.get("calls", {}).get("repeats", ()):
            self.add_call(name)
        for table in library.get("repeats", ()):
            repeater = Repeater(table["turn"], table["says"], table.get("numbered", False))
            for name in table.get("calls", ()):
                if "keywords" in table:
                    self.keywords.setdefault(name, {}).update(dict.fromkeys(table["keywords"], repeater))
                else:
                    self.calls[name] = repeater
            for name in (*table.get("decorators", ()), *table.get("app-decorators", ())):
                self.decorators |= {(package, name): repeater for package in library["imports"]}
            self.app_packages.update(library["imports"] if "app-decorators" in table else ())
            self.subclasses += [(base, table["methods"], repeater) for base in table.get("bases", ())]

    def add_call(self, name: str) -> None:
        self.calls[name] = Repeater("call", f"`{name}` calls {{}} again and again")

    def decorator(self, name: str) -> Repeater | None:
        """`name` is a function's, or a method's as in `flask.Flask().route`."""
        return self.calls.get(name) or self.decorators.get((name.partition(".")[0], name.rpartition(".")[2]))

    def methods_under(self, bases: Iterable[str]) -> dict[str, Repeater]:
        """The methods that are repeated in a subclass of these library classes."""
        return {
            method: repeater
            for base in bases
            for pattern, methods, repeater in self.subclasses
            if fnmatchcase(base, pattern)
            for method in methods
        }
