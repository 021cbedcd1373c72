"""The state of one program's abstract run, and the steps that every part of the analysis takes on it."""

from __future__ import annotations

import ast
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any, Final, Generic, Literal, NamedTuple, TypeVar

from tfleaklint.analysis.interpreter.conditions import Condition
from tfleaklint.analysis.interpreter.hooks import Hooks
from tfleaklint.analysis.resources import GpuConfig, Graph, Resource
from tfleaklint.analysis.trace import Branch, Call, Elsewhere, Event, EventKind, Location, Loop, Region, Root, Write
from tfleaklint.analysis.units import Files, Site, Unit
from tfleaklint.analysis.values import (
    UNKNOWN,
    Class,
    Function,
    Generator,
    Instance,
    Module,
    Scope,
    Sequence,
    Value,
)
from tfleaklint.costs import costs_on
from tfleaklint.knowledge import Repeater

R = TypeVar("R", bound=Region)
ModeSign = Literal[
    "eager off",
    "eager on",
    "default session",
    "graph call",  # of a function that is of use only in graph mode
    "needs a graph",  # it raises in eager mode, on any release
    "eager use",
    "tf1 name",
    "tf2 name",
    "tf_keras",
    "other backend",  # Keras runs on JAX or PyTorch
    "old backend",  # the program sets up Theano, on which Keras ran until 2019
]
SHOWN_BY_USE: frozenset[ModeSign] = frozenset(
    {"default session", "graph call", "needs a graph", "eager use", "tf1 name", "tf2 name"}
)
PRESENT: Final = 10**9
"""Where time starts. What is worked out on demand, such as an import, happens before it."""


class Flow(IntEnum):
    """How a statement ends. A larger one leaves more behind."""

    FALLS = 0
    CONTINUES = 1
    BREAKS = 2
    RETURNS = 3
    RAISES = 4
    EXITS = 5


FALLS: Final = Flow.FALLS
"""Looking up an enum's member takes as long as a few calls, and these end nearly every statement."""
RETURNS: Final = Flow.RETURNS
RAISES: Final = Flow.RAISES


class Frame:
    def __init__(self, unit: Unit, scope: Scope, function: Function | None, depth: int) -> None:
        self.unit = unit
        self.scope = scope
        self.function = function
        self.loop_depth = depth
        """How many loops were already running."""
        self.statement: ast.AST = unit.source.tree
        self.result: Value | None = None
        self.generator: Generator | None = None
        self.cls: Class | None = None
        """The class whose body this is."""
        self.continues = 0
        self.tries = 0
        self.exited = False
        self.inert_depth = 0
        """How many calls deep this is in code that only builds ops."""
        self.inert_since = 0
        self.rest_condition: Condition | None = None
        """Set by a statement that may leave, for the statements after it."""
        self.signs_before: set[ModeSign] | None = None
        """Set once the function has returned in one mode, so that the rest of it shows nothing of the program's."""


class Handler(NamedTuple):
    """A function that a framework will call again and again."""

    callee: Value
    site: Site
    repeater: Repeater
    times: int | None = None
    after_each: tuple[Value, ...] = ()
    """What the framework also calls on every turn."""
    pool: Site | None = None


class Visits:
    """How often a function was gone through, and what came of the last time."""

    count: int = 0
    call: Call | None = None
    result: Value = UNKNOWN
    had_effects: bool = False


class Context:
    """What a root, or an import, starts afresh."""

    def __init__(self, root: Root, region: Region) -> None:
        self.root = root
        self.region = region
        self.graphs: list[Graph] = []
        self.variable_scopes: list[Resource] = []
        self.tapes: list[Resource] = []
        self.loops: list[Loop] = []
        self.visits: defaultdict[object, Visits] = defaultdict(Visits)
        self.undecided_since = 0
        """The start of the innermost branch that may or may not run."""
        self.traced = False
        self.inert_calls = 0
        self.runtime_started: Site | None = None
        self.eager_runtime_started: Site | None = None
        self.driver_started: Site | None = None


