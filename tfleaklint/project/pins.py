"""The TensorFlow release that the nearest requirements pin. Files that are unchanged are not parsed again."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import cache
from itertools import islice
from typing import NamedTuple

from tfleaklint.project.disk import Disk

_LIST = r"(?:.*(?:requirements|constraints).*|reqs?)\.(?:txt|in)"
_is_a_list = re.compile(_LIST, re.IGNORECASE).fullmatch
_PIN_FILE = re.compile(
    rf"""(?i: {_LIST} | .*(?:env|conda).*\.ya?ml )
      | Pipfile(?:\.lock)? | pyproject\.toml | setup\.(?:py|cfg) | (?:uv|poetry|pdm)\.lock | pylock\.(?:.*\.)?toml""",
    re.VERBOSE,
)
_is_an_image = re.compile(r"(?:docker|container)file(?:[._-].*)?|.*\.dockerfile", re.IGNORECASE).fullmatch
_is_a_readme = re.compile(r"readme(?:\.(?:md|rst|txt))?", re.IGNORECASE).fullmatch
_is_an_installer = re.compile(r"(?:setup|install)[\w-]*\.sh", re.IGNORECASE).fullmatch
_is_for_conda = re.compile(r".*\.ya?ml", re.IGNORECASE).fullmatch
_PYTHON_FILES = (".python-version", "runtime.txt")
_ENVIRONMENTS = (".venv", "venv", "env")
_INSTALLED = "METADATA"
_FOLDERS = {
    "requirements": re.compile(r".*\.(?:txt|in)").fullmatch,
    "src": _is_a_list,
    "docker": _is_an_image,
    **dict.fromkeys(["conda", "envs", "environments"], _is_for_conda),
}
"""Their files speak for the folder above."""
_is_for_setting_up = re.compile(
    r"docker(?:files?)?|containers?|conda(?:[_-]?env\w*)?|envs|environments?|requirements", re.IGNORECASE
).fullmatch
_MOST_FOLDERS, _MOST_NAMES, _DEEPEST = 60, 200, 3
"""They bound the look for such folders, which must not go through a data set."""
_ELSEWHERE = os.sep + "*"
_is_exact = re.compile(r"\d+\.\d").match


class Pinned(NamedTuple):
    """What one folder's files say."""

    files: list[str]
    digests: dict[str, str]
    """Of those, and of the files that they include."""
    release: str | None
    hinted: str | None
    """What is left to go by where no file pins anything."""


class Pins:
    def __init__(self, disk: Disk, root: str) -> None:
        self.by_folder: dict[str, Pinned] = {}
        self.changed = False
        self._disk = disk
        self._root = root
        self._nearest: dict[str, list[Pinned]] = {}

    def refresh(self) -> None:
        self._nearest = {}

    def release(self, folder: str) -> str | None:
        """As `release_of` words it; "2.4?2" where a README says 2.4, and only version 2 is certain.

        What the nearest folder only hints at counts if none pins anything.
        """
        nearest_first = self._up_from(folder)
        answers = [each.release for each in nearest_first] + [each.hinted for each in nearest_first]
        return next(filter(None, answers), None)

    def _up_from(self, folder: str) -> list[Pinned]:
        if folder not in self._nearest:
            pinned, parent = self._pinned_in(folder), os.path.dirname(folder)
            is_last = folder == self._root or parent == folder or (pinned and pinned.release)
            self._nearest[folder] = ([pinned] if pinned else []) + ([] if is_last else self._up_from(parent))
        return self._nearest[folder]

    def _pinned_in(self, folder: str) -> Pinned | None:
        files = _pin_files(folder)
        pinned = self._of(folder, files, [])
        if folder == self._root and not (pinned and _is_exact(pinned.hinted or "")):
            elsewhere = [path for path in _set_up_files(folder) if path not in files]
            return self._of(folder + _ELSEWHERE, files, elsewhere) if elsewhere else pinned
        return pinned

    def _of(self, key: str, files: list[str], elsewhere: list[str]) -> Pinned | None:
        every = files + elsewhere
        if not every:
            return None
        known = self.by_folder.get(key)
        if known is None or known.files != every or any(self._disk.digest(p) != d for p, d in known.digests.items()):
            known = self.by_folder[key] = self._read(files, elsewhere)
            self.changed = True
        return known

    def _read(self, files: list[str], elsewhere: list[str]) -> Pinned:
        from tfleaklint.project import hints
        from tfleaklint.project.pin_files import agreed_pins, pins_by_trust, pins_of_images
        from tfleaklint.requirements import GUESSED_FROM, OLD_BACKEND, narrowed, release_of

        digests = {}

        @cache
        def read(path: str) -> str:
            digests[path] = self._disk.digest(path)
            return self._disk.text(path)

        def named(test: Callable[[str], object]) -> list[str]:
            return [path for path in files if test(os.path.basename(path))]

        images, readmes, versions = named(_is_an_image), named(_is_a_readme), named(_PYTHON_FILES.__contains__)
        installed, installers = named(_INSTALLED.__eq__), named(_is_an_installer)
        lists = [path for path in files if path not in (*images, *readmes, *versions, *installed, *installers)]
        locked, listed = pins_by_trust(lists, read)
        sources = next(
            (each for each in (locked, listed, [pins_of_images(map(read, images))]) if release_of(*each)), None
        )
        pythons = hints.from_pythons(map(read, images + versions + named(_is_for_conda)))
        chosen = sources or listed
        certain = narrowed(chosen, pythons)
        instructions = [*map(read, readmes + installers)]
        other_images = [path for path in elsewhere if _is_an_image(os.path.basename(path))]
        likely = narrowed(
            chosen,
            hints.from_metadata(map(read, installed)) if installed else [],
            pythons,
            hints.in_comments(map(read, named(_is_a_list))),
            hints.in_commands(instructions),
            hints.in_readmes(map(read, readmes)),
            hints.from_nvidia_images([*map(read, images), *instructions]),
            agreed_pins([path for path in elsewhere if path not in other_images], other_images, read),
            hints.from_new_environments(instructions),
        )
        if likely in (None, "1") and hints.is_on_theano([*map(read, lists)], map(read, readmes)):
            likely = (likely or "") + OLD_BACKEND
        release = certain if likely == certain else f"{likely or ''}{GUESSED_FROM}{certain or ''}"
        return Pinned(files + elsewhere, digests, release if sources else None, release)


