import shutil
import sys

import pytest
from lsprotocol import types

from tests.fronts import CALLER, HELPER, LEAK, lay_out
from tests.lsp.editor import editor_in

pytestmark = pytest.mark.asyncio

# The helper is above the script, so only a project that is the whole workspace folder holds both.
UNMARKED = {"helper.py": HELPER, "jobs/train.py": CALLER}


async def test_each_folder_is_a_project_without_a_marker(tmp_path):
    first, second, added = (lay_out(tmp_path / name, UNMARKED) for name in ("first", "second", "added"))
    async with editor_in(tmp_path, folders=[first, second]) as editor:
        for name in ("second", "first"):
            [found] = await editor.diagnostics(editor.open(f"{name}/jobs/train.py"))
            assert found.related_information[-1].location.uri == editor.uri(f"{name}/helper.py")
        outside = editor.open("added/jobs/train.py")
        assert await editor.codes(outside) == []
        event = types.WorkspaceFoldersChangeEvent([types.WorkspaceFolder(added.as_uri(), "added")], [])
        editor.client.workspace_did_change_workspace_folders(types.DidChangeWorkspaceFoldersParams(event))
        assert await editor.codes(outside) == ["TFL103"]


async def test_each_folder_has_its_own_settings_and_a_bad_one_stays_in_it(tmp_path):
    folders = [lay_out(tmp_path / name, {"a.py": LEAK, "old/a.py": LEAK}) for name in ("first", "second", "bad")]
    own = {folders[1].as_uri(): {"extend-exclude": ["./old"]}, folders[2].as_uri(): {"ignor": []}}
    options = {"settings": {"ignore": ["TFL102"]}, "folders": own}
    async with editor_in(tmp_path, options=options, folders=folders) as editor:
        names = ("bad/a.py", "first/a.py", "second/a.py", "second/old/a.py")
        assert [await editor.codes(editor.open(name)) for name in names] == [["TFL102"], [], ["TFL102"], []]
        [complaint] = editor.client.messages
        assert "did you mean `ignore`" in complaint.message


async def test_the_workspace_folder_may_be_deleted(tmp_path):
    root = lay_out(tmp_path / "root", {"a.py": LEAK})
    async with editor_in(root) as editor:
        uri = editor.open("a.py")
        assert await editor.codes(uri) == ["TFL102"]
        shutil.rmtree(root)
        editor.change(uri, LEAK + "\n")
        assert await editor.codes(uri) == ["TFL102"]
        assert editor.client.messages == []


@pytest.mark.skipif(sys.platform == "win32", reason="Windows deletes no working directory")
async def test_it_starts_in_a_deleted_working_directory(tmp_path):
    launcher = ["sh", "-c", 'mkdir "$0" && cd "$0" && rmdir "$0" && exec "$@"', str(tmp_path / "gone")]
    async with editor_in(tmp_path, launcher=launcher) as editor:
        assert await editor.codes(editor.open("a.py", LEAK)) == ["TFL102"]
        assert editor.client.messages == []