class Machine:
    def __init__(
        self,
        files: Files,
        entry: Unit,
        expressions: dict[type, Callable[[Machine, Any], Value]],
        statements: dict[type, Callable[[Machine, Any], Flow]],
        hooks: Hooks,
        declared: tuple[int, ...] | None,
        pinned: tuple[int, ...] | None,
    ) -> None:
        self.declared = declared
        """The release that the project declares, as far as it is given."""
        self.pinned = pinned
        """The release, if it is certain. It decides the program's tests of `tf.__version__`."""
        self.costs = costs_on(declared)
        self.hooks = hooks
        self.files = files
        self.knowledge = files.knowledge
        self.entry = entry
        self.expressions = expressions
        self.statements = statements
        self.clock = self.present = PRESENT
        self.past = 1
        self.first_graph = self.default_graph = Graph(0)
        self.first_graph.is_default = True
        self.configs: list[GpuConfig] = []
        self.main = Module(entry.path, None)
        self.modules: dict[str, Module] = {entry.path: self.main}
        self.units: list[Unit] = []
        self.search_path = [os.path.dirname(entry.path)]
        self.attribute_stores: defaultdict[str, int] = defaultdict(int)
        self.frame = Frame(entry, self.main.scope, None, 0)
        self.context = _new_context(None)
        self.roots = [self.context.root]
        self.active: list[tuple[Function, Value | None]] = []
        self.depths: defaultdict[ast.AST, int] = defaultdict(int)
        self.inert: dict[ast.AST, bool | None] = {}
        self.visited: dict[ast.AST, Unit] = {}
        self.defined: dict[ast.AST, Function | Class] = {}
        """The entry's own functions and classes."""
        self.instances: dict[Class, Instance] = {}
        self.repeated: list[Handler] = []
        self.epochs: dict[Class, int | None] = {}
        """For a class of callbacks, how many epochs the program trains for with one."""
        self.settings: dict[str, Function | Class] = {}
        """The functions and classes that were stored in objects of unknown type, by attribute."""
        self.collections: dict[str, Value] = {}
        """What the program has added to graph collections."""
        self.seed: Site | None = None
        """Where the global seed was set."""
        self.reruns = False
        """Whether the script draws a page, and so is run again for every interaction."""
        self.signs: set[ModeSign] = set()
        self.last_releases: set[str] = set()
        """For the names that it uses and that were removed since, the last releases that had them."""
        self.externals: dict[str, Value] = {}
        self.sought: set[tuple[Instance, str]] = set()
        self.callees: set[ast.AST] = set()
        self.has_run = False
        self.functions_run_eagerly = False
        self.unknown_calls = 0
        self.calls_made = 0
        self.idle: defaultdict[Function, Visits] = defaultdict(Visits)
        """For each function, its visits anywhere in the program, until one has an effect."""
        self.setting_up: defaultdict[object, Visits] = defaultdict(Visits)
        """The visits of all the methods that are run only for the attributes that they set."""
        self.last_op = 0
        self.last_effect = 0
        """When the trace last gained an event, be it a new one or an earlier one again."""
        self.seen: dict[ast.AST, Value] = {}
        """The latest value of each expression."""
        self.guards: dict[ast.AST, Condition] = {}

    def evaluate(self, node: ast.AST) -> Value:
        value = self.seen[node] = self.expressions[type(node)](self, node)
        return value

    def tick(self) -> int:
        self.clock += 1
        return self.clock

    def site(self, node: ast.AST) -> Site:
        return tuple.__new__(Site, (self.frame.unit, node))  # Twice as fast as `Site(...)`.

    @property
    def turn(self) -> int:
        loops = self.context.loops
        return loops[-1].start if loops else 0

    @property
    def graph(self) -> Graph:
        graphs = self.context.graphs
        return graphs[-1] if graphs else self.default_graph

    @property
    def in_graph(self) -> bool:
        """Whether ops are added to a graph here, whatever the program's mode."""
        graphs = self.context.graphs
        return bool(graphs) and not all(graph.doubtful for graph in graphs)

    def uses_tensorflow(self, unit: Unit) -> bool:
        """Whether a file's objects of unknown type may be TensorFlow's."""
        return unit.uses_tensorflow or not unit.imported.isdisjoint(self.knowledge.packages)

    def sequence(self, element: Value | None, kind: str = "list") -> Sequence:
        return Sequence(kind, None, self.tick(), element)

    def model_sized(self, element: Value) -> Sequence:
        """A list with an item for each of some parts of a model: its variables, layers or devices."""
        sequence = self.sequence(element)
        sequence.style = "model"
        return sequence

    def emit(self, kind: EventKind, node: ast.AST, subject: Value = UNKNOWN, label: str = "") -> Event:
        self.last_effect = self.clock = self.clock + 1
        event = Event(kind, self.site(node), self.frame.statement, self.clock)
        event.subject = subject
        event.label = label
        self.context.region.children.append(event)
        if kind == "op":
            self.last_op = event.time
        else:
            self.context.root.events.append(event)
        return event

    def note_write(self, location: Location, value: Value, how: Literal["set", "step", "add", "remove"]) -> None:
        """Tell each running loop that the location outlives."""
        loops = self.context.loops
        if loops and (born := getattr(location[0], "born", 0)) < loops[-1].start:
            write = Write(location, value, how, self.tick())
            for loop in loops:
                if born < loop.start:
                    loop.writes.setdefault(location, []).append(write)

    def enter(self, region: Region) -> Region:
        """Make a region the current one. `leave` takes the one that this returns."""
        context = self.context
        outer, context.region = context.region, region
        outer.children.append(region)
        region.start = self.clock = self.clock + 1
        return outer

    def leave(self, outer: Region) -> None:
        context = self.context
        region, context.region = context.region, outer
        region.end = self.clock = self.clock + 1
        if region.children or type(region) is Loop or (type(region) is Branch and region.condition):
            return
        if outer.children[-1] is region:
            outer.children.pop()

    def inside(self, region: R) -> _Inside[R]:
        return _Inside(self, region)

    @contextmanager
    def elsewhere(self, *, traced: bool) -> Iterator[Elsewhere]:
        """Run code whose effects the running loops never see."""
        outer, graph = self.context, self.default_graph
        with self.inside(Elsewhere()) as region:
            self.context = Context(outer.root, region)
            self.context.visits, self.context.traced = outer.visits, traced or outer.traced
            self.context.undecided_since = region.start
            yield region
            self.context, self.default_graph = outer, graph

    @contextmanager
    def new_root(self, function: Function | None) -> Iterator[Root]:
        outer, self.context = self.context, _new_context(function)
        self.roots.append(self.context.root)
        yield self.context.root
        self.context = outer

    def in_the_past(self) -> _Past:
        """Run code that really ran before anything that is running now."""
        return _Past(self)


class _Inside(Generic[R]):
    """A generator under `contextmanager` takes four times as long."""

    def __init__(self, m: Machine, region: R) -> None:
        self._machine, self._region, self._outer = m, region, m.enter(region)

    def __enter__(self) -> R:
        return self._region

    def __exit__(self, *error: object) -> None:
        self._machine.leave(self._outer)


class _Past:
    def __init__(self, m: Machine) -> None:
        self._machine = m
        self._left = m.context, m.default_graph, m.last_effect
        self._now = m.clock

    def __enter__(self) -> None:
        m = self._machine
        m.context, m.default_graph, m.last_effect = _new_context(None), m.first_graph, 0
        if self._now >= PRESENT:
            m.clock = m.past

    def __exit__(self, *error: object) -> None:
        m = self._machine
        m.context, m.default_graph, m.last_effect = self._left
        if self._now >= PRESENT:
            m.past, m.clock = m.clock, self._now


def _new_context(function: Function | None) -> Context:
    region = Region()
    return Context(Root(region, function), region)
