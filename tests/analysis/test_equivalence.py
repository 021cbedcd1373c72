"""No finding rests on the prefilter, on comments and docstrings, or on the code's standing at the top level."""

import ast
from pathlib import Path

import pytest

from tests.analysis.rewrites import with_hostile_prose, wrapped_in_main
from tests.analysis.snippets import read_programs, write
from tests.rules.pages import EXAMPLES
from tests.rules.test_edges import EDGES
from tfleaklint.engine import Checker, Options
from tfleaklint.engine.workspace import WatchedFiles

TESTS = Path(__file__).parents[1]
PROGRAMS = {
    **{
        f"{page.stem}: {title}": files
        for page in sorted((TESTS / "analysis" / "programs").glob("*.md"))
        for title, files in read_programs(page)
    },
    **{
        f"{main.parent.parent.name}/{main.parent.name}": {
            path.relative_to(main.parent).as_posix(): path.read_text(encoding="utf-8")
            for path in main.parent.rglob("*")
            if path.suffix in (".py", ".txt") and path.name != "fixed.py"
        }
        for main in sorted(TESTS.glob("cases/*/*/main.py"))
    },
    **{str(example): {"main.py": example.code} for example in (*EXAMPLES, *EDGES)},
}


def findings(folder, files):
    outcome = Checker(Options(cache=False, jobs=1, fixes=False)).check(write(folder, files), noqa=False)
    assert outcome.errors == ()
    return outcome.findings


def without_places(found):
    return sorted((Path(each.span.path).name, each.code, each.severity) for each in found)


def is_plain_python(name, code):
    try:
        return name.endswith(".py") and bool(ast.parse(code))
    except SyntaxError:
        return False


@pytest.mark.parametrize("title", PROGRAMS)
def test_the_findings_are_the_same(title, tmp_path, monkeypatch):
    files = PROGRAMS[title]
    original = findings(tmp_path, files)

    with monkeypatch.context() as patch:
        for question in ("anything_matters", "matters", "may_hold_a_finding", "import_has_effects"):
            patch.setattr(WatchedFiles, question, lambda *_: True)
        patch.setattr(WatchedFiles, "is_inert", lambda *_: False)
        assert findings(tmp_path, files) == original, "with the prefilter off"

    plain = {name: code for name, code in files.items() if is_plain_python(name, code)}
    hostile = {name: with_hostile_prose(code) for name, code in plain.items()}
    assert without_places(findings(tmp_path, files | hostile)) == without_places(original), "with comments"

    if "main.py" in plain:
        wrapped = wrapped_in_main(files["main.py"])
        assert without_places(findings(tmp_path, files | {"main.py": wrapped})) == without_places(original), wrapped
