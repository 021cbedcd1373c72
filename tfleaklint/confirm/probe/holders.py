"""Weighs what the program's names hold, to find the one that grows. It runs none of the program's code."""

import array
import collections
import functools
import gc
import io
import itertools
import queue
import sys
import types
from typing import Any, Callable, Dict, Iterable, Iterator, List, Optional, Set, Tuple

from . import stacks

_MOST_OBJECTS, _MOST_OBJECTS_WIDE = 30000, 150000
_DEEPEST, _DEEPEST_NAME = 16, 8
_SAMPLE, _MOST_ATTRIBUTES = 24, 600
_FLAT = (str, bytes, bytearray, int, float, complex, array.array, io.BytesIO, types.CodeType, type(None))
_CACHE = type(functools.lru_cache()(len))
_CONTAINERS: Tuple[Tuple[Any, str], ...] = (
    (dict, "dictionary"),
    (list, "list"),
    (tuple, "list"),
    (set, "set"),
    (frozenset, "set"),
    (collections.deque, "queue"),
)
_NEVER_SEARCHED = ("numpy", "google", "_tfleaklint", "tfleaklint", "sys", "linecache")

native_sizes: List[Tuple[Any, Callable[[Any], int]]] = []
"""Classes whose memory lies outside Python. The census does not look inside them."""
model_classes: List[type] = []

Census = Dict[str, Tuple[float, Optional[int]]]
"""By name: the bytes, and the length of a container."""
Wide = Tuple[str, ...]
"""Beside the user's, the modules to search: those whose names start with one of these."""
Child = Tuple[Optional[str], Any]


class _Node:
    __slots__ = ("branch", "depth", "factor", "is_shared", "name", "own", "parent", "shared", "subject", "traits")

    def __init__(self, subject: Any, name: Optional[str], parent: Optional["_Node"], factor: float) -> None:
        self.subject, self.name, self.parent, self.factor = subject, name, parent, factor
        self.depth: int = parent.depth + 1 if parent else 0
        # An element of a sample stands for `factor` elements, but not in what it shares with the others.
        self.branch: int = id(subject) if factor > 1 else parent.branch if parent else 0
        self.own = self.shared = 0.0
        self.is_shared = False
        self.traits = 0


_HAS_TRACEBACK, _HAS_FOREIGN, _HAS_MODEL = 1, 2, 4


class Followed:
    def __init__(self, name: str, container: Any) -> None:
        self.name, self._container = name, container
        self._length = _length(container) or 0

    def is_dropped(self) -> bool:
        """Only we and this call refer to it, and we must not keep it alive."""
        return sys.getrefcount(self._container) <= 2

    def has_grown(self) -> bool:
        before, self._length = self._length, _length(self._container) or 0
        return self._length > before


def let_go(frame: types.FrameType) -> None:
    """A frame keeps the variables that were last read of it. Reading again frees those, and must not count as ours."""
    for top in (frame, *sys._current_frames().values()):
        for user in stacks.user_frames_from(top):
            len(user.f_locals)


def take_census(frame: types.FrameType, extra: Iterable[Any], wide: Wide) -> Census:
    nodes = _weigh(frame, extra, wide)
    return {node.name: (node.own + node.shared, _length(node.subject)) for node in nodes if node.name}


def compare(
    before: Census, frame: types.FrameType, extra: Iterable[Any], wide: Wide
) -> Tuple[List[Dict[str, Any]], List[Followed]]:
    """The holders that have grown most since a census."""
    nodes = [node for node in _weigh(frame, extra, wide) if node.name in before]
    added = {node: node.own + node.shared - before[node.name or ""][0] for node in nodes}
    longer = {node: (_length(node.subject) or 0) - (before[node.name or ""][1] or 0) for node in nodes}
    grown = {node for node in nodes if longer[node] > 0 or added[node] > 1024}
    for node in [node for node in nodes if node in grown and node.parent in added]:
        # The holder is the innermost name that accounts for most of the growth, or that gains elements.
        assert node.parent
        if longer[node.parent] <= 0 and added[node] >= 0.6 * added[node.parent]:
            grown.discard(node.parent)
    chosen = sorted(grown, key=lambda node: (-added[node], node.depth))[:6]
    described = [
        {
            "name": node.name,
            "kind": "exception" if node.traits & _HAS_TRACEBACK and longer[node] > 0 else _kind(node.subject),
            "bytes": int(added[node]),
            "elements": longer[node],
            "length": _length(node.subject),
            "capacity": _capacity(node.subject),
            "foreign": bool(node.traits & _HAS_FOREIGN),
            "models": bool(node.traits & _HAS_MODEL),
        }
        for node in chosen
    ]
    return described, [Followed(node.name or "", node.subject) for node in chosen if longer[node] > 0]


