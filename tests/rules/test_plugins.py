"""The plug-in of docs/plugins.md, built and installed, beside others that fail."""

import json
import re
import subprocess
import sys

import pytest

from tests.fronts import LEAK, ROOT, lay_out, run

MANUAL = (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")
PROJECT, MODULE = (re.search(rf"(?ms)^```{kind}\n(.*?)^```$", MANUAL)[1] for kind in ("toml", "python"))
BACKEND = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
STREAMS = "import acme\n\n\ndef read(name):\r\n\treturn acme.open_stream( name )  # caf\xe9\n"
READER = "# coding: latin-1\nfrom streams import read\n\nwhile True:\n    print read('a')\n"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    source = lay_out(tmp_path_factory.mktemp("source"), {"pyproject.toml": PROJECT + BACKEND, "acme_rules.py": MODULE})
    target = tmp_path_factory.mktemp("site")
    install = ["pip", "install", "--python", sys.executable, "--no-build-isolation", "--target", target, source]
    subprocess.run([sys.executable, "-m", "uv", *install], check=True, capture_output=True)
    return str(target)


@pytest.fixture
def project(tmp_path):
    streams = ("# coding: latin-1\n" + STREAMS).encode("latin-1")
    return lay_out(tmp_path / "project", {"pyproject.toml": "", "streams.py": streams, "main.py": READER})


def plug_in(folder, code):
    record = "other-1.0.dist-info"
    files = {f"{record}/METADATA": "Name: other\nVersion: 1.0\n", "other_rules.py": code}
    return str(
        lay_out(folder / "site", {**files, f"{record}/entry_points.txt": "[tfleaklint.rules]\nx = other_rules\n"})
    )


def test_finding_stands_on_the_call_and_leads_to_the_trigger(installed, project):
    assert run(project).returncode == 0  # Its cached result must not outlive the installation.
    done = run(project, "--output-format", "json", PYTHONPATH=installed)
    [found] = json.loads(done.stdout)
    assert (done.returncode, found["code"], found["name"]) == (1, "ACM101", "stream-in-loop")
    assert (found["path"], found["line"], found["severity"]) == ("main.py", 5, "warning")
    assert [(step["path"], step["line"]) for step in found["related"]][-1] == ("streams.py", 6)
    assert found["fix"] == {"applicability": "unsafe", "message": "Open it without a buffer"}


def test_fix_changes_only_its_own_bytes(installed, project):
    before = (project / "streams.py").read_bytes()
    assert run(project, "--fix", PYTHONPATH=installed).returncode == 1
    assert (project / "streams.py").read_bytes() == before
    assert run(project, "--fix", "--unsafe-fixes", "--jobs", "2", PYTHONPATH=installed).returncode == 0
    assert (project / "streams.py").read_bytes().replace(b" ", b"") == before.replace(b" ", b"").replace(
        b"(name)#", b"(name,buffered=False)#"
    )


@pytest.mark.parametrize(
    ("flags", "status"), [("--ignore ACM", 0), ("--select stream-in-loop", 1), ("--select TFL", 0)]
)
def test_it_is_selected_like_any_rule(installed, project, flags, status):
    assert run(project, *flags.split(), PYTHONPATH=installed).returncode == status


@pytest.mark.parametrize(("comment", "status"), [("", 0), (": ACM101", 0), (": stream-in-loop", 0), (": TFL", 1)])
def test_noqa_silences_it(installed, project, comment, status):
    lay_out(project, {"main.py": READER.replace("')\n", f"')  # noqa{comment}\n")})
    assert run(project, PYTHONPATH=installed).returncode == status


def test_its_docstring_is_its_page(installed, project):
    assert "Its buffer is never freed." in run(project, "--explain", "ACM101", PYTHONPATH=installed).stdout
    [rule] = json.loads(run(project, "--output-format", "sarif", PYTHONPATH=installed).stdout)["runs"][0]["tool"][
        "driver"
    ]["rules"]
    assert rule["fullDescription"]["text"].endswith("Its buffer is never freed.")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import no_such_module", "could not be loaded: ModuleNotFoundError"),
        ("raise SystemExit(0)", "could not be loaded: SystemExit"),
        ("", "holds no subclass"),
        (MODULE.replace("ACM101", "TFL101"), "other than TFL"),
        (MODULE.replace('"stream-in-loop"', '"op-in-loop"'), "already a rule TFL101"),
        (MODULE.replace('("acme.open_stream",)', '"acme.open_stream"'), "must be a tuple"),
        (MODULE.replace("self.facts(node)", "self.facts(node)[1 / 0]"), "failed in ACM101: ZeroDivisionError"),
        (MODULE.replace("Replacement(node, unbuffered,", "Replacement(node, 'text',"), "failed in ACM101"),
    ],
    ids=lambda value: value[-30:].strip(),
)
def test_failing_plug_in_is_named_and_the_other_rules_run(project, tmp_path, code, cause):
    lay_out(project, {"main.py": "import acme\n" + LEAK + "    acme.open_stream()\n"})
    for _ in range(2):  # The cache must not hide the failure.
        done = run(project, PYTHONPATH=plug_in(tmp_path, code))
        assert done.returncode == 2
        assert "TFL102" in done.stdout
        assert "the plug-in `x` (other_rules)" in done.stderr
        assert cause in done.stderr


def test_an_edit_to_a_plug_in_outdates_the_cache(project, tmp_path):
    assert "another buffer" in run(project, PYTHONPATH=plug_in(tmp_path, MODULE)).stdout
    assert "one more buffer" in run(project, PYTHONPATH=plug_in(tmp_path, MODULE.replace("another", "one more"))).stdout
