"""Python's built-in functions."""

from __future__ import annotations

import ast

from tfleaklint.analysis.interpreter import (
    attributes,
    calls,
    containers,
    guards,
    iteration,
    loops,
    operators,
    options,
    sizes,
    versions,
)
from tfleaklint.analysis.interpreter.conditions import Holds
from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.models import frameworks
from tfleaklint.analysis.models.registry import handles, loops_for
from tfleaklint.analysis.resources import Traced
from tfleaklint.analysis.values import (
    FALSE,
    NONE,
    UNKNOWN,
    Arguments,
    Class,
    Const,
    Container,
    External,
    Function,
    Instance,
    Mapping,
    Module,
    Plain,
    Resized,
    Sequence,
    Super,
    Tensor,
    Unknown,
    Value,
    Wrapped,
    altered,
    integer_of,
    join,
    join_all,
    sole,
    text_of,
    unknown,
    varying,
    widened,
)
from tfleaklint.knowledge import trait

BUILTINS = "builtins."
LONG_PAUSE_SECONDS = 1
_AS_TEXT = ("__str__", "__repr__")


@handles(
    "builtins.range builtins.xrange six.moves.range six.moves.xrange tqdm.trange tqdm.auto.trange past.builtins.xrange"
)
def _range(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    limits = [sole(value) for value in arguments.positional[:3]]
    model_sized = any(isinstance(limit, Plain) and limit.model_sized for limit in limits)
    first = 0 if len(limits) == 1 else integer_of(limits[0]) if len(limits) == 2 else None
    items = iteration.Items(iteration.counter(first), "model" if model_sized else "count", _length_of_range(limits))
    if len(limits) == 3 and integer_of(arguments.positional[2]) not in (1, -1):
        items.element = altered(items.element, is_offset=True)
    items.usual_trips = _length_of_range([options.usual(m, limit) or limit for limit in arguments.positional[:3]])
    items.is_python = items.usual_trips is not None or all(isinstance(limit, (Const, Plain)) for limit in limits)
    if first is not None:
        _bound_by(limits[-1], items)
    numbers = iteration.Iterable(items)
    if len(limits) == 1 and isinstance(limits[0], Plain) and limits[0].random_size:
        numbers.resized = Resized(limits[0].turn, "data")
    return numbers


def _bound_by(stop: Value, items: iteration.Items) -> None:
    """`range(len(xs))` shows as much of its length as `xs` does."""
    if isinstance(stop, Plain) and (counted := stop.size_of):
        items.usual_trips = counted.trips or counted.usual_trips
        items.is_opaque, items.is_unsized = counted.is_opaque, counted.is_unsized
    items.is_unsized |= isinstance(stop, Unknown)


def _length_of_range(limits: list[Value]) -> int | None:
    numbers = [number for number in map(integer_of, limits) if number is not None]
    if numbers and len(numbers) == len(limits) and numbers[2:] != [0] and max(map(abs, numbers)) < 2**60:
        return len(range(*numbers))
    return None


@handles("enumerate", BUILTINS)
def _enumerate(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    items = iteration.items_of(m, arguments.first("iterable"), node)
    counter = iteration.counter(integer_of(arguments.get(1, "start") or Const(0)))
    return iteration.zipped(m, [iteration.Items(counter, "endless", is_python=True), items])


@handles("builtins.zip six.moves.zip itertools.izip itertools.zip_longest itertools.product")
def _zip(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    if arguments.incomplete:
        rows = iteration.items_of(m, arguments.spread or UNKNOWN, node)
        column = m.sequence(containers.any_part(m, rows.element, node), "tuple")
        return iteration.Iterable(iteration.Items(column, "model" if rows.style == "model" else "unknown"))
    parts = [iteration.items_of(m, each, node) for each in arguments.positional]
    return iteration.zipped(m, parts, product=name.endswith("product"))


@handles("list tuple sorted reversed set frozenset", BUILTINS)
def _collect(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    kind = "tuple" if name.endswith("tuple") else "list"
    if not arguments.positional:
        return Sequence(kind, [], m.tick())
    given = arguments.first()
    if isinstance(given, Sequence) and given.items is not None and name.endswith(("list", "tuple")):
        given.last_used = m.tick()
        return altered(Sequence(kind, list(given.items), m.tick()), grows=given.grows)
    _call_key(m, arguments, node)
    items = iteration.items_of(m, given, node)
    result = m.sequence(items.element, kind)
    result.style = None if items.style in ("endless", "while", "unknown") else items.style
    result.trips, result.usual_length, result.grows = items.trips, items.usual_trips, given.grows
    result.is_long = not (items.trips or items.usual_trips or items.is_unsized)
    return result


def _call_key(m: Machine, arguments: Arguments, node: ast.AST) -> None:
    frameworks.call_for_each(m, arguments.keywords.get("key", UNKNOWN), arguments.first(), node)


@handles("builtins.iter tqdm.tqdm tqdm.auto.tqdm tqdm.notebook.tqdm tqdm.tqdm_notebook tqdm.autonotebook.tqdm")
def _iterate(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    given = arguments.get(0, "iterable")
    return UNKNOWN if given is None else iteration.Iterable(iteration.items_of(m, given, node))


@handles("filter", BUILTINS)
def _filter(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    return _iterate(m, name, Arguments(arguments.positional[1:]), node)


@handles("builtins.next six.next")
def _next(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    taken = iteration.take(m, iteration.items_of(m, arguments.first(), node), node, None)
    taken = altered(taken, since=0) if isinstance(taken, Plain) else taken
    return sizes.described(taken, node, few=bool(m.context.loops), resized=None)


@handles("builtins.dict collections.OrderedDict collections.Counter weakref.WeakKeyDictionary")
def _dict(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    mapping = Mapping(m.tick())
    mapping.keeps_keys = not name.startswith("weakref.")
    containers.fill(m, mapping, arguments, node)
    return mapping


@handles("len", BUILTINS)
def _len(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    given = arguments.first()
    size = Plain("number", given.turn)
    size.random_size = given.resized is not None
    _ask_instances(m, [given], ("__len__",), node)
    if isinstance(given, Container):
        used = given.last_used
        items = iteration.items_of(m, given, node)
        given.last_used = used
        size.model_sized = items.style == "model"
        if items.trips and not m.context.loops:
            return Const(items.trips)
        size.size_of = items
    elif isinstance(given, Unknown) or (isinstance(given, Plain) and given.length):
        size.size_of = iteration.items_of(m, given, node)
    elif isinstance(given, Tensor):
        size.size_of = iteration.rows_of(m, given)
    return size


@handles("sum abs", BUILTINS)
def _sum(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    given = arguments.first()
    term = given if name.endswith("abs") else containers.any_part(m, given, node)
    return operators.apply(m, node, [term]) or (
        Plain("object", term.turn) if isinstance(widened(term), Plain) else UNKNOWN
    )


@handles("builtins.pow")
@handles("add sub mul truediv floordiv mod pow matmul neg abs lt le gt ge and_ or_ invert iadd", "operator.")
def _operator(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    is_plain = all(isinstance(widened(each), Plain) for each in arguments.positional)
    return operators.apply(m, node, arguments.positional) or (
        Plain("object", arguments.turn) if is_plain else unknown(arguments.turn)
    )


@handles("int float round", BUILTINS)
def _number(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    given = arguments.first()
    if isinstance(given, versions.Version) and not name.endswith("round"):
        return versions.worked_out(int if name.endswith("int") else float, given) or Plain("number")
    if integer_of(given) is not None and name.endswith("int"):
        return given
    if isinstance(given, Plain) and given.kind == "number" and name.endswith("float"):
        return given
    number = Plain("number", given.turn)
    measured = isinstance(given, Tensor) or (isinstance(given, Plain) and given.kind == "array")
    if isinstance(given, Tensor) and given.born > m.turn:
        number.turn = m.turn
    number.distinct = name.endswith("float") and measured and bool(number.turn)
    number.model_sized = isinstance(given, Plain) and given.model_sized
    if (usual := options.usual(m, given)) and str(usual.value).isdecimal():
        number.usual = Const(int(str(usual.value)))
    return number


@handles("min max", BUILTINS)
def _extreme(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    if len(arguments.positional) == 1:
        _call_key(m, arguments, node)
        return containers.any_part(m, arguments.first(), node)
    result = widened(join_all(arguments.positional) or UNKNOWN)
    if not isinstance(result, Plain):
        return result
    moving = [each for each in arguments.positional if isinstance(each, Plain) and each.distinct]
    return moving[0] if len(moving) == 1 and _takes_fine_steps(m, node) else Plain(result.kind, result.turn)


def _takes_fine_steps(m: Machine, node: ast.AST) -> bool:
    """A clipped schedule, such as `max(0.01, rate * 0.99)`, has many values; a clipped count has few."""
    sums = [part for part in ast.walk(node) if isinstance(part, ast.BinOp)]
    operands = (m.seen.get(side) for part in sums for side in (part.left, part.right))
    return any(isinstance(part.op, ast.Div) for part in sums) or any(
        isinstance(each, Const) and isinstance(each.value, float) for each in operands
    )


@handles("str repr format", BUILTINS)
def _string(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    given = arguments.first()
    _ask_instances(m, [given], ("__repr__",) if name.endswith("repr") else _AS_TEXT, node)
    if isinstance(given, versions.Version) and given.kind == "str" and name.endswith("str"):
        return given
    return given if text_of(given) is not None else operators.formatted([given])


def _ask_instances(m: Machine, values: list[Value], methods: tuple[str, ...], node: ast.AST) -> None:
    """Call the first of these methods that each has. Outside a loop, what they build cannot matter."""
    for value in map(sole, values) if m.context.loops else ():
        if isinstance(value, Instance):
            for method in methods:
                if calls.call_special(m, value, method, Arguments(), node):
                    break


@handles("bool any all callable", BUILTINS)
def _boolean(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    return Plain("bool", arguments.turn)


@handles("builtins.print builtins.id builtins.hash pprint.pprint")
def _harmless(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    _ask_instances(m, arguments.positional, _AS_TEXT if name.endswith("print") else (), node)
    return Plain("object", arguments.turn)


@handles(" ".join(trait("sleepers")))
def _sleep(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    seconds = options.usual(m, arguments.first())
    if m.context.undecided_since < m.turn and seconds and isinstance(seconds.value, (int, float)):
        m.context.loops[-1].pauses |= seconds.value >= LONG_PAUSE_SECONDS
    return NONE


@handles(" ".join(trait("viewers")))
def _show(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    if m.context.undecided_since < m.turn and not arguments.all():
        m.context.loops[-1].pauses = True
    return NONE


@handles("builtins.input builtins.raw_input")
def _input(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    if m.context.loops and m.context.undecided_since < m.turn:
        m.context.loops[-1].waits_for_a_person = True
    return altered(Plain("str", m.turn), distinct=True)


@handles("builtins.exit builtins.quit sys.exit os._exit")
def _exit(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    statement = m.frame.statement
    m.frame.exited = isinstance(statement, ast.Expr) and statement.value is node
    return NONE


@handles("getattr", BUILTINS)
def _getattr(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    owner, key, default = arguments.first(), arguments.get(1) or UNKNOWN, arguments.get(2)
    attribute = text_of(options.usual(m, key) if isinstance(owner, Module) else key)
    if attribute is not None:
        found = attributes.get(m, owner, attribute, node)
    elif isinstance(owner, External) and owner.name in trait("model-zoos"):
        found = attributes.get(m, owner, "VGG16", node)  # Any of them builds a model.
    else:
        found = varying(owner.attributes.get("?", UNKNOWN) if isinstance(owner, Instance) else UNKNOWN, key.turn)
    return found if default is None else join(found, default)


@handles("setattr", BUILTINS)
def _setattr(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    owner, attribute, value = arguments.first(), text_of(arguments.get(1)), arguments.get(2) or UNKNOWN
    attributes.store(m, owner, attribute or "?", value, node)
    if attribute is None:
        containers.escape(m, value)
    return NONE


@handles("hasattr", BUILTINS)
def _hasattr(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    location = guards.attribute_location(arguments.first(), text_of(arguments.get(1)) or "?")
    if isinstance(arguments.first(), Plain) and location[1] in trait("tensor-attributes"):
        return FALSE
    if _is_stored_mangled(m, location[1]):
        return FALSE
    return guards.outcome(None, Holds(location, "none"))


def _is_stored_mangled(m: Machine, name: str) -> bool:
    """In a class, `self.__op = ...` sets `_Class__op`, which `hasattr(self, "__op")` never finds."""
    function = m.frame.function
    if function is None or function.owner is None or not name.startswith("__") or name.endswith("__"):
        return False
    return name in function.unit.mentions(function.node).stored


@handles("super", BUILTINS)
def _super(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    function, cls, instance = m.frame.function, arguments.first(), arguments.get(1)
    if not arguments.positional and function is not None and function.node.args.args:
        cls, instance = function.owner or UNKNOWN, m.frame.scope.names.get(function.node.args.args[0].arg)
    return Super(cls, instance) if isinstance(cls, Class) and instance else UNKNOWN


@handles("staticmethod classmethod", BUILTINS)
def _rebind(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    function = arguments.first()
    inner = function.inner if isinstance(function, (Traced, Wrapped)) else function
    if isinstance(inner, Function):
        inner.binding = "static" if "static" in name else "class"
    return function


@handles("builtins.property abc.abstractproperty")
def _property(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    return Wrapped("property", arguments.first("fget"), m.tick())


@loops_for(["reduce"])
@handles("functools.reduce builtins.reduce")
def _reduce(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    items = iteration.items_of(m, arguments.get(1) or UNKNOWN, node)
    with loops.looping(m, node, items.style, items.trips) as loop:
        element = iteration.take(m, items, node, loop)
        start = widened(arguments.get(2) or element, loop.start)
        result = calls.call(m, arguments.first(), Arguments([start, element]), node)
        loop.stacks = isinstance(sole(start), Tensor)
    return result