def _weigh(frame: types.FrameType, extra: Iterable[Any], wide: Wide) -> List[_Node]:
    """A breadth-first tree of objects, so that each is counted once, under its shortest name."""
    modules = [module for module in list(sys.modules.values()) if type(module) is types.ModuleType]
    barred = {id(vars(module)) for module in modules}
    nodes: List[_Node] = []
    seen: Dict[int, _Node] = {}
    names: Set[Optional[str]] = set()

    def add(subject: Any, name: Optional[str], parent: Optional[_Node], factor: float) -> None:
        known = seen.get(id(subject))
        if known is not None:
            known.is_shared |= factor > 1 or (parent is not None and known.branch != parent.branch)
        elif id(subject) not in barred:
            node = seen[id(subject)] = _Node(subject, None if name in names else name, parent, factor)
            if not issubclass(type(subject), type):  # An instance that has no name goes by its class's.
                names.add(name)
            nodes.append(node)

    for root_name, root in _roots(frame, extra, modules, wide, barred):
        add(root, root_name, None, 1)
    most = _MOST_OBJECTS_WIDE if wide else _MOST_OBJECTS
    for node in nodes:  # It grows meanwhile.
        try:
            node.own, children, factor = _open(node, wide)
            if len(nodes) < most and node.depth < _DEEPEST:
                for label, child in children:
                    add(child, _child_name(node, label, child), node, factor)
        except Exception:  # Another thread changed it, or it is half built.
            continue
    for node in reversed(nodes):
        if node.parent:
            node.parent.own += 0 if node.is_shared else node.own * node.factor
            node.parent.shared += node.shared + (node.own if node.is_shared else 0)
            node.parent.traits |= node.traits
    return [node for node in nodes if node.name and not issubclass(type(node.subject), type)]


def _child_name(parent: _Node, label: Optional[str], child: Any) -> Optional[str]:
    if parent.name and label and parent.depth < _DEEPEST_NAME:
        return parent.name + label
    # What only a library refers to, such as a callback, goes by its class.
    return type(child).__name__ if not parent.branch and label is None and _is_users(type(child)) else None


def _roots(
    frame: types.FrameType, extra: Iterable[Any], modules: List[Any], wide: Wide, barred: Set[int]
) -> Iterator[Tuple[str, Any]]:
    frames = [user for top in (frame, *sys._current_frames().values()) for user in stacks.user_frames_from(top)]
    spaces = {id(user.f_globals): ("", user.f_globals) for user in frames}
    for module in modules:
        name = str(vars(module).get("__name__"))
        if name == "__main__" or stacks.user_path(vars(module).get("__file__") or "<>"):
            spaces.setdefault(id(vars(module)), ("" if name == "__main__" else name + ".", vars(module)))
    spaces.update((id(user), ("", user.f_locals)) for user in frames if user.f_locals is not user.f_globals)
    if wide:
        for module in modules:
            name = str(vars(module).get("__name__"))
            if name.startswith(wide) and not name.startswith((*_NEVER_SEARCHED, *stacks.packages)):
                spaces.setdefault(id(vars(module)), (name + ".", vars(module)))
    barred.update(id(space) for _, space in spaces.values())
    for prefix, space in spaces.values():
        for name, value in list(space.items()):
            if name not in ("self", "cls") and str(name).isidentifier() and not name.startswith("__"):
                yield prefix + name, value
    owners = [user.f_locals.get("self") for user in frames]
    yield from ((type(owner).__name__, owner) for owner in (*owners, *extra) if owner is not None)


def _open(node: _Node, wide: Wide) -> Tuple[int, Iterable[Child], float]:
    """An object's own size, what it refers to, and how many elements each of those stands for."""
    subject, kind = node.subject, type(node.subject)
    if kind in _FLAT:
        return sys.getsizeof(subject), (), 1
    for native, size in native_sizes:
        if issubclass(kind, native):
            node.traits |= 0 if size(subject) else _HAS_FOREIGN
            return size(subject), (), 1
    numpy: Any = sys.modules.get("numpy")
    if numpy and issubclass(kind, numpy.ndarray):
        base = numpy.ndarray.base.__get__(subject)
        is_view = issubclass(type(base), (numpy.ndarray, bytes, bytearray)) or issubclass(kind, numpy.memmap)
        return (100, [(None, base)], 1) if is_view else (100 + numpy.ndarray.nbytes.__get__(subject), (), 1)
    for container, _ in _CONTAINERS:
        if issubclass(kind, container):
            return (container.__sizeof__(subject), *_elements(subject, container))
    if issubclass(kind, types.ModuleType):
        return 0, (), 1
    if issubclass(kind, type):
        return 0, _attributes(vars(subject)) if wide or _is_users(subject) else (), 1
    if kind is types.FunctionType:
        return 150, _captives(subject), 1
    if issubclass(kind, tuple(model_classes)):
        node.traits |= _HAS_MODEL
    if kind is types.TracebackType:
        node.traits |= _HAS_TRACEBACK
    elif not _is_users(kind) and not (numpy and issubclass(kind, numpy.generic)):
        node.traits |= _HAS_FOREIGN
    return kind.__basicsize__ + 48, _fields(subject), 1


