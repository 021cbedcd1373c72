"""Pins every dependency, with hashes, in requirements/. `--upgrade` moves the pins to the newest releases."""

from __future__ import annotations

import subprocess
import sys

from environments import ROOT, TENSORFLOW_PYTHONS, installer

# tf-keras asks for the full TensorFlow, which tensorflow-cpu replaces where there is one.
OVERRIDE = "tensorflow; sys_platform != 'linux' or platform_machine != 'x86_64'\n"


def lock(group: str, python: str, *arguments: str, stdin: str = "") -> None:
    command = [installer(), "pip", "compile", "--quiet", "--universal", "--generate-hashes", "--no-header"]
    command += ["--no-annotate", "--group", group, "--python-version", python, "-o", f"requirements/{group}.txt"]
    subprocess.run([*command, *arguments, *sys.argv[1:]], cwd=ROOT, input=stdin, text=True, check=True)


if __name__ == "__main__":
    lock("installer", "3.10")
    lock("dev", "3.10", "pyproject.toml")
    lock("tf-1.15", TENSORFLOW_PYTHONS["1.15"][0])
    lock("tf-2.15", TENSORFLOW_PYTHONS["2.15"][0])
    lock("tf-latest", TENSORFLOW_PYTHONS["latest"][0], "--override", "-", stdin=OVERRIDE)
