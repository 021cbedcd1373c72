"""What the analysis knows about a value.

Time is a counter that ticks as the analysis goes. An object outlives a loop's turn when it was
`born` before the loop's `start`, and a value depends on a loop when its `turn` is that `start`.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Final, Literal, NamedTuple, TypeVar

from mypy_extensions import mypyc_attr

from tfleaklint.analysis.units import FunctionNode, Site, Unit
from tfleaklint.project.locating import Place

if TYPE_CHECKING:
    from tfleaklint.analysis.interpreter.conditions import Condition
    from tfleaklint.analysis.interpreter.iteration import Items
    from tfleaklint.analysis.resources import Graph, Model
    from tfleaklint.analysis.trace import Event, Loop, Region

LoopStyle = Literal["count", "data", "endless", "while", "literal", "model", "framework", "unknown"]
PlainKind = Literal["number", "str", "bool", "array", "object"]
MOST_ALTERNATIVES: Final = 6
_KINDS_OF_CONSTANTS: Final[dict[type, PlainKind]] = {
    bool: "bool",
    int: "number",
    float: "number",
    str: "str",
    bytes: "str",
}


class Resized(NamedTuple):
    """A shape that is not the same on every turn of a loop."""

    turn: int
    source: Literal["data", "file", "request"]


@mypyc_attr(serializable=True)  # So that `altered` can make one without its constructor.
class Value:
    turn = 0
    """The start of the innermost loop on which it depends."""
    grows = 0
    """The start of the loop with whose turns its length grows."""
    born = 0
    maker = ""
    """The canonical name of the library call that made it, where that matters."""
    few = False
    """It holds one sample, or one batch."""
    resized: Resized | None = None
    usual: Const | None = None
    """What it is unless an option, or a caller that is not in sight, says otherwise."""


V = TypeVar("V", bound=Value)


_IS_COMPILED: Final = hasattr(Value, "__setstate__")


def altered(value: V, **changes: object) -> V:
    original: Any = value
    twin = original.__new__(type(value))
    if _IS_COMPILED:
        twin.__setstate__(original.__getstate__() | changes)
    else:
        twin.__dict__.update(original.__dict__, **changes)
    return twin  # type: ignore[no-any-return]


class Unknown(Value):
    item_of: Loop | None = None
    """The loop whose own variable this is."""
    is_supplied = False
    """It comes from a caller that is not in sight, and may be an instance of one of the project's classes."""
    library = ""
    """The package whose class made it."""
    length: int | None = None
    """At most, where it is a slice with constant ends."""
    found_by: Value | None = None
    """The key by which it was looked up."""
    computed: tuple[Site, ast.AST, Region] | None = None
    """The arithmetic that gave it, with its statement and region. That is an op if a session fetches the result."""


class Const(Value):
    def __init__(self, value: object) -> None:
        self.value = value


class Plain(Value):
    """A Python or NumPy value: certainly not a tensor."""

    distinct = False
    """Whether each turn of its loop gives a value not seen before."""
    drawn = False
    """Whether it is a random number or a time, which an outer loop's next turn does not bring back."""
    since = 0
    """For a counter, the start of the outermost loop throughout which it only moves one way."""
    first: int | None = None
    """For a loop's own counter that goes up by one, where it starts."""
    size_of: Items | None = None
    """What it is the length of, give or take one."""
    ending = ""
    """Of a string, the text that it is known to end with."""
    counted_in: tuple[object, str] | None = None
    """For a counter kept in an attribute, where it is kept."""
    model_sized = False
    """A number that the model's size bounds, such as the length of a list of its variables."""
    narrow = False
    """An array of bytes, which a cast to floats makes four times as large."""
    means_eager: bool | None = None
    """For the answer to `tf.executing_eagerly()` or its negation, which truth value means eager."""
    when_true: Condition | None = None
    when_false: Condition | None = None
    predicted_by: Event | None = None
    derived_from: Plain | None = None
    """The number that a loop carries from turn to turn, and that this one is or was worked out from."""
    is_changed = False
    length: int | None = None
    """Of an array, where the source shows it."""
    counts = False
    """An array of rising numbers."""
    is_index = False
    """An item of such an array."""
    is_offset = False
    """A counter that moves by the size of a batch."""
    random_size = False
    """A whole number that is drawn, or is the length of something whose length changes."""

    def __init__(self, kind: PlainKind, turn: int = 0) -> None:
        self.kind = kind
        self.turn = turn


