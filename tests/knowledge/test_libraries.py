"""Each data file has only keys that are read, and a new one is all that a library takes."""

import shutil
import subprocess
import sys
from typing import get_args

import pytest

from tests.fronts import ROOT, lay_out
from tfleaklint.knowledge import FLAGS, KINDS, VERBS, TurnKind
from tfleaklint.knowledge.reader import read_library

FILES = sorted((ROOT / "tfleaklint" / "knowledge" / "libraries").glob("*.toml"))
MANUAL = (ROOT / "docs" / "contributing.md").read_text(encoding="utf-8")
CODE = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "tfleaklint").rglob("*.py"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_form(path):
    library = read_library(path)
    assert library["imports"]
    keys = {*library, *(key for table in library.get("repeats", ()) for key in table)} - {"numbered"}
    assert [key for key in keys if not any(form in MANUAL for form in (f"`{key}`", f"[{key}]"))] == []
    assert library.get("calls", {}).keys() <= set(VERBS)
    for table in (table for part in ("functions", "methods", "attributes") for table in library.get(part, ())):
        assert table["returns"] in KINDS
        assert set(table.get("flags", ())) <= FLAGS.keys()
    assert all(table["turn"] in get_args(TurnKind) for table in library.get("repeats", ()))
    assert [name for name in library.get("traits", ()) if f'"{name}"' not in CODE] == []


PROGRAMS = {
    "top.py": "import acme.zoo\nwhile True:\n    acme.zoo.fetch('a').predict(1)\n",
    "inner.py": "from acme import zoo\ndef main(rows):\n    for row in rows:\n        zoo.fetch('a').predict(row)\n",
    "helper.py": "from acme.zoo import fetch\ndef score(row):\n    return fetch('a').predict(row)\n",
    "caller.py": "import helper\ndef main(rows):\n    for row in rows:\n        helper.score(row)\n",
}
RULE = """
from tfleaklint.facts import RepeatedCall
from tfleaklint.rules.base import Rule

class FetchInLoop(Rule[RepeatedCall]):
    code, name, triggers = "TFL701", "fetch-in-loop", ("acme.zoo.fetch",)

    def visit_fact(self, node, fact):
        self.report_repeated(fact, "fetches", "do it once")
"""


@pytest.mark.parametrize(
    ("name", "text", "code"),
    [
        ("knowledge/libraries/acme.toml", 'imports = ["acme"]\n[calls]\nloads-model = ["acme.zoo.fetch"]', "TFL201"),
        ("rules/fetch_in_loop.py", RULE, "TFL701"),
    ],
    ids=["library", "rule"],
)
def test_one_new_file_finds_the_leak_wherever_it_is(tmp_path, name, text, code):
    shutil.copytree(ROOT / "tfleaklint", tmp_path / "tfleaklint")
    lay_out(tmp_path, {f"tfleaklint/{name}": text, **{f"app/{name}": code for name, code in PROGRAMS.items()}})
    (tmp_path / "app" / ".git").mkdir()
    command = [sys.executable, "-m", "tfleaklint", "app", "--output-format", "concise"]
    lines = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.splitlines()
    found = [(line.partition(":")[0][4:], line.split()[1]) for line in lines]
    assert found == [("caller.py", code), ("inner.py", code), ("top.py", code)]
