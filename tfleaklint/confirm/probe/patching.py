"""Wraps the methods of libraries, and keeps the probe's own failures away from the program."""

import functools
import itertools
import sys
import weakref
from typing import Any, Callable, Dict, List, Optional, Set, Tuple

from . import journal

undo: List[Callable[[], None]] = []
_broken: Set[str] = set()


def report_failure(feature: str, error: Exception) -> None:
    # A program that is out of stack or memory says nothing about TensorFlow's internals.
    if feature not in _broken and not isinstance(error, (RecursionError, MemoryError)):
        _broken.add(feature)
        journal.write("broken", feature, f"{type(error).__name__}: {error}")


def assign(owner: Any, name: str, value: Any) -> None:
    own = vars(owner).get(name)
    setattr(owner, name, value)
    undo.append(lambda: delattr(owner, name) if own is None else setattr(owner, name, own))


def replace(owner: Any, name: str, wrapper: Any) -> None:
    functools.update_wrapper(wrapper, getattr(owner, name))
    assign(owner, name, unconverted(wrapper))


def precede(owner: Any, name: str, observer: Callable[[Any], None]) -> None:
    """Before each call of a method, hand its object to `observer`."""
    original = getattr(owner, name)

    def preceded(self: Any, *args: Any, **kwargs: Any) -> Any:
        observer(self)
        return original(self, *args, **kwargs)

    replace(owner, name, preceded)


def unconverted(function: Any) -> Any:
    """Tell AutoGraph to call this function as it is."""
    function.autograph_info__ = None
    return function


def observe(owner: Any, name: str, feature: str, observer: Callable[..., None]) -> None:
    """After each call of `owner.name` that returns, hand its positional arguments to `observer`."""
    original = getattr(owner, name)

    def observed(*args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        try:
            observer(*args)
        except Exception as error:
            report_failure(feature, error)
        return result

    replace(owner, name, observed)


class Notes:
    """Values attached to objects by identity, without touching the objects or keeping them alive."""

    def __init__(self, on_death: Optional[Callable[[Any], None]] = None) -> None:
        self._entries: Dict[int, Tuple[Any, Any]] = {}
        self._on_death = on_death

    def get(self, subject: Any) -> Any:
        entry = self._entries.get(id(subject))
        return entry[1] if entry else None

    def attach(self, subject: Any, value: Any) -> Any:
        """Returns the value that the subject has from now on, which is the first that it was given."""
        key, entries, on_death, finalizing = id(subject), self._entries, self._on_death, sys.is_finalizing

        def forget(_: Any) -> None:
            entries.pop(key, None)
            if on_death and not finalizing():
                on_death(value)

        return entries.setdefault(key, (weakref.ref(subject, forget), value))[1]

    def __len__(self) -> int:
        return len(self._entries)

    def values(self) -> List[Any]:
        return [value for _, value in list(self._entries.values())]


new_token = itertools.count(1).__next__
