import sys

import pytest

from tests.fronts import CALLER, HARMLESS_HELPER, HELPER, LEAK, ROOT, flagged, lay_out, run
from tests.lsp.editor import editor_in

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows; `tools/windows.py` runs it under Wine")


def test_wildcards_are_expanded_in_paths(tmp_path):
    lay_out(tmp_path, dict.fromkeys(["a1.py", "a2.py", "b.py", "[v1]/c.py", "my code/deep/d.py", "e f/g.py"], LEAK))
    found = flagged(tmp_path, "a?.py", "[v1]\\*.py", "my code/**/*.py", '.\\e f"')
    expected = ["[v1]\\c.py", "a1.py", "a2.py", "e f\\g.py", "my code\\deep\\d.py"]
    assert found == [f"{path} TFL102" for path in expected]
    done = run(tmp_path, "z*.py")
    assert (done.returncode, done.stderr) == (2, "tfleaklint: error: z*.py: no such file or folder\n")


def test_a_code_page_is_used_only_when_asked_for(tmp_path):
    lay_out(tmp_path, {"训练.py": LEAK})
    assert run(tmp_path, "--output-format", "github").stdout.count("file=训练.py") == 1
    assert run(tmp_path, PYTHONIOENCODING="cp1252").stdout.startswith("\\u8bad\\u7ec3.py:6:20")


def test_a_file_on_another_drive(tmp_path):
    if tmp_path.drive.lower() == ROOT.drive.lower():
        pytest.skip("needs two drives")
    path = lay_out(tmp_path, {"a.py": LEAK}) / "a.py"
    assert flagged(ROOT, "--no-cache", str(path), "tools/demo.py") == [f"{path} TFL102"]


@pytest.mark.asyncio
async def test_the_server_takes_any_spelling_of_a_uri(tmp_path):
    async with editor_in(lay_out(tmp_path, {"helper.py": HELPER})) as editor:
        drive = tmp_path.drive
        as_vs_code_spells_it = editor.uri("train.py").replace(drive, drive[0].lower() + "%3A")
        train = editor.open(as_vs_code_spells_it, CALLER)
        assert await editor.codes(train) == ["TFL103"]
        editor.open(editor.uri("Helper.py").replace(tmp_path.name, tmp_path.name.upper()), HARMLESS_HELPER)
        assert await editor.codes(train) == []
