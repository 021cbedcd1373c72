"""Which finding a piece of growth belongs to, and where unflagged growth is reported."""

from __future__ import annotations

import json
from pathlib import Path

import pytest

from tests.confirm.helpers import GRAPH, flag, line_of, span, write
from tfleaklint.confirm import ConfirmOptions, confirm
from tfleaklint.findings import Finding


def test_growth_is_given_to_the_right_line(folder: Path, python: str, monkeypatch: pytest.MonkeyPatch) -> None:
    write(folder / "site-packages/vendor.py", "def shrink(sess, x):\n    return sess.run(x * 0.5)\n")
    monkeypatch.setenv("PYTHONPATH", str(folder / "site-packages"))
    agent = write(
        folder / "agent.py",
        """\
        import tensorflow.compat.v1 as tf
        def sync(sess, weights):
            for weight in weights:
                half = weight * 0.5
                sess.run(weight.assign(half))
        def serve(sess, x):
            first = x + 1.0
            sess.run(-first)
        async def answer(sess, x):
            sess.run(tf.abs(x))
        """,
    )
    main = write(
        folder / "main.py",
        GRAPH,
        """\
        import threading, asyncio, agent, vendor
        weights = [tf.Variable(1.0), tf.Variable(2.0)]
        sess.run(tf.global_variables_initializer())
        for step in range(24):
            agent.sync(sess, weights)
            server = threading.Thread(target=agent.serve, args=(sess, x))
            server.start()
            server.join()
            vendor.shrink(sess, x)
            sess.run(tf.sin(x))  # noqa: TFL105
            sess.run(tf.cos(x))  # noqa: TFL102
            sess.run(tf.tan(x))  # noqa: E501
            sess.run(tf.exp(x))
        async def answer_all():
            await asyncio.gather(*[agent.answer(sess, x) for _ in range(24)])
        asyncio.run(answer_all())
        """,
    )
    loop = (main, "for step")
    findings = [
        flag(main, "agent.sync", "TFL103", loop, (agent, "half = ")),
        flag(main, "Thread(", "TFL103", loop, (agent, "first = ")),
        flag(main, "asyncio.gather", "TFL103", (main, "asyncio.gather"), (agent, "tf.abs")),
        flag(main, "import threading", "TFL503"),
    ]
    result = confirm(findings, [str(main), str(agent)], ConfirmOptions(python=python), known=[flag(main, "tf.exp")])
    assert result.errors == ()
    assert [(f.code, f.span.line, f.verdict, (f.evidence or {}).get("nodes_per_turn")) for f in result.findings] == [
        ("TFL503", line_of(main, "import threading"), "not-applicable", None),
        ("TFL103", line_of(main, "agent.sync"), "confirmed", 6),
        ("TFL103", line_of(main, "Thread("), "confirmed", 3),
        ("TFL105", line_of(main, "vendor.shrink"), "confirmed", 2),
        ("TFL105", line_of(main, "tf.tan"), "confirmed", 1),
        ("TFL103", line_of(main, "asyncio.gather"), "confirmed", 1),
    ]
    assert result.findings[1].evidence["turns"] == 24
    assert json.loads(json.dumps(result.findings[1].evidence)) == result.findings[1].evidence


def test_keras_set_up_is_no_growth_and_a_flagged_model_owns_its_ops(folder: Path, python: str) -> None:
    main = write(
        folder / "main.py",
        """\
        import numpy as np
        import keras
        from keras import backend as K
        rows = np.ones((2, 1))
        deep = keras.Sequential([keras.layers.Dense(1, input_dim=1) for _ in range(11)])
        for step in range(4):
            deep.predict(rows)
            for weight in deep.weights:
                K.set_value(weight, K.get_value(weight))
        for trial in range(21):
            model = keras.Sequential()
            model.add(keras.layers.Dense(1, input_dim=1))
            model.predict(rows)
        """,
    )
    findings = [flag(main, "deep.predict"), flag(main, "K.set_value"), flag(main, "model = ", "TFL201")]
    result = confirm(findings, [str(main)], ConfirmOptions(python=python))
    assert [finding.verdict for finding in result.findings] == ["not-confirmed", "not-confirmed", "confirmed"]


def test_a_notebook_runs_in_its_folder_and_is_reported_by_cell(folder: Path, python: str) -> None:
    sources = [
        ("code", "%matplotlib inline\nimport os, beside\n" + GRAPH),
        ("markdown", "Training"),
        ("code", "from __future__ import division\n!exit 1\ndisplay(open('beside.py'))"),
        ("code", "for step in range(24):\n    sess.run(x + x)\n    sess.run(getattr(tf, 'ab' + 's')(x))"),
    ]
    cells = [{"cell_type": kind, "metadata": {}, "source": text, "outputs": []} for kind, text in sources]
    notebook = write(folder / "é lab/lab.ipynb", json.dumps({"cells": cells, "metadata": {}, "nbformat": 4}))
    write(folder / "é lab/beside.py", "")
    finding = Finding("TFL102", "error", "", span(notebook, 2, cell=4))
    result = confirm([finding], [str(notebook)], ConfirmOptions(python=python))
    assert result.errors == ()
    assert [(f.code, f.span.path, f.span.cell, f.span.line, f.verdict) for f in result.findings] == [
        ("TFL102", str(notebook), 4, 2, "confirmed"),
        ("TFL105", str(notebook), 4, 3, "confirmed"),
    ]
