import codecs

import pytest

from tests.fronts import ROOT, lay_out
from tfleaklint.catalogue import RULES
from tfleaklint.errors import UsageError
from tfleaklint.settings import DEFAULT_EXCLUDE, SettingsFinder, read_layer
from tfleaklint.settings.globs import Globs
from tfleaklint.settings.schema import READERS

OPT_IN = {code for code, rule in RULES.items() if rule.opt_in}
DEFAULT = set(RULES) - OPT_IN
GRAPH = {code for code in RULES if code.startswith("TFL1")}


def settings_for(folder, table="", **flags):
    lay_out(folder, {"pyproject.toml": f"[tool.tfleaklint]\n{table}\n"})
    overrides = read_layer({key.replace("_", "-"): value for key, value in flags.items()}, str(folder), str)
    return SettingsFinder(overrides).for_folder(str(folder))


@pytest.mark.parametrize(
    ("table", "flags", "codes"),
    [
        ("", {}, DEFAULT),
        ("", {"select": "ALL"}, set(RULES)),
        ("", {"select": "TFL1"}, GRAPH),
        ("", {"select": ["op-in-loop, tfl201", "TFL301"]}, {"TFL101", "TFL201", "TFL301"}),
        ("", {"extend_select": "TFL5"}, DEFAULT | {"TFL503", "TFL504"}),
        ("", {"select": "TFL1", "ignore": "TFL102"}, GRAPH - {"TFL102"}),
        ("", {"select": "TFL102", "ignore": "TFL1"}, {"TFL102"}),
        ("", {"select": "TFL1", "ignore": "TFL1"}, set()),
        ("select = []", {}, set()),
        ('select = ["TFL2"]\nignore = ["TFL101"]', {"select": "TFL1"}, GRAPH),
        ('ignore = ["TFL101"]', {"extend_select": "TFL101"}, DEFAULT),
        ('extend-select = ["TFL106"]', {"ignore": "TFL1"}, DEFAULT - GRAPH),
    ],
)
def test_selection(tmp_path, table, flags, codes):
    assert settings_for(tmp_path, table, **flags).codes == codes


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('selct = ["TFL1"]', "did you mean `select`?"),
        ("per_file_ignores = {}", "did you mean `per-file-ignores`?"),
        ('ignore = ["TFL110"]', "unknown rule `TFL110`; did you mean `TFL106`?"),
        ('ignore = ["TLF102"]', "did you mean `TFL102`?"),
        ('ignore = ["op-in-lop"]', "did you mean `op-in-loop`?"),
        ('per-file-ignores = {"a.py" = ["E501"]}', "unknown rule `E501`"),
        ('per-file-ignores = {a.py = ["TFL1"]}', "in quotes"),
        ("select = 101", "expected a list of strings"),
        ('force-exclude = "yes"', "expected true or false"),
        ("jobs = 0", "from 1 up"),
        ("timeout = nan", "seconds above 0"),
        ('tf-version = "latest"', "such as 1.15"),
        ("tf-version = 2.20", "in quotes"),
        ('output-format = "jsn"', "did you mean `json`?"),
        ("fix = true", "pass --fix on the command line"),
        ("confirm = true", "pass --confirm on the command line"),
        ("select = [", "not valid TOML"),
    ],
)
def test_a_bad_setting_names_the_file_and_the_cause(tmp_path, table, cause):
    with pytest.raises(UsageError) as raised:
        settings_for(tmp_path, table)
    assert str(tmp_path / "pyproject.toml") in str(raised.value)
    assert cause in str(raised.value)


@pytest.mark.parametrize(("written", "read"), [("1.15", "1.15"), ("2", "2"), ('"1.x"', "1"), ('"2.16.0rc1"', "2.16.0")])
def test_tf_version(tmp_path, written, read):
    assert settings_for(tmp_path, f"tf-version = {written}").tf_version == read


