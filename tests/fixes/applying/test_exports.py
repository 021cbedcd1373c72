"""New names must not replace those of a file that takes the fixed one's with `import *`."""

import pytest

from tests.source.helpers import edit, notebook_json
from tfleaklint.findings import Finding, Fix
from tfleaklint.fixes.applying import fix_files

BEFORE = b"pass\n"


def fixed(folder, text, others, name="lib.py"):
    (folder / ".git").mkdir()
    for other, content in {name: BEFORE, **others}.items():
        (folder / other).parent.mkdir(exist_ok=True)
        (folder / other).write_bytes(content if isinstance(content, bytes) else content.encode())
    path = str(folder / name)
    change = edit(1, 1, 1, 5, text, path=path)
    finding = Finding("TFL102", "error", "leak", change.span, fix=Fix("safe", "hoist", (change,)))
    outcome = fix_files(
        lambda overlay: [finding] if overlay.get(path, BEFORE) == BEFORE else [], unsafe=False, may_edit=path.__eq__
    )
    return "".join(each.after.decode() for each in outcome.changes).strip(), outcome.problems


@pytest.mark.parametrize(
    ("others", "name"),
    [
        ({"main.py": "total = 1\nfrom lib import *\n"}, "total_2"),
        ({"main.py": "total = total_2 = 1\nfrom mid import *\n", "mid.py": "from .lib import *\n"}, "total_3"),
        ({"lab.ipynb": notebook_json("total = 1", "from lib import *")}, "total_2"),
        ({"main.py": "total = 1\nimport lib\nfrom other import *\n"}, "total"),
        ({"main.py": "from lib import *\n"}, "total"),
    ],
)
def test_a_name_that_an_importer_uses_is_avoided(tmp_path, others, name):
    assert fixed(tmp_path, "total = a.total; run(total)", others) == (f"{name} = a.total; run({name})", ())


def test_a_package_is_known_by_its_folder(tmp_path):
    others = {"pack/a.py": "from . import *\ntotal\n"}
    assert fixed(tmp_path, "total = 0", others, "pack/__init__.py") == ("total_2 = 0", ())


@pytest.mark.parametrize("text", ["def f(): total = 0", "_total = 0", "import gc"])
def test_what_replaces_nothing_keeps_its_name(tmp_path, text):
    assert fixed(tmp_path, text, {"main.py": "import gc\ntotal = _total = 1\nfrom lib import *\n"}) == (text, ())


def test_an_import_gets_another_alias(tmp_path):
    others = {"main.py": "K = 5\nfrom lib import *\n"}
    assert fixed(tmp_path, "from keras import backend as K", others) == ("from keras import backend as K_2", ())


def test_a_name_that_cannot_be_changed_drops_the_fix(tmp_path):
    text, (problem,) = fixed(tmp_path, "import gc", {"main.py": "gc = 5\nfrom lib import *\n"})
    assert not text
    assert "would carry the new `gc` into" in problem
