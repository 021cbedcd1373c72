"""The analysis's result: a tree of calls, loops and branches, whose leaves are the effects that rules ask about."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final, Literal, NamedTuple

from tfleaklint.analysis.units import Site
from tfleaklint.analysis.values import UNKNOWN, Function, LoopStyle, Value
from tfleaklint.knowledge import TurnKind

if TYPE_CHECKING:
    from tfleaklint.analysis.interpreter.conditions import Condition
    from tfleaklint.analysis.interpreter.machine import ModeSign
    from tfleaklint.analysis.resources import Graph, Resource

EventKind = Literal[
    "op",  # adds nodes, if its graph is real
    "variable",  # gets a variable, and makes it unless a scope reuses it
    "run",  # runs a graph, trains or predicts
    "reset",  # drops the default graph; with the flag "clears", all that Keras keeps too
    "collect",
    "eager",  # works only in eager mode
    "model",
    "model call",  # on data, which runs the model if the program is eager
    "compile",
    "state",  # makes a layer, a metric, an optimizer, a variable or a table; its label is its row of the table of costs
    "use",  # calls a layer on data, updates a metric, applies an optimizer or reads a table
    "kernel",  # an op with an attribute that it has not had before; its label is its row of the table of costs
    "taped",  # a model's call, or an op on a variable, under an open tape, which is its subject
    "gradient",  # asks a tape, or resets it
    "py function",
    "loss added",
    "writer",
    "generator",  # `Dataset.from_generator`
    "generators dropped",
    "child",  # starts another process
    "session",
    "close",
    "finalize",
    "seed",
    "cache",
    "rewrap",  # a dataset replaces the one that it was made from
    "read",  # iterates over a dataset
    "function",
    "traced call",
    "gpu config",
    "gpu setting",
    "multiprocessing",
    "call",  # of a rule's trigger; its subject is the result
    "save",  # writes a model, which a later load may read
]
Evidence = Literal[
    "item is a part",  # the loop's own variable is used as only a model's parts are
    "names a part",  # what changes with the loop is the name of a layer, a tensor or a device
    "assigns to each",  # each turn assigns to another variable
    "model-sized limit",  # its test compares with the number of a model's parts
]
"""What a loop's body shows of what the loop goes over."""
Location = tuple[object, str]
"""An owner (a scope, object or container) and a name in it."""
ITEMS = "[]"
CLEARED = "clear()"
NEVER: Final = 2**60


class Node:
    leaves = NEVER
    """Enclosing loops that start at or after this time are left once this has happened."""


class Event(Node):
    subject: Value = UNKNOWN
    """What is made or acted on."""
    label = ""
    """The canonical name of the function or method; an operator has none."""
    flags: frozenset[str] = frozenset()
    graph: Graph | None = None
    anchor = NEVER
    varies = 0
    """The start of the innermost loop on which a Python or NumPy argument depends."""
    embeds = False
    """An argument may be an array, of which a graph keeps a copy."""
    is_of_an_array = False
    symbolic = False
    tentative = False
    """An op only if it turns out to be run: a method of an object of unknown type."""
    presumes: tuple[Event, ...] = ()
    """The tentative ops whose results alone make this operator one too."""
    fetches: ast.AST | None = None
    arguments: tuple[tuple[ast.AST | None, Value], ...] = ()
    location: Location | None = None
    cause: Site | None = None
    starts: Resource | None = None
    """The iterator whose initializer is all that a run fetches."""

    def __init__(self, kind: EventKind, site: Site, statement: ast.AST, time: int) -> None:
        self.kind = kind
        self.site = site
        self.statement = statement
        self.time = time


class Sign(Node):
    """Where the program shows its mode."""

    def __init__(self, sign: ModeSign) -> None:
        self.sign: ModeSign = sign


class Region(Node):
    start = 0
    end = NEVER

    def __init__(self) -> None:
        self.children: list[Node] = []


class Call(Region):
    reused = False
    """Its children are those of an earlier call from the same place."""
    resumes: Loop | None = None
    """The generator's loop whose turn this is."""

    def __init__(self, site: Site, statement: ast.AST, name: str, function: Function | None) -> None:
        self.children = []
        self.site = site
        self.statement = statement
        self.name = name
        self.function = function


class Period(NamedTuple):
    """Once in so many turns of the loop with this start."""

    start: int
    turns: int
    is_certain: bool
    """Else an option can change it."""


