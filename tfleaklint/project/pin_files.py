"""The requirements in each kind of file that lists them. None of these files is ever run."""

from __future__ import annotations

import ast
import configparser
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from string import Template
from typing import Any

from tfleaklint.knowledge import distributions
from tfleaklint.requirements import Pin, is_build, pins_in, pins_of, release_of
from tfleaklint.textfile import parse_toml

Read = Callable[[str], str]
"""Gives a file's text."""

_MOST_INCLUDES = 100
_INCLUDE = re.compile(r"""(?:-[rc]|--requirement|--constraint)[\s=]*(?:file:)?["']?([^"']+)""")
_COMMENT_OR_OPTIONS = re.compile(r"(?:^|\s)#.*|\s--.*")
_ARGUMENT = re.compile(r"""^\s*ARG\s+(\w+)=["']?([\w.-]+)""", re.IGNORECASE | re.MULTILINE)
_BASE_IMAGE = re.compile(r"^\s*FROM\s+(?:\S*/|--\S+\s+)*tensorflow/tensorflow:(\d+\.\d+)", re.IGNORECASE | re.MULTILINE)


def pins_by_trust(paths: Iterable[str], read: Read) -> tuple[list[list[Pin]], list[list[Pin]]]:
    """What the lock files among these pin, which is believed first, and what they all do."""
    pins = {path: _pins_of_file(path, read) for path in paths}
    return [each for path, each in pins.items() if "lock" in os.path.basename(path)], list(pins.values())


def pins_of_images(texts: Iterable[str]) -> list[Pin]:
    """What these Dockerfiles start from. One that then installs another TensorFlow says nothing."""
    pins = []
    for text in ("\n".join(each.splitlines()) for each in texts):
        filled = Template(text).safe_substitute(dict(_ARGUMENT.findall(text)))
        installed = [pin for word in filled.split() for pin in pins_in(word.strip("\"'")) if is_build(pin)]
        for version in () if any(pin.specifier for pin in installed) else _BASE_IMAGE.findall(filled):
            pins += pins_of("tensorflow", version, conditional=True)
    return pins


def agreed_pins(lists: list[str], images: list[str], read: Read) -> list[Pin]:
    """The pins in these files, if all that say anything say the same."""
    sources = [*pins_by_trust(lists, read)[1], *(pins_of_images([read(path)]) for path in images)]
    by_release = {release_of(pins): pins for pins in sources}
    by_release.pop(None, None)
    return next(iter(by_release.values())) if len(by_release) == 1 else []


def _pins_of_file(path: str, read: Read) -> list[Pin]:
    name, text = os.path.basename(path), read(path)
    if name.lower().endswith((".txt", ".in")):
        return list(_pip(text, path, read, {path}))
    spelled = text.lower().replace("_", "-")
    names_one = any(each in spelled for each in distributions())
    try:
        if name.lower().endswith((".yml", ".yaml")):
            return list(_conda(text, path, read)) if names_one or "-r" in text else []
        return _READERS.get(name, _toml_lock)(text) if names_one else []
    except (ValueError, RecursionError, configparser.Error):
        return []  # The tool that owns the file reports its faults. Here it only leaves the release open.


def _pip(text: str, path: str, read: Read, seen: set[str]) -> Iterator[Pin]:
    for line in re.sub(r"\\\r?\n", "", text).splitlines():
        line = _COMMENT_OR_OPTIONS.sub("", line.strip()).strip()
        if include := _INCLUDE.match(line):
            other = os.path.normpath(os.path.join(os.path.dirname(path), include[1].replace("\\", "/")))
            if other not in seen and len(seen) < _MOST_INCLUDES:
                seen.add(other)
                yield from _pip(read(other), other, read, seen)
        else:
            yield from pins_in(line)


def _conda(text: str, path: str, read: Read) -> Iterator[Pin]:
    import yaml  # type: ignore[import-untyped, unused-ignore]

    try:
        document = yaml.load(text, yaml.BaseLoader)  # It makes strings, lists and dictionaries, and nothing else.
    except yaml.YAMLError as error:
        raise ValueError(error) from None
    for entry in _items(document, "dependencies"):
        # To conda, `tensorflow=2` is any 2.x; no such text is a requirement of pip's, so one parser reads both.
        lines = [entry] if isinstance(entry, str) else _strings(entry, "pip")
        yield from _pip("\n".join(lines), path, read, {path})
    yield from _locked(_items(document, "package"))


def _pyproject(text: str) -> list[Pin]:
    document = parse_toml(text)
    poetry = _table(document, "tool", "poetry")
    required = [*_listed(_strings(document, "project", "dependencies")), *_named(_table(poetry, "dependencies"))]
    lists = [*_table(document, "project", "optional-dependencies").values()]
    lists += _table(document, "dependency-groups").values()
    tables = [_table(group, "dependencies") for group in _table(poetry, "group").values()]
    optional = [pin for each in lists for pin in _listed(_strings(each))]
    optional += [pin for table in (*tables, _table(poetry, "dev-dependencies")) for pin in _named(table)]
    return _with_optional(required, optional)


