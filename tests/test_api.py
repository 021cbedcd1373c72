import subprocess
import sys

import pytest

import tfleaklint
from tests.fronts import CALLER, CLEAN, FED_LEAK, HELPER, LEAK, LOOP, ROOT, SETUP, findings, lay_out, notebook


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_check_gives_what_the_command_gives(tmp_path):
    settings = '[tool.tfleaklint]\nper-file-ignores = { "demo.py" = ["TFL1"] }'
    lay_out(tmp_path, {"pyproject.toml": settings, "a.py": LEAK, "demo.py": LEAK, "b.py": CALLER, "helper.py": HELPER})
    expected = [(str(tmp_path / found["path"]), found["line"], found["message"]) for found in findings(tmp_path)]
    assert len(expected) == 2
    assert [(found.span.path, found.span.line, found.message) for found in tfleaklint.check()] == expected
    assert [found.code for found in tfleaklint.check([tmp_path / "a.py", "b.py"], ignore="TFL102")] == ["TFL103"]


def test_check_source_follows_imports_from_its_filename(tmp_path):
    lay_out(tmp_path, {"src/helper.py": HELPER})
    [found] = tfleaklint.check_source(CALLER, "src/train.py")
    assert isinstance(found, tfleaklint.Finding)
    assert found.related[-1].span.path == str(tmp_path / "src" / "helper.py")
    assert [found.span.cell for found in tfleaklint.check_source(notebook(SETUP, LOOP), "lab.ipynb")] == [2]
    assert [found.code for found in tfleaklint.check_source(b"\xff")] == ["TFL901"]


@pytest.mark.parametrize("head", ["", "\ufeff", "# coding: latin-1\n# é\n", "# coding: latin-1\n# 名\n"])
def test_fix_source_keeps_all_else(head):
    fixed = tfleaklint.fix_source((head + LEAK).replace("\n", "\r\n"))
    assert fixed.startswith((head + SETUP).replace("\n", "\r\n"))
    assert tfleaklint.check_source(fixed) == []


def test_fix_source_takes_bytes_and_makes_unsafe_fixes_on_request():
    assert tfleaklint.fix_source(CLEAN) == CLEAN
    assert tfleaklint.fix_source(FED_LEAK.encode()) == FED_LEAK.encode()
    fixed = tfleaklint.fix_source(FED_LEAK.encode(), unsafe=True)
    assert isinstance(fixed, bytes)
    assert tfleaklint.check_source(fixed) == []


def test_bad_arguments_raise():
    with pytest.raises(tfleaklint.UsageError, match="extend_select: unknown rule"):
        tfleaklint.check_source(LEAK, extend_select=["TFL7"])
    with pytest.raises(tfleaklint.UsageError, match="no such file"):
        tfleaklint.check("absent")


def test_importing_the_package_loads_nothing_else():
    code = "import sys; before = set(sys.modules); import tfleaklint; print(*sorted(set(sys.modules) - before))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["tfleaklint", "tfleaklint.version"]
    assert all(getattr(tfleaklint, name) for name in tfleaklint.__all__)


def test_the_example_in_the_docs_runs():
    example = (ROOT / "docs" / "api.md").read_text().partition("```python")[2].partition("```")[0]
    names = {}
    exec(example, names)
    assert names["finding"].code == "TFL102"
