"""The other end of tests/support/forking.py. This folder runs in TensorFlow's own Python, 3.7 or later."""

import gc
import importlib
import json
import os
import signal
import sys
import traceback
from pathlib import Path

import tensorflow as tf

SECONDS_FOR_A_JOB = 180


def work(function, arguments, folder):
    try:
        signal.alarm(SECONDS_FOR_A_JOB)
        os.chdir(folder)
        outcome = json.dumps({"result": function(*arguments)})
    except BaseException:
        outcome = json.dumps({"error": traceback.format_exc()})
    (folder / "outcome.json").write_text(outcome)


def run_in_child(function, arguments, folder):
    folder.mkdir()
    child = os.fork()
    if child == 0:
        try:
            work(function, arguments, folder)
        finally:
            os._exit(0)
    _, status = os.waitpid(child, 0)
    return {"error": f"died with wait status {status}"} if status else json.loads((folder / "outcome.json").read_text())


def main():
    module, name = sys.argv[1].split(".")
    function = getattr(importlib.import_module(module), name)
    dir(tf.keras.layers)  # loads the lazy Keras here, once
    gc.freeze()  # spares every child's collections, and object counts, the imported objects
    jobs = json.loads(Path("jobs.json").read_text())
    outcomes = {job: run_in_child(function, jobs[job], Path(f"job{n}").resolve()) for n, job in enumerate(jobs)}
    Path("outcomes.json").write_text(json.dumps(outcomes))


if __name__ == "__main__":
    main()
