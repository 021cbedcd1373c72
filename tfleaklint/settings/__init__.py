"""Settings: the nearest `pyproject.toml`, under whatever the caller overrides."""

from __future__ import annotations

import os
from collections.abc import Sequence

from tfleaklint.findings import Severity
from tfleaklint.project.walking import DEFAULT_EXCLUDE
from tfleaklint.settings.globs import Globs
from tfleaklint.settings.pyproject import layer_in_file, layer_in_folder
from tfleaklint.settings.schema import Layer, read_layer
from tfleaklint.settings.selection import DEFAULT_CODES, codes_under, refine

__all__ = ["DEFAULT_EXCLUDE", "Layer", "Settings", "SettingsFinder", "read_layer"]


class Settings:
    """What holds for the files of one folder. Later layers override earlier ones."""

    def __init__(self, layers: Sequence[Layer], base: str) -> None:
        values = {key: value for layer in layers for key, value in layer.values.items()}
        self.tf_version: str | None = values.get("tf-version")
        self.calls: tuple[tuple[str, str], ...] = values.get("calls", ())
        self.baseline: str | None = values.get("baseline") or None
        self.force_exclude: bool = values.get("force-exclude", False)
        self.respect_gitignore: bool = values.get("respect-gitignore", True)
        self.with_callers: bool = values.get("with-callers", False)
        self.output_format: str | None = values.get("output-format")
        self.statistics: bool = values.get("statistics", False)
        self.exit_zero: bool = values.get("exit-zero", False)
        self.cache: bool = not values.get("no-cache", False)
        self.jobs: int | None = values.get("jobs")
        self.unsafe_fixes: bool = values.get("unsafe-fixes", False)
        self.run: str | None = values.get("run")
        self.python: str | None = values.get("python")
        self.timeout: float = values.get("timeout", 120.0)
        self.codes = _selected(layers)
        self.severities = _severities(layers)
        self.excludes = _excludes(layers, base)
        self._ignored_by_pattern = [
            (Globs([pattern.removeprefix("!")], layer.base), not pattern.startswith("!"), codes_under(prefixes))
            for layer in layers
            for pattern, prefixes in layer.values.get("per-file-ignores", {}).items()
        ]

    def passes_over(self, path: str, name: str) -> bool:
        """Whether `exclude` or `extend-exclude` matches this very file or folder."""
        return any(globs.match(path, name) for globs in self.excludes)

    def reports(self, code: str, path: str) -> bool:
        """Whether this rule is on for this file."""
        return code in self.codes and not any(
            code in codes and globs.cover(path) == when_matched
            for globs, when_matched, codes in self._ignored_by_pattern
        )


def _selected(layers: Sequence[Layer]) -> frozenset[str]:
    codes = DEFAULT_CODES
    for layer in layers:
        on = [*layer.values.get("select", ()), *layer.values.get("extend-select", ())]
        codes = refine(frozenset() if "select" in layer.values else codes, on, layer.values.get("ignore", ()))
    return codes


def _severities(layers: Sequence[Layer]) -> dict[str, Severity]:
    """The codes whose severity is set. A longer prefix wins."""
    by_prefix = (pair for layer in layers for pair in sorted(layer.values.get("severity", {}).items()))
    return {code: severity for prefix, severity in by_prefix for code in codes_under([prefix])}


def _excludes(layers: Sequence[Layer], base: str) -> list[Globs]:
    main, extra = Globs(DEFAULT_EXCLUDE, base), []
    for layer in layers:
        if "exclude" in layer.values:
            main = Globs(layer.values["exclude"], layer.base)
        if "extend-exclude" in layer.values:
            extra.append(Globs(layer.values["extend-exclude"], layer.base))
    return [main, *extra]


class SettingsFinder:
    """Finds the settings of any file, reading each `pyproject.toml` once."""

    def __init__(self, overrides: Layer | None = None, *, config: str | None = None, isolated: bool = False) -> None:
        self._overrides = overrides or Layer({}, os.getcwd())
        self._searches = config is None and not isolated
        self._fallback = self._settings(layer_in_file(os.path.abspath(config)) if config is not None else None)
        self._by_folder: dict[str, Settings] = {}

    def _settings(self, found: Layer | None) -> Settings:
        layers = [found, self._overrides] if found else [self._overrides]
        return Settings(layers, layers[0].base)

    def for_file(self, path: str) -> Settings:
        return self.for_folder(os.path.dirname(path))

    def for_folder(self, folder: str) -> Settings:
        if not self._searches:
            return self._fallback
        passed = []
        while folder not in self._by_folder:
            parent = os.path.dirname(folder)
            if layer := layer_in_folder(folder):
                self._by_folder[folder] = self._settings(layer)
            elif parent == folder:
                self._by_folder[folder] = self._fallback
            else:
                passed.append(folder)
                folder = parent
        self._by_folder.update(dict.fromkeys(passed, self._by_folder[folder]))
        return self._by_folder[folder]
