import pytest
from lsprotocol import types

from tests.fronts import CALLER, CLEAN, FED_LEAK, HARMLESS_HELPER, HELPER, LEAK, LOOP, SETUP, lay_out, notebook, run
from tests.lsp.editor import editor_in, on_line
from tfleaklint.catalogue import RULES

pytestmark = pytest.mark.asyncio

WIDE = (
    "# 训练\x0c\u2028\r\n" + SETUP.replace("\n", "\r\n") + "while True:\r\n    print('😀名', sess.run(x + y))  # 😀\r\n"
)
RESOLVING = types.ClientCapabilities(
    workspace=types.WorkspaceClientCapabilities(
        workspace_edit=types.WorkspaceEditClientCapabilities(document_changes=True)
    ),
    text_document=types.TextDocumentClientCapabilities(
        code_action=types.CodeActionClientCapabilities(resolve_support=types.ClientCodeActionResolveOptions(["edit"]))
    ),
)


async def test_diagnostics_follow_the_buffer_through_open_change_save_and_close(tmp_path):
    trap = "open('ran', 'w')\n"
    async with editor_in(lay_out(tmp_path, {"a b é.py": CLEAN})) as editor:
        uri = editor.open("a b é.py", LEAK + trap.replace("ran", str(tmp_path / "ran")))
        [found] = await editor.diagnostics(uri)
        assert (found.code, found.range, found.source) == ("TFL102", on_line(5, 19, 24), "tfleaklint")
        editor.change(uri, CLEAN)
        assert await editor.codes(uri) == []
        editor.change(uri, LEAK)
        assert await editor.codes(uri) == ["TFL102"]
        editor.client.text_document_did_save(types.DidSaveTextDocumentParams(types.TextDocumentIdentifier(uri)))
        assert await editor.codes(uri) == ["TFL102"]
        editor.client.text_document_did_close(types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri)))
        assert await editor.codes(uri) == []
        assert await editor.codes(editor.open("untitled:Untitled-1", LEAK)) == ["TFL102"]
        assert await editor.codes(editor.open(".venv/lib/a.py", LEAK)) == []
    assert not (tmp_path / "ran").exists()


async def test_other_files_follow_an_edit_to_a_helper(tmp_path):
    async with editor_in(lay_out(tmp_path, {"train.py": CALLER, "helper.py": HELPER})) as editor:
        train = editor.open("train.py")
        [found] = await editor.diagnostics(train)
        trail = [(step.location.uri, step.location.range.start.line) for step in found.related_information]
        assert (trail[0], trail[-1]) == ((train, 5), (editor.uri("helper.py"), 4))
        helper = editor.open("helper.py", HARMLESS_HELPER)
        assert await editor.codes(train) == []
        editor.client.text_document_did_close(types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(helper)))
        assert await editor.codes(train) == ["TFL103"]
        lay_out(tmp_path, {"helper.py": HARMLESS_HELPER})
        event = types.FileEvent(helper, types.FileChangeType.Changed)
        editor.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([event]))
        assert await editor.codes(train) == []


async def test_half_typed_code_gets_one_diagnostic_and_leaves_other_files_alone(tmp_path):
    async with editor_in(lay_out(tmp_path, {"train.py": CALLER, "helper.py": HELPER})) as editor:
        train, helper = editor.open("train.py"), editor.open("helper.py")
        assert await editor.codes(train) == ["TFL103"]
        await editor.latest(helper)
        for typed in ("def ", "def f(", "x = '''", "\0", "(" * 5000):
            editor.change(helper, HELPER + typed)
            assert await editor.codes(helper) == ["TFL901"]
            assert len(await editor.latest(train)) == 1
        editor.change(helper, HELPER)
        assert await editor.codes(helper) == []
        assert editor.client.messages == []


async def test_positions_are_right_in_utf16_through_partial_changes(tmp_path):
    async with editor_in(tmp_path) as editor:
        uri = editor.open("a.py", WIDE)
        assert [found.range for found in await editor.diagnostics(uri)] == [on_line(6, 26, 31)]
        editor.change(uri, "x * 2 + y", on_line(6, 26, 31))
        assert [found.range for found in await editor.diagnostics(uri)] == [on_line(6, 26, 35)]
        editor.change(uri, "😀", on_line(6, 13, 13))
        [found] = await editor.diagnostics(uri)
        assert found.range == on_line(6, 28, 37)
        assert "x * 2 + y" in found.message


async def test_positions_follow_the_encoding_that_the_editor_asks_for(tmp_path):
    capabilities = types.ClientCapabilities(general=types.GeneralClientCapabilities(position_encodings=["utf-8"]))
    async with editor_in(tmp_path, capabilities) as editor:
        assert [found.range for found in await editor.diagnostics(editor.open("a.py", WIDE))] == [on_line(6, 30, 35)]


async def test_quick_fix_fix_all_and_the_command_make_the_same_text(tmp_path):
    fixed = run(tmp_path, "--fix", "-", stdin=WIDE).stdout
    assert fixed != WIDE
    async with editor_in(tmp_path) as editor:
        uri = editor.open("a.py", WIDE)
        fix, noqa, fix_all = await editor.actions(uri, 6)
        assert (fix.is_preferred, fix_all.kind) == (True, "source.fixAll")
        assert editor.result_of(fix) == editor.result_of(fix_all) == {uri: fixed}
        assert editor.result_of(noqa) == {uri: WIDE[:-2] + "  # noqa: TFL102\r\n"}
        assert await editor.actions(uri, 0, "quickfix") == []
        editor.change(uri, editor.result_of(noqa)[uri])
        assert await editor.codes(uri) == []


