"""Runs many programs on one import of TensorFlow. Usage: PYTHON in_tensorflow.py MODE IN OUT"""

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

LONGEST_RUN = 300
FORKS = {"forked": 1, "batched": 200}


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


def count_what_is_kept():
    """Gives a list that gains an item for each trace, variable, seed from the global one, and `py_function`."""
    from tensorflow.python.eager import context
    from tensorflow.python.framework import func_graph
    from tensorflow.python.ops import resource_variable_ops, script_ops

    made, clear = [], context.Context.clear_kernel_cache

    def counted(owner, name):
        original = getattr(owner, name)
        setattr(owner, name, lambda *given, **named: (made.append(name), original(*given, **named))[1])

    counted(func_graph.FuncGraph, "__init__")
    counted(resource_variable_ops.ResourceVariable, "_init_from_args")
    counted(context.Context, "_internal_operation_seed")
    counted(script_ops.EagerFunc, "__init__")
    context.Context.clear_kernel_cache = lambda self: (made.clear(), clear(self))[1]
    return made


def run_in_forks(jobs, most):
    """Each child takes up to `most` programs. One may change the process, as by turning eager mode off."""
    results = []
    while len(results) < len(jobs):
        with tempfile.TemporaryFile("w+") as answer:
            child = os.fork()
            if not child:
                json.dump(list(run_some(jobs[len(results) :][:most])), answer)
                answer.flush()
                os._exit(0)
            status = os.waitpid(child, 0)[1]
            answer.seek(0)
            if status and most > 1:
                results += run_in_forks(jobs[len(results) :][:most], 1)
            else:
                results += (
                    [{"printed": "", "error": f"wait status {status}", "nodes": 0}] if status else json.load(answer)
                )
    return results


def run_some(jobs):
    is_eager = tf.executing_eagerly() and "disable_" not in jobs[0][0]
    made = count_what_is_kept() if is_eager else []
    for text, steps in jobs:
        signal.alarm(LONGEST_RUN)
        if is_eager:
            tf.keras.backend.clear_session()
            tf.compat.v2.random.set_seed(None)
        result = run(text, steps)
        yield dict(result, kept=result["nodes"] + len(made))
        if result["error"] and "Interactive" in text:
            return


def main():
    mode, jobs, answers = sys.argv[1:]
    del sys.argv[1:]
    if mode == "graph":
        tf.disable_eager_execution()
    if mode in FORKS:
        tf.keras.layers.Dense  # noqa: B018  Keras is loaded lazily.
    tf.logging.set_verbosity(tf.logging.ERROR)
    gc.freeze()
    asked = json.loads(Path(jobs).read_text(encoding="utf-8"))
    results = run_in_forks(asked, FORKS[mode]) if mode in FORKS else [run(text, steps) for text, steps in asked]
    Path(answers).write_text(json.dumps(results), encoding="utf-8")


if __name__ == "__main__":
    main()
