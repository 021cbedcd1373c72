"""Runs many programs on one import. Usage: PYTHON in_tensorflow.py graph|eager|forked IN OUT"""

import contextlib
import gc
import io
import json
import os
import signal
import sys
import tempfile
from pathlib import Path

import tensorflow.compat.v1 as tf

LONGEST_RUN = 120


def run(text, steps):
    """What a program prints, how it fails, and how many nodes its graph is left with."""
    tf.reset_default_graph()
    printed, error = io.StringIO(), None
    names = {"__name__": "__main__", "STEPS": steps}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(printed):
        os.chdir(folder)
        # `tf.function` reads a function's source from its file.
        path = Path(folder, "program.py")
        path.write_text(text, encoding="utf-8")
        os.environ["STEPS"] = str(steps)
        try:
            exec(compile(text, str(path), "exec"), names)
        except Exception as raised:
            error = f"{type(raised).__name__}: {str(raised)[:300]}"
        os.chdir(os.path.dirname(folder))
    return {"printed": printed.getvalue(), "error": error, "nodes": tf.get_default_graph().version}


def run_in_fork(text, steps):
    """For a program that changes the process, as one does that sets a seed or turns eager mode off."""
    with tempfile.TemporaryFile("w+") as answer:
        child = os.fork()
        if not child:
            signal.alarm(LONGEST_RUN)
            json.dump(run(text, steps), answer)
            answer.flush()
            os._exit(0)
        status = os.waitpid(child, 0)[1]
        answer.seek(0)
        return {"printed": "", "error": f"wait status {status}", "nodes": 0} if status else json.load(answer)


def main():
    mode, jobs, answers = sys.argv[1:]
    del sys.argv[1:]
    if mode == "graph":
        tf.disable_eager_execution()
    if mode == "forked":
        tf.keras.layers.Dense  # noqa: B018  Keras is loaded lazily.
    tf.logging.set_verbosity(tf.logging.ERROR)
    gc.freeze()
    start = run_in_fork if mode == "forked" else run
    results = [start(text, steps) for text, steps in json.loads(Path(jobs).read_text(encoding="utf-8"))]
    Path(answers).write_text(json.dumps(results), encoding="utf-8")


if __name__ == "__main__":
    main()
