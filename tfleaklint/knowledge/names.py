"""Brings every spelling of a library's name to one, and tells which are TensorFlow's."""

from __future__ import annotations

import re
from functools import cache

from tfleaklint.knowledge.reader import Library, libraries, rows


@cache
def _short_names() -> dict[str, str]:
    """The first part of a canonical name, for each first part of a spelled one."""
    named = (library for library in libraries() if "short-name" in library)
    return {name: each["short-name"] for each in named for name in (*each["imports"], each["short-name"])}


@cache
def _spellings() -> dict[str, list[tuple[re.Pattern[str], str]]]:
    return {
        library["short-name"]: [(re.compile(rf"^{old}(?=\.|$)"), new) for old, new in library["spellings"]]
        for library in libraries()
        if "spellings" in library
    }


@cache
def _homes() -> dict[str, list[str]]:
    return {package: homes for library in libraries() for package, homes in library.get("homes", {}).items()}


@cache
def tensorflow_packages() -> frozenset[str]:
    """The import names of TensorFlow, and of each library whose calls make or clear TensorFlow's objects."""
    chosen = (library for library in libraries() if library.get("is-tensorflow", _makes_objects(library)))
    return frozenset(package for library in chosen for package in library["imports"])


@cache
def analysed_packages() -> frozenset[str]:
    """Also those of libraries that use TensorFlow in some of their calls only."""
    chosen = (library for library in libraries() if _makes_objects(library))
    return tensorflow_packages().union(*(library["imports"] for library in chosen))


def _makes_objects(library: Library) -> bool:
    return "functions" in library or bool(library.get("calls", {}).keys() - {"repeats"})


@cache
def distributions() -> dict[str, dict[str, str] | None]:
    """Those whose version tells TensorFlow's: None for a build of it, and for the others which TensorFlow they need."""
    tables = (table for library in libraries() for table in library.get("distributions", ()))
    return {name: table.get("needs-tensorflow") for table in tables for name in table["names"]}


@cache
def _last_releases() -> dict[str, str]:
    tables = (library.get("last-release", {}) for library in libraries())
    return {name: release for table in tables for release, names in table.items() for name in names}


@cache
def last_release_with(used: str) -> str | None:
    """Of TensorFlow, for a canonical name that later ones lack, or that is inside one which they lack."""
    while used and used not in _last_releases():
        used = used.rpartition(".")[0]
    return _last_releases().get(used)


def last_release_on(python: str) -> str | None:
    """Of TensorFlow, for a version of Python such as "3.7.4" that today's releases no longer run on."""
    tables = (library.get("last-release-on-python", {}) for library in libraries())
    return next(filter(None, (table.get(".".join(python.split(".")[:2])) for table in tables)), None)


def releases_in_nvidia_image(month: str) -> str:
    """As a specifier, for a tag such as "23.12". A month that is not listed has a release between its neighbours'."""
    earlier = [release for release, first, _ in rows("nvidia_images") if first <= month]
    later = [release for release, _, last in rows("nvidia_images") if month <= last]
    return f">={earlier[-1] if earlier else 2}" + (f",<={later[0]}.99" if later else "")


@cache
def never_followed() -> frozenset[str]:
    """The packages of which a copy in the user's project is not read: the data knows them better."""
    return frozenset(name for library in libraries() if library.get("never-followed") for name in library["imports"])


@cache
def is_tensorflow(dotted: str) -> bool:
    """Whether a name, canonical or as imported, belongs to one of `tensorflow_packages`."""
    first = dotted.partition(".")[0]
    return any(first in (package, _short_names().get(package)) for package in tensorflow_packages())


@cache
def _public() -> dict[str, frozenset[str]]:
    return {row[0]: frozenset(row[1:]) for row in rows("modules")}


@cache
def _private() -> dict[str, list[str]]:
    return {f"tf.{row[0]}": row for row in rows("private")}


@cache
def _private_members(module: str) -> dict[str, str]:
    """A member is listed as `name=public.path`, or bare when it is published as `tf.name`."""
    pairs = (member.partition("=") for member in _private().get(module, [])[1:])
    return {name: f"tf.{public or name}" for name, _, public in pairs}


def _from_private(name: str) -> str:
    parts = name.split(".")
    for end in range(len(parts) - 1, 2, -1):
        if public := _private_members(".".join(parts[:end])).get(parts[end]):
            return ".".join([public, *parts[end + 1 :]])
    return name


def _is_public_member(parts: list[str]) -> bool:
    return len(parts) == 3 and parts[2] in _public().get(".".join(parts[:2]), ())


def _from_inner_keras(name: str) -> str:
    parts = name.split(".")
    if len(parts) < 3 or ".".join(parts[:3]) in _public() or _is_public_member(parts):
        return name
    # The defined thing is the first class on the path, or else its last part.
    start = next((i for i, part in enumerate(parts) if part[:1].isupper()), len(parts) - 1)
    for home in _homes().get(parts[1], (f"keras.{parts[1]}",)) if start > 1 else ():
        if parts[start] in _public().get(home, ()):
            return ".".join([home, *parts[start:]])
    return name


@cache
def canonical(dotted: str) -> str:
    """The name under which the tables know `dotted`, which starts at its import name or is canonical already."""
    package, dot, rest = dotted.partition(".")
    if package not in _short_names():
        return dotted
    name, asked = _short_names()[package] + dot + rest, set()
    # A spelling may lead into another library, as `tf.keras` does.
    while (package := name.partition(".")[0]) not in asked:
        asked.add(package)
        for pattern, replacement in _spellings().get(package, ()):
            name = pattern.sub(replacement, name)
    if name.startswith("keras."):
        return _from_inner_keras(name)
    if name.startswith(("tf.python.", "tf.contrib.")) and ".python." in name:
        return _from_private(name)
    return name


def exports(module: str, name: str) -> bool:
    """Whether `from module import *` binds `name`, in some version. `module` is canonical."""
    if ".python." in module:
        return name in _private_members(module)
    if module.startswith("keras.engine"):
        return canonical(f"{module}.{name}") != f"{module}.{name}"
    return name in _public().get(module, ())


@cache
def _signs() -> dict[str, int]:
    return {name: int(row[0]) for table in ("signs", "old_signs") for row in rows(table) for name in row[1:]}


@cache
def version_sign(dotted: str) -> int | None:
    """1 if `dotted`, as spelled in the source, exists only in TensorFlow 1; 2 if only in TensorFlow 2."""
    if dotted.startswith("keras.ops."):
        return 2
    if dotted.startswith("keras.backend.tensorflow_backend.") and dotted.endswith(("get_session", "set_session")):
        return 1  # Keras 2.3, the last with that module, refuses both on TensorFlow 2.
    package, *parts = dotted.split(".")
    if package != "tensorflow":
        return None
    prefixes = (".".join(parts[:end]) for end in range(1, len(parts) + 1))
    return next((_signs()[prefix] for prefix in prefixes if prefix in _signs()), None)
