"""Finds the user's interpreter, and makes sure that it can run the program before anything is started."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys

from tfleaklint.confirm.results import CannotRun, Program

_ANSWER_SECONDS = 60
_OTHER = "name the interpreter that runs your program with --python"
# Finds TensorFlow as the program would, without importing it. Python 2 must be able to answer.
_QUESTION = """
import sys
if sys.version_info < (3, 6):
    print("tfleaklint: old %d.%d" % sys.version_info[:2])
else:
    import importlib.util
    sys.path[:] = [sys.argv[1]] + [entry for entry in sys.path if entry]
    print("tfleaklint: " + ("ready" if importlib.util.find_spec("tensorflow") else "bare"))
"""


def choose_interpreter(named: str | None) -> str:
    """--python, else the active environment's, else ours. Links stay, since a virtual environment is known by them."""
    if named:
        named = os.path.expanduser(named)
        found = _inside(named) if os.path.isdir(named) else shutil.which(named)
        if found is None:
            problem = "is not a Python that can be run" if os.path.exists(named) else "does not exist"
            raise CannotRun(f"--python names {named}, which {problem}")
        return os.path.abspath(found)
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if os.environ.get(variable) and (found := _inside(os.environ[variable])):
            return found
    return sys.executable


def _inside(environment: str) -> str | None:
    folders = (os.path.join(environment, "bin"), os.path.join(environment, "Scripts"), environment)
    return shutil.which("python", path=os.pathsep.join(folders))


def check_interpreter(python: str, program: Program, *, needs_tensorflow: bool) -> None:
    beside = program.folder if program.start[0] == "-m" else os.path.dirname(program.path or "")
    try:
        done = subprocess.run(
            [python, "-c", _QUESTION, beside],
            cwd=program.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_ANSWER_SECONDS,
        )
    except OSError as error:
        raise CannotRun(f"{python} does not start: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise CannotRun(f"{python} did not answer within {_ANSWER_SECONDS} s") from None
    match done.stdout.rpartition("tfleaklint: ")[2].split()[:2]:
        case ["ready", *_]:
            return
        case ["bare", *_] if not needs_tensorflow:
            return
        case ["bare", *_]:
            raise CannotRun(f"{python} has no TensorFlow; {_OTHER}")
        case ["old", version]:
            raise CannotRun(f"{python} is Python {version}, and --confirm needs 3.6 or later; {_OTHER}")
    said = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
    raise CannotRun(f"{python} is not a working Python ({said}); {_OTHER}")