class Tensor(Value):
    """A tensor, a variable or an operation."""

    symbolic = False
    """Known to live in a graph, whatever the program's mode."""
    built_by: Event | None = None
    loads_weights = False
    """An assignment to a variable that changes from turn to turn."""
    nested = False
    """It may as well be a tuple or a dictionary of tensors, as an RNN's state or an iterator's item is."""
    initializes = False
    keras = False
    """Derived from a `keras.Input`."""
    drops_out = False
    """Computed through a dropout layer."""
    opaque = False
    """Derived from something of unknown type, which may be data or a part of a model."""
    models: frozenset[Model] = frozenset()
    """The Keras models through which it was computed."""

    def __init__(self, kind: str, graph: Graph, born: int, anchor: int) -> None:
        self.kind = kind
        self.graph = graph
        self.born = born
        self.anchor = anchor
        """The birth of the oldest thing that ties it to its graph."""


class External(Value):
    """Something of a library's, by its canonical dotted name."""

    def __init__(self, name: str, spelling: str) -> None:
        self.name = name
        self.spelling = spelling


class Container(Value):
    element: Value | None = None
    """What any item may be; None while there is none."""
    last_used = 0
    last_filled = 0
    is_long = False
    """A loop that goes through files, data or steps has filled it."""
    usual_length: int | None = None
    """At most, while the program's options have their defaults. A `Sequence`'s `items` and `trips` come before it."""
    shrinks = False
    holders: tuple[Container, ...] = ()


class Sequence(Container):
    """A list, tuple, set or iterator. `items` is known until it is changed."""

    style: LoopStyle | None = None
    trips: int | None = None
    capped = False
    """It drops old items as new ones come."""

    def __init__(self, kind: str, items: list[Value] | None, born: int, element: Value | None = None) -> None:
        self.kind = kind
        self.items = items
        self.born = born
        self.element = join_all(items) if items else element


class Mapping(Container):
    key: Value | None = None
    complete = True
    """Whether `items` has every key."""
    frozen = False
    """A call's `**kwargs`, whose constants can be trusted."""
    factory: Value | None = None
    keeps_keys = True

    def __init__(self, born: int) -> None:
        self.items: dict[object, Value] = {}
        self.certain_keys: frozenset[object] = frozenset()
        self.born = born


class Scope:
    """The names of a module, a class body or one call of a function."""

    def __init__(self, module: Module | None, parent: Scope | None, born: int) -> None:
        self.names: dict[str, Value] = {}
        self.module = module
        self.parent = parent
        self.born = born
        self.outer_names: dict[str, Scope] = {}
        self.origins: dict[str, ast.expr] = {}
        """The look-up that gave a name its value, so that a test of the name is a test of what was looked up."""


class Module(Value):
    """A module or package of the user's. Its body runs when one of its names is first wanted."""

    def __init__(self, path: str | None, folder: str | None) -> None:
        self.path = path
        self.folder = folder
        self.scope = Scope(self, None, 0)
        self.started = False
        self.stars: list[Value] = []


class Imported(Value):
    """`from module import name`, not yet looked up."""

    def __init__(self, module: Module, name: str) -> None:
        self.module = module
        self.name = name


class Link(NamedTuple):
    """What an import binds a name to: a module of the user's, a library's by its name, or a member of either."""

    module: Place | str | None
    member: str = ""


class Deferred(Value):
    """A name of an imported module, whose statement has not run yet. All programs share it."""

    def __init__(self, path: str, meaning: ast.stmt | Link) -> None:
        self.path = path
        self.meaning = meaning


class Object(Value):
    """A value with an identity and attributes of its own."""

    holders: tuple[Container, ...] = ()
    """The containers that it was put in."""
    escaped = False
    """It was handed to code that the analysis cannot see."""

    def __init__(self, born: int) -> None:
        self.born = born
        self.attributes: dict[str, Value] = {}


