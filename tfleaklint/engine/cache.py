"""Results on disk, between runs. The cache is JSON, so loading it runs no code, and it is always disposable."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import sys
import zlib
from collections.abc import Mapping
from functools import cache
from typing import Any

from tfleaklint.catalogue import CATALOGUE
from tfleaklint.engine.results import Result, from_json, to_json
from tfleaklint.project.disk import LARGEST_FILE, digest_of
from tfleaklint.version import __version__

FOLDER = ".tfleaklint_cache"
_TEXTS = "texts"
_MARKERS = {".gitignore": "*\n", "CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55\n"}


@cache
def _own_stamp() -> str:
    """Changes with this package's code, so that an edited checkout never reuses an older one's results."""
    package = os.path.dirname(os.path.dirname(__file__))
    stamps = [__version__, sys.version, *CATALOGUE.stamps]
    for folder, folders, names in os.walk(package):
        folders[:] = sorted(name for name in folders if name != "__pycache__")
        statuses = (os.stat(os.path.join(folder, name)) for name in sorted(names))
        stamps += [f"{status.st_size} {status.st_mtime_ns}" for status in statuses]
    return " ".join(stamps)


def _seal(folder: str, body: bytes) -> bytes:
    """Ties a cache to this very folder. One that came with a repository could otherwise supply `--fix` its edits."""
    return hashlib.sha256(f"{_own_stamp()} {folder!a} {os.stat(folder).st_ino} ".encode() + body).hexdigest().encode()


def load(root: str) -> tuple[dict[str, Result], dict[str, Any]]:
    """The results, and what the planner stored."""
    folder = os.path.join(root, FOLDER)
    try:
        path = os.path.join(folder, "results.json")
        if not os.path.isfile(path):
            return {}, {}
        with open(path, "rb") as file:
            seal, _, body = file.read().partition(b"\n")
        if seal != _seal(folder, body):
            return {}, {}
        data = json.loads(body)
        inputs = [(path, digest) for path, digest in data["inputs"]]
        results = {
            path: from_json(each, dict(map(inputs.__getitem__, each["rests_on"])))
            for path, each in data["results"].items()
        }
    except (OSError, ValueError, LookupError, TypeError):
        return {}, {}
    return results, data["plans"]


def load_text(root: str, digest: str) -> bytes | None:
    """What a module held when it had this digest."""
    path = os.path.join(root, FOLDER, _TEXTS, digest)
    with contextlib.suppress(OSError, zlib.error):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                text = zlib.decompressobj().decompress(file.read(), LARGEST_FILE)
            return text if digest_of(text) == digest else None
    return None


def _save_texts(folder: str, texts: Mapping[str, bytes | str]) -> None:
    """They are compressed, which also keeps them out of a search of the project."""
    if os.path.islink(folder):
        return
    os.makedirs(folder, exist_ok=True)
    present = set(os.listdir(folder))
    for digest in present - texts.keys():
        os.unlink(os.path.join(folder, digest))
    for digest in texts.keys() - present:
        if isinstance(text := texts[digest], bytes):
            with open(os.path.join(folder, digest), "xb") as file:
                file.write(zlib.compress(text, 1))


def save(root: str, results: dict[str, Result], plans: dict[str, Any], texts: Mapping[str, bytes | str]) -> None:
    """Replace the cache in one step, so that a kill or a second run never leaves half of one."""
    inputs: dict[tuple[str, str], int] = {}
    stored = {
        path: {
            **to_json(result),
            "rests_on": [inputs.setdefault(pair, len(inputs)) for pair in result.rests_on.items()],
        }
        for path, result in results.items()
    }
    body = json.dumps({"inputs": list(inputs), "results": stored, "plans": plans}, separators=(",", ":")).encode()
    folder = os.path.join(root, FOLDER)
    partial = os.path.join(folder, f"partial-{os.urandom(8).hex()}")
    # A tree that cannot be written to still lints, without a cache.
    with contextlib.suppress(OSError):
        if os.path.islink(folder):
            return
        os.makedirs(folder, exist_ok=True)
        for name, text in _MARKERS.items():
            with (
                contextlib.suppress(FileExistsError),
                open(os.path.join(folder, name), "x", encoding="ascii") as marker,
            ):
                marker.write(text)
        try:
            with open(partial, "xb") as file:
                file.write(_seal(folder, body) + b"\n" + body)
            os.replace(partial, os.path.join(folder, "results.json"))
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(partial)
        _save_texts(os.path.join(folder, _TEXTS), texts)