def _elements(subject: Any, container: Any) -> Tuple[List[Child], float]:
    length = container.__len__(subject)
    stride = max(1, length // _SAMPLE) if length > 2 * _SAMPLE else 1
    if container is dict:
        items = list(itertools.islice(dict.items(subject), 0, None, stride))
        named = stride == 1
        children = [(f"[{key!r}]" if named and type(key) in (str, int) else None, value) for key, value in items]
        children += [(None, key) for key, _ in items]
        return children, length / max(len(items), 1)
    elements = list(itertools.islice(container.__iter__(subject), 0, None, stride))
    named = stride == 1 and container in (list, tuple)
    return [(f"[{n}]" if named else None, each) for n, each in enumerate(elements)], length / max(len(elements), 1)


def _attributes(space: Any) -> List[Child]:
    items = list(itertools.islice(space.items(), _MOST_ATTRIBUTES))
    return [("." + name, value) for name, value in items if type(name) is str and not name.startswith("__")]


def _fields(subject: Any) -> List[Child]:
    kind = type(subject)
    referents = gc.get_referents(subject)
    if kind is _CACHE or issubclass(kind, queue.Queue):  # Their parts have no names that a user knows.
        return [(None, each) for each in referents]
    fields: List[Child] = []
    space = None
    if kind.__dictoffset__:
        space = object.__getattribute__(subject, "__dict__")
        fields += _attributes(space)
    if _is_users(kind):
        slots = [slot for base in kind.__mro__ for slot in vars(base).values() if type(slot) is _SLOT]
        fields += [("." + slot.__name__, slot.__get__(subject)) for slot in slots]
    named = {id(space), id(kind), *(id(value) for _, value in fields)}
    return fields + [(None, each) for each in referents[:_MOST_ATTRIBUTES] if id(each) not in named]


_SLOT = types.MemberDescriptorType


def _captives(function: Any) -> List[Child]:
    """A function keeps its closure, its defaults and its attributes."""
    code, defaults = function.__code__, function.__defaults__ or ()
    cells = zip(code.co_freevars, function.__closure__ or ())
    captives: List[Child] = [("." + name, value) for name, cell in cells for value in gc.get_referents(cell)]
    parameters = code.co_varnames[code.co_argcount - len(defaults) : code.co_argcount]
    captives += [("." + name, value) for name, value in zip(parameters, defaults)]
    return captives + _attributes(function.__kwdefaults__ or {}) + _attributes(vars(function))


def _is_users(kind: type) -> bool:
    name = type.__getattribute__(kind, "__module__")
    if name not in _users_modules:
        module = sys.modules.get(name)
        path = vars(module).get("__file__") if type(module) is types.ModuleType else None
        _users_modules[name] = name == "__main__" or bool(path and stacks.user_path(path))
    return _users_modules[name]


_users_modules: Dict[str, bool] = {}


def _length(subject: Any) -> Optional[int]:
    kind = type(subject)
    for container, _ in _CONTAINERS:
        if issubclass(kind, container):
            return int(container.__len__(subject))
    if kind is _CACHE:
        return int(subject.cache_info().currsize)
    if issubclass(kind, queue.Queue):
        return _length(vars(subject).get("queue"))
    return len(subject) if kind in (bytearray, array.array) else None


def _capacity(subject: Any) -> Optional[int]:
    kind = type(subject)
    if issubclass(kind, queue.Queue):
        return vars(subject).get("maxsize") or None
    if kind is _CACHE:
        return subject.cache_info().maxsize or None
    return subject.maxlen if issubclass(kind, collections.deque) else None


def _kind(subject: Any) -> str:
    kinds = (*_CONTAINERS, (_CACHE, "cache"), (queue.Queue, "queue"), (BaseException, "exception"))
    return next((name for kind, name in kinds if issubclass(type(subject), kind)), "object")
