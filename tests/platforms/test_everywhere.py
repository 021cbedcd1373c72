"""What differs between systems beneath us, and must not show. `tools/windows.py` also runs these under Wine."""

import json
import os
import subprocess
import sys

import pytest

from tests.fronts import CALLER, HELPER, LEAK, LOOP, SETUP, environment, findings, lay_out, notebook, run, script
from tests.lsp.editor import editor_in
from tfleaklint.confirm.probe import memory

FIXED = SETUP + "x_plus_y = x + y\nwhile True:\n    print(sess.run(x_plus_y))\n"
PROJECT = {
    "pyproject.toml": '[tool.tfleaklint.per-file-ignores]\n"old/*" = ["TFL1"]\n',
    "old/a.py": LEAK,
    "a b/训练.py": LEAK,
    "lab.ipynb": notebook("# Title", SETUP, LOOP),
    "lib/shared/helper.py": HELPER,
    "jobs/train.py": "import sys; sys.path.append('../lib/shared'); " + CALLER,
}
IN_PROJECT = [f"a b{os.sep}训练.py:6:20: TFL102", f"jobs{os.sep}train.py:7:9: TFL103", "lab.ipynb:cell 3:2:20: TFL102"]
# A thread rules out forking, so that Linux starts its workers as macOS and Windows do.
SPAWNING = """
import threading, time
from tfleaklint.cli import main
threading.Thread(target=time.sleep, args=[600], daemon=True).start()
main()
"""


def crlf(text):
    return text.replace("\n", "\r\n")


def places(output):
    return [line.partition(" `")[0] for line in output.splitlines()]


def test_lint_cold_and_from_the_cache(tmp_path):
    lay_out(tmp_path, PROJECT)
    for _ in range(2):
        done = run(tmp_path)
        assert (done.returncode, places(done.stdout)) == (1, IN_PROJECT)
        assert (tmp_path / ".tfleaklint_cache").is_dir()


def test_spawned_workers_find_and_fix_the_same_as_one_process(tmp_path):
    flags = ["--no-cache", "--select", "ALL", "--output-format", "sarif"]
    alone = run(lay_out(tmp_path, PROJECT), "--jobs", "1", *flags).stdout
    command = [script("tfleaklint")] if sys.platform != "linux" else [sys.executable, "-c", SPAWNING]
    spawned = subprocess.run([*command, "--jobs", "2", *flags], cwd=tmp_path, input=b"", capture_output=True)
    assert spawned.stdout.decode() == alone
    first = next(result for result in json.loads(alone)["runs"][0]["results"] if result["ruleId"] == "TFL102")
    assert first["fixes"][0]["artifactChanges"][0]["artifactLocation"]["uri"] == "a%20b/%E8%AE%AD%E7%BB%83.py"


def test_a_fix_keeps_crlf_on_disk_in_a_diff_and_on_standard_output(tmp_path):
    before, after = (crlf("\ufeff# 训练\n" + text) for text in (LEAK, FIXED))
    lay_out(tmp_path, {"sub/a.py": before})
    diff = run(tmp_path, "--diff").stdout
    assert diff.startswith("--- a/sub/a.py\n") and "\n+x_plus_y = x + y\r\n" in diff
    assert run(tmp_path, "--fix", "-", stdin=before).stdout == after
    assert run(tmp_path, "--fix").returncode == 0
    assert (os.listdir(tmp_path / "sub"), (tmp_path / "sub/a.py").read_bytes()) == (["a.py"], after.encode())


def test_a_pattern_in_an_option_is_not_expanded(tmp_path):
    lay_out(tmp_path, dict.fromkeys(["old_1.py", "old_2.py", "sub/old_3.py", "new.py"], LEAK))
    assert places(run(tmp_path, "--extend-exclude", "old_*.py").stdout) == ["new.py:6:20: TFL102"]


def test_a_baseline_has_the_same_bytes_everywhere(tmp_path):
    lay_out(tmp_path, {"sub/a.py": crlf(LEAK)})
    assert run(tmp_path, "--baseline", "known.json", "--update-baseline").returncode == 0
    written = (tmp_path / "known.json").read_bytes()
    assert b'"sub/a.py"' in written and b"\r" not in written


def test_a_closed_pipe_is_silent_and_keeps_the_exit_status(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    streams = {"input": b"", "stdout": writing, "stderr": subprocess.PIPE}
    folder = lay_out(tmp_path, {"a.py": LEAK})
    done = subprocess.run([script("tfleaklint"), "--quiet"], cwd=folder, env=environment(), **streams)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")


def test_the_stack_holds_deep_calls_and_deep_expressions(tmp_path):
    calls = (
        "".join(f"def f{n}(t):\n    return f{n + 1}(t)\n" for n in range(1000)) + "def f1000(t):\n    return t + 1\n"
    )
    files = {
        "calls.py": SETUP + calls + LOOP.replace("x + y", "f0(x)"),
        "sum.py": SETUP + LOOP.replace("x + y", " + ".join(["x"] * 1900)),
        "too_deep.py": SETUP + "x" + "+x" * 100_000,
    }
    found = run(lay_out(tmp_path, files), "--jobs", "1").stdout.splitlines()
    assert [line.split()[1] for line in found] == ["TFL103", "TFL102", "TFL901"]


@pytest.mark.asyncio
async def test_the_server_finds_and_fixes(tmp_path):
    async with editor_in(lay_out(tmp_path, {"a b é/helper.py": HELPER})) as editor:
        [found] = await editor.diagnostics(editor.open("a b é/train.py", crlf(CALLER)))
        assert found.related_information[-1].location.uri == editor.uri("a b é/helper.py")
        uri = editor.open("a.py", crlf(LEAK))
        assert editor.result_of((await editor.actions(uri, 5))[0]) == {uri: crlf(FIXED)}


def test_flake8_with_workers(tmp_path):
    lay_out(tmp_path, {"train.py": CALLER, "helper.py": HELPER, "a.py": crlf(LEAK)})
    done = run(tmp_path, "-m", "flake8", "--jobs", "2", "a.py", "helper.py", "train.py", program=sys.executable)
    assert (places(done.stdout), done.stderr) == (["a.py:6:20: TFL102", "train.py:7:9: TFL103"], "")


def test_a_file_named_in_another_case_is_the_same_file(tmp_path):
    lay_out(tmp_path, {"Src/Train.py": CALLER, "Src/helper.py": HELPER})
    if not (tmp_path / "SRC").exists():
        pytest.skip("this file system heeds case")
    found = findings(tmp_path, "Src", "src/TRAIN.PY", str(tmp_path / "Src" / "Train.py").lower())
    assert [(each["path"], each["code"]) for each in found] == [(f"Src{os.sep}Train.py", "TFL103")]


def test_the_memory_meter_follows_this_process_up_and_down():
    size = 64 * 2**20
    before, _ = memory.resident()
    block = b"x" * size
    held, _ = memory.resident()
    del block
    after, _ = memory.resident()
    assert held - before > size * 0.9
    assert held - after > size * 0.9
