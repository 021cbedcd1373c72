"""Finds the rules: each module of `rules/`, and what installed packages add through an entry point."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import get_args

from tfleaklint import rules
from tfleaklint.findings import Severity
from tfleaklint.rules.base import AnyRule, Rule

OWN_PREFIX = "TFL"
ENTRY_POINT_GROUP = "tfleaklint.rules"


class Catalogue:
    def __init__(self) -> None:
        names = (name for name in os.listdir(rules.__path__[0]) if name.endswith(".py") and name != "__init__.py")
        modules = (import_module(f"{rules.__name__}.{name[:-3]}") for name in names)
        own = (rule for module in modules for rule in _rules_in(module))
        self.rules = {rule.code: rule for rule in sorted(own, key=lambda rule: rule.code)}
        self.plugin_of: dict[str, str] = {}
        """For the code of each rule that is not our own, the name of its plug-in."""
        self.failures: list[str] = []
        self.stamps: list[str] = []
        """They change when a plug-in does, and are part of the cache's key."""
        if _any_plugin_is_installed():
            self._load_plugins()

    def _load_plugins(self) -> None:
        from importlib.metadata import entry_points

        for point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda point: (point.name, point.value)):
            name = f"the plug-in `{point.name}` ({point.value})"
            try:
                found = _rules_in(point.load())
                if not found:
                    raise TypeError("it holds no subclass of tfleaklint.rules.Rule that has a code")
                for rule in found:
                    self._add(rule, name)
            except (Exception, SystemExit) as error:
                self.failures.append(f"{name} could not be loaded: {type(error).__name__}: {error}")
            self.stamps += [name, point.dist.version if point.dist else "", *_stamps_of(point.module)]

    def _add(self, rule: AnyRule, plugin: str) -> None:
        if not re.fullmatch(r"[A-Z]+[0-9]+", rule.code) or rule.code.startswith(OWN_PREFIX):
            raise ValueError(f"the code {rule.code!r} must be capital letters other than {OWN_PREFIX}, then digits")
        if not re.fullmatch(r"[a-z][a-z0-9-]*", rule.name) or rule.severity not in get_args(Severity):
            raise ValueError(f"{rule.code} needs a name such as `my-rule`, and a severity of error, warning or note")
        if isinstance(rule.triggers, str) or not all(isinstance(each, str) for each in rule.triggers):
            raise TypeError(f"the triggers of {rule.code} must be a tuple of dotted names")
        for other in self.rules.values():
            if rule.code == other.code or rule.name == other.name:
                raise ValueError(f"there is already a rule {other.code} ({other.name})")
        self.rules[rule.code], self.plugin_of[rule.code] = rule, plugin


def _rules_in(found: object) -> list[AnyRule]:
    """An entry point names a rule, or a module of rules."""
    members = vars(found).values() if isinstance(found, ModuleType) else [found]
    classes = dict.fromkeys(each for each in members if isinstance(each, type) and issubclass(each, Rule))
    return [each for each in classes if "code" in vars(each)]


def _any_plugin_is_installed() -> bool:
    """`importlib.metadata` takes a third as long to import as a whole run with nothing changed."""
    for folder in filter(os.path.exists, (each or "." for each in sys.path)):
        try:
            for name in os.listdir(folder):
                if name.endswith("-info") and os.path.exists(path := os.path.join(folder, name, "entry_points.txt")):
                    with open(path, "rb") as file:
                        if f"[{ENTRY_POINT_GROUP}]".encode() in file.read():
                            return True
        except OSError:
            return True
    return False


def _stamps_of(module: str) -> Iterator[str]:
    """A plug-in that is being written changes with no new version."""
    package = module.partition(".")[0]
    for name, loaded in sorted(sys.modules.items()):
        path = getattr(loaded, "__file__", None) if name.partition(".")[0] == package else None
        if path and os.path.exists(path):
            status = os.stat(path)
            yield f"{status.st_size} {status.st_mtime_ns}"


CATALOGUE = Catalogue()
RULES = CATALOGUE.rules
