"""Patches modules as the program imports them."""

import sys
from types import ModuleType
from typing import Any, Callable, List, Optional, Pattern, Tuple

from . import journal, meter, stacks
from .following import follower
from .patching import report_failure

Patch = Callable[[ModuleType], Optional[bool]]
"""Returns False for a module that has the right name and nothing to patch."""


class ImportWatcher:
    """A meta path finder that leaves finding to the others."""

    def __init__(self, patches: List[Tuple[Pattern[str], str, Patch]], owns_process: bool) -> None:
        self._patches = patches
        self._owns_process = owns_process
        self._packages = tuple(stacks.packages)
        self._depth = 0

    def catch_up(self) -> None:
        """Patch what was imported before the watch began."""
        for name, module in list(sys.modules.items()):
            if name in self._packages:
                stacks.add_library(vars(module).get("__path__", ()))
            if name.startswith(self._packages) and module is not None:
                self._patch(name, module)

    def _patch(self, name: str, module: ModuleType) -> None:
        for pattern, feature, patch in self._patches:
            try:
                if pattern.fullmatch(name) and patch(module) is not False:
                    journal.write("patched", feature)
            except Exception as error:
                report_failure(feature, error)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if not name.startswith(self._packages) or not any(pattern.fullmatch(name) for pattern, _, _ in self._patches):
            return None
        # Only those after us: one before us may be asking on its own behalf.
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _PatchingLoader(spec.loader, self)  # type: ignore[assignment]
                return spec
        return None

    def execute(self, loader: Any, module: Any) -> None:
        name = module.__name__
        if name in self._packages:
            stacks.add_library(module.__spec__.submodule_search_locations or ())
        self._depth += 1
        try:
            with follower.paused():
                loader.exec_module(module)
        finally:
            self._depth -= 1
        self._patch(name, module)
        if self._owns_process and not self._depth:
            meter.set_aside_imports()


class _PatchingLoader:
    def __init__(self, loader: Any, watcher: ImportWatcher) -> None:
        self._loader = loader
        self._watcher = watcher

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._watcher.execute(self._loader, module)
