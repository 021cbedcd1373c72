import pytest

from tests.fronts import copy_cases, findings, run
from tests.lsp.editor import editor_in


@pytest.mark.asyncio
async def test_the_command_flake8_and_the_server_report_the_same_places(tmp_path):
    copy_cases("graph", tmp_path)
    by_command = [f"{f['path']}:{f['line']}:{f['column']} {f['code']}" for f in findings(tmp_path)]
    assert len(by_command) >= 25

    by_flake8 = run(tmp_path, "--select=TFL", "--format=%(path)s:%(row)d:%(col)d %(code)s", program="flake8").stdout
    assert sorted(line.removeprefix("./") for line in by_flake8.splitlines()) == sorted(by_command)

    async with editor_in(tmp_path) as editor:
        names = [str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.py")]
        uris = {name: editor.open(name) for name in names}
        by_server = [
            f"{name}:{found.range.start.line + 1}:{found.range.start.character + 1} {found.code}"
            for name, uri in uris.items()
            for found in await editor.latest(uri)
        ]
    assert sorted(by_server) == sorted(by_command)