def test_each_file_takes_the_nearest_pyproject_that_has_a_table(tmp_path):
    files = {
        "pyproject.toml": '[tool.tfleaklint]\ntf-version = "1.15"\nbaseline = "known.json"',
        "new/pyproject.toml": '[tool.tfleaklint]\ntf-version = "2.16"',
        "plain/pyproject.toml": '[project]\nname = "plain"\ndependencies = ["tfleaklint"]',
        "template/pyproject.toml": "{{ not even TOML }}",
    }
    finder = SettingsFinder()
    lay_out(tmp_path, files)
    found = {name: finder.for_file(str(tmp_path / name / "deep" / "a.py")) for name in ("new", "plain", "template")}
    assert [settings.tf_version for settings in found.values()] == ["2.16", "1.15", "1.15"]
    assert (found["new"].baseline, found["plain"].baseline) == (None, str(tmp_path / "known.json"))


def test_config_and_isolated_replace_the_search(tmp_path):
    lay_out(tmp_path, {"pyproject.toml": "[tool.tfleaklint]\njobs = 3", "lint.toml": "jobs = 4"})
    assert SettingsFinder(config=str(tmp_path / "lint.toml")).for_folder(str(tmp_path)).jobs == 4
    assert SettingsFinder(isolated=True).for_folder(str(tmp_path)).jobs is None
    with pytest.raises(UsageError, match=r"absent\.toml: cannot be read"):
        SettingsFinder(config=str(tmp_path / "absent.toml"))


TABLE = '# Réglages\n[tool.tfleaklint]\nselect = ["TFL1"]\nper-file-ignores = { "données/*" = ["TFL101"] }\n'


@pytest.mark.parametrize(
    "content",
    [
        TABLE.replace("\n", "\r\n").encode(),
        TABLE.replace("\n", "\r").encode(),
        codecs.BOM_UTF8 + TABLE.encode(),
        TABLE.encode("utf-16"),
    ],
    ids=["crlf", "cr", "bom", "utf-16"],
)
def test_a_pyproject_as_people_save_it(tmp_path, content):
    folder = lay_out(tmp_path / "my [old] projet", {"pyproject.toml": content})
    settings = SettingsFinder().for_folder(str(folder))
    assert settings.codes == GRAPH
    assert settings.reports("TFL101", str(folder / "a.py"))
    assert not settings.reports("TFL101", str(folder / "données" / "a.py"))


def test_a_pyproject_in_a_legacy_encoding_is_refused_with_the_line(tmp_path):
    lay_out(tmp_path, {"pyproject.toml": TABLE.encode("cp1252")})
    with pytest.raises(UsageError, match="line 1 is not valid UTF-8"):
        SettingsFinder().for_folder(str(tmp_path))


def test_a_negated_pattern_ignores_rules_everywhere_else(tmp_path):
    settings = settings_for(tmp_path, 'per-file-ignores = { "!src/**" = ["TFL2"] }')
    assert settings.reports("TFL201", str(tmp_path / "src" / "a.py"))
    assert not settings.reports("TFL201", str(tmp_path / "demo.py"))


@pytest.mark.parametrize(
    ("pattern", "path", "covered"),
    [
        ("a.py", "deep/a.py", True),
        ("./a.py", "deep/a.py", False),
        ("tests", "pkg/tests/unit/a.py", True),
        ("tests/", "tests/a.py", True),
        ("tests/*.py", "tests/unit/a.py", True),
        ("tests/*.py", "pkg/tests/a.py", False),
        ("tests\\*.py", "tests/a.py", True),
        ("**/{docs,demo}/*", "demo/a.py", True),
        ("src/**/gen.py", "src/gen.py", True),
        ("*.ipynb", "lab/a.py", False),
        ("home", "a.py", False),
    ],
)
def test_patterns(pattern, path, covered):
    assert Globs([pattern], "/home/project").cover(f"/home/project/{path}") == covered


def test_the_docs_name_every_setting_and_default_exclude():
    page = (ROOT / "docs" / "settings.md").read_text()
    assert [name for name in (*READERS, *DEFAULT_EXCLUDE) if f"`{name}`" not in page] == []