class Function(Object):
    owner: Class | None = None
    inert = False
    """It is nested in code that only builds ops."""
    decorated: Value | None = None
    """What its name was bound to."""
    binding: Literal["instance", "class", "static"] = "instance"

    def __init__(self, node: FunctionNode, unit: Unit, closure: Scope, defaults: dict[str, Value], born: int) -> None:
        super().__init__(born)
        self.node = node
        self.unit = unit
        self.closure = closure
        self.defaults = defaults
        self.name = "lambda" if isinstance(node, ast.Lambda) else node.name


class Class(Object):
    fields: tuple[str, ...] = ()
    """For a dataclass or named tuple, what its constructor takes."""
    is_tuple = False

    def __init__(self, name: str, site: Site, bases: list[Value], born: int) -> None:
        super().__init__(born)
        self.name = name
        self.site = site
        parents = [base for base in bases if isinstance(base, Class)]
        inherited = [ancestor for parent in parents for ancestor in parent.lineage]
        # Keeping the last of each repeated ancestor gives Python's order for diamonds.
        self.lineage: list[Class] = [self, *reversed(dict.fromkeys(reversed(inherited)))]
        self.foreign_bases: list[str] = [base.name for base in bases if isinstance(base, External)]
        self.foreign_bases += [name for parent in parents for name in parent.foreign_bases]

    def find(self, name: str, after: Class | None = None) -> Value | None:
        lineage = self.lineage
        for ancestor in lineage[lineage.index(after) + 1 :] if after and after in lineage else lineage:
            if name in ancestor.attributes:
                return ancestor.attributes[name]
        return None


class Instance(Object):
    base: Value | None = None
    """The library object that it also is, such as the model of a `keras.Model` subclass."""
    invented = False
    """Made by the analysis, to look at methods that nothing calls."""
    changes = 0
    """How often an attribute has been given another kind of value."""
    is_declared = False
    """An annotation is all that is known of it, so it may be of a subclass."""

    def __init__(self, cls: Class | None, born: int) -> None:
        super().__init__(born)
        self.cls = cls


class Namespace(Value):
    """An instance's `__dict__`."""

    def __init__(self, instance: Instance) -> None:
        self.instance = instance


class Bound(Value):
    """A callable with some arguments already given: a method, or a `functools.partial`."""

    replaceable: tuple[object, str] | None = None
    """The instance and name under which the method may put something else in its own place."""

    def __init__(self, callee: Value, arguments: Arguments) -> None:
        self.callee = callee
        self.arguments = arguments


class Method(Value):
    """A method of something that is not the user's."""

    def __init__(self, receiver: Value, name: str) -> None:
        self.receiver = receiver
        self.name = name


class Wrapped(Object):
    """A function under one of the standard library's decorators."""

    keeps_keys = False
    """A cache that holds the arguments of many calls."""

    def __init__(
        self, how: Literal["property", "cached_property", "cache", "context"], inner: Value, born: int
    ) -> None:
        super().__init__(born)
        self.how = how
        self.inner = inner


class Super(Value):
    def __init__(self, after: Class, instance: Value) -> None:
        self.after = after
        self.instance = instance


class Generator(Object):
    """A generator, whose body the analysis has already been through."""

    def __init__(self, name: str, born: int) -> None:
        super().__init__(born)
        self.name = name
        self.element: Value | None = None
        self.loops: list[Loop] = []
        """The loops in which it yields."""
        self.graphs: list[Graph] = []
        """The graphs that were entered when it yielded."""
        self.is_context = False


class Either(Value):
    """One of several things. `doubtful` adds None, or something unknown."""

    def __init__(self, alternatives: tuple[Value, ...], doubtful: bool) -> None:
        self.alternatives = alternatives
        self.doubtful = doubtful
        for each in alternatives:
            if each.turn or each.resized:
                self.turn, self.resized = max(self.turn, each.turn), self.resized or each.resized


