"""The standard library: decorators, iterators, records, and the paths that end up on `sys.path`."""

from __future__ import annotations

import ast
import os

from tfleaklint.analysis.interpreter import calls, containers, imports, iteration, operators, options
from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.models import keras, sessions
from tfleaklint.analysis.models.registry import Weight, handles
from tfleaklint.analysis.resources import Model, Resource, Session
from tfleaklint.analysis.values import (
    NONE,
    UNKNOWN,
    Arguments,
    Bound,
    Class,
    Const,
    External,
    Function,
    Instance,
    Mapping,
    Plain,
    Sequence,
    Value,
    Wrapped,
    altered,
    integer_of,
    is_none,
    leaves,
    text_of,
    unknown,
)
from tfleaklint.knowledge import trait

_KEEPS_NOTHING = External("functools.lru_cache(0)", "functools.lru_cache(0)")
_KEEPS_A_FEW = External("functools.lru_cache(few)", "functools.lru_cache(few)")
_FEW_KEYS = 8


@handles(_KEEPS_NOTHING.name)
def _no_cache(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    return arguments.first()


@handles("functools.partial")
def _partial(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    return Bound(arguments.first(), Arguments(arguments.positional[1:], arguments.keywords, arguments.incomplete))


@handles(f"functools.lru_cache functools.cache {_KEEPS_A_FEW.name}")
def _cache(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    given = arguments.first()
    if isinstance(given, (Function, Bound, Wrapped, External, Resource)):
        return altered(Wrapped("cache", given, m.tick()), keeps_keys=name != _KEEPS_A_FEW.name)
    size = integer_of(arguments.get(0, "maxsize"))
    return _KEEPS_NOTHING if size == 0 else _KEEPS_A_FEW if size and size <= _FEW_KEYS else External(name, name)


@handles("functools.cached_property")
def _cached_property(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    return Wrapped("cached_property", arguments.first(), m.tick())


@handles("contextlib.contextmanager")
def _context_manager(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    return Wrapped("context", arguments.first(), m.tick())


@handles("contextlib.closing")
def _closing(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    given = arguments.first()
    if isinstance(given, Session):
        sessions.leave(m, given, node)
    elif isinstance(given, Instance):
        calls.call_special(m, given, "close", Arguments(), node)
    return given


@handles("copy.copy copy.deepcopy")
def _copy(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    given = arguments.first()
    if isinstance(given, Model) and name == "copy.deepcopy":
        return keras.make_model(m, "keras.models.clone_model", arguments, node, frozenset({"clones"}))
    if isinstance(given, Instance):
        return altered(given, born=m.tick(), attributes=dict(given.attributes))
    return altered(given, born=m.tick()) if isinstance(given, Sequence) else given


@handles("gc.collect")
def _collect(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    m.emit("collect", node)
    return NONE


@handles("tf.app.run absl.app.run", weight=Weight.ACTS)
def _run_main(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    main = arguments.get(0, "main") or m.frame.scope.names.get("main", UNKNOWN)
    return calls.call(m, main, Arguments([UNKNOWN]), node)


@handles("itertools.count", weight=Weight.AT_ONCE)
def _count(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    return iteration.Iterable(iteration.Items(iteration.counter(), "endless"))


@handles("itertools.cycle itertools.islice itertools.chain")
def _reiterate(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    items = iteration.items_of(m, arguments.first(), node)
    if name.endswith("cycle"):
        element = Plain(items.element.kind) if isinstance(items.element, Plain) else items.element
        return iteration.Iterable(iteration.Items(element, "endless", None, items.sources))
    trips = integer_of(arguments.get(1)) if len(arguments.positional) == 2 else None
    style = "count" if items.style == "endless" else items.style
    return iteration.Iterable(iteration.Items(items.element, style, trips, items.sources))


@handles("random.choice random.sample")
def _choose(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    chosen = containers.any_part(m, arguments.first(), node)
    chosen = Plain(chosen.kind, m.turn) if isinstance(chosen, Plain) else chosen
    return chosen if name.endswith("choice") else altered(m.sequence(chosen), few=True)


@handles(
    "os.listdir glob.glob glob.iglob tf.gfile.Glob tf.io.gfile.glob tf.gfile.ListDirectory tf.io.gfile.listdir",
    weight=Weight.INERT,
)
def _list_files(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    files = m.sequence(altered(Plain("str"), distinct=True))
    files.style = "data"
    return files


@handles("tf.train.list_variables tf.contrib.framework.list_variables", weight=Weight.INERT)
def _list_variables(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    return m.model_sized(Plain("object"))


@handles("collections.deque")
def _deque(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    sequence = m.sequence(containers.any_part(m, arguments.first(), node) if arguments.positional else None)
    limit = arguments.get(1, "maxlen")
    sequence.capped = limit is not None and not is_none(limit)
    return sequence


@handles("collections.defaultdict")
def _defaultdict(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    mapping = Mapping(m.tick())
    mapping.factory, mapping.complete = arguments.get(0), False
    return mapping


@handles("collections.namedtuple")
def _namedtuple(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    given = arguments.get(1, "field_names") or UNKNOWN
    texts = [text_of(each) or "?" for each in (given.items or () if isinstance(given, Sequence) else leaves(given))]
    cls = Class(text_of(arguments.first()) or "namedtuple", m.site(node), [], m.tick())
    cls.fields, cls.is_tuple = tuple(" ".join(texts).replace(",", " ").split()), True
    return cls


@handles(" ".join(trait("record-makers")))
def _namespace(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    instance = Instance(None, m.tick())
    instance.attributes.update(arguments.keywords)
    return instance


@handles("importlib.import_module builtins.__import__", weight=Weight.ACTS)
def _import_module(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    dotted = text_of(options.usual(m, arguments.first()))
    return imports.find(m, dotted)[1] if dotted and all(map(str.isidentifier, dotted.split("."))) else UNKNOWN


@handles("sys.path.append sys.path.insert sys.path.extend site.addsitedir", weight=Weight.ON_IMPORT)
def _extend_search_path(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    for folder in map(text_of, leaves(arguments.positional[-1] if arguments.positional else UNKNOWN)):
        if folder is not None:
            imports.add_to_search_path(m, folder)
    return NONE


@handles("os.path.join os.path.dirname os.path.abspath os.path.realpath os.path.normpath os.getcwd pathlib.Path")
def _path(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    parts = [
        ".." if isinstance(each, External) and each.name.endswith("pardir") else text_of(each)
        for each in arguments.positional
    ]
    known = [part for part in parts if part is not None]
    if len(known) < len(parts) or arguments.incomplete or sum(map(len, known)) > operators.LONGEST_CONSTANT:
        return operators.formatted(arguments.positional)
    here = os.path.dirname(m.entry.path)
    path = os.path.join(*known) if known else here
    if name.endswith("dirname"):
        return Const(os.path.dirname(path))
    return Const(os.path.normpath(os.path.join(here, path)) if name.endswith(("abspath", "realpath")) else path)


def path_method(receiver: Value, name: str, arguments: Arguments) -> Value | None:
    """`pathlib` paths are kept as their text."""
    return receiver if text_of(receiver) is not None and name in ("resolve", "absolute", "as_posix") else None


def plain_attribute(owner: Plain | Const, name: str) -> Value:
    text = text_of(owner)
    if text is not None and name == "parent":
        return Const(os.path.dirname(text))
    if text is not None and name == "parents":
        folders = [text := os.path.dirname(text) for _ in range(4)]
        return Sequence("tuple", [Const(folder) for folder in folders], 0)
    if isinstance(owner, Plain) and owner.kind == "array":
        return Plain("array" if name == "T" else "object", owner.turn)
    return unknown(owner.turn)
