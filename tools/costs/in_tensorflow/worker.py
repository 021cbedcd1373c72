"""Runs in the interpreter under measurement: imports TensorFlow once, and runs each program in a fork.

Arguments are patterns for the names of programs and traits. Each line of output is one JSON record. After the first
two it reads one line, which gives the rows to leave out, by mode.
"""

import fnmatch
import gc
import json
import os
import platform
import signal
import sys
import tempfile
from functools import partial

import meter
import programs
import tensorflow as tf
from registry import PROGRAMS, TRAITS, Unavailable

LIMIT_SECONDS = 300  # against a deadlock; the longest program needs a few


def in_fork(function):
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as answer:
        pid = os.fork()
        if pid == 0:
            try:
                signal.alarm(LIMIT_SECONDS)
                os.chdir(scratch)
                os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
                json.dump(function(), answer)
                answer.flush()
            except BaseException:
                sys.excepthook(*sys.exc_info())
                os._exit(1)
            os._exit(0)
        status = os.waitpid(pid, 0)[1]
        if status:
            raise RuntimeError(f"{function} ended with wait status {status}")
        answer.seek(0)
        return json.load(answer)


def attempt(program, mode):
    if mode == "graph":
        tf.compat.v1.disable_eager_execution()
    elif not tf.__version__.startswith("2"):
        tf.compat.v1.enable_v2_behavior()
    try:
        return meter.measure(program.run, program.window)
    except Unavailable as error:
        return {"lacks": str(error)}
    except Exception as error:
        sys.excepthook(*sys.exc_info())
        return {"raises": type(error).__name__}


def report(**record):
    print(json.dumps(record), flush=True)


def main(patterns):
    def chosen(name):
        return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)

    keras = sys.modules[tf.keras.Model.__module__.partition(".")[0]]
    through_tf_keras = keras.__name__ == "tf_keras"
    gc.freeze()  # so that a collection takes only the time of what the program made
    report(
        tensorflow=tf.__version__,
        keras=getattr(tf.keras, "__version__", None) or keras.__version__,
        python=platform.python_version(),
        tf_keras=through_tf_keras,
    )
    report(
        topics={name: module.__doc__.partition("\n")[0].rstrip(".") for name, module in programs.TOPICS.items()},
        programs={name: [program.topic, program.title] for name, program in PROGRAMS.items()},
        traits={name: title for name, (title, _) in TRAITS.items()},
    )
    done = json.loads(sys.stdin.readline())
    for name, (_, function) in TRAITS.items():
        if chosen(name) and name not in done.get("traits", ()):
            report(trait=name, result=bool(in_fork(function)))
    for name, program in PROGRAMS.items():
        # What uses no Keras costs the same with either, so it is measured once.
        if chosen(name) and (hasattr(programs.TOPICS[program.topic], "keras") or not through_tf_keras):
            for mode in program.modes:
                if name not in done.get(mode, ()):
                    report(program=name, mode=mode, result=in_fork(partial(attempt, program, mode)))


if __name__ == "__main__":
    main(sys.argv[1:])