class Arguments:
    spread: Value | None = None
    """What a `*` of unknown length spreads."""

    def __init__(
        self,
        positional: list[Value] | None = None,
        keywords: dict[str, Value] | None = None,
        incomplete: bool = False,
        filler: Value | None = None,
    ) -> None:
        self.filler = filler or UNKNOWN
        """What a parameter is if nothing in sight gives it."""
        self.positional = [] if positional is None else positional
        self.keywords = {} if keywords is None else keywords
        self.incomplete = incomplete
        """A `*` or `**` of unknown contents may give more."""

    def get(self, index: int | None, name: str = "") -> Value | None:
        if index is not None and index < len(self.positional):
            return self.positional[index]
        return self.keywords.get(name, UNKNOWN if self.incomplete else None)

    def first(self, name: str = "") -> Value:
        return sole(self.positional[0] if self.positional else self.get(0, name) or UNKNOWN)

    def all(self) -> list[Value]:
        return [*self.positional, *self.keywords.values()] if self.keywords else self.positional

    @property
    def turn(self) -> int:
        return latest_turn(self.all())


UNKNOWN: Final = Unknown()
SUPPLIED: Final = altered(UNKNOWN, is_supplied=True)
NONE: Final = Const(None)
TRUE: Final = Const(True)
FALSE: Final = Const(False)
_PLAIN_KINDS: Final = frozenset({Const, Plain})


def latest_turn(values: Iterable[Value]) -> int:
    turn = 0
    for value in values:
        if value.turn > turn:
            turn = value.turn
    return turn


def unknown(turn: int) -> Unknown:
    return altered(UNKNOWN, turn=turn) if turn else UNKNOWN


def is_none(value: Value | None) -> bool:
    return type(value) is Const and value.value is None


def alternatives(value: Value) -> tuple[Value, ...]:
    return value.alternatives if type(value) is Either else (value,)


def sole(value: Value) -> Value:
    """The one thing that a value is known to be, setting aside that it may be None."""
    return value.alternatives[0] if type(value) is Either and len(value.alternatives) == 1 else value


def text_of(value: Value | None) -> str | None:
    return value.value if type(value) is Const and isinstance(value.value, str) else None


def ending_of(value: Value) -> str:
    return value.ending if type(value) is Plain else text_of(value) or ""


def integer_of(value: Value | None) -> int | None:
    return value.value if type(value) is Const and isinstance(value.value, int) else None


def truth(value: Value | None) -> bool | None:
    if type(value) is Const:
        return bool(value.value)
    if type(value) is Unknown or type(value) is Plain:
        return None
    if isinstance(value, Instance):
        return True if value.cls is None or value.cls.find("__len__") is None else None
    if isinstance(value, Sequence) and value.kind == "tuple" and value.items is not None:
        return bool(value.items)
    return True if isinstance(value, (Object, Bound, Module)) else None


def widened(value: Value, turn: int = 0) -> Value:
    """Forget which constant a value is."""
    if type(value) is not Const:
        return value
    kind = _KINDS_OF_CONSTANTS.get(type(value.value))
    return Plain(kind, turn) if kind else unknown(turn)


def varying(value: Value, turn: int, depth: int = 2) -> Value:
    """The same kind of value, but one that depends on a loop."""
    if not turn:
        return value
    if isinstance(value, (Unknown, Plain, Tensor)):
        return altered(value, turn=max(turn, value.turn))
    if depth and isinstance(value, Sequence) and value.kind == "tuple" and value.items:
        return Sequence("tuple", [varying(item, turn, depth - 1) for item in value.items], value.born)
    return value


def join(first: Value | None, second: Value | None, depth: int = 0) -> Value:
    """What a value is when it may be either of two."""
    if first is None or first is second:
        return second or UNKNOWN
    if second is None:
        return first
    if type(first) is type(second):
        if type(first) is Tensor:
            return second if second.born >= first.born else first
        if type(first) is Unknown:
            return first if first.turn >= second.turn else second
    if type(first) is type(second) or (type(first) in _PLAIN_KINDS and type(second) in _PLAIN_KINDS):
        if (merged := _merge(first, second, depth)) is not None:
            return merged
    elif type(first) is not Either and type(second) is not Either:
        if _says_nothing(second):
            return unknown(max(first.turn, second.turn)) if _says_nothing(first) else Either((first,), True)
        return Either((second,), True) if _says_nothing(first) else Either((first, second), False)
    kept: list[Value] = []
    doubtful = (type(first) is Either and first.doubtful) or (type(second) is Either and second.doubtful)
    for candidate in alternatives(first) + alternatives(second):
        if _says_nothing(candidate):
            doubtful = True
            continue
        for index, other in enumerate(kept):
            if (merged := _merge(other, candidate, depth)) is not None:
                kept[index] = merged
                break
        else:
            kept.append(candidate)
    if not kept:
        return unknown(max(first.turn, second.turn))
    return Either(tuple(kept[:MOST_ALTERNATIVES]), doubtful or len(kept) > MOST_ALTERNATIVES)


