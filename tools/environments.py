"""Makes the project's virtual environments under .envs/ from the pins in requirements/. Standard library only."""

from __future__ import annotations

import functools
import hashlib
import itertools
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENTS = ROOT / ".envs"
PYTHON = Path("Scripts/python.exe" if os.name == "nt" else "bin/python")
# Not `sys.executable`, which may lie in the very environment that is being made anew.
BASE_PYTHON = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
# The Pythons that each pinned TensorFlow installs on, oldest first.
TENSORFLOW_PYTHONS = {"1.15": ("3.7",), "2.15": ("3.10", "3.11"), "latest": ("3.11", "3.12", "3.13")}


class SetupError(Exception):
    """An environment could not be made; the message says why."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def in_ci() -> bool:
    return os.environ.get("CI", "").lower() == "true"


def notice(message: str) -> int:
    """The exit status of a step that this machine cannot take. It fails a person who asked for it, and not a build."""
    say(f"notice: {message}")
    return 0 if in_ci() else 1


def run(*command: str | Path, cwd: Path = ROOT, env: Mapping[str, str] | None = None) -> str:
    """The output of a command that sets something up."""
    try:
        done = subprocess.run(command, cwd=cwd, env=env, input="", capture_output=True, errors="replace")
    except OSError as error:
        raise SetupError(f"cannot run {command[0]}: {error}") from error
    if done.returncode:
        raise SetupError(f"`{' '.join(map(str, command))}` failed:\n{(done.stderr or done.stdout).strip()}")
    return done.stdout.strip()


def environment(
    name: str, make: Callable[[Path, Path], None], *inputs: Path, pins: str = "", python: Path = PYTHON
) -> Path:
    """The Python of .envs/`name`. It is made anew if its pins or `inputs` changed, or the checkout moved."""
    folder, pinned = ENVIRONMENTS / name, ROOT / "requirements" / f"{pins or name}.txt"
    digest = hashlib.sha256(b"".join([os.fsencode(ROOT), *(path.read_bytes() for path in (pinned, *inputs))]))
    stamp, ready = f"{python}\n{digest.hexdigest()}\n", folder / "ready"
    if not (ready.is_file() and ready.read_text(encoding="utf-8") == stamp and (folder / python).exists()):
        say(f"Setting up .envs/{name} ...")
        shutil.rmtree(folder, ignore_errors=True)
        make(folder, pinned)
        ready.write_text(stamp, encoding="utf-8")
    return folder / python


@functools.lru_cache(maxsize=None)  # noqa: UP033 (an old Python must get as far as the version check)
def installer() -> Path:
    """uv, which pip installs."""

    def make(folder: Path, pins: Path) -> None:
        run(BASE_PYTHON, "-m", "venv", folder)
        run(folder / PYTHON, "-m", "pip", "install", "--require-hashes", "-r", pins)

    python = environment("installer", make)
    return python.with_name("uv" + python.suffix)


def _install(folder: Path, pins: Path, python: str | Path) -> None:
    run(installer(), "venv", "--python", python, folder)
    run(installer(), "pip", "install", "--python", folder / PYTHON, "--require-hashes", "--no-deps", "-r", pins)


def development() -> Path:
    """A Python with tfleaklint, installed in place, and the tools that check it."""
    if sys.version_info < (3, 10):  # noqa: UP036
        raise SetupError(f"tfleaklint needs Python 3.10 or later; this is {sys.version.split()[0]}")

    def make(folder: Path, pins: Path) -> None:
        _install(folder, pins, BASE_PYTHON)
        run(installer(), "pip", "install", "--python", folder / PYTHON, "--no-deps", "--no-build-isolation", "-e", ".")

    return environment("dev", make, ROOT / "pyproject.toml")


def activated(python: Path) -> dict[str, str]:
    """Environment variables under which the programs installed beside `python` are found first."""
    path = os.pathsep.join([str(python.parent), os.environ.get("PATH", "")])
    # uv compiles nothing, so with no bytecode written every import of TensorFlow would compile it again.
    return {**os.environ, "PATH": path, "PYTHONDONTWRITEBYTECODE": ""}


def _local_pythons(versions: Sequence[str]) -> Iterator[str | Path]:
    yield sys.executable
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for version in versions:
        yield f"python{version}"
        yield from sorted(pyenv.glob(f"versions/{version}.*/bin/python"))


def _downloaded_pythons(version: str) -> Iterator[Path]:
    """The Python of an earlier download; then, only if more are asked for, those that conda and uv can get."""
    folder = ENVIRONMENTS / f"python-{version}"
    condas = filter(None, map(shutil.which, ("micromamba", "mamba", "conda")))
    create = ("create", "-y", "-p", folder, "--override-channels", "-c", "conda-forge", f"python={version}")
    install = (installer(), "python", "install", "--no-bin", "--install-dir", folder, version)
    for command in (None, *((conda, *create) for conda in condas), install):
        if command:
            shutil.rmtree(folder, ignore_errors=True)  # conda refuses what a failed attempt has left
            _attempt(*command)
        for pattern in ("bin/python", "python.exe", "*/bin/python", "*/python.exe"):
            yield from folder.glob(pattern)


def _attempt(*command: str | Path) -> str | None:
    try:
        return run(*command)
    except SetupError:
        return None


def _find_python(versions: Sequence[str]) -> str:
    question = "import sys; print('%d.%d' % sys.version_info[:2], sys.executable)"
    for candidate in itertools.chain(_local_pythons(versions), _downloaded_pythons(versions[-1])):
        version, _, executable = (_attempt(candidate, "-c", question) or "").partition(" ")
        if version in versions:
            return executable
    raise SetupError(
        f"no Python {' or '.join(versions)} is on PATH or in pyenv, and neither conda nor uv could get one"
    )


def tensorflow(version: str) -> Path:
    """A Python with TensorFlow `version`, a key of TENSORFLOW_PYTHONS."""
    pythons = TENSORFLOW_PYTHONS[version]
    return environment(f"tf-{version}", lambda folder, pins: _install(folder, pins, _find_python(pythons)))


def unpinned(folder: Path, python: str, requirements: Sequence[str]) -> Path:
    """The Python of an environment in `folder` with `requirements`, for work that CI does not do."""
    stamp, ready = f"{PYTHON}\n{' '.join(requirements)}\n", folder / "ready"
    if not (ready.is_file() and ready.read_text(encoding="utf-8") == stamp):
        say(f"Setting up {folder} ...")
        run(installer(), "venv", "--clear", "--python", _find_python([python]), folder)
        # tf-keras asks for the full TensorFlow, which tensorflow-cpu replaces.
        (folder / "overrides.txt").write_text("tensorflow; sys_platform == 'none'\n", encoding="utf-8")
        overrides = ("--override", folder / "overrides.txt")
        run(installer(), "pip", "install", "--python", folder / PYTHON, *overrides, *requirements)
        ready.write_text(stamp, encoding="utf-8")
    return folder / PYTHON


def exit_with(main: Callable[[], int]) -> None:
    """Runs a script's `main`, with a message in place of a traceback."""
    try:
        sys.exit(main())
    except SetupError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