def _pipfile(text: str) -> list[Pin]:
    document = parse_toml(text)
    return _with_optional(_named(_table(document, "packages")), _named(_table(document, "dev-packages")))


def _pipfile_lock(text: str) -> list[Pin]:
    document = json.loads(text)
    return _with_optional(_named(_table(document, "default")), _named(_table(document, "develop")))


def _toml_lock(text: str) -> list[Pin]:
    document = parse_toml(text)
    return _locked([*_items(document, "package"), *_items(document, "packages")])


def _setup_cfg(text: str) -> list[Pin]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=["#"])
    parser.read_string(text)
    extras = parser["options.extras_require"].values() if parser.has_section("options.extras_require") else ()
    required = parser.get("options", "install_requires", fallback="")
    return _with_optional(_listed(required.splitlines()), _listed("\n".join(extras).splitlines()))


def _setup_py(text: str) -> list[Pin]:
    from tfleaklint.source import read_source

    values = _values_by_name(read_source("setup.py", text).tree)

    def reaching(argument: str) -> list[Pin]:
        """Any string that may flow there. Which of them do depends on a run, so they are alternatives."""
        names, strings = [argument], []
        for name in names:
            for node in (node for value in values.get(name, ()) for node in ast.walk(value)):
                if isinstance(node, ast.Name) and node.id not in names:
                    names.append(node.id)
                elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                    strings += node.value.splitlines()
        return [pin._replace(conditional=True) for pin in _listed(strings)]

    return _with_optional(reaching("install_requires"), reaching("extras_require"))


def _values_by_name(tree: ast.Module) -> dict[str, list[ast.AST]]:
    """All that is put into each variable, keyword argument or dictionary key, or is returned by each function."""
    values: dict[str, list[ast.AST]] = {}
    for node in ast.walk(tree):
        pairs: list[tuple[object, ast.AST | None]] = []
        match node:
            case ast.Assign(targets, value):
                pairs = [(target, value) for target in targets]
            case ast.AugAssign(target=target, value=given) | ast.AnnAssign(target=target, value=given):
                pairs = [(target, given)]
            case ast.Call(ast.Attribute(target, "append" | "extend" | "insert" | "update"), arguments):
                pairs = [(target, argument) for argument in arguments]
            case ast.keyword(name, value):
                pairs = [(name, value)]
            case ast.Dict(keys, entries):
                pairs = list(zip(keys, entries, strict=True))
            case ast.FunctionDef(name):
                pairs = [(name, each.value) for each in ast.walk(node) if isinstance(each, ast.Return)]
        for holder, held in pairs:
            for key in _names_of(holder):
                values.setdefault(key, []).extend([held] if held else [])
    return values


def _names_of(holder: object) -> list[str]:
    match holder:
        case str(name) | ast.Name(name) | ast.Constant(str(name)):
            return [name]
        case ast.Subscript(container, key):
            return _names_of(container) + _names_of(key)
    return []


def _with_optional(required: list[Pin], optional: list[Pin]) -> list[Pin]:
    """Extras and groups count only where TensorFlow itself is not required, and any one of them may be installed."""
    return required if any(map(is_build, required)) else required + [pin._replace(conditional=True) for pin in optional]


def _listed(requirements: Iterable[str]) -> list[Pin]:
    return [pin for requirement in requirements for pin in pins_in(requirement)]


def _named(table: dict[str, Any]) -> list[Pin]:
    """Of a table from names to a version, to a table that has one, or to several such tables."""
    pins = []
    for name, value in table.items():
        for choice in value if isinstance(value, list) else [value]:
            details = choice if isinstance(choice, dict) else {"version": choice}
            conditional = isinstance(value, list) or not {"version", "extras", "source", "index"}.issuperset(details)
            wheels = pins_in(str(details.get("url") or details.get("file") or details.get("path") or ""))
            pins += wheels or pins_of(name, str(details.get("version", "")), conditional=conditional)
    return pins


def _locked(packages: list[Any]) -> list[Pin]:
    """A lock file may hold several versions, each for other machines."""
    pairs = ((_table(each).get("name"), _table(each).get("version")) for each in packages)
    return [pin for name, version in pairs if version for pin in pins_of(str(name), f"=={version}", conditional=True)]


def _at(value: Any, keys: Iterable[str]) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _table(value: Any, *keys: str) -> dict[str, Any]:
    return found if isinstance(found := _at(value, keys), dict) else {}


def _items(value: Any, *keys: str) -> list[Any]:
    return found if isinstance(found := _at(value, keys), list) else []


def _strings(value: Any, *keys: str) -> list[str]:
    return [each for each in _items(value, *keys) if isinstance(each, str)]


_READERS: dict[str, Callable[[str], list[Pin]]] = {
    "pyproject.toml": _pyproject,
    "Pipfile": _pipfile,
    "Pipfile.lock": _pipfile_lock,
    "setup.cfg": _setup_cfg,
    "setup.py": _setup_py,
}
