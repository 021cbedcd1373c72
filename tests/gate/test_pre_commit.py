import re
import shutil
import subprocess

from tests.fronts import LEAK, LOOP, ROOT, SETUP, findings, lay_out, notebook, run


def commit_all(folder):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Start"]):
        subprocess.run(["git", *command], cwd=folder, check=True)
    return folder


def test_both_hooks_install_and_run(tmp_path):
    hooks = tmp_path / "hooks"
    for name in ("tfleaklint", "rules"):
        shutil.copytree(ROOT / name, hooks / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, hooks)
    settings = '[tool.tfleaklint]\nextend-exclude = ["old"]'
    files = {"pyproject.toml": settings, "a.py": LEAK, "lab.ipynb": notebook(SETUP, LOOP), "old/b.py": LEAK}
    project = commit_all(lay_out(tmp_path / "project", files))

    # Compiling every dependency to bytecode would double the time of the install.
    env = {"PRE_COMMIT_HOME": str(tmp_path / "home"), "PIP_COMPILE": "0"}
    done = run(project, "try-repo", str(commit_all(hooks)), "--all-files", program="pre-commit", **env)

    assert done.returncode == 1, done.stdout
    checking, fixing = done.stdout.split("- hook id: ")[1:]
    assert re.findall(r"(?m)^(.*): TFL102", checking) == ["a.py:6:20", "lab.ipynb:cell 2:2:20"]
    assert "files were modified by this hook" in fixing
    assert findings(project) == []
    assert (project / "old" / "b.py").read_text() == LEAK
