"""Times the language server on edits to a 1,000-line file in a 50,000-line project, and watches its memory.

    python benchmarks/editor.py [--edits 1000]

The project is generated: TensorFlow 1 modules that import one another, and a training script that uses them. Every
edit makes a text that the server has not seen, and every other one adds or removes a leak. The time runs from sending
the edit to receiving its diagnostics, which are checked. Exits with 1 if the median reaches 150 ms or memory climbs.
"""

from __future__ import annotations

import argparse
import asyncio
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil
from lsprotocol import types
from pygls.lsp.client import LanguageClient

PROJECT_LINES, SCRIPT_LINES, MODULE_LINES = 50_000, 1_000, 500
MEDIAN_LIMIT_MS, GROWTH_LIMIT = 150, 0.05

NETWORK = '''
class Network{n}:
    """A small classifier with its own training step."""

    def __init__(self, width, rate=0.0{n}1):
        self.inputs = tf.placeholder(tf.float32, [None, width])
        self.labels = tf.placeholder(tf.int32, [None])
        hidden = self.inputs
        for size in (64, 32, {n} + 2):
            hidden = dense{n}(hidden, size)
        self.loss = tf.reduce_mean(tf.losses.sparse_softmax_cross_entropy(self.labels, hidden))
        self.step = tf.train.AdamOptimizer(rate).minimize(self.loss)

    def fit(self, sess, batches):
        losses = []
        for inputs, labels in batches:
            loss, _ = sess.run([self.loss, self.step], {{self.inputs: inputs, self.labels: labels}})
            losses.append(loss * 2)
        return np.mean(losses)


def dense{n}(inputs, size):
    weights = tf.Variable(tf.random_normal([int(inputs.shape[1]), size]))
    return {activation}(tf.matmul(inputs, weights) + 0.1)

'''
MAIN = """
def main(batches):
    networks = [{networks}]
    scale = tf.constant({scale})
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    for epoch in range(1000):
        for network in networks:
            network.fit(sess, batches)
        print(sess.run({fetch}))
"""


def module_text(imported: list[str], lines: int) -> str:
    text = "import numpy as np\nimport tensorflow as tf\n" + "".join(f"from models import {m}\n" for m in imported)
    for n in range(lines // NETWORK.count("\n")):
        activation = f"{imported[n % len(imported)]}.squash" if imported else "tf.nn.relu"
        text += NETWORK.format(n=n, activation=activation)
    return text + "\ndef squash(inputs):\n    return tf.tanh(inputs)\n"


def write_project(root: Path) -> list[str]:
    names = [f"part{n}" for n in range((PROJECT_LINES - SCRIPT_LINES) // MODULE_LINES)]
    (root / "models").mkdir()
    (root / "models" / "__init__.py").touch()
    (root / "pyproject.toml").write_text("[tool.tfleaklint]\n")
    for n, name in enumerate(names):
        imported = sorted({names[n // 2], names[n // 3]}) if n else []
        (root / "models" / f"{name}.py").write_text(module_text(imported, MODULE_LINES))
    return names[::10]


def script_text(imported: list[str], edit: int) -> str:
    networks = ", ".join(["Network0(8)", *(f"{name}.Network1(8)" for name in imported)])
    fetch = "scale * 2" if leaks(edit) else "scale"
    return module_text(imported, SCRIPT_LINES) + MAIN.format(networks=networks, scale=edit, fetch=fetch)


def leaks(edit: int) -> bool:
    return edit // 2 % 2 == 1


async def measure(script: Path, text_at: Callable[[int], str], edits: int) -> tuple[list[float], list[float]]:
    """Milliseconds for the opening and for each edit, and the server's resident megabytes after each."""
    root = script.parent
    client = LanguageClient("benchmark", "1")
    answers: asyncio.Queue[types.PublishDiagnosticsParams] = asyncio.Queue()
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: answers.put_nowait(params))
    await client.start_io(sys.executable, "-c", "from tfleaklint.lsp import main; main()")
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities(), root_uri=root.as_uri()))
    [server] = psutil.Process().children()
    times, memory = [], []
    for edit in range(edits + 1):
        text = text_at(edit)
        start = time.perf_counter()
        send(client, script.as_uri(), edit, text)
        answer = await asyncio.wait_for(answers.get(), 300)
        times.append((time.perf_counter() - start) * 1000)
        memory.append(server.memory_info().rss / 1e6)
        codes = [diagnostic.code for diagnostic in answer.diagnostics]
        if (answer.version, codes) != (edit, ["TFL102"] * leaks(edit)):
            server.kill()
            sys.exit(f"edit {edit} got {codes} for version {answer.version}")
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return times, memory


def send(client: LanguageClient, uri: str, version: int, text: str) -> None:
    if version == 0:
        client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "python", 0, text)))
        return
    change = types.TextDocumentContentChangeWholeDocument(text)
    document = types.VersionedTextDocumentIdentifier(version, uri)
    client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--edits", type=int, default=1000, help="at least 10")
    edits = max(parser.parse_args().edits, 10)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        text_at, script = partial(script_text, write_project(root)), root / "train.py"
        script.write_text(text_at(0))
        lines = sum(path.read_text().count("\n") for path in root.rglob("*.py"))
        print(f"project: {lines:,} lines; edited file: {len(text_at(0).splitlines()):,}; cores: {os.cpu_count()}")
        (opening, *times), memory = asyncio.run(measure(script, text_at, edits))
    median, tenth = statistics.median(times), edits // 10
    early, late = statistics.median(memory[tenth : 2 * tenth]), statistics.median(memory[-tenth:])
    print(f"opening, with no cache: {opening:.0f} ms")
    print(f"{edits:,} edits: median {median:.0f} ms, 95th percentile {statistics.quantiles(times, n=20)[-1]:.0f} ms")
    print(f"memory: {early:.1f} MB in the second tenth of the edits, {late:.1f} MB in the last")
    return int(median >= MEDIAN_LIMIT_MS or late > early * (1 + GROWTH_LIMIT))


if __name__ == "__main__":
    sys.exit(main())
