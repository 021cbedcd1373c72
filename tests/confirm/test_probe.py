"""The probe needs nothing but the standard library of Python 3.6."""

from __future__ import annotations

import ast
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import tfleaklint.confirm
from tests.confirm.helpers import write

PACKAGE = Path(tfleaklint.confirm.__file__).parent


@pytest.mark.parametrize(
    "path", [*sorted(PACKAGE.glob("probe/*.py")), PACKAGE / "boot/sitecustomize.py"], ids=lambda p: p.name
)
def test_it_is_python_3_6_and_imports_only_the_standard_library(path: Path) -> None:
    imported = set()
    for node in ast.walk(ast.parse(path.read_text("utf-8"), feature_version=(3, 6))):
        if isinstance(node, ast.Import):
            imported.update(alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            imported.add(node.module.partition(".")[0])
    assert imported <= sys.stdlib_module_names - {"__future__", "dataclasses", "contextvars"}


def installed(version: str) -> str:
    pyenv = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser()
    found = next(pyenv.glob(f"versions/{version}.*/bin/python"), None) or shutil.which(f"python{version}")
    if not found or subprocess.run([found, "-c", ""], capture_output=True).returncode:
        pytest.skip(f"Python {version} is not installed")
    return str(found)


@pytest.mark.parametrize("version", ["3.6", "3.8", "3.11", "3.13"])
def test_it_counts_each_execution_of_a_long_statement_once(folder: Path, version: str) -> None:
    main = write(folder / "main.py", "for n in range(5):\n    print(\n        abs(n),\n        n,\n    )\n")
    (folder / "journals").mkdir()
    plan = {"journal": str(folder / "journals"), "stop": str(folder / "stop"), "lines": [(str(main.resolve()), 2, 5)]}
    plan |= {"files": [], "packages": ["tensorflow"], "caches": [], "stand_ins": {}}
    variables = {"TFLEAKLINT_PLAN": str(write(folder / "plan", json.dumps(plan))), "PYTHONPATH": str(PACKAGE / "boot")}
    done = subprocess.run([installed(version), "main.py"], env={**os.environ, **variables}, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    (journal,) = (folder / "journals").iterdir()
    kinds = Counter(json.loads(line)[0] for line in journal.read_text().splitlines())
    assert [kinds[kind] for kind in ("hit", "took", "loop", "broken", "exit")] == [5, 5, 1, 0, 1]
