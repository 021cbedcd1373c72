"""Reads what --run names, and works out how to start it."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
from itertools import takewhile
from pathlib import Path

from tfleaklint.confirm.results import CannotRun, Program

_SCRIPTS = (".py", ".pyw", ".pyz", ".ipynb", ".ipy")
_VARIABLE = re.compile(r"[A-Za-z_]\w*=")
_PYTHON = re.compile(r"python3?(\.exe)?")
_OPERATORS = frozenset({"|", "||", "&&", "&", ";", ">", ">>", "2>", "2>&1"})
# A launcher script often sets PYTHONPATH outright, which would drop the probe.
_SHIM = """\
#!/bin/sh
case ":$PYTHONPATH:" in *:{boot}:*) ;; *) PYTHONPATH={boot}${{PYTHONPATH:+:$PYTHONPATH}}; export PYTHONPATH ;; esac
set -f; IFS=:
for folder in $PATH; do
    if [ "$folder" != {shims} ] && [ -f "$folder/{name}" ] && [ -x "$folder/{name}" ]; then
        PATH=$(printf %s "$PATH" | tr : '\\n' | grep -vxF {shims} | paste -sd : -) exec "$folder/{name}" "$@"
    fi
done
echo "{name}: not found" >&2; exit 127
"""


def split_words(run: str, *, windows: bool = sys.platform == "win32") -> list[str]:
    """As a shell would. On Windows a backslash is part of a path."""
    lexer = shlex.shlex(run, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if windows:
        lexer.escape = ""
    try:
        return list(lexer)
    except ValueError as error:
        raise CannotRun(f"--run {run!r} cannot be split into words: {error}") from None


def named_program(run: str) -> Program:
    words = split_words(run)
    settings = list(takewhile(_VARIABLE.match, words))
    variables = tuple((name, value) for name, _, value in (each.partition("=") for each in settings))
    words, here = words[len(settings) :], os.getcwd()
    if words[:1] == ["-m"] and len(words) > 1:
        stem = os.path.abspath(words[1].replace(".", os.sep))
        module = next(filter(os.path.isfile, (f"{stem}.py", os.path.join(stem, "__main__.py"))), None)
        return Program(("-m", words[1]), tuple(words[2:]), here, module, variables=variables)
    if not words or words[0].startswith("-"):
        raise CannotRun(f"--run takes 'SCRIPT ARG...', '-m MODULE ARG...' or a command, not {run!r}")
    if operator := next((word for word in words if word in _OPERATORS and f" {word} " in f"{run} "), None):
        raise CannotRun(f"--run uses no shell, so it cannot have `{operator}`; write --run \"sh -c '...'\"")
    first, path = words[0], os.path.abspath(words[0])
    if _is_python_script(path):
        folder = os.path.dirname(path) if first.endswith(".ipynb") else here
        return Program((first,), tuple(words[1:]), folder, path, variables=variables)
    if first.endswith(_SCRIPTS):
        raise CannotRun(f"--run names {first}, which does not exist")
    return Program((first,), tuple(words[1:]), here, None, is_command=True, variables=variables)


def _is_python_script(path: str) -> bool:
    if os.path.isdir(path):
        return os.path.isfile(os.path.join(path, "__main__.py"))
    if not os.path.isfile(path):
        return False
    if path.endswith(_SCRIPTS):
        return True
    if shebang := _shebang(path):
        return any("python" in os.path.basename(word) for word in shebang)
    is_program = (
        path.lower().endswith((".exe", ".com", ".bat", ".cmd")) if sys.platform == "win32" else os.access(path, os.X_OK)
    )
    return not is_program and not path.endswith(".sh")


def _shebang(path: str) -> list[str]:
    try:
        with open(path, "rb") as file:
            line = file.readline(256)
    except OSError:
        return []
    return os.fsdecode(line[2:]).split() if line.startswith(b"#!") else []


def search_path(python: str, *, is_named: bool) -> str:
    """The commands of an interpreter that was named come first, as if its environment were active."""
    home = os.path.dirname(python)
    own = [folder for folder in (home, os.path.join(home, "Scripts")) if os.path.isdir(folder)]
    usual = [os.environ.get("PATH", os.defpath)]
    return os.pathsep.join([*own, *usual] if is_named else [*usual, *own])


def command_line(program: Program, python: str, path: str, *, is_named: bool) -> list[str]:
    first = program.start[0]
    if not program.is_command:
        return [python, *program.start, *program.arguments]
    if is_named and _PYTHON.fullmatch(first):
        return [python, *program.arguments]
    if os.path.isfile(first) and (first.endswith(".sh") or _shebang(first)):  # It may not be marked as executable.
        interpreter = _shebang(first) or ["sh"]
        found = shutil.which(interpreter[0], path=path) or shutil.which(os.path.basename(interpreter[0]), path=path)
        if found is None:
            raise CannotRun(f"--run names {first}, which needs {interpreter[0]}, and that is not installed")
        return [found, *interpreter[1:], first, *program.arguments]
    if found := shutil.which(first, path=path) or shutil.which(os.path.abspath(first)):
        return [os.path.abspath(found), *program.arguments]
    raise CannotRun(f"--run names {first}, which does not exist, here or on the PATH")


def with_shims(path: str, boot: Path, shims: Path) -> str:
    """A search path whose `python` puts the probe back on PYTHONPATH."""
    if sys.platform == "win32":
        return path
    shims.mkdir()
    for name in ("python", "python3"):
        if shutil.which(name, path=path):
            (shims / name).write_text(
                _SHIM.format(boot=shlex.quote(str(boot)), shims=shlex.quote(str(shims)), name=name)
            )
            (shims / name).chmod(0o700)
    return f"{shims}{os.pathsep}{path}"
