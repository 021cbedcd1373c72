import os
import random
import subprocess

import pytest

from tests.fronts import lay_out
from tfleaklint.discovery import discover
from tfleaklint.errors import UsageError
from tfleaklint.project.walking import project_files
from tfleaklint.settings import SettingsFinder, read_layer


def touch(folder, *names):
    return lay_out(folder, dict.fromkeys(names, ""))


def found(folder, *paths, **flags):
    overrides = read_layer({key.replace("_", "-"): value for key, value in flags.items()}, str(folder), str)
    files = discover([str(folder / path) for path in paths or ["."]], SettingsFinder(overrides), pytest.fail)
    return [os.path.relpath(file, folder) for file in files]


def test_environments_and_tool_folders_are_skipped(tmp_path):
    skipped = [".venv/a.py", "lib/site-packages/a.py", "node_modules/a.py", ".ipynb_checkpoints/a.ipynb", ".git/a.py"]
    skipped += ["tf1/pyvenv.cfg", "tf1/bin/a.py", "conda/conda-meta/history", "conda/a.py", "._a.py", "a.txt"]
    touch(tmp_path, *skipped, "a.py", "env/maze.py", "my lab/é.ipynb")
    assert found(tmp_path) == ["a.py", "env/maze.py", "my lab/é.ipynb"]
    assert project_files(str(tmp_path)) == [str(tmp_path / name) for name in found(tmp_path)]


def test_exclude_replaces_the_defaults_and_extend_exclude_adds_to_them(tmp_path):
    touch(tmp_path, "a.py", "dist/b.py", "old/c.py")
    assert found(tmp_path, exclude="old") == ["a.py", "dist/b.py"]
    assert found(tmp_path, extend_exclude="old,a.*") == []


def test_named_paths_are_taken_unless_excludes_are_forced(tmp_path):
    touch(tmp_path, "train", "old/deep/a.py", "venv/b.py")
    lay_out(tmp_path, {"pyproject.toml": '[tool.tfleaklint]\nextend-exclude = ["old"]'})
    paths = ["old/deep/a.py", "train", "venv"]
    assert found(tmp_path, *paths) == ["old/deep/a.py", "train", "venv/b.py"]
    assert found(tmp_path, *paths, force_exclude=True) == ["train"]


def test_a_project_inside_a_folder_with_an_excluded_name_is_not_force_excluded(tmp_path):
    project = touch(tmp_path / "dist" / "project", "a.py")
    assert found(project, "a.py", force_exclude=True) == ["a.py"]


def test_a_missing_path_is_an_error(tmp_path):
    with pytest.raises(UsageError, match=r"absent\.py: no such file"):
        found(tmp_path, "absent.py")


def test_links_and_special_files(tmp_path):
    touch(tmp_path, "pkg/a.py")
    for link, target in {"pkg/cycle": "..", "alias.py": "pkg/a.py", "broken.py": "gone", "self.py": "self.py"}.items():
        (tmp_path / link).symlink_to(target)
    os.mkfifo(tmp_path / "pipe.py")
    assert found(tmp_path) == ["broken.py", "pkg/a.py", "self.py"]


def test_a_folder_that_cannot_be_listed_is_reported(tmp_path, monkeypatch):
    touch(tmp_path, "a.py", "locked/b.py")
    scandir, problems = os.scandir, []

    def refusing(path):  # Permissions do not stop root, as which CI often runs.
        if path.endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert discover([str(tmp_path)], SettingsFinder(), problems.append) == [str(tmp_path / "a.py")]
    assert problems == [f"{tmp_path / 'locked'}: cannot be listed: Permission denied"]


def test_gitignore_applies_from_above_but_not_to_a_named_folder(tmp_path):
    touch(tmp_path, "src/a.py", "src/a_pb2.py", "out/b.py", "local.py")
    lay_out(tmp_path, {".gitignore": "\ufeff*_pb2.py\r\n[a\r\na.py\\\r\nout/\r\n", ".git/info/exclude": "local.py"})
    assert found(tmp_path) == found(tmp_path, "src") == ["src/a.py"]
    assert found(tmp_path, "out") == ["out/b.py"]
    assert len(found(tmp_path, respect_gitignore=False)) == 4


def test_a_repository_is_not_subject_to_the_gitignore_around_it(tmp_path):
    touch(tmp_path, "a.py", "inner/.git/HEAD", "inner/a.py")
    lay_out(tmp_path, {".gitignore": "a.py"})
    assert found(tmp_path) == ["inner/a.py"]


def test_gitignore_agrees_with_git(tmp_path):
    chance = random.Random(0)
    folders = ["", "a/", "b/", "a/a/", "a/b/", "b/a c/", "a/b/a/"]
    files = [folder + name for folder in folders for name in ("a.py", "b.py", "#c.py", "a c.py")]
    pieces = ["a", "b", "*", "**", "a.py", "*.py", "?.py", "[ab].py", "[!a]*", "a c", "a\\ c*", "\\#c.py", "a*"]

    def pattern():
        body = "/".join(chance.choices(pieces, k=chance.choice([1, 1, 1, 2, 2, 3])))
        return chance.choice(["", "", "!"]) + chance.choice(["", "", "/"]) + body + chance.choice(["", "", "/", " "])

    for number in range(300):
        rules = {f"{folder}.gitignore": "\n".join(pattern() for _ in range(3)) for folder in ("", "a/")}
        lay_out(touch(tmp_path / str(number), *files), rules)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    command = ["git", "ls-files", "-z", "--others", "--exclude-per-directory=.gitignore", "*.py"]
    by_git = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout.split("\0")[:-1]
    assert 1000 < len(by_git) < 299 * len(files)
    assert set(found(tmp_path)) ^ set(by_git) == set()
