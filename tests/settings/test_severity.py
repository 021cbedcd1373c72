"""`[tool.tfleaklint.severity]` decides what a finding is called, and whether it fails a run."""

import pytest

from tests.fronts import LEAK, NOTE, findings, lay_out, run


def project(folder, table):
    return lay_out(folder, {"pyproject.toml": f"[tool.tfleaklint.severity]\n{table}", "a.py": LEAK, "b.py": NOTE})


@pytest.mark.parametrize(
    ("table", "severities", "status"),
    [
        ('TFL102 = "note"', ["note", "note"], 0),
        ('op-in-fetch = "note"\nTFL3 = "error"', ["note", "error"], 1),
        ('TFL102 = "warning"\nALL = "note"', ["warning", "note"], 1),
    ],
)
def test_findings_take_the_severity_that_is_set(tmp_path, table, severities, status):
    assert [each["severity"] for each in findings(project(tmp_path, ""))] == ["error", "note"]
    assert [each["severity"] for each in findings(project(tmp_path, table))] == severities
    assert run(tmp_path).returncode == status


@pytest.mark.parametrize(
    ("table", "hint"), [('TFL102 = "warn"', "`warning`"), ('TFL110 = "note"', "TFL106"), ("TFL102 = 1", "none of")]
)
def test_a_mistake_is_named(tmp_path, table, hint):
    done = run(project(tmp_path, table))
    assert done.returncode == 2
    assert "pyproject.toml" in done.stderr
    assert hint in done.stderr
