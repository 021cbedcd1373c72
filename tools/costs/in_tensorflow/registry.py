"""How a program declares itself. A program is a function that sets up, and then loops over the turns it is given."""

import inspect
from typing import Callable, NamedTuple, Optional, Tuple

EAGER, GRAPH, BOTH = ("eager",), ("graph",), ("eager", "graph")

PROGRAMS = {}
TRAITS = {}


class Unavailable(Exception):
    """The release lacks a call that the program is about."""


def needs(owner, name):
    if not hasattr(owner, name):
        raise Unavailable(name)


def needs_parameter(function, name):
    if name not in inspect.signature(function).parameters:
        raise Unavailable(name)


class Program(NamedTuple):
    name: str
    title: str
    topic: str
    run: Callable
    window: int
    modes: Tuple[str, ...]

    def cure(self, function=None, modes=None):
        """Declares the same loop with a remedy applied. Whether that helps is for the measurement to say."""
        if function is None:
            return lambda function: self.cure(function, modes)
        self._add_cure(function, function, modes)
        return function

    def after_each_turn(self, clean_up, modes=None):
        """Declares the cure of calling `clean_up` at the end of every turn."""

        def cleaned(turns):
            for turn in turns:
                yield turn
                clean_up()

        self._add_cure(clean_up, lambda turns: self.run(cleaned(turns)), modes)

    def _add_cure(self, described: Callable, run: Callable, modes: Optional[Tuple[str, ...]]):
        name, title = _describe(described)
        name = f"{self.name}/{name}"
        PROGRAMS[name] = self._replace(name=name, title=title, run=run, modes=self.modes if modes is None else modes)


def _describe(function):
    return function.__name__.replace("_", "-"), function.__doc__.partition("\n")[0].rstrip(".")


def mechanism(window, modes=BOTH):
    """Declares a thing that programs do per turn, under its function's name and its docstring's first line.

    Memory is read every `window` turns. The smaller the growth to be seen, the longer that must be.
    """

    def declare(function):
        name, title = _describe(function)
        PROGRAMS[name] = Program(name, title, function.__module__.rpartition(".")[2], function, window, modes)
        return PROGRAMS[name]

    return declare


def trait(function):
    """Declares a question about a release, which the function answers by trying."""
    name, title = _describe(function)
    TRAITS[name] = title, function
    return function