def _pin_files(folder: str) -> list[str]:
    names = _names_in(folder)
    found = [
        name
        for name in names
        if _PIN_FILE.fullmatch(name)
        or _is_an_image(name)
        or _is_a_readme(name)
        or _is_an_installer(name)
        or name in _PYTHON_FILES
    ]
    for inner in names:
        if belongs := _FOLDERS.get(inner.lower()):
            found += [os.path.join(inner, name) for name in _names_in(os.path.join(folder, inner)) if belongs(name)]
        elif inner in _ENVIRONMENTS:
            found += _installed_in(folder, inner)
    return sorted(os.path.join(folder, name) for name in found)


def _set_up_files(root: str) -> list[str]:
    """Those in folders such as `tools/envs` and `dockerfiles/gpu`. Those of an inner project are for it alone."""
    found: list[str] = []
    pending = [(root, 0, False)]
    for folder, depth, is_inside in islice(pending, _MOST_FOLDERS):
        files, folders = _few_entries(folder)
        if "__init__.py" in files if is_inside else depth and _is_a_project(files):
            continue
        if is_inside:
            is_wanted = (_is_a_list, _is_an_image, _is_for_conda)
            found += [os.path.join(folder, name) for name in files if any(test(name) for test in is_wanted)]
        for name in folders if depth < _DEEPEST else ():
            is_next = is_inside or bool(_is_for_setting_up(name))
            if is_next or depth == 0:
                pending.append((os.path.join(folder, name), depth + 1, is_next))
    return found


def _is_a_project(files: list[str]) -> bool:
    return any(map(_is_a_readme, files)) or sum(name.endswith((".py", ".ipynb")) for name in files) > 1


def _few_entries(folder: str) -> tuple[list[str], list[str]]:
    """A folder's files and folders; none if it has many, or is a virtual environment."""
    try:
        with os.scandir(folder) as listing:
            entries = sorted(islice(listing, _MOST_NAMES), key=lambda entry: entry.name)
    except (OSError, ValueError):
        return [], []
    if len(entries) == _MOST_NAMES or any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries):
        return [], []
    folders = [each.name for each in entries if each.is_dir(follow_symlinks=False) and not each.name.startswith(".")]
    return [each.name for each in entries if each.name not in folders], folders


def _installed_in(folder: str, environment: str) -> list[str]:
    """The metadata of TensorFlow, in a virtual environment of any system."""
    from glob import glob

    patterns = (
        os.path.join(environment, *library, "site-packages", "tensorflow*.dist-info", _INSTALLED)
        for library in (["lib", "python*"], ["Lib"])
    )
    return [path for pattern in patterns for path in glob(pattern, root_dir=folder)]


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (OSError, ValueError):
        return []
