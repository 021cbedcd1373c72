"""Patches modules as the program imports them, and keeps the probe's own failures away from the program."""

import functools
import itertools
import sys
import weakref
from types import ModuleType
from typing import Any, Callable, Dict, List, Optional, Pattern, Set, Tuple

from . import journal, lines, stacks

Patch = Callable[[ModuleType], Optional[bool]]
"""Returns False for a module that has the right name and nothing to patch."""

_SLOW_IMPORTS = ("tensorflow", "keras", "tf_keras")
_broken: Set[str] = set()


class ImportWatcher:
    """A meta path finder that leaves finding to the others."""

    def __init__(self) -> None:
        self._patches: List[Tuple[Pattern[str], str, Patch]] = []

    def after(self, name: Pattern[str], feature: str, patch: Patch) -> None:
        self._patches.append((name, feature, patch))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if not name.startswith(_SLOW_IMPORTS):
            return None
        patches = [(feature, patch) for pattern, feature, patch in self._patches if pattern.fullmatch(name)]
        if not patches and name not in _SLOW_IMPORTS:
            return None
        # Only those after us: one before us may be asking on its own behalf.
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _PatchingLoader(spec.loader, patches)  # type: ignore[assignment]
                return spec
        return None


class _PatchingLoader:
    def __init__(self, loader: Any, patches: List[Tuple[str, Patch]]) -> None:
        self._loader = loader
        self._patches = patches

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        if module.__name__ in _SLOW_IMPORTS:
            stacks.add_library(module.__spec__.submodule_search_locations or ())
        with lines.paused():
            self._loader.exec_module(module)
        for feature, patch in self._patches:
            try:
                if patch(module) is not False:
                    journal.write("patched", feature)
            except Exception as error:
                report_failure(feature, error)


def report_failure(feature: str, error: Exception) -> None:
    # A program that is out of stack or memory says nothing about TensorFlow's internals.
    if feature not in _broken and not isinstance(error, (RecursionError, MemoryError)):
        _broken.add(feature)
        journal.write("broken", feature, f"{type(error).__name__}: {error}")


def replace(owner: Any, name: str, wrapper: Any) -> None:
    functools.update_wrapper(wrapper, getattr(owner, name))
    setattr(owner, name, unconverted(wrapper))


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

    def values(self) -> List[Any]:
        return [value for _, value in list(self._entries.values())]


new_token = itertools.count(1).__next__
