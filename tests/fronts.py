"""Small programs, and ways to run the installed commands on them, for the tests of every front end."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent

SETUP = "import tensorflow as tf\nx = tf.constant(1)\ny = tf.constant(2)\nsess = tf.Session()\n"
LOOP = "while True:\n    print(sess.run(x + y))\n"
LEAK = SETUP + LOOP
"""One TFL102, at 6:20, with a safe fix."""
CLEAN = SETUP + "z = x + y\nwhile True:\n    print(sess.run(z))\n"
FED_LEAK = (
    "import tensorflow as tf\nrate = tf.Variable(0.1)\nsess = tf.Session()\n"
    "for step in range(1000):\n    sess.run(tf.assign(rate, step / 10))\n"
)
"""One TFL102, on line 5, with only an unsafe fix."""
HELPER = "import tensorflow as tf\n\n\ndef double(t):\n    return tf.multiply(t, 2)\n"
HARMLESS_HELPER = "def double(t):\n    return t\n"
CALLER = "from helper import double\n" + SETUP + "while True:\n    z = double(x)\n    sess.run(z)\n"
"""With HELPER beside it as helper.py, one TFL103, at 7:9."""
NOTE = "import tensorflow as tf\ndata = tf.data.Dataset.from_tensor_slices([1, 2, 3]).cache()\n"
"""One TFL301, as a note."""


def notebook(*sources: str) -> str:
    """A notebook as Jupyter saves it. A source that starts with `# ` is a Markdown cell."""
    cells = [
        {"cell_type": "markdown", "metadata": {}, "source": source.splitlines(keepends=True)}
        if source.startswith("# ")
        else {
            "cell_type": "code",
            "execution_count": None,
            "metadata": {},
            "outputs": [],
            "source": source.splitlines(keepends=True),
        }
        for source in sources
    ]
    return json.dumps(
        {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1, ensure_ascii=False
    )


def lay_out(folder: Path, files: Mapping[str, str | bytes]) -> Path:
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def copy_cases(suite: str, into: Path) -> Path:
    """A suite of tests/cases, without the comments that give the answers away."""
    shutil.copytree(ROOT / "tests" / "cases" / suite, into, dirs_exist_ok=True)
    for path in into.rglob("*.py"):
        path.write_text(re.sub(r"(?m)[ \t]*# (leak|via)[ \t]*$", "", path.read_text()))
    return into


def script(name: str) -> str:
    return os.path.join(sysconfig.get_path("scripts"), name)


def environment(**extra: str) -> dict[str, str]:
    unwanted = ("NO_COLOR", "FORCE_COLOR", "GITHUB_WORKSPACE", "COLUMNS")
    return {key: value for key, value in os.environ.items() if key not in unwanted} | extra


def run(
    folder: Path, *arguments: str, stdin: str = "", program: str = "tfleaklint", **env: str
) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        [script(program), *arguments], cwd=folder, input=stdin.encode(), capture_output=True, env=environment(**env)
    )
    # Decoding here, and not through `text=True`, keeps line ends as they were written.
    stdout, stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in stderr, stderr
    return subprocess.CompletedProcess(done.args, done.returncode, stdout, stderr)


def findings(folder: Path, *arguments: str, stdin: str = "") -> list[dict[str, Any]]:
    done = run(folder, "--output-format", "json", *arguments, stdin=stdin)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def flagged(folder: Path, *arguments: str) -> list[str]:
    return [f"{found['path']} {found['code']}" for found in findings(folder, *arguments)]
