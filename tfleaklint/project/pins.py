"""The TensorFlow release that the nearest requirements pin. Files that are unchanged are not parsed again."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from tfleaklint.project.disk import Disk

_PIN_FILE = re.compile(
    r"""(?i: .*(?:requirements|constraints).*\.(?:txt|in) | .*(?:env|conda).*\.ya?ml )
      | Pipfile(?:\.lock)? | pyproject\.toml | setup\.(?:py|cfg) | (?:uv|poetry|pdm)\.lock | pylock\.(?:.*\.)?toml""",
    re.VERBOSE,
)
is_an_image = re.compile(r"(?:docker|container)file(?:[._-].*)?|.*\.dockerfile", re.IGNORECASE).fullmatch
_FOLDER_OF_LISTS, _FOLDER_OF_IMAGES = "requirements", "docker"


class Pinned(NamedTuple):
    """What one folder's files say."""

    files: list[str]
    digests: dict[str, str]
    """Of those, and of the files that they include."""
    release: str | None


class Pins:
    def __init__(self, disk: Disk, root: str) -> None:
        self.by_folder: dict[str, Pinned] = {}
        self.changed = False
        self._disk = disk
        self._root = root
        self._releases: dict[str, str | None] = {}

    def refresh(self) -> None:
        self._releases = {}

    def release(self, folder: str) -> str | None:
        """Such as "1", "2" or "2.15"."""
        if folder not in self._releases:
            parent = os.path.dirname(folder)
            inherits = folder != self._root and parent != folder
            self._releases[folder] = self._pinned_in(folder) or (self.release(parent) if inherits else None)
        return self._releases[folder]

    def _pinned_in(self, folder: str) -> str | None:
        files = _pin_files(folder)
        if not files:
            return None
        known = self.by_folder.get(folder)
        if known is None or known.files != files or any(self._disk.digest(p) != d for p, d in known.digests.items()):
            from tfleaklint.project.pin_files import release_in, release_of_images

            digests = {}

            def read(path: str) -> str:
                digests[path] = self._disk.digest(path)
                return self._disk.text(path)

            images = [path for path in files if is_an_image(os.path.basename(path))]
            release = release_in((path for path in files if path not in images), read)
            known = self.by_folder[folder] = Pinned(files, digests, release or release_of_images(map(read, images)))
            self.changed = True
        return known.release


def _pin_files(folder: str) -> list[str]:
    names = _names_in(folder)
    found = [name for name in names if _PIN_FILE.fullmatch(name) or is_an_image(name)]
    if _FOLDER_OF_LISTS in names:
        lists = _names_in(os.path.join(folder, _FOLDER_OF_LISTS))
        found += [os.path.join(_FOLDER_OF_LISTS, name) for name in lists if name.endswith((".txt", ".in"))]
    for inner in (name for name in names if name.lower() == _FOLDER_OF_IMAGES):
        found += [os.path.join(inner, name) for name in _names_in(os.path.join(folder, inner)) if is_an_image(name)]
    return sorted(os.path.join(folder, name) for name in found)


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (OSError, ValueError):
        return []