async def test_fix_all_is_worked_out_on_demand_and_leaves_unsafe_fixes_to_a_quick_fix(tmp_path):
    async with editor_in(tmp_path, RESOLVING) as editor:
        uri = editor.open("a.py", LEAK)
        [lazy] = await editor.actions(uri, 0)
        [eager] = await editor.actions(uri, 0, "source.fixAll.tfleaklint")
        assert lazy.edit is None
        assert (await editor.client.code_action_resolve_async(lazy)).edit == eager.edit
        assert eager.edit.document_changes[0].text_document.version == 0
        editor.change(uri, FED_LEAK)
        unsafe, _ = await editor.actions(uri, 4)
        assert (unsafe.title.startswith("TFL102 (unsafe)"), unsafe.is_preferred) == (True, False)


async def test_hover_shows_the_rules_page(tmp_path):
    async with editor_in(tmp_path) as editor:
        document = types.TextDocumentIdentifier(editor.open("a.py", LEAK + "pass  # noqa: TFL101\n"))
        on_finding, on_noqa, elsewhere = [
            await editor.client.text_document_hover_async(types.HoverParams(document, types.Position(*place)))
            for place in [(5, 21), (6, 16), (0, 3)]
        ]
        assert (on_finding.contents.value, on_noqa.contents.value) == (RULES["TFL102"].page(), RULES["TFL101"].page())
        assert elsewhere is None


async def test_settings_come_from_the_project_and_the_editor_and_a_bad_one_is_told_once(tmp_path):
    async with editor_in(tmp_path, options={"settings": {"ignore": ["TFL102"]}}) as editor:
        uri = editor.open("a.py", LEAK)
        assert await editor.codes(uri) == []
        editor.client.workspace_did_change_configuration(types.DidChangeConfigurationParams({"tfleaklint": {}}))
        assert await editor.codes(uri) == ["TFL102"]
        for table, codes in [('ignore = ["TFL1"]', []), *[("ignor = []", ["TFL102"])] * 3]:
            lay_out(tmp_path, {"pyproject.toml": f"[tool.tfleaklint]\n{table}"})
            editor.change(uri, LEAK)
            assert await editor.codes(uri) == codes
        [complaint] = editor.client.messages
        assert "did you mean `ignore`" in complaint.message


async def test_notebook_documents(tmp_path):
    async with editor_in(tmp_path) as editor:
        uri = editor.uri("lab.ipynb")
        title, setup, broken, loop = (f"vscode-notebook-cell:{tmp_path}/lab.ipynb#W{n}%3D" for n in range(4))
        editor.texts |= {setup: "%matplotlib inline\n" + SETUP, broken: "x = (", loop: LOOP}
        cells = [types.NotebookCell(types.NotebookCellKind.Markup, title)]
        cells += [types.NotebookCell(types.NotebookCellKind.Code, cell) for cell in editor.texts]
        items = [types.TextDocumentItem(cell, "python", 0, text) for cell, text in editor.texts.items()]
        document = types.NotebookDocument(uri, "jupyter-notebook", 0, cells)
        editor.client.notebook_document_did_open(types.DidOpenNotebookDocumentParams(document, items))
        assert [(found.code, found.range) for found in await editor.diagnostics(loop)] == [
            ("TFL102", on_line(1, 19, 24))
        ]
        assert [found.code for found in await editor.latest(broken)] == ["TFL901"]

        on_save = {"trigger_kind": types.CodeActionTriggerKind.Automatic}
        [fix_all] = [
            action for cell in editor.texts for action in await editor.actions(cell, 0, "source.fixAll", **on_save)
        ]
        assert editor.result_of(fix_all) == editor.result_of((await editor.actions(loop, 1))[0])

        def change(**cell_changes):
            event = types.NotebookDocumentChangeEvent(cells=types.NotebookDocumentCellChanges(**cell_changes))
            identifier = types.VersionedNotebookDocumentIdentifier(1, uri)
            editor.client.notebook_document_did_change(types.DidChangeNotebookDocumentParams(identifier, event))

        removal = types.NotebookCellArrayChange(2, 1)
        change(
            structure=types.NotebookDocumentCellChangeStructure(
                removal, did_close=[types.TextDocumentIdentifier(broken)]
            )
        )
        assert await editor.codes(broken) == []
        edit = types.TextDocumentContentChangePartial(on_line(1, 19, 24), "x")
        change(
            text_content=[
                types.NotebookDocumentCellContentChanges(types.VersionedTextDocumentIdentifier(1, loop), [edit])
            ]
        )
        assert await editor.codes(loop) == []


async def test_a_notebook_that_is_open_as_json_or_as_a_script(tmp_path):
    text = notebook("# Title", SETUP, LOOP)
    async with editor_in(tmp_path) as editor:
        uri = editor.open("lab.ipynb", text)
        [found] = await editor.diagnostics(uri)
        where = found.range
        assert text.split("\n")[where.start.line][where.start.character : where.end.character] == "x + y"
        fixed = run(tmp_path, "--fix", "--stdin-filename", "lab.ipynb", stdin=text).stdout
        assert [editor.result_of(action) for action in await editor.actions(uri, where.start.line)] == [
            {uri: fixed}
        ] * 2
        editor.change(uri, "# %%\n" + LEAK)
        assert await editor.codes(uri) == ["TFL102"]