def _says_nothing(value: Value) -> bool:
    return isinstance(value, Unknown) or is_none(value)


def join_all(values: Iterable[Value]) -> Value | None:
    result = None
    for value in values:
        result = join(result, value)
    return result


def _merge(first: Value, second: Value, depth: int) -> Value | None:
    """One value that stands for both, when they are of a kind. Of two objects that is the newer."""
    if first is second:
        return first
    if type(first) in _PLAIN_KINDS and type(second) in _PLAIN_KINDS:
        return _merge_plain(first, second)
    if type(first) is not type(second):
        return None
    newer = second if second.born >= first.born else first
    if isinstance(first, Unknown):
        return first if first.turn >= second.turn else second
    if type(first) is Sequence and type(second) is Sequence:
        return _merge_sequences(first, second, depth)
    if type(first) is Instance and type(second) is Instance:
        return newer if first.cls is second.cls else None
    if type(first) is External and type(second) is External:
        return first if first.name == second.name else None
    if type(first) is Function and type(second) is Function:
        return newer if first.node is second.node else None
    if type(first) is Mapping and type(second) is Mapping:
        return newer if first.element and second.element else first if first.element else second
    if type(first) is Tensor:
        return newer
    if getattr(newer, "kind", "") == "gpu config":
        return None  # The older one would seem to be dropped.
    if getattr(newer, "endless", None):
        # A dataset is endless only if it is on both paths.
        newer = first if newer is second else second
    return newer if hasattr(first, "kind") and first.kind == getattr(second, "kind", None) else None


def _merge_plain(first: Value, second: Value) -> Value | None:
    if type(first) is Const and type(second) is Const and first.value == second.value:
        return first
    first, second = widened(first), widened(second)
    if type(first) is not Plain or type(second) is not Plain:
        return None
    merged = Plain(first.kind if first.kind == second.kind else "object", max(first.turn, second.turn))
    merged.distinct, merged.few = first.distinct and second.distinct, first.few and second.few
    merged.resized, merged.derived_from = first.resized or second.resized, first.derived_from or second.derived_from
    merged.is_changed = first.is_changed or second.is_changed
    return merged


def _merge_sequences(first: Sequence, second: Sequence, depth: int) -> Value:
    if first.element is None or second.element is None:
        return second if first.element is None else first
    if depth > 3:
        return second
    born = max(first.born, second.born)
    if first.items and second.items and len(first.items) == len(second.items):
        return Sequence(
            first.kind, [join(a, b, depth + 1) for a, b in zip(first.items, second.items, strict=True)], born
        )
    merged = Sequence(first.kind, None, born, join(first.element, second.element, depth + 1))
    merged.style = first.style if first.style == second.style else None
    merged.is_long = first.is_long or second.is_long
    one, other = usual_length_of(first), usual_length_of(second)
    merged.usual_length = None if one is None or other is None else max(one, other)
    return merged


def usual_length_of(container: Container) -> int | None:
    if isinstance(container, Sequence) and container.items is not None:
        return len(container.items)
    if isinstance(container, Mapping) and container.complete:
        return len(container.items)
    trips = container.trips if isinstance(container, Sequence) else None
    return trips or container.usual_length


def leaves(value: Value, depth: int = 3) -> list[Value]:
    """What a value holds, looking into lists, tuples and dictionaries."""
    if type(value) is Either:
        value = sole(value)
    if not isinstance(value, Container):
        return [value]
    found: list[Value] = []
    if depth and isinstance(value, Sequence) and value.items is not None and len(value.items) < 16:
        for item in value.items:
            found += leaves(item, depth - 1)
    elif depth and value.element is not None:
        for item in alternatives(value.element):
            found += leaves(item, depth - 1)
    return found


def possible_leaves(value: Value, depth: int = 3) -> Iterator[Value]:
    """Its leaves, with each alternative of one that may be several things."""
    return (each for leaf in leaves(value, depth) for each in alternatives(leaf))