class Branch(Region):
    """Code that runs only under a condition."""

    on_error = False
    """It handles an exception that a turn which goes well does not raise."""
    is_periodic = False
    """It runs on every so many turns."""
    period: Period | None = None
    is_optional = False
    """It does not run while the program's options have their defaults."""
    rival: Branch | None = None
    """The other arm of its `if` statement."""
    ends_the_call = False
    """It returns or raises, so that what follows its `if` does not run."""

    def __init__(self, condition: Condition | None) -> None:
        self.children = []
        self.condition = condition


class Guess(Region):
    """A call of one of the methods that an object of unknown class may have."""

    def __init__(self, cls: str, rivals: list[Guess]) -> None:
        super().__init__()
        self.cls = cls
        self.rivals = rivals
        """This among them. Only what they all do counts."""


class Elsewhere(Region):
    """Code whose effects do not stay: a child process's, a traced function's, or an eager branch's."""


class IfEager(Region):
    """The `call` of a Keras subclass. The ops that it builds are accounted for by the call of the whole."""


class Write(NamedTuple):
    location: Location
    value: Value
    how: Literal["set", "step", "add", "remove"]
    time: int


class Loop(Region):
    trips: int | None = None
    usual_trips: int | None = None
    """Its turns while the program's options have their defaults."""
    is_opaque = False
    """Nothing shows what it goes over, or else that is the folds of a validation: there may well be only a few."""
    is_unsized = False
    """It goes over something of unknown length, which is not known to come from files, data or steps."""
    varies = 0
    """The start of the innermost loop on which what it goes over depends."""
    is_python = False
    """What it goes over is certainly no tensor or dataset, so that tracing unrolls it."""
    reads_data = False
    """Its items come from a generator of the user's."""
    joins_threads = False
    waits_for_a_person = False
    pauses = False
    """Each turn sleeps, or shows a figure, which takes far longer than a small model does."""
    returns_tensors = False
    """Its body is a function, and that is what the function gives its caller."""
    is_presumed = False
    """Its body is a library's public function, and the loop is that of the library's user."""
    is_distributed = False
    """That library is a package which its project distributes."""
    is_a_script = False
    """Its body is a whole script, which a framework runs and does not call."""
    pool: Site | None = None
    """The pool of processes whose workers go through it."""
    repeats = True
    stacks = False
    """Each turn builds on a tensor from the turn before, as a stack of layers does."""
    chains = False
    """Each turn builds on something of unknown type from the turn before."""
    sums: tuple[Value, ...] = ()
    """The tensors to which each turn adds a term."""
    framework = ""
    """What repeats this code, when no loop of the user's does: "Keras calls `on_epoch_end` after every epoch".

    This is wording: decide from `turn_kind`.
    """
    turn_kind: TurnKind | None = None
    """What one turn is, for a loop that a framework has: an epoch, a request, a trial."""
    after_a_run = False

    def __init__(self, site: Site, style: LoopStyle, parent: Loop | None) -> None:
        super().__init__()
        self.site = site
        self._written_as = style
        self.evidence: set[Evidence] = set()
        self.parent = parent
        self.writes: dict[Location, list[Write]] = {}

    @property
    def additions(self) -> list[Write]:
        """The writes that add an item to a container."""
        return [write for writes in self.writes.values() for write in writes if write.how == "add"]

    @property
    def goes_over_model(self) -> bool:
        """Whether its turns are the parts of a model, so that the model's size bounds it."""
        if self._written_as == "model" or "model-sized limit" in self.evidence:
            return True
        if self._written_as == "unknown":
            return bool(self.evidence)
        return "assigns to each" in self.evidence and self._written_as not in ("endless", "while", "framework")

    @property
    def hidden_calls(self) -> int:
        """How many of the calls that lead from it are a framework's, and so are not in the user's code."""
        return int(bool(self.framework) and not self.is_a_script)

    @property
    def style(self) -> LoopStyle:
        """What bounds it: the model, or else what it is written to go over."""
        return "model" if self.evidence and self.goes_over_model else self._written_as


class Root:
    """One way into the code: a module's top level, or a function that nothing in the program calls."""

    def __init__(self, region: Region, function: Function | None) -> None:
        self.region = region
        self.function = function
        self.loops: list[Loop] = []
        """Inner loops come before those that hold them."""
        self.events: list[Event] = []
        self.unrolled: list[Loop] = []
        """The Python loops that run while a function is traced."""


def events_in(region: Region) -> Iterator[Event]:
    """Every event under a region, in order, whatever the conditions."""
    seen: set[int] = set()
    pending = region.children[::-1]
    while pending:
        node = pending.pop()
        if isinstance(node, Event):
            yield node
        elif isinstance(node, Region) and not isinstance(node, Elsewhere) and id(node.children) not in seen:
            seen.add(id(node.children))
            pending.extend(reversed(node.children))
