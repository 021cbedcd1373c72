"""A sample of the table is measured again, in real TensorFlow. Only bytes are compared: times depend on the machine."""

from __future__ import annotations

import ctypes
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.interpreters import VERSIONS, tensorflow_python
from tfleaklint.costs import Cost
from tools.costs.measuring import TABLE, measure
from tools.costs.running import WORKER

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not hasattr(ctypes.CDLL(None), "mallinfo2"), reason="the meter needs glibc 2.33"
)

# Leaks, cures that work and one that does not everywhere, and calls that some releases lack.
SAMPLE = [
    "clear-session-collects",
    "graph-op",
    "graph-op/hoist",
    "model-trained/clear-session",
    "layer",
    "metric/reset-state*",
    "retrace-on-value",
    "seeded-random",
    "seeded-random/stateless",
    "add-loss-per-step",
]
STALE = {"raises": "NotMeasuredAgain"}


def agrees(now, then):
    if not (isinstance(now, dict) and "heap" in now and "heap" in then):
        return now == then
    now, then = Cost(**now), Cost(**then)
    return now.window == then.window and abs(now.heap - then.heap) <= then.heap / 3 + then.least_leak


@pytest.mark.parametrize("version", VERSIONS)
def test_sample_agrees_with_the_table_and_is_merged_into_it(version, tmp_path):
    table = Path(shutil.copytree(TABLE, tmp_path / "table"))
    for path in table.glob("releases/*"):
        spoiled = json.loads(path.read_text(encoding="utf-8"))
        spoiled["graph"]["graph-op"] = spoiled["graph"]["graph-node"] = STALE
        path.write_text(json.dumps(spoiled), encoding="utf-8")

    path = measure(Path(tensorflow_python(version)), SAMPLE, table=table)

    assert (TABLE / "releases" / path.name).exists(), f"run `python -m tools.costs measure {version}`"
    assert (table / "titles.json").read_bytes() == (TABLE / "titles.json").read_bytes()
    now, then = (json.loads(file.read_text(encoding="utf-8")) for file in (path, TABLE / "releases" / path.name))
    assert now["graph"].pop("graph-node") == STALE, "a row outside the sample was touched"
    del then["graph"]["graph-node"]
    for part in ("traits", "eager", "graph"):
        assert list(now[part]) == list(then[part])
        assert {name: row for name, row in now[part].items() if not agrees(row, then[part][name])} == {}


@pytest.mark.parametrize(
    ("keeps", "expected"),
    [("b'x' * (20_000 + turn)", 20_000), ("b'x' * 20_000 * (turn < 10 or turn == 25)", 0)],
    ids=["steady", "warm-up and one jump"],
)
def test_meter_reads_what_a_plain_loop_keeps(keeps, expected):
    code = f"import json, meter; print(json.dumps(meter.measure(lambda turns: [{keeps} for turn in turns], 10)))"
    done = subprocess.run([sys.executable, "-c", code], cwd=WORKER.parent, capture_output=True, check=True)
    cost = Cost(**json.loads(done.stdout))
    assert cost.heap == pytest.approx(expected, abs=1000)
    assert cost.leaks is bool(expected)
