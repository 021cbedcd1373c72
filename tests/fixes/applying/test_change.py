import os
import resource
import stat
import subprocess
import sys

import pytest

from tests.source.helpers import notebook_json
from tfleaklint.fixes.applying import Change, WriteError

BEFORE, AFTER = b"a = 1\n", b"b = 2\na = 1\n"


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "train.py"
    path.write_bytes(BEFORE)
    return path


@pytest.mark.parametrize("name", ["train.py", "my models/é.py"])
@pytest.mark.parametrize(
    "before",
    [b"a\nx\n", b"a\r\nx\r\n", b"a\rx\r", b"a\nx", b"\xef\xbb\xbfx\n", b"# coding: latin-1\n\x0cx # \xe9\x85\n"],
)
def test_git_applies_the_diff(tmp_path, name, before):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(before)
    change = Change(str(path), before, before.replace(b"x", b"y; z"))
    patch = change.diff(name).encode("utf-8", "surrogateescape")
    subprocess.run(["git", "-c", "core.autocrlf=false", "apply", "-"], input=patch, cwd=tmp_path, check=True)
    assert path.read_bytes() == change.after


def test_a_notebooks_diff_shows_its_changed_cells():
    change = Change("/lab.ipynb", notebook_json("a", "b\nc"), notebook_json("a", "b\nd"))
    assert change.diff("lab.ipynb") == "--- a/lab.ipynb:cell 2\n+++ b/lab.ipynb:cell 2\n@@ -1,2 +1,2 @@\n b\n-c\n+d\n"


def test_a_utf_16_diff_is_readable():
    assert Change("/a.py", "é\n".encode("utf-16"), "b\n".encode("utf-16")).diff("a.py").endswith("-é\n+b\n")


def test_writing_swaps_in_a_whole_file_and_keeps_mode_and_owner(file):
    file.chmod(0o751)
    if os.geteuid() == 0:
        os.chown(file, 1234, 5678)
    old = file.stat()
    with file.open("rb") as earlier_reader:
        Change(str(file), BEFORE, AFTER).write()
        assert earlier_reader.read() == BEFORE
    new = file.stat()
    assert (stat.S_IMODE(new.st_mode), new.st_uid, new.st_gid) == (0o751, old.st_uid, old.st_gid)
    assert (file.read_bytes(), os.listdir(file.parent)) == (AFTER, ["train.py"])


def test_a_symlink_stays_one(file):
    link = file.with_name("link.py")
    link.symlink_to(file.name)
    Change(str(link), BEFORE, AFTER).write()
    assert link.is_symlink()
    assert file.read_bytes() == AFTER


@pytest.mark.parametrize("after", [AFTER, b"a\n"])
def test_hard_links_stay_linked(file, after):
    twin = file.with_name("twin.py")
    twin.hardlink_to(file)
    Change(str(file), BEFORE, after).write()
    assert twin.read_bytes() == file.read_bytes() == after


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (lambda file: file.write_bytes(b"a = 9\n"), "changed since it was read"),
        (lambda file: file.chmod(0o444), "read-only"),
    ],
)
def test_a_file_that_may_not_be_written(file, mishap, cause):
    mishap(file)
    content = file.read_bytes()
    with pytest.raises(WriteError, match=f"train.py: .*{cause}"):
        Change(str(file), BEFORE, AFTER).write()
    assert (file.read_bytes(), os.listdir(file.parent)) == (content, ["train.py"])


def test_a_deleted_file_is_not_brought_back(file):
    file.unlink()
    with pytest.raises(WriteError, match="No such file"):
        Change(str(file), BEFORE, AFTER).write()
    assert os.listdir(file.parent) == []


@pytest.mark.parametrize("has_hard_link", [False, True])
def test_no_room_to_write(file, has_hard_link):
    """A limit on file size makes the system refuse a write halfway, as a full disk does."""
    if has_hard_link:
        file.with_name("twin.py").hardlink_to(file)
    listing = sorted(os.listdir(file.parent))
    program = f"from tfleaklint.fixes.applying import Change; Change({str(file)!r}, {BEFORE!r}, {AFTER!r}).write()"
    result = subprocess.run(
        [sys.executable, "-B", "-c", program],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8, 8)),
        capture_output=True,
        text=True,
    )
    assert f"WriteError: cannot write {file}: File too large" in result.stderr
    assert (file.read_bytes(), sorted(os.listdir(file.parent))) == (BEFORE, listing)
