"""What each setting may hold. Flags, `pyproject.toml`, the API and editors are all checked here."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, get_args

from tfleaklint.errors import UsageError, suggestion
from tfleaklint.findings import Severity
from tfleaklint.knowledge import VERBS
from tfleaklint.settings.selection import prefix_of

FORMATS = ("full", "concise", "json", "sarif", "github")
_FLAGS_ONLY = ("fix", "diff", "confirm", "update-baseline", "stdin-filename", "config", "isolated", "explain")


@dataclass(frozen=True, slots=True)
class Layer:
    """Checked settings from one origin. Relative paths and patterns among them start at `base`."""

    values: Mapping[str, Any]
    base: str


def read_layer(table: Mapping[str, object], base: str, describe: Callable[[str], str]) -> Layer:
    """Check a table of settings. `describe` names a key the way its user wrote it."""
    values: dict[str, Any] = {}
    for key, value in table.items():
        try:
            values[key] = _reader_of(key)(value)
        except UsageError as error:
            raise UsageError(f"{describe(key)}: {error}") from None
    if values.get("baseline"):
        values["baseline"] = os.path.normpath(os.path.join(base, os.path.expanduser(values["baseline"])))
    if os.path.dirname(values.get("python", "")):  # A bare name is looked up on PATH.
        values["python"] = os.path.join(base, os.path.expanduser(values["python"]))
    return Layer(values, base)


def _reader_of(key: str) -> Callable[[object], object]:
    if key in _FLAGS_ONLY:
        raise UsageError(f"this is not a setting; pass --{key} on the command line")
    if key not in READERS:
        raise UsageError(f"unknown setting{suggestion(key, READERS) or '; the settings are ' + ', '.join(READERS)}")
    return READERS[key]


def _strings(value: object) -> list[str]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise UsageError(f"expected a list of strings, not {value!r}")
    return list(items)


def _rules(value: object) -> tuple[str, ...]:
    return tuple(prefix_of(word) for item in _strings(value) for word in item.replace(",", " ").split())


def _patterns(value: object) -> tuple[str, ...]:
    commas_outside_braces = r",(?![^{]*\})"
    parts = (part.strip() for item in _strings(value) for part in re.split(commas_outside_braces, item))
    return tuple(filter(None, parts))


def _rules_by_pattern(value: object) -> dict[str, tuple[str, ...]]:
    if not isinstance(value, Mapping):
        raise UsageError(f'expected a table such as {{ "tests/*" = ["TFL2"] }}, not {value!r}')
    for pattern, rules in value.items():
        if isinstance(rules, Mapping):  # TOML reads an unquoted train.py as nested tables.
            raise UsageError(f"put the pattern that starts with `{pattern}.` in quotes")
    return {pattern: _rules(rules) for pattern, rules in value.items()}


def _severities(value: object) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise UsageError(f'expected a table such as {{ TFL301 = "note" }}, not {value!r}')
    levels = get_args(Severity)
    for rule, level in value.items():
        if level not in levels:
            raise UsageError(f"{rule}: {level!r} is none of {', '.join(levels)}{suggestion(str(level), levels)}")
    return {prefix_of(str(rule)): level for rule, level in value.items()}


def _calls(value: object) -> tuple[tuple[str, str], ...]:
    if not isinstance(value, Mapping):
        raise UsageError(f'expected a table such as {{ loads-model = ["acme.zoo.fetch"] }}, not {value!r}')
    verbs: dict[str, str] = {}
    for verb, names in value.items():
        if verb not in VERBS:
            raise UsageError(
                f"unknown key `{verb}`{suggestion(str(verb), VERBS) or '; the keys are ' + ', '.join(VERBS)}"
            )
        for name in _strings(names):
            package, *parts = name.split(".")
            words = [package, *(part.removesuffix("()") for part in parts[:-1]), *parts[-1:]]
            if not parts or not all(map(str.isidentifier, words)):
                example = '"acme.zoo.fetch", or "acme.Zoo().fetch" for a method'
                raise UsageError(
                    f"{verb}: expected a name that starts with its package, such as {example}, not {name!r}"
                )
            if verbs.setdefault(name, verb) != verb:
                raise UsageError(f"`{name}` is under both {verbs[name]} and {verb}")
    return tuple(sorted((verb, name) for name, verb in verbs.items()))


def _switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise UsageError(f"expected true or false, not {value!r}")
    return value


def _text(value: object) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise UsageError(f"expected a string, not {value!r}")
    return value


def _tf_version(value: object) -> str:
    # A TOML float loses a trailing zero, and 2.2 and 2.20 come with different versions of Keras.
    if isinstance(value, float) and re.fullmatch(r"[12]\.[12]", str(value)):
        raise UsageError(f'put the version in quotes: as a number, it could be "{value}" or "{value}0"')
    version = re.fullmatch(r"v?([12](?:\.\d+){0,2})(?:\.[x*]|-?(?:rc|a|b|\.?dev)\d+)?", str(value).strip(), re.ASCII)
    if not version:
        raise UsageError(f"expected a TensorFlow version such as 1.15, 2 or 2.16.1, not {value!r}")
    return version[1]


def _output_format(value: object) -> str:
    name = _text(value)
    if name not in FORMATS:
        raise UsageError(f"`{name}` is none of {', '.join(FORMATS)}{suggestion(name, FORMATS)}")
    return name


def _jobs(value: object) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,3}", str(value)):
        raise UsageError(f"expected a number of processes, from 1 up, not {value!r}")
    return int(str(value))


def _seconds(value: object) -> float:
    try:
        seconds = float(str(value))
    except ValueError:
        seconds = 0.0
    if not 0 < seconds < float("inf"):
        raise UsageError(f"expected a number of seconds above 0, not {value!r}")
    return seconds


READERS: dict[str, Callable[[object], object]] = {
    "select": _rules,
    "extend-select": _rules,
    "ignore": _rules,
    "per-file-ignores": _rules_by_pattern,
    "severity": _severities,
    "exclude": _patterns,
    "extend-exclude": _patterns,
    "force-exclude": _switch,
    "respect-gitignore": _switch,
    "with-callers": _switch,
    "tf-version": _tf_version,
    "calls": _calls,
    "baseline": _text,
    "output-format": _output_format,
    "statistics": _switch,
    "exit-zero": _switch,
    "no-cache": _switch,
    "jobs": _jobs,
    "unsafe-fixes": _switch,
    "run": _text,
    "python": _text,
    "timeout": _seconds,
}
